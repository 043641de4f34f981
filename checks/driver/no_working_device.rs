//! Whether no device works although a runtime is installed. It folds under any cause.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("no-working-device", Link::Outcome).rule(One(check));

const MAX_REINSTALLS: usize = 3;

fn check(machine: &Inventory) -> Option<Finding> {
    if machine.may_work() || machine.has_no_runtime() || machine.gets_driver_at_start() {
        return None;
    }
    let summary = "No driver gives a working device, and no check found the cause.";
    let mut finding = Finding::error("devices", summary);
    for icd in &machine.view.icds {
        finding.evidence.extend(failures::output_of(machine, icd));
    }
    for driver in machine
        .view
        .icds
        .iter()
        .filter_map(Icd::driver)
        .take(MAX_REINSTALLS)
    {
        finding
            .fixes
            .extend(packages::reinstall_owner(machine, &[&driver.real_path]).map(Fix::guess));
    }
    let ask = Fix::possible("Ask for help, with this report", [Action::MakeReport]);
    let finding = finding
        .fixes(packages::cpu_fallback(machine))
        .fix(ask.kind(FixKind::Fallback));
    Some(finding.explained_by([Target::Anything]))
}
