//! A GPU that the kernel sees, with what OpenCL makes of it.

use itertools::Itertools;

use super::{Finding, Severity, Target};
use crate::facts::{Facts, GpuInfo, Icd, KfdNode, Module};
use crate::tables::{Family, GPUS, Runtime, Vendor};

/// Where Intel puts the GPU of every processor.
const INTEL_INTEGRATED: &str = "0000:00:02.0";

pub struct Gpu<'a> {
    pub(super) facts: &'a Facts,
    pub info: &'a GpuInfo,
    pub vendor: Vendor,
    /// `None` for an id that the table does not know, which says nothing against it.
    pub family: Option<&'static Family>,
    pub name: String,
    /// Positions in the inventory's devices.
    pub devices: Vec<usize>,
    pub works: bool,
    /// The registered drivers that are meant for its vendor.
    pub icds: Vec<&'a Icd>,
    /// The runtimes of those whose library is there.
    pub installed: Vec<Runtime>,
    /// The installed runtimes that can drive this GPU.
    pub serving: Vec<Runtime>,
    /// How NVIDIA's installed driver and this GPU are wrong for each other.
    pub nvidia_misfit: Option<String>,
    /// Whether it is an error or a warning for it to be unusable.
    pub severity: Severity,
    pub set_aside: Option<SetAside>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum SetAside {
    #[strum(to_string = "is reserved for a virtual machine")]
    ForGuest,
    #[strum(to_string = "was not given to this container")]
    NotPassed,
    #[strum(
        to_string = "is not listed, and nothing shows a fault: a GPU of the same make works, and \
                     schedulers, containers and MIG hide GPUs on purpose"
    )]
    NotAllotted,
    #[strum(to_string = "is built in, and OpenCL does not use it beside a card that works")]
    Unused,
    #[strum(to_string = "has no OpenCL runtime from anyone")]
    Unsupported,
}

impl<'a> Gpu<'a> {
    pub fn slot(&self) -> &'a str {
        &self.info.slot
    }

    /// Whether the GPU is this process's to use, and is not known to work.
    pub fn is_not_working(&self) -> bool {
        !self.works && self.set_aside.is_none()
    }

    pub fn is_listed(&self) -> bool {
        !self.devices.is_empty()
    }

    /// Whether the GPU is part of the processor.
    pub fn is_integrated(&self) -> bool {
        match self.family {
            Some(family) => family.is_integrated(self.info.pci),
            None => self.vendor == Vendor::Intel && self.info.is_at(INTEL_INTEGRATED),
        }
    }

    /// amdgpu drives it for ROCm, and has left it out of KFD's topology.
    pub fn is_missing_from_kfd(&self) -> bool {
        let lacks_it = |nodes: &Vec<KfdNode>| !nodes.iter().any(|node| self.info.is_at(&node.slot));
        self.is_held_by(Module::Amdgpu)
            && self.serving.contains(&Runtime::Rocm)
            && self.facts.hardware.kfd.as_ref().is_some_and(lacks_it)
    }

    /// The kernel driver that holds it, which may be any.
    pub fn driver(&self) -> Option<&'a str> {
        self.info.driver.as_deref()
    }

    pub fn is_held_by(&self, module: Module) -> bool {
        self.driver() == Some(module.name())
    }

    pub fn icd_of(&self, runtime: Runtime) -> Option<&'a Icd> {
        let is_it = |icd: &&Icd| icd.is_installed() && icd.is_of(runtime);
        self.icds.iter().copied().find(is_it)
    }

    pub fn has(&self, runtime: Runtime) -> bool {
        self.installed.contains(&runtime)
    }

    /// The GPU's family or, for an unknown id, the usual one of its vendor.
    pub fn family_or_usual(&self) -> Option<&'static Family> {
        self.family.or_else(|| GPUS.usual(self.vendor))
    }

    pub fn family_name(&self) -> Option<&'static str> {
        Some(&self.family?.name)
    }

    /// The name of the GPU's Mesa driver, as RUSTICL_ENABLE takes it.
    pub fn mesa_driver(&self) -> Option<&'static str> {
        let family = self.family_or_usual()?;
        // From Mesa 25.1, NVIDIA's GPUs since Turing go through Vulkan.
        let is_new_mesa = self
            .release_of(Runtime::Rusticl)
            .is_none_or(|release| release >= vec![25, 1]);
        if self.vendor == Vendor::Nvidia
            && family.last.is_none()
            && (is_new_mesa || family.first_mesa.is_some())
        {
            return Some("zink");
        }
        family.mesa.as_deref()
    }

    /// The variables with which its registered runtimes hide GPUs.
    pub fn hiding_variables(&self) -> impl Iterator<Item = &'static str> {
        let runtimes = self.icds.iter().filter_map(|icd| Runtime::of_icd(icd));
        runtimes
            .flat_map(|runtime| &runtime.row().hidden_by)
            .map(String::as_str)
            .unique()
    }

    /// A fault that keeps it from working.
    pub fn finding(&self, subject: impl Into<String>, summary: impl Into<String>) -> Finding {
        Finding::new(self.severity, subject, summary).covers([self.target()])
    }

    pub fn target(&self) -> Target {
        Target::Gpu(self.slot().into())
    }

    /// The target that stands for this GPU's lack of a runtime.
    pub fn runtime_target(&self) -> Target {
        Target::RuntimeOf(self.slot().into())
    }

    /// The GPU, and its want of a runtime.
    pub fn runtime_targets(&self) -> [Target; 2] {
        [self.target(), self.runtime_target()]
    }

    pub fn driver_targets(&self) -> impl Iterator<Item = Target> {
        self.icds.iter().map(|icd| Target::of(icd))
    }

    /// The GPU and its drivers.
    pub fn targets(&self) -> Vec<Target> {
        self.driver_targets().chain([self.target()]).collect()
    }
}

impl std::fmt::Display for Gpu<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
