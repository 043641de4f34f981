use crate::diagnosis::{Case, Finding};
use crate::facts::Program;

pub fn run(case: &Case) -> Vec<Finding> {
    case.facts.program.iter().filter(|program| program.usage.is_none()).map(finding).collect()
}

fn finding(program: &Program) -> Finding {
    let summary = format!("{} does not use OpenCL, as far as its files show.", program.path);
    let plug_in = "Neither it nor its libraries link libOpenCL or hold its name. If a plug-in does, give that to `cl-doctor app`.";
    let script = program.script.iter().map(|script| match program.script_sets.join(" and ") {
        names if names.is_empty() => format!("It is the interpreter of {script}. If the script starts another program, give that one."),
        names => format!(
            "It is the interpreter of {script}, which sets {names}. To see what its program sees, put `cl-doctor app` before that program in a copy of the script."
        ),
    });
    Finding::note(&program.path, summary).evidence([plug_in.into()]).evidence(script)
}
