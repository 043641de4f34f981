//! The sentence that sums a diagnosis up.

use itertools::Itertools;

use super::wording::count;
use crate::diagnosis::{Diagnosis, Scope, Verdict};
use crate::facts::Source;
use crate::model::{Role, Severity};
use crate::tables::feature_tests::FEATURE_TESTS;

pub fn sentence(diagnosis: &Diagnosis) -> String {
    let machine = &diagnosis.machine;
    let devices = machine.distinct_devices();
    let (total, usable) = (
        devices.len(),
        devices.iter().filter(|device| device.usable).count(),
    );
    let unlisted = machine
        .gpus_not_working()
        .filter(|gpu| !gpu.is_listed())
        .count();
    let tally = |severity| {
        diagnosis
            .heeded()
            .filter(|finding| finding.severity == severity)
            .count()
    };
    let (errors, warnings) = (tally(Severity::Error), tally(Severity::Warning));
    let working = match (usable, total + unlisted) {
        (1, 1) => "1 device works".into(),
        (1, all) => format!("1 of {all} devices works"),
        (_, all) => format!("{usable} of {} work", count(all, "device")),
    };
    let found = match (errors, &machine.facts.log) {
        (0, Some(_)) => "no error that cl-doctor recognises".into(),
        (0, None) => "no error".into(),
        _ => count(errors, "error"),
    };
    let program = machine.program_name();
    let core = match diagnosis.verdict {
        Verdict::Broken if machine.has_failed_to_build() => {
            format!("{program} lacks what it takes to build with OpenCL")
        }
        Verdict::Broken if machine.works() => {
            format!("OpenCL is broken for {program}, though {working} in a test")
        }
        Verdict::Broken if machine.works_in_the_shell() => {
            format!(
                "OpenCL is broken for {program}, though other programs in this terminal can use it"
            )
        }
        Verdict::Healthy
            if machine
                .watched_process()
                .is_some_and(|process| process.has_run_a_kernel()) =>
        {
            format!("OpenCL is healthy: {program} ran a kernel, and {working}")
        }
        Verdict::Unknown if machine.trace().is_some_and(|run| run.blind_spot.is_some()) => {
            format!("{program} could not be watched, so the verdict is unknown")
        }
        Verdict::Unknown if machine.trace().is_some() => {
            "No process tried to use OpenCL, so the verdict is unknown".into()
        }
        Verdict::Healthy => format!("OpenCL is healthy: {working}"),
        Verdict::Degraded if usable == total + unlisted => {
            format!("OpenCL is degraded: {working}, with {found}")
        }
        Verdict::Degraded => format!("OpenCL is degraded: {working}"),
        Verdict::Broken if machine.devices.iter().any(|device| device.works) => {
            "OpenCL is broken: there is a working device, but programs cannot use it".into()
        }
        Verdict::Broken => "OpenCL is broken: no device works".into(),
        Verdict::Unknown if machine.facts.source == Source::Log && total > 0 => {
            format!(
                "The log lists {}, and shows {found}",
                count(total, "device")
            )
        }
        Verdict::Unknown
            if diagnosis
                .findings
                .iter()
                .any(|finding| finding.check.role == Role::LastResort) =>
        {
            "The log gives no verdict".into()
        }
        Verdict::Unknown if machine.facts.source == Source::Log => format!("The log shows {found}"),
        Verdict::Unknown => {
            let found = match (errors, warnings) {
                (0, 0) => "nothing wrong".into(),
                (0, _) => count(warnings, "warning"),
                (_, 0) => found,
                _ => format!("{found} and {}", count(warnings, "warning")),
            };
            return format!("The files show {found}. OpenCL itself was not tried.");
        }
    };
    let ignored = diagnosis.findings.len() - diagnosis.heeded().count();
    let extras = [
        (warnings > 0).then(|| count(warnings, "warning")),
        (ignored > 0).then(|| format!("{} ignored", count(ignored, "finding"))),
    ];
    match extras.iter().flatten().join(", ") {
        extras if extras.is_empty() => format!("{core}."),
        extras => format!("{core} ({extras})."),
    }
}

/// The tally of `test`.
pub fn of_tests(diagnosis: &Diagnosis) -> String {
    let (usable, others): (Vec<_>, Vec<_>) = diagnosis
        .chosen_devices()
        .into_iter()
        .partition(|device| device.usable);
    let passed: usize = usable
        .iter()
        .map(|device| {
            FEATURE_TESTS
                .iter()
                .filter(|test| device.passes(test))
                .count()
        })
        .sum();
    let failed: usize = usable
        .iter()
        .map(|device| device.failed_tests().len())
        .sum();
    let tally = match failed {
        0 => format!("All {} passed", count(passed, "test")),
        _ => format!("{failed} of {} failed", count(passed + failed, "test")),
    };
    let untested = (!others.is_empty()).then(|| {
        format!(
            " {} could not be tested.",
            count(others.len(), "other device")
        )
    });
    format!(
        "{tally}, on {}.{}",
        count(usable.len(), "device"),
        untested.unwrap_or_default()
    )
}

/// What a CI job opens with: why it fails, or else the verdict.
pub fn headline(diagnosis: &Diagnosis) -> String {
    if diagnosis.gates.scope == Scope::Tests && diagnosis.machine.works() {
        return of_tests(diagnosis);
    }
    if let Some(unmet) = diagnosis
        .requirements
        .iter()
        .find(|fulfilment| !fulfilment.met)
    {
        return format!("Requirement {} is not met.", unmet.text);
    }
    let is_sound = diagnosis.verdict == Verdict::Healthy || !diagnosis.requirements.is_empty();
    match diagnosis
        .heeded()
        .find(|finding| is_sound && diagnosis.fails_on(finding))
    {
        Some(finding) if finding.check.gates_kernel => finding.summary.clone(),
        Some(finding) => format!(
            "--strict fails on this {}: {}",
            finding.severity, finding.summary
        ),
        None => sentence(diagnosis),
    }
}
