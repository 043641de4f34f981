//! Whether a GPU's module is not installed, or is there and has refused it.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("gpu-no-driver", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let (module, state) = machine.missing_module(gpu)?;
    let finding = |why: &str| {
        let (name, slot) = (&gpu.name, gpu.slot());
        gpu.finding(
            slot,
            format!("{name} at {slot} has no kernel driver: {why}."),
        )
    };
    Some(match state {
        ModuleState::Unbound => {
            let how = if machine.is_loaded(module) {
                "loaded"
            } else {
                "built in"
            };
            let title = format!(
                "Read why {module} refused it: most often missing firmware, or a kernel older \
                     than the GPU"
            );
            finding(&format!("{module} is {how}, but is not driving it"))
                .fix(Fix::possible(title, [Action::ReadKernelLog]))
        }
        ModuleState::NotInstalled if gpu.vendor == Vendor::Nvidia => {
            finding("NVIDIA's module is not installed")
                .fixes(runtimes::install_with_fallback(machine, gpu))
                .covers(gpu.runtime_targets())
        }
        ModuleState::NotInstalled => {
            let fix = Fix::advice(format!("Boot a kernel that has the {module} module"));
            let note = "Cloud and minimal kernels leave it out, or keep it in a package of \
                            extra modules.";
            finding(&format!("this kernel has no {module} module")).fix(fix.note(note))
        }
        _ => return None,
    })
}
