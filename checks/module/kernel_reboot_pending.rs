//! Whether an upgrade removed the running kernel's modules before a GPU's was loaded.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("kernel-reboot-pending", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let kernel = &machine.system.kernel;
    let (module, ModuleState::KernelGone) = machine.missing_module(gpu)? else {
        return None;
    };
    let summary = format!(
        "{gpu} has no driver: an upgrade removed the modules of the running kernel, {kernel}, \
             {module} among them."
    );
    let installed = machine.hardware.modules.kernels.join(", ");
    let finding = gpu
        .finding(kernel, summary)
        .evidence([format!("Modules are installed for {installed}.")])
        .fix(Fix::likely("Reboot into the new kernel", [Action::Reboot]));
    Some(finding)
}
