//! Whether SELinux or AppArmor refuses a driver something, or may do so unseen.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("security-policy", Link::Surroundings)
    .rule(One(check))
    .prominent();

fn check(machine: &Inventory) -> Option<Finding> {
    let confinement = machine.confinement()?;
    let (policy, fix) = (
        services::policy(confinement),
        services::read_denials(confinement),
    );
    if machine.view.restrictions.confinement.as_ref() != Some(confinement) {
        let summary = format!(
            "It runs under {policy} and the probe did not, which is the likely cause if only the probe works."
        );
        return Some(Finding::note("policy", summary).fix(fix));
    }
    // Where a mode refuses, other checks say so.
    let is_by_mode = machine
        .view
        .pocl_cache
        .iter()
        .any(|cache| cache.problem.is_some());
    let is_refused = |icd: &&Icd| {
        icd.would_load()
            && !machine.devices_of(icd).any(|device| device.works)
            && machine.has_said(icd, "Permission denied")
    };
    let targets = machine
        .view
        .icds
        .iter()
        .filter(is_refused)
        .map(Target::of)
        .collect_vec();
    if targets.is_empty() || is_by_mode || machine.has_gpu_not_working() {
        return None;
    }
    let summary = format!(
        "A driver is refused something that its mode allows, and this process runs under {policy}."
    );
    Some(
        Finding::warning("policy", summary)
            .fix(fix)
            .covers(targets)
            .local(),
    )
}
