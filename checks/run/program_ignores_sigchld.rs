//! Whether PoCL cannot wait for its linker, because the program ignores SIGCHLD.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("program-ignores-sigchld", Link::ProgramChoice).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let process = machine
        .watched_process()
        .filter(|process| process.ignores_sigchld)?;
    let device = machine.taken_device()?;
    // PoCL links at the first launch, and aborts if that fails.
    let has_aborted =
        matches!(machine.stuck()?, Stuck::Crashed(crash) if crash.signal == "SIGABRT");
    if !has_aborted || !device.usable || device.runtime != Some(Runtime::Pocl) {
        return None;
    }
    let name = machine.program_name();
    let summary = format!(
        "{name} ignores SIGCHLD, so PoCL cannot wait for the linker that it starts, and aborts."
    );
    let fix = Fix::advice(format!(
        "Have {name}, or what starts it, leave SIGCHLD at its default"
    ));
    Some(
        Finding::error(process.name(), summary)
            .fix(fix)
            .covers([Target::Program]),
    )
}
