//! Whether a driver fails where /sys, /proc or /dev is not mounted, as in a bare chroot.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("kernel-mount-missing", Link::Surroundings).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for mount in &machine.view.restrictions.missing_mounts {
        let Some(targets) = search.suspects_that(|icd| needs(machine, icd, *mount)) else {
            continue;
        };
        let summary = format!("{mount} is not mounted, and drivers need it to find the hardware.");
        let fix = match machine.system.container {
            Some(_) => Fix::advice(format!("Give the container or sandbox its {mount}")),
            None => Fix::likely(format!("Mount {mount}"), [Action::Mount(*mount)]).note("The fix lasts until the next boot. In a chroot, add the mount to whatever sets that up."),
        };
        findings.push(
            Finding::warning(mount.to_string(), summary)
                .fix(fix)
                .covers(targets)
                .local(),
        );
    }
    findings
}

/// Every runtime that we know reads them all. Another must say so.
fn needs(machine: &Inventory, icd: &Icd, mount: KernelMount) -> bool {
    Runtime::of_icd(icd).is_some() || machine.has_said(icd, &mount.to_string())
}
