//! Whether a process that hangs or fails was forked from one that had used OpenCL.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("program-forks-after-use", Link::ProgramChoice).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let (process, stuck) = (machine.watched_process()?, machine.stuck()?);
    let (what, is_sure) = match stuck {
        _ if !process.is_forked_after_use || !machine.works() => return None,
        Stuck::Hung(wait) => (format!("never came back from {}", wait.call), true),
        Stuck::Crashed(crash) => (format!("crashed in OpenCL with {}", crash.signal), false),
        // The driver itself has given out, and no argument was wrong.
        Stuck::Failed(call) if [-2, -5, -6].contains(&call.status) => {
            (format!("had {} fail", call.call), false)
        }
        _ => return None,
    };
    let name = machine.program_name();
    let summary = format!("{name} used OpenCL and then forked, and the child {what}.");
    let fix = Fix::advice(format!(
        "Have {name} start its workers before it touches OpenCL, or as new programs"
    ))
    .note("In Python: multiprocessing.set_start_method(\"spawn\").");
    let finding = Finding::error(process.name(), summary)
        .evidence(["A driver's threads and its hold on the device do not survive a fork.".into()]);
    Some(
        finding
            .fix(if is_sure { fix } else { fix.guess() })
            .covers([Target::Program]),
    )
}
