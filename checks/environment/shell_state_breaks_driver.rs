//! Whether drivers fail because of the shell's umask, or because its current folder is gone.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("shell-state-breaks-driver", Link::Surroundings).rule(SearchMany(check));

const OWNERS_BITS: u32 = 0o700;

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let restrictions = &machine.view.restrictions;
    let mut suspects = Vec::new();
    if let Some(mask) = restrictions.umask
        && mask & OWNERS_BITS != 0
    {
        let summary =
            format!("With umask {mask:04o}, a driver cannot use the files that it makes.");
        let fix = Fix::likely(
            "Leave the owner out of the umask",
            [Action::SetUmask(mask & !OWNERS_BITS)],
        );
        suspects.push(Finding::warning("umask", summary).fix(fix));
    }
    if restrictions.current_folder_lost {
        let summary = "The current folder is deleted or closed to you, and a driver needs one.";
        let fix = Fix::likely("Change to another folder", [Action::LeaveFolder]);
        suspects.push(Finding::warning("current folder", summary).fix(fix));
    }
    let mut findings = Vec::new();
    for suspect in suspects {
        if let Some(after) = search.improved_by(&suspect.fixes[0].actions) {
            findings.push(suspect.covers(after.improvements(machine)).local());
        }
    }
    findings
}
