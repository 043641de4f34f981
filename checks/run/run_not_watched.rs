//! Whether the watcher was kept out, so that only the program's files were examined.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("run-not-watched", Link::Program)
    .rule(One(check))
    .prominent();

fn check(machine: &Inventory) -> Option<Finding> {
    let run = machine.trace()?;
    let reason = run.blind_spot?;
    // If some process was watched, its trace says more than this blind spot does.
    if machine.watched_process().is_some() && reason != BlindSpot::WatcherCrashed {
        return None;
    }
    let summary =
        format!("Only the program's files were examined, since it could not be watched: {reason}.");
    Some(Finding::note(&run.program, summary))
}
