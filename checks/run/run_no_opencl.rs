//! Whether any process of a watched program reached for OpenCL.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::premise("run-no-opencl", Link::Program).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let run = machine.trace()?;
    if machine.watched_process().is_some() || machine.has_failed_to_build() {
        return None;
    }
    if let Some(reason) = run.blind_spot {
        // Where its files show a use of OpenCL, the checks of `app` go on.
        if machine.is_probed() {
            return None;
        }
        let summary = format!(
            "The program's files show no use of OpenCL, and the program could not be watched: {reason}."
        );
        let next = "A plain `cl-doctor` tests the machine, and `cl-doctor log` reads the program's output.";
        return Some(Finding::note(&run.program, summary).evidence([next.into()]));
    }
    let summary = match run.watched_process() {
        Some(_) => format!(
            "{} found the OpenCL loader, but never called it.",
            machine.program_name()
        ),
        None => format!(
            "{} never asked for the OpenCL loader.",
            machine.program_name()
        ),
    };
    let mut finding = Finding::note(&run.program, summary);
    for switch in machine.switches_off() {
        finding.severity = Severity::Warning;
        finding.evidence.push(switch.summary);
        finding.fixes.push(switch.fix);
    }
    if finding.fixes.is_empty() {
        let why = "It may need an option or a setting for that, or hand its work to a process \
                   that was running already.";
        finding.evidence.push(why.into());
    }
    for list in machine
        .known_programs()
        .iter()
        .filter_map(|program| program.list.as_ref())
    {
        finding.evidence.push(format!(
            "To see its own list of devices: cl-doctor run -- {list}"
        ));
    }
    Some(finding)
}
