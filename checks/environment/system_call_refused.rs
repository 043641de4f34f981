//! Whether a seccomp filter killed the process for a system call that a driver made.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("system-call-refused", Link::Limits).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let targets = search.suspects_that(|icd| machine.was_ended_by(icd, "SIGSYS"))?;
    if !machine.view.restrictions.system_calls_filtered {
        return None;
    }
    let summary = "A seccomp filter kills this process for a system call that a driver makes.";
    let title = "Allow the call in the sandbox: SystemCallFilter= of a service, or a container's \
                 seccomp profile";
    let fix = Fix::advice(title).note("The kernel's log has the call's number, after type=1326.");
    Some(
        Finding::warning("seccomp", summary)
            .fix(fix)
            .covers(targets)
            .local(),
    )
}
