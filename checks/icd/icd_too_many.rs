//! Whether the vendors folder has more ICD files than were examined.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-too-many", Link::Registration).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let vendors = &machine.view.vendors;
    if !vendors.overflow {
        return None;
    }
    let (folder, count) = (&vendors.folder.path, machine.view.icds.len());
    let summary = format!(
        "{folder} has more ICD files than cl-doctor reads, so only the first {count} were examined."
    );
    Some(Finding::warning(folder, summary).fix(Fix::advice("Keep one ICD file for each driver")))
}
