//! Whether a driver fails in a process that may not make written memory executable.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("generated-code-forbidden", Link::Limits).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    if !machine.view.restrictions.generated_code_forbidden {
        return None;
    }
    // PoCL links a file and loads that, and a GPU runs its own code.
    let generates_code = |icd: &Icd| {
        !icd.is_of(Runtime::Pocl)
            && !machine.failures_with(icd).is_empty()
            && !machine.devices_of(icd).any(Device::is_gpu)
    };
    let targets = search.suspects_that(generates_code)?;
    let fix = match (machine.unit(), machine.confinement()) {
        (Some(unit), None) => Fix::likely(
            format!(
                "From outside, turn MemoryDenyWriteExecute off for {}",
                unit.name
            ),
            [Action::unit_line("MemoryDenyWriteExecute", "no")],
        ),
        (_, Some(confinement)) => services::read_denials(confinement),
        _ => Fix::advice(
            "Set MemoryDenyWriteExecute=no for the service, or lift the like in its sandbox",
        ),
    };
    let summary = "This process is forbidden to run code that it generates, but a driver must do that for every kernel.";
    Some(
        Finding::warning("MemoryDenyWriteExecute", summary)
            .fix(fix)
            .covers(targets)
            .local(),
    )
}
