//! Whether a GPU has no driver because the running kernel is older than it.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("kernel-too-old", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let kernel = &machine.system.kernel;
    let (_, ModuleState::KernelTooOld) = machine.missing_module(gpu)? else {
        return None;
    };
    let (name, fix) = (
        &gpu.name,
        newer_kernel(machine, gpu).afterwards(Afterwards::Reboot),
    );
    Some(if gpu.info.claimed_by.as_ref().is_some_and(Vec::is_empty) {
        let summary =
            format!("{name} has no driver: the running kernel, {kernel}, is older than this GPU.");
        let line = "None of this kernel's modules lists this GPU (in modules.alias).";
        gpu.finding(gpu.slot(), summary)
            .evidence([line.into()])
            .fix(fix)
    } else {
        // Only its number speaks against the kernel, and distributions backport drivers.
        let summary = format!(
            "{name} has no driver, and the running kernel, {kernel}, may be older than this GPU."
        );
        let title =
            "Read why the kernel has not taken it: missing firmware is the other usual cause";
        gpu.finding(gpu.slot(), summary)
            .fix(fix.guess())
            .fix(Fix::possible(title, [Action::ReadKernelLog]))
    })
}

fn newer_kernel(machine: &Inventory, gpu: &Gpu) -> Fix {
    let Some(first) = gpu.family.and_then(|family| family.first_kernel.as_deref()) else {
        return Fix::advice(
            "Boot a newer kernel, or upgrade to a newer release of the distribution",
        );
    };
    let mut installed = machine.hardware.modules.kernels.iter();
    let is_new_enough = |kernel: &&String| {
        version_numbers(kernel) >= version_numbers(first)
            && version_numbers(kernel) > version_numbers(&machine.system.kernel)
    };
    if let Some(kernel) = installed.rfind(is_new_enough) {
        return Fix::likely(
            format!("Reboot into Linux {kernel}, which is installed"),
            [Action::Reboot],
        );
    }
    let title = format!("Move to a kernel of Linux {first} or later");
    let on_offer = machine.packages.catalogue.release(Component::NewerKernel);
    match on_offer {
        Some(release) if version_numbers(release) >= version_numbers(first) => {
            Fix::likely(title, [Action::install(Component::NewerKernel)])
        }
        Some(release) => Fix::advice(format!(
            "{title}, by upgrading the distribution: this release's kernels end at {release}"
        )),
        None => Fix::advice(format!(
            "{title}, from the distribution's backports or from its next release"
        )),
    }
}
