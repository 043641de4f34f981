//! Whether a working device fails a test of a feature that it claims.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("feature-fails", Link::Run).rule(EachDevice(check));

fn check(machine: &Inventory, device: &Device) -> Option<Finding> {
    let failed = device.failed_tests();
    let names = failed.iter().map(|(test, _)| test.name).join(", ");
    let (_, first) = failed.first()?;
    let count = match failed.len() {
        1 => "a test".into(),
        many => format!("{many} tests"),
    };
    let mut finding = Finding::error(
        &device.key,
        format!("{device} fails {count} of features that it claims to have: {names}."),
    );
    let by_fault = failed
        .iter()
        .map(|(test, failure)| (failures::what_happened(failure), test.name))
        .into_group_map();
    for (fault, tests) in by_fault
        .into_iter()
        .sorted_by_key(|(_, tests)| names.find(tests[0]))
    {
        finding
            .evidence
            .push(format!("{}: it {fault}.", tests.join(", ")));
    }
    finding
        .evidence
        .extend(failures::output(first).into_iter().take(2));

    let message = driver_message(failed.iter().flat_map(|(_, failure)| failure.lines()));
    if let Some(cause) =
        message.and_then(|message| messages::finding(machine, &Log::default(), &message))
    {
        finding.evidence.insert(0, cause.summary);
        finding.fixes = cause.fixes;
    }

    if machine.watched_process().is_some() {
        let is_its = machine
            .taken_device()
            .is_some_and(|own| own.key == device.key);
        let crashes_too = failed
            .iter()
            .any(|(_, failure)| matches!(failure.ending, Ending::Signal { .. }));
        if !is_its {
            return None;
        } else if crashes_too && matches!(machine.stuck(), Some(Stuck::Crashed(_))) {
            finding.evidence.insert(
                0,
                format!(
                    "{} crashed in this driver, which also crashes on cl-doctor's own kernels.",
                    machine.program_name()
                ),
            );
            finding.covers.push(Target::Program);
        } else {
            finding.severity = Severity::Warning;
        }
    }

    let sound = machine
        .usable_devices()
        .filter(|other| failed.iter().all(|(test, _)| other.passes(test)));
    if let Some(other) = sound.min_by_key(|other| other.preference()) {
        let because = if failed.len() == 1 {
            "passes that test"
        } else {
            "passes those tests"
        };
        finding
            .fixes
            .push(other_devices::choose(machine, other, device, because));
    }
    if let (Some(Runtime::Clover), Some(gpu), Some(icd)) =
        (device.runtime, machine.gpu_of(device), device.icd)
    {
        finding
            .fixes
            .extend(runtimes::in_place_of_clover(machine, gpu, icd));
    }
    Some(
        finding.fix(
            Fix::advice(format!(
                "Update {}, or report this to its makers",
                device.runtime_name()
            ))
            .guess(),
        ),
    )
}
