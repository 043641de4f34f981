//! Whether something named like an ICD file is a folder, a pipe or a link to nowhere.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-not-a-file", Link::IcdFile).rule(EachIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let (path, kind) = (icd.path(), icd.file.kind);
    if icd.variable.is_some() || matches!(kind, Kind::File | Kind::Blocked) {
        return None;
    }
    let mut finding = Finding::warning(path, format!("{path} is {kind}, not an ICD file."));
    if let Some(mut rewrite) = icds::rewrite_by_file_name(machine, icd) {
        rewrite.actions.insert(0, icds::disabling(icd));
        finding = finding.fix(rewrite).covers([Target::of(icd)]);
    }
    let stalls_loader = machine
        .alone(icd)
        .map_or(kind == Kind::Pipe, |run| run.failure.is_some());
    let mut fix_kind = FixKind::Cleanup;
    if stalls_loader {
        finding.covers.extend([Target::of(icd), Target::Everything]);
        fix_kind = FixKind::Repair;
    }
    Some(finding.fix(icds::disable(icd, fix_kind)))
}
