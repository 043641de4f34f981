//! Whether the first probe failed, and a second with nothing changed did better.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("fault-comes-and-goes", Link::Outcome).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let view = machine
        .facts
        .answers
        .first_try
        .as_ref()
        .filter(|_| !machine.is_trial())?;
    let run = view.probe.as_ref().map(|probe| &probe.together)?;
    let failure = run
        .any_failure()
        .or_else(|| run.devices().find_map(|device| device.failure()));
    let what = failure.map_or("lists fewer devices".into(), failures::what_happened);
    let summary = "A fault showed on the first try but not on the second, with nothing changed.";
    let output = failure.into_iter().flat_map(failures::output).collect_vec();
    let fix = Fix::likely("If it comes back, read what the kernel says of the driver", [Action::ReadKernelLog])
        .note("A driver's first start can be slow, or fail, while it loads modules or wakes a GPU. This does not settle it.");
    Some(
        Finding::warning("first try", summary)
            .evidence([format!("The first time, a driver {what}.")])
            .evidence(output)
            .fix(fix.guess()),
    )
}
