//! Whether a watched program wanted OpenCL and did not get it to work. It folds under any cause.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::aftereffect("run-fails", Link::Outcome).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let (run, process, stuck) = (
        machine.trace()?,
        machine.watched_process()?,
        machine.stuck()?,
    );
    let name = machine.program_name();
    let mut finding = Finding::error(
        process.name(),
        format!("{name} {}.", what_happened(process, stuck)),
    );
    if let Some(build) = &process.failed_build {
        finding.evidence.extend(programs::build_evidence(build));
    }
    if !process.offered.is_empty() && process.took.is_none() {
        finding.evidence.push(format!(
            "It was offered {}.",
            programs::devices(&process.offered)
        ));
    }
    finding.evidence.extend(limits::tight_ones(machine));
    finding.evidence.extend(
        run.last_lines
            .iter()
            .filter(|line| !line.is_empty())
            .map(|line| format!("Output: {line}")),
    );
    finding.fixes = next_steps(machine, stuck);
    let taken = machine.taken_device();
    if let Some(device) = taken
        .filter(|device| !device.info.feature_tests.is_empty() && device.failed_tests().is_empty())
    {
        let sentence =
            format!("{device} passes every test of its features, which points to the program.");
        finding.evidence.insert(0, sentence);
        let fix = Fix::advice(format!(
            "Update {name}, or check its kernel for an access out of bounds"
        ));
        finding.fixes.insert(0, fix.guess());
    }

    // Once the program has a device, only a fault of that device's driver can explain its failure.
    finding.explained_by = vec![Target::Program, Target::Everything];
    match taken {
        Some(device) if device.info.failure().is_none() => {}
        Some(device) => finding.explained_by.extend(device.icd.map(Target::of)),
        None => finding.explained_by.push(Target::Anything),
    }
    Some(finding)
}

fn what_happened(process: &Process, stuck: Stuck) -> String {
    match stuck {
        Stuck::NoLoader => "did not find the OpenCL loader".into(),
        Stuck::NotLinked => "found the OpenCL loader, and ended before it called it".into(),
        Stuck::Crashed(crash) => format!(
            "crashed with {} in {}",
            crash.signal,
            crash.library.as_deref().unwrap_or("a driver")
        ),
        Stuck::Hung(wait) => format!(
            "never came back from {}, which it had called {} s before the end",
            wait.call, wait.seconds
        ),
        Stuck::GaveUp => {
            "took a device, and stopped before it ran a kernel, though no call of OpenCL failed"
                .into()
        }
        Stuck::NoDevice if process.offered.is_empty() => {
            "asked for OpenCL devices, and got none".into()
        }
        Stuck::NoDevice => "looked at the OpenCL devices, and used none".into(),
        Stuck::Failed(call) => format!("got {} from {}", Status::describe(call.status), call.call),
    }
}

fn next_steps(machine: &Inventory, stuck: Stuck) -> Vec<Fix> {
    let name = machine.program_name();
    if let Stuck::Failed(call) = stuck
        && let Some(status) = Status::find(&call.status.to_string())
    {
        let whose = if status.install {
            ""
        } else {
            " The fault is in the program, not in your OpenCL install."
        };
        let fix = Fix::advice(format!(
            "Change what {name} asks of the device, or tell its makers"
        ));
        let confidence = if status.install {
            Confidence::Possible
        } else {
            Confidence::Likely
        };
        return vec![
            fix.note(format!("{}{whose} {}", status.meaning, status.advice))
                .confidence(confidence),
        ];
    }
    let title = match stuck {
        Stuck::Crashed(_) => {
            format!("Tell the makers of {name} and of the driver, or try another device")
        }
        Stuck::GaveUp => format!(
            "Read the last lines that {name} printed: the device may lack a feature, or the cause may lie outside OpenCL"
        ),
        Stuck::Hung(_) => format!(
            "Give {name} less work, to tell a long kernel from one that never ends, or try another device"
        ),
        _ => format!("Check which device is chosen in the settings of {name}"),
    };
    let mut fix = Fix::advice(title)
        .guess()
        .note("What cl-doctor saw does not settle the cause.");
    for list in machine
        .known_programs()
        .iter()
        .filter_map(|program| program.list.as_ref())
    {
        fix.notes
            .push(format!("`{list}` shows its own list of devices."));
    }
    vec![fix]
}
