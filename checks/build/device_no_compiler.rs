//! Whether a device runs only prebuilt binaries, and whether there is any other.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("device-no-compiler", Link::Build).rule(EachDevice(check));

fn check(machine: &Inventory, device: &Device) -> Option<Finding> {
    let has_other = machine
        .devices
        .iter()
        .any(|device| !device.info.binaries_only);
    if !device.info.binaries_only {
        return None;
    }
    let summary = format!(
        "{device} has no compiler by design: it runs only binaries that were built for it, and was \
             not tested."
    );
    if has_other {
        return Some(Finding::note(&device.key, summary));
    }
    let finding = Finding::warning(&device.key, summary).fix(packages::install_cpu_runtime());
    Some(finding.covers([Target::Anything]))
}
