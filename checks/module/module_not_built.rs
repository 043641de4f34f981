//! Whether a GPU's module is installed, but not for the running kernel.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("module-not-built", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let (module, ModuleState::NotBuilt) = machine.missing_module(gpu)? else {
        return None;
    };
    let (known, kernel) = (&machine.hardware.modules, &machine.system.kernel);
    let summary = format!(
        "{gpu} has no driver: the kernel module {module} is not built for the running kernel, {kernel}."
    );
    let mut finding = gpu.finding(module.name(), summary);

    let files = known.files.iter().filter(|file| file.module == module);
    let built_for = files
        .map(|file| file.kernel.as_str())
        .unique()
        .collect_vec();
    if !built_for.is_empty() {
        finding
            .evidence
            .push(format!("It is built for {}.", built_for.join(", ")));
    }
    if !known.headers {
        finding
            .evidence
            .push("The running kernel's headers are not installed.".into());
    }

    if gpu.vendor == Vendor::Nvidia || known.dkms.contains_key(&module) {
        finding.fixes.push(modules::build(machine, module));
    } else {
        let title = format!("Install the package with the extra modules of Linux {kernel}");
        finding.fixes.push(Fix::advice(title));
    }
    let release = |kernel: &str| version_numbers(&kernel.replace('-', "."));
    if let Some(newer) = built_for
        .iter()
        .find(|other| release(other) > release(kernel))
    {
        let title = format!("Reboot into Linux {newer}, which has the module");
        finding.fixes.push(Fix::likely(title, [Action::Reboot]));
    }
    Some(finding)
}
