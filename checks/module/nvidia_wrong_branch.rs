//! Whether the installed branch and flavour of NVIDIA's driver can drive the GPU.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("nvidia-wrong-branch", Link::KernelDriver).rule(EachFailingGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let served = machine
        .gpus
        .iter()
        .find(|gpu| gpu.is_held_by(Module::Nvidia) && gpu.nvidia_misfit.is_none());
    let misfit = gpu.nvidia_misfit.as_ref()?;
    let summary = format!("{gpu} {misfit}.");
    let mut finding = gpu
        .finding(gpu.slot(), summary)
        .covers(gpu.runtime_targets());
    if let Some(other) = served {
        finding.severity = Severity::Warning;
        finding.fixes.push(Fix::advice(format!(
            "Do without this card, or find one branch for it and {}: only one can be installed",
            other.name
        )));
    } else if machine.is_host() {
        finding.fixes = runtimes::install_with_fallback(machine, gpu);
    } else {
        finding
            .fixes
            .push(Fix::advice("Install that driver on the host"));
    }
    Some(finding)
}
