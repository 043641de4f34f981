//! Why no kernel driver holds a GPU. Exactly one reason applies.

use itertools::Itertools;

use super::{Gpu, Inventory, Origin};
use crate::facts::{Module, ModuleBlock, ModuleFile};
use crate::tables::{Vendor, version_numbers};

pub enum ModuleState<'a> {
    Blocked(&'a ModuleBlock),
    /// Loaded or built in, and it has not taken this GPU.
    Unbound,
    Rejected(&'a ModuleFile),
    NotLoaded(&'a ModuleFile),
    KernelGone,
    /// The running kernel's modules do not know this GPU.
    KernelTooOld,
    NotBuilt,
    NotInstalled,
}

impl<'a> Inventory<'a> {
    /// If the GPU lacks a kernel driver: the module that it should have, and the state of that.
    pub fn missing_module(&self, gpu: &Gpu) -> Option<(Module, ModuleState<'a>)> {
        let has_driver = gpu.driver().is_some() && !self.has_fallen_back(gpu);
        if !self.is_host() || has_driver || gpu.nvidia_misfit.is_some() {
            return None;
        }
        let module = self.module_for(gpu)?;
        match self.module_state(module, gpu.vendor) {
            state if self.is_newer_than_kernel(gpu, &state) => {
                Some((module, ModuleState::KernelTooOld))
            }
            state => Some((module, state)),
        }
    }

    /// No module lists its id, or one does and has refused it, as before support is finished.
    fn is_newer_than_kernel(&self, gpu: &Gpu, state: &ModuleState) -> bool {
        let running = version_numbers(&self.system.kernel);
        let first = gpu.family.and_then(|family| family.first_kernel.as_deref());
        let is_before_first = first.is_some_and(|first| running < version_numbers(first));
        match (&gpu.info.claimed_by, state) {
            // NVIDIA's module is no part of the kernel. One that is built in has no aliases, and
            // one that a kernel leaves out has none either.
            _ if gpu.vendor == Vendor::Nvidia => false,
            (_, ModuleState::Unbound | ModuleState::NotInstalled) if is_before_first => true,
            (Some(modules), _) => modules.is_empty() && self.has_any_module_file(gpu),
            (None, _) => false,
        }
    }

    fn has_any_module_file(&self, gpu: &Gpu) -> bool {
        let mut modules = gpu
            .family_or_usual()
            .into_iter()
            .flat_map(|family| &family.modules);
        modules.any(|module| self.module_file(*module).is_some())
    }

    /// nouveau holds it in spite of a blacklist, as when Fedora loads it after NVIDIA's module is
    /// refused.
    pub fn has_fallen_back(&self, gpu: &Gpu) -> bool {
        let is_unwanted = self
            .hardware
            .modules
            .blocks
            .iter()
            .any(|block| block.module == Some(Module::Nouveau));
        gpu.is_held_by(Module::Nouveau)
            && is_unwanted
            && matches!(
                self.module_state(Module::Nvidia, gpu.vendor),
                ModuleState::Rejected(_)
            )
    }

    /// Either of AMD's modules can be meant for the GPUs that both drive.
    fn module_for(&self, gpu: &Gpu) -> Option<Module> {
        let is_blocked = |module: &Module| {
            gpu.vendor == Vendor::Amd
                && matches!(
                    self.module_state(*module, gpu.vendor),
                    ModuleState::Blocked(_)
                )
        };
        let claimed_by = gpu.info.claimed_by.as_deref().unwrap_or_default();
        let mut modules = gpu.family_or_usual()?.modules.clone();
        if gpu.family.is_none() && gpu.vendor != Vendor::Nvidia && !claimed_by.is_empty() {
            modules = claimed_by.to_vec();
        }
        modules.into_iter().find_or_first(is_blocked)
    }

    pub fn module_state(&self, module: Module, vendor: Vendor) -> ModuleState<'a> {
        let modules = &self.hardware.modules;
        let is_present = modules.loaded.contains(&module) || modules.built_in.contains(&module);
        let file = self.module_file(module);
        let stops_it = |block: &&ModuleBlock| {
            // NVIDIA's module is no display driver to the kernel, so nomodeset leaves it alone.
            let applies = block
                .module
                .map_or(vendor != Vendor::Nvidia, |blocked| blocked == module);
            // nvidia_uvm is always asked for by name, which a blacklist line does not stop.
            let gets_past = block.automatic_only && (is_present || module == Module::NvidiaUvm);
            applies && !gets_past
        };
        let may_be_in_tree = vendor != Vendor::Nvidia && !modules.is_installed(module);
        if let Some(block) = modules.blocks.iter().find(stops_it)
            && (file.is_some() || is_present || may_be_in_tree)
        {
            return ModuleState::Blocked(block);
        }
        if is_present {
            return ModuleState::Unbound;
        }
        if let Some(file) = file {
            let is_signed_by_its_maker = file.path.starts_with("kernel/")
                && self.packages.nvidia.origin != Some(Origin::RunInstaller);
            if modules.signatures_enforced && !is_signed_by_its_maker {
                return ModuleState::Rejected(file);
            }
            return ModuleState::NotLoaded(file);
        }
        if !modules.kernels.is_empty() && !modules.kernels.contains(&self.system.kernel) {
            return ModuleState::KernelGone;
        }
        if modules.is_installed(module) {
            ModuleState::NotBuilt
        } else {
            ModuleState::NotInstalled
        }
    }

    /// The module's file for the running kernel.
    pub fn module_file(&self, module: Module) -> Option<&'a ModuleFile> {
        self.hardware.modules.file(module, &self.system.kernel)
    }

    pub fn is_loaded(&self, module: Module) -> bool {
        self.hardware.modules.loaded.contains(&module)
    }
}
