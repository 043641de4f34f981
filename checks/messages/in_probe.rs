//! The findings in what a driver printed during a probe.

use itertools::Itertools;

use super::{Match, Origin, matches};
use crate::checks::data::Runtime;
use crate::diagnosis::{Case, Finding, Severity, Target};
use crate::facts::{Excerpt, Icd, Line};

/// What a driver printed, alone or in a failed test.
fn said_by(case: &Case, icd: &Icd) -> Vec<Excerpt> {
    let run = case.alone(icd);
    let of_run = run.iter().flat_map(|run| run.failure.iter().chain(&run.exit_failure));
    let failures = case.devices_of(icd).filter_map(|tested| tested.device.failure()).chain(of_run);
    let lines = failures
        .flat_map(|failure| failure.lines())
        .chain(run.iter().flat_map(|run| run.output.lines().chain(run.load_error.as_deref())))
        .unique()
        .collect_vec();
    let excerpt = |(index, text): (usize, &&str)| Excerpt {
        line: Line { number: index + 1, text: text.to_string() },
        following: lines.iter().skip(index + 1).take(4).map(|line| line.to_string()).collect(),
        ..Excerpt::default()
    };
    lines.iter().enumerate().map(excerpt).collect()
}

fn live_matches<'a>(excerpts: &'a [Excerpt], icd: &Icd) -> impl Iterator<Item = Match<'a>> {
    matches(Origin::Probe, excerpts, |_| Runtime::of_icd(icd)).into_iter()
}

/// Its messages do not point to something other than missing files.
pub fn could_be_damage(case: &Case, icd: &Icd) -> bool {
    live_matches(&said_by(case, icd), icd).next().is_none_or(|found| found.signature.files)
}

pub fn findings(case: &Case) -> Vec<Finding> {
    let findings = case.suspect_icds().filter_map(|icd| {
        let excerpts = said_by(case, icd);
        let mut found = live_matches(&excerpts, icd).next()?;
        // Disabling a driver is the trials' business, which know whether anything would be left.
        let has_another =
            case.devices.iter().any(|tested| tested.usable && tested.icd.is_some_and(|other| other != icd));
        found
            .values
            .extend((has_another && icd.variable.is_none()).then(|| ("icd".into(), icd.path().into())));
        let finding =
            Finding { severity: Severity::Warning, subject: icd.path().into(), ..found.finding(case)? };
        let target = [Target::of(icd)];
        Some(finding.covers(target.clone()).explained_by(target).informative())
    });
    findings.collect()
}
