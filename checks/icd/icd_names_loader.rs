//! Whether an ICD file names a loader in place of a driver.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-names-loader", Link::IcdText).rule(EachSilentIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let library = icd.driver()?;
    if library.role != LibraryRole::Loader {
        return None;
    }
    let summary = format!("{icd} points to {library}, which is a loader and not a driver.");
    let mut finding = Finding::warning(icd.path(), summary);
    if let Some(rewrite) = icds::rewrite_by_file_name(machine, icd) {
        finding = finding.fix(rewrite).covers([Target::of(icd)]);
    }
    // The Khronos loader then waits for itself. ocl-icd just skips the file.
    let mut kind = FixKind::Cleanup;
    if machine.is_stopped_by(icd) {
        finding.covers.extend([Target::Everything, Target::of(icd)]);
        kind = FixKind::Repair;
    }
    Some(finding.fix(icds::disable(icd, kind)))
}
