//! Whether a GPU's module is ready, and merely not loaded.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("module-not-loaded", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let (module, ModuleState::NotLoaded(file)) = machine.missing_module(gpu)? else {
        return None;
    };
    let summary = format!("{gpu} has no driver: {module} is installed but not loaded.");
    let fix = Fix::likely(
        format!("Load the {module} module"),
        [modules::loading(file)],
    )
    .note("If it does not load, `sudo dmesg` says why.");
    let switch = modules::switch_on(machine).filter(|_| module == Module::Nvidia);
    Some(
        gpu.finding(module.name(), summary)
            .fix(switch.unwrap_or(fix)),
    )
}
