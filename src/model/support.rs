//! Which runtimes, in the releases that are installed, can drive a GPU.

use itertools::Itertools;

use super::{Confidence, Gpu, Inventory, NvidiaInstall, Target};
use crate::facts::Module;
use crate::tables::{GPUS, Runtime, Vendor, version_numbers};

/// Rusticl gained radeonsi with this Mesa.
const RUSTICL_RADEONSI: &str = "23.1";

/// Why a runtime cannot drive a GPU.
pub struct Objection {
    pub reason: String,
    pub confidence: Confidence,
}

impl<'a> Gpu<'a> {
    /// The runtime's version, from its package or, for ROCm, its folder. NVIDIA's is in its file's name.
    pub fn version_of(&self, runtime: Runtime) -> Option<&'a str> {
        let driver = self.icd_of(runtime).and_then(|icd| icd.driver());
        let in_folder = |path: &'a str| {
            let (_, rest) = path
                .split_once("/rocm-")
                .or(path.split_once("/rocm/core-"))?;
            rest.split('/').next()
        };
        if runtime == Runtime::Nvidia {
            return self.nvidia_library_version();
        }
        driver
            .and_then(|driver| in_folder(&driver.real_path))
            .or_else(|| {
                let mut packages = self.facts.packages.iter();
                Some(
                    &packages
                        .find(|package| runtime.row().packages.matches(&package.name))?
                        .version,
                )
            })
    }

    /// Major and minor.
    pub(super) fn release_of(&self, runtime: Runtime) -> Option<Vec<u32>> {
        Some(
            version_numbers(self.version_of(runtime)?)
                .get(..2)?
                .to_vec(),
        )
    }

    /// Why the runtime cannot drive this GPU. There is no objection for a GPU that the table does not know.
    pub fn objection(&self, runtime: Runtime) -> Option<Objection> {
        let likely = |reason| {
            Some(Objection {
                reason,
                confidence: Confidence::Likely,
            })
        };
        let family = self.family?;
        let name = &family.name;
        let through_nouveau = runtime == Runtime::Rusticl && self.is_held_by(Module::Nouveau);
        if !family.runtimes.contains(&runtime) && !through_nouveau {
            return likely(format!("{runtime} does not support {name} GPUs"));
        }
        self.objection_to_release(runtime, &self.release_of(runtime)?)
    }

    pub fn objection_to_release(&self, runtime: Runtime, release: &[u32]) -> Option<Objection> {
        let likely = |reason| {
            Some(Objection {
                reason,
                confidence: Confidence::Likely,
            })
        };
        let (shown, release) = (release.iter().take(2).join("."), release.get(..2)?.to_vec());
        let family = self.family_or_usual()?;
        let name = self.family_name().unwrap_or("this GPU");
        let exact = match runtime {
            Runtime::Rusticl => family
                .first_mesa
                .as_deref()
                .or((family.mesa.as_deref() == Some("radeonsi")).then_some(RUSTICL_RADEONSI)),
            Runtime::Intel => GPUS.first_intel_release(self.info.pci?),
            _ => None,
        };
        if let Some(first) = exact
            && release < version_numbers(first)
        {
            return likely(format!(
                "{runtime} {shown} is too old for {name}, which needs {first}"
            ));
        }
        if !matches!(runtime, Runtime::Rocm | Runtime::Intel) {
            return None;
        }
        if let Some(last) = &family.last
            && release > version_numbers(last)
        {
            return likely(format!(
                "{runtime} dropped {name} after {last}, and this is {shown}"
            ));
        }
        if let Some(first) = &family.first
            && exact.is_none()
            && release < version_numbers(first)
        {
            let reason =
                format!("{runtime} {shown} is too old for {name}, which needs about {first}");
            return Some(Objection {
                reason,
                confidence: Confidence::Possible,
            });
        }
        None
    }

    /// Whether the GPU has no runtime to speak of, and this one would serve it.
    fn wants(&self, runtime: Runtime) -> bool {
        let fits_driver =
            self.vendor != Vendor::Nvidia || runtime.is_mesa() == self.is_held_by(Module::Nouveau);
        let has_as_good = self
            .serving
            .iter()
            .any(|own| runtime.is_mesa() || !own.is_mesa());
        runtime.row().vendors.contains(&self.vendor)
            && fits_driver
            && !has_as_good
            && self.objection(runtime).is_none()
    }

    /// The version that ends the file name of NVIDIA's OpenCL library.
    pub fn nvidia_library_version(&self) -> Option<&'a str> {
        let (_, suffix) = self
            .icd_of(Runtime::Nvidia)?
            .driver()?
            .real_path
            .rsplit_once(".so.")?;
        suffix.contains('.').then_some(suffix)
    }

    pub(super) fn find_nvidia_misfit(&self) -> Option<String> {
        if self.vendor != Vendor::Nvidia || self.is_listed() {
            return None;
        }
        let family = self.family?;
        let hardware = &self.facts.hardware;
        let loaded = hardware.nvidia.version.as_deref();
        let in_dkms = hardware
            .modules
            .dkms
            .get(&Module::Nvidia)
            .and_then(|versions| versions.last());
        let version = loaded
            .or(self.nvidia_library_version())
            .or(in_dkms.map(String::as_str))?;
        let branch = *version_numbers(version).first()?;

        let number = |limit: &Option<String>| limit.as_ref()?.parse::<u32>().ok();
        if let Some(last) = number(&family.last)
            && branch > last
        {
            return Some(format!(
                "is too old for driver {version}: the last branch that drives it is {last}"
            ));
        }
        if let Some(first) = number(&family.first)
            && branch < first
            && !self.is_held_by(Module::Nvidia)
        {
            return Some(format!(
                "is newer than driver {version}: it needs branch {first} or so, at the least"
            ));
        }
        let is_open = NvidiaInstall::of(self.facts).is_open;
        if is_open && family.last.is_some() {
            return Some(
                "needs NVIDIA's proprietary kernel module, and the open one is installed".into(),
            );
        }
        if loaded.is_some() && !is_open && family.open_only {
            return Some(
                "needs NVIDIA's open kernel module, and the proprietary one is loaded".into(),
            );
        }
        None
    }
}

impl Inventory<'_> {
    /// The GPUs that would have a runtime, if the loader knew of this one.
    pub fn gpus_wanting(&self, runtime: Option<Runtime>) -> Vec<Target> {
        let Some(runtime) = runtime else {
            return Vec::new();
        };
        let wanting = self.gpus_not_working().filter(|gpu| gpu.wants(runtime));
        wanting.flat_map(Gpu::runtime_targets).collect()
    }
}
