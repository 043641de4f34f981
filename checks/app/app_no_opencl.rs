//! Whether the program uses OpenCL at all.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::premise("app-no-opencl", Link::Program).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let program = machine.facts.program.as_ref()?;
    if program.usage.is_some() || machine.trace().is_some() {
        return None;
    }
    let summary = format!(
        "{} does not use OpenCL, as far as its files show.",
        program.path
    );
    let plug_in = "Neither it nor its libraries link libOpenCL or hold its name. If a plug-in \
                   does, give that to `cl-doctor app`.";
    Some(
        Finding::note(&program.path, summary)
            .evidence([plug_in.into()])
            .evidence(about_script(program)),
    )
}

fn about_script(program: &Program) -> Option<String> {
    let script = program.script.as_ref()?;
    if program.script_sets.is_empty() {
        return Some(format!(
            "It is the interpreter of {script}. If the script starts another program, give that \
             one."
        ));
    }
    let names = program.script_sets.join(" and ");
    Some(format!(
        "It is the interpreter of {script}, which sets {names}. To follow it to its program, \
         use `cl-doctor run`."
    ))
}
