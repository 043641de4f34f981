//! Whether a program that ended well only listed devices, or had calls fail on the way.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::aftereffect("run-observation", Link::Outcome)
    .rule(One(check))
    .prominent();

fn check(machine: &Inventory) -> Option<Finding> {
    let process = machine
        .watched_process()
        .filter(|_| machine.stuck().is_none() && !machine.is_trial())?;
    let name = machine.program_name();
    let failures = process.calls.iter().filter(|call| call.status < -1);
    let failures = failures.map(|call| format!("{}: {}", call.call, Status::describe(call.status)));
    let failures = failures.unique().take(4).collect_vec();
    let only_lists = machine
        .known_programs()
        .iter()
        .any(|program| program.only_lists);
    let summary = match (failures.is_empty(), process.has_done("clCreateContext")) {
        _ if only_lists => return None,
        (false, _) => {
            format!("Some calls of {name} failed, perhaps on purpose, and it went on.")
        }
        (true, false) => format!(
            "{name} only listed the devices. If it should have used one, look at its settings."
        ),
        (true, true) => return None,
    };
    let note = Finding::note(process.name(), summary).evidence(failures);
    Some(note.explained_by([Target::Program]))
}
