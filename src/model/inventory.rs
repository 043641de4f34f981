//! What a check sees: the facts, one view of them, and what follows from both.

use itertools::Itertools;

use super::{AnswerSource, Device, Gpu, Lookups, Packager, Platform, devices, gpus};
use crate::facts::{Change, Facts, Icd, Run, Unmet, View};
use crate::facts::{Hardware, System};
use crate::tables::Runtime;

/// It is read-only. Its methods are here and in the other files of `model/`, by subject.
pub struct Inventory<'a> {
    pub facts: &'a Facts,
    pub system: &'a System,
    pub hardware: &'a Hardware,
    /// The machine as found or, in a trial, as changed.
    pub view: &'a View,
    pub platforms: Vec<Platform<'a>>,
    pub devices: Vec<Device<'a>>,
    pub gpus: Vec<Gpu<'a>>,
    pub packages: Packager<'a>,
    /// What a trial changed to give this view.
    pub(super) applied: Vec<Change>,
    pub ask: Lookups<'a>,
}

impl<'a> Inventory<'a> {
    pub fn new(facts: &'a Facts, view: &'a View, source: &'a dyn AnswerSource) -> Self {
        let platforms = devices::platforms(view);
        let devices = devices::devices(facts, view, &platforms);
        Self {
            facts,
            system: &facts.system,
            hardware: &facts.hardware,
            view,
            gpus: gpus::all(facts, view, &devices),
            platforms,
            devices,
            packages: Packager::new(facts),
            applied: Vec::new(),
            ask: Lookups {
                saved: &facts.answers,
                source,
            },
        }
    }

    pub fn is_trial(&self) -> bool {
        !self.applied.is_empty()
    }

    pub fn is_probed(&self) -> bool {
        self.view.probe.is_some()
    }

    /// An ordinary program gets a working device.
    pub fn works(&self) -> bool {
        self.devices.iter().any(|device| device.usable)
    }

    /// A device works or, if none was run, a driver would at least load.
    pub fn may_work(&self) -> bool {
        if self.is_probed() {
            self.works()
        } else {
            self.view.icds.iter().any(Icd::would_load)
        }
    }

    /// A variable's value. Only those that `variables.toml` names are recorded.
    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.view.variables.get(name).map(String::as_str)
    }

    /// Whether modules and nodes are this system's own. In a container and under WSL, they are the host's.
    pub fn is_host(&self) -> bool {
        self.system.container.is_none() && !self.system.wsl
    }

    /// The program under `app` is built for another architecture than the machine's.
    pub fn foreign_architecture(&self) -> Option<&'a str> {
        let architecture = self.facts.program.as_ref()?.architecture.as_str();
        (architecture != self.system.architecture).then_some(architecture)
    }

    /// The run in which this driver was the only one. One that was listed clearly has none.
    pub fn alone(&self, icd: &Icd) -> Option<&'a Run> {
        let probe = self.view.probe.as_ref()?;
        if self.view.icds.len() == 1 {
            Some(&probe.together)
        } else {
            probe.alone.get(icd.path())
        }
    }

    /// By itself, this ICD file makes a program crash or hang before it has the list of devices.
    pub fn is_stopped_by(&self, icd: &Icd) -> bool {
        self.alone(icd).is_some_and(|run| run.failure.is_some())
    }

    pub fn has_platform_from(&self, icd: &Icd) -> bool {
        self.platforms.iter().any(|platform| platform.is_from(icd))
    }

    /// Those that gave no platform, or were not run. What answered is above suspicion.
    pub fn silent_icds(&self) -> impl Iterator<Item = &'a Icd> {
        self.view
            .icds
            .iter()
            .filter(|icd| !self.has_platform_from(icd))
    }

    /// The libraries that are missing for the drivers that gave no platform.
    pub fn unmet_dependencies(&self) -> Vec<(&'a Icd, &'a Unmet)> {
        let mut found = Vec::new();
        for icd in self.silent_icds() {
            for unmet in icd.library.iter().flat_map(|library| &library.unmet) {
                found.push((icd, unmet));
            }
        }
        found
    }

    pub fn devices_of(&self, icd: &Icd) -> impl Iterator<Item = &Device<'a>> {
        self.devices
            .iter()
            .filter(move |device| device.icd == Some(icd))
    }

    /// The numbers of a device's platform and of the device, as programs count them.
    pub fn index_of(&self, device: &Device) -> Option<(usize, usize)> {
        let is_its =
            |platform: &crate::facts::PlatformInfo| std::ptr::eq(platform, device.platform);
        let probed = self
            .view
            .probe
            .as_ref()
            .and_then(|probe| probe.together.platforms.iter().position(is_its));
        let logged = || {
            let mut listings = self
                .facts
                .log
                .as_ref()?
                .platforms
                .chunk_by(|one, next| one.listing == next.listing);
            listings.find_map(|listing| listing.iter().position(|logged| is_its(&logged.platform)))
        };
        Some((probed.or_else(logged)?, device.position))
    }

    pub fn has_device_from(&self, icd: &Icd) -> bool {
        self.devices_of(icd).next().is_some()
    }

    /// Whether two ICD files name one library, or two copies of it that list the same devices.
    pub fn are_twins(&self, a: &Icd, b: &Icd) -> bool {
        let Some((first, second)) = a.driver().zip(b.driver()) else {
            return false;
        };
        if first.real_path == second.real_path {
            return true;
        }
        if first.soname.is_none() || first.soname != second.soname {
            return false;
        }
        let listing = |icd| {
            self.devices_of(icd)
                .map(|device| {
                    (
                        &device.platform.name,
                        &device.platform.version,
                        &device.info.name,
                    )
                })
                .collect_vec()
        };
        self.has_device_from(a) && listing(a) == listing(b)
    }

    /// The devices, less those that a second ICD file of their driver lists again.
    pub fn distinct_devices(&self) -> Vec<&Device<'a>> {
        let mut distinct: Vec<&Device> = Vec::new();
        for device in &self.devices {
            let repeats = |earlier: &&Device| {
                let files = earlier.icd.zip(device.icd);
                earlier.usable == device.usable
                    && files.is_some_and(|(a, b)| a != b && self.are_twins(a, b))
            };
            if !distinct.iter().any(repeats) {
                distinct.push(device);
            }
        }
        distinct
    }

    pub fn has_runtime(&self, runtime: Runtime) -> bool {
        self.view.icds.iter().any(|icd| icd.is_of(runtime))
    }

    /// The GPUs that are not known to work, and that are this process's to use.
    pub fn gpus_not_working(&self) -> impl Iterator<Item = &Gpu<'a>> {
        self.gpus.iter().filter(|gpu| gpu.is_not_working())
    }

    pub fn has_gpu_not_working(&self) -> bool {
        self.gpus_not_working().next().is_some()
    }

    /// The GPUs that do not work, and that no platform even lists.
    pub fn unlisted_gpus(&self) -> impl Iterator<Item = &Gpu<'a>> {
        self.gpus_not_working().filter(|gpu| !gpu.is_listed())
    }

    /// The GPUs that do not work and that this driver is meant for.
    pub fn gpus_waiting_on(&self, icd: &Icd) -> impl Iterator<Item = &Gpu<'a>> {
        self.gpus_not_working()
            .filter(move |gpu| gpu.icds.contains(&icd))
    }

    /// Nothing works, and no registered driver could do without a GPU.
    pub fn needs_any_driver(&self) -> bool {
        let could_serve = |icd: &Icd| icd.driver().is_some() && !icd.needs_gpu();
        !self.may_work() && !self.view.icds.iter().any(could_serve)
    }

    /// An image that gets NVIDIA's driver from the toolkit when a container starts.
    pub fn gets_driver_at_start(&self) -> bool {
        gpus::gets_driver_at_start(self.facts, self.view)
    }

    /// Nothing is registered that could compute on this machine, and no GPU waits for a runtime.
    pub fn has_no_runtime(&self) -> bool {
        if self.may_work() || !self.devices.is_empty() {
            return false;
        }
        let is_cpu_runtime = |icd: &Icd| {
            icd.driver().is_some()
                && Runtime::of_icd(icd).is_some_and(|runtime| !runtime.needs_gpu())
        };
        !self.view.icds.iter().any(is_cpu_runtime)
            && !self.has_gpu_not_working()
            && !self.gets_driver_at_start()
    }
}
