//! Whether Secure Boot keeps a locally built module from loading.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("module-rejected", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let (module, ModuleState::Rejected(file)) = machine.missing_module(gpu)? else {
        return None;
    };
    let summary = format!(
        "{gpu} has no driver: the kernel module {module} is not loaded, most likely because Secure Boot does not trust it."
    );
    let evidence = format!(
        "The file is {}, built outside the kernel's own tree.",
        file.path
    );
    let confirm = format!(
        "To check the cause before you start, run `sudo modprobe {module}`. It should say \"Key was rejected by service\"."
    );
    let fix = fix(machine, module)
        .note(confirm)
        .afterwards(Afterwards::Reboot);
    Some(
        gpu.finding(module.name(), summary)
            .evidence([evidence])
            .fix(fix),
    )
}

fn fix(machine: &Inventory, module: Module) -> Fix {
    let Some(key) = &machine.hardware.modules.signing_key else {
        return Fix::advice(format!(
            "Sign {module} and enrol the key with mokutil, or turn Secure Boot off in the firmware"
        ));
    };
    let title = "Enrol the key that signs your modules (MOK) with Secure Boot";
    Fix::likely(title, [Action::EnrolKey(key.clone())]).note(modules::SECURE_BOOT)
}
