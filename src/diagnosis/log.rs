//! Answers a pasted log. Nothing can be tried, so the answer is the one finding that says the most,
//! with one fix or else a few guesses.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Gates, RankedFix, Reported};
use crate::advice::{adapt::adapt, guesses, messages as advice};
use crate::checks::{CHECKS, find};
use crate::facts::{Log, STANDARD_VENDORS, os};
use crate::model::{Finding, Fix, Inventory, LoggedFailure, Message, Role, Severity, messages};
use crate::tables::{Given, Situation};

const MAX_GUESSES: usize = 3;

pub fn answer(machine: &Inventory, log: &Log, gates: &Gates) -> (Vec<Reported>, Vec<RankedFix>) {
    let mut findings = from_report(log);
    if findings.is_empty() {
        findings = most_telling(machine, log, gates);
    }
    let mut fixes = Vec::new();
    for finding in findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note && !gates.ignores(finding))
    {
        let ranked = |fix| RankedFix::new(machine, fix, finding.severity, &[finding.key()]);
        let fitted = finding
            .fixes
            .iter()
            .filter_map(|fix| adapt(machine, finding, fix).into_iter().next());
        let mut fitted = fitted.unique_by(|fix| fix.title.clone()).peekable();
        match fitted.next_if(|fix| !fix.is_guess()) {
            Some(fix) => fixes.push(RankedFix {
                alternatives: fitted.take(MAX_GUESSES).map(ranked).collect(),
                ..ranked(fix)
            }),
            None => fixes.extend(
                fitted
                    .take(MAX_GUESSES)
                    .map(Fix::guess)
                    .chain(Some(guesses::next_step(log)))
                    .map(ranked),
            ),
        }
    }
    (findings, fixes)
}

/// The worst finding that is not ignored, those that are, and the notes.
fn most_telling(machine: &Inventory, log: &Log, gates: &Gates) -> Vec<Reported> {
    let mut found = Vec::new();
    for message in messages(log) {
        let priority = message.rule.priority;
        found.extend(of_message(machine, log, message).map(|found| (priority, found)));
    }
    for check in CHECKS.iter() {
        let Some(rule) = check.log_rule else { continue };
        if check.role != Role::LastResort || found.is_empty() {
            let ranked = |finding| (rule.priority, Reported::new(check, finding));
            found.extend((rule.run)(machine, log).into_iter().map(ranked));
        }
    }
    found.sort_by_key(|(priority, reported)| Reverse((reported.severity, *priority)));
    let mut has_answer = false;
    let is_told = |reported: &Reported| {
        if reported.severity == Severity::Note {
            return true;
        }
        let is_first = !has_answer;
        has_answer |= !gates.ignores(reported);
        is_first
    };
    found
        .into_iter()
        .map(|(_, reported)| reported)
        .filter(is_told)
        .unique_by(Reported::key)
        .collect()
}

fn of_message(machine: &Inventory, log: &Log, mut message: Message) -> Option<Reported> {
    let rule = message.rule;
    if let Some(runtime) = log.runtime_above(&message.excerpt).or(rule.runtime) {
        message.values.insert(
            "icd".into(),
            os::join(STANDARD_VENDORS, &runtime.row().icd_file),
        );
    }
    let mut finding = advice::finding(machine, log, &message)?.evidence([advice::quote(&message)]);
    if !rule.is_harmless() && log.went_on_after(&message.excerpt.line) {
        finding = Finding::note(finding.subject, "The program went on to work after this.")
            .evidence([finding.summary])
            .evidence(finding.evidence);
    } else if !rule.is_harmless() {
        finding
            .evidence
            .extend(advice::attribution(log, &message.excerpt));
        let stock = match rule.then {
            // The log lists a GPU, so the program's setting is at fault, and no guess about a missing device fits.
            Some(Situation::NoDevice)
                if rule.program.is_some() && log.shows(&[Given::GpuListed], &[]) =>
            {
                Vec::new()
            }
            Some(Situation::NoDevice) => {
                guesses::for_no_device(machine, log, log.runtime_above(&message.excerpt))
            }
            Some(Situation::Failure) => guesses::for_failure(
                machine,
                log,
                LoggedFailure::at(&message.excerpt).and_then(|failure| failure.stage),
                None,
            ),
            None => Vec::new(),
        };
        if !stock.is_empty() {
            finding.fixes = finding
                .fixes
                .into_iter()
                .map(Fix::guess)
                .chain(stock)
                .collect();
        }
    }
    Some(Reported::new(find(&rule.check)?, finding))
}

/// A report was made on the machine itself, and knows more than its text can show. Its commands are a
/// stranger's text, so they are not repeated as ours.
fn from_report(log: &Log) -> Vec<Reported> {
    let findings = log.reported.iter().filter_map(|reported| {
        let severity = if reported.is_error {
            Severity::Error
        } else {
            Severity::Warning
        };
        let title = if reported.fix.is_empty() {
            "Follow the report"
        } else {
            &reported.fix
        };
        let line = reported.summary.number;
        let finding = Finding::new(severity, format!("line {line}"), &reported.summary.text)
            .evidence([format!(
                "This is from a report of cl-doctor's, at line {line}, which has any commands."
            )])
            .fix(Fix::advice(title));
        Some(Reported::new(find(&reported.check)?, finding))
    });
    findings.collect()
}
