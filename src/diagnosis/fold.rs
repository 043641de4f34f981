//! Folds each symptom under its cause: one fault, one message.

use std::collections::HashMap;

use itertools::Itertools;

use super::Reported;
use crate::model::{Finding, Severity, Target};

/// A finding folds under one that is nearer the root and covers its target.
pub fn fold(mut findings: Vec<Reported>) -> Vec<Reported> {
    findings.sort_by_key(|finding| finding.depth);
    let mut kept: Vec<Reported> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    for reported in findings {
        if let Some(position) = positions.get(&reported.key()) {
            merge_twin(&mut kept[*position], reported.finding);
            continue;
        }
        let causes = causes_of(&reported, &kept);
        for position in &causes {
            let cause = &mut kept[*position];
            cause.severity = cause.severity.max(reported.severity);
        }
        match causes.first() {
            Some(position) if reported.informative => {
                absorb(&mut kept[*position], reported.finding)
            }
            Some(_) => {}
            None => {
                positions.insert(reported.key(), kept.len());
                kept.push(reported);
            }
        }
    }
    for finding in &mut kept {
        if finding.needs_a_cause {
            finding.severity = finding.severity.min(Severity::Warning);
        }
        let lines = std::mem::take(&mut finding.evidence).into_iter().unique();
        let is_news = |line: &String| {
            !finding
                .summary
                .starts_with(&format!("{},", line.trim_end_matches('.')))
        };
        finding.evidence = lines.filter(is_news).collect();
    }
    kept
}

fn causes_of(symptom: &Finding, candidates: &[Reported]) -> Vec<usize> {
    if symptom.explained_by.is_empty() {
        return Vec::new();
    }
    candidates
        .iter()
        .positions(|cause| explains(cause, symptom))
        .collect()
}

fn explains(cause: &Finding, symptom: &Finding) -> bool {
    let covers = |target: &Target| match target {
        Target::Anything => !cause.covers.is_empty(),
        _ => cause.covers.contains(target),
    };
    cause.severity > Severity::Note && symptom.explained_by.iter().any(covers)
}

/// Two findings of one check about one subject.
fn merge_twin(first: &mut Finding, second: Finding) {
    first.severity = first.severity.max(second.severity);
    first.covers.extend(second.covers);
    first.evidence.extend(second.evidence);
}

fn absorb(cause: &mut Finding, symptom: Finding) {
    cause.evidence.push(symptom.summary);
    cause.evidence.extend(symptom.evidence);
    cause.fixes.extend(symptom.fixes);
    cause.covers.extend(symptom.covers);
}
