//! Runs the checks in stages, and folds each symptom under its cause: one fault, one message.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Case, Finding, Severity, Target};
use crate::checks::{self, Stage};

pub fn findings(case: &Case) -> Vec<Finding> {
    if case.facts.log.is_some() {
        return fold(checks::run_on_log(case));
    }
    let mut causes = checks::run(case, Stage::Observed);
    let symptoms = checks::run(case, Stage::Symptom);
    for stage in [Stage::Searched, Stage::Inferred] {
        let open = fold([causes.clone(), symptoms.clone()].concat());
        let unexplained = open.into_iter().flat_map(|finding| finding.explained_by).unique().collect_vec();
        if unexplained.is_empty() {
            break;
        }
        let mut case = case.clone();
        case.unexplained = unexplained;
        causes.extend(checks::run(&case, stage));
    }
    fold([causes, symptoms].concat())
}

/// A finding can only be explained by an earlier one.
fn fold(findings: Vec<Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    for finding in findings {
        if let Some(twin) = positions.get(&finding.key()).and_then(|position| kept.get_mut(*position)) {
            twin.severity = twin.severity.max(finding.severity);
            twin.covers.extend(finding.covers);
            twin.evidence.extend(finding.evidence);
            continue;
        }
        let position = kept.len();
        let candidates = kept.iter_mut().take_while(|_| !finding.explained_by.is_empty());
        let mut causes = candidates.filter(|cause| explains(cause, &finding)).collect_vec();
        causes.iter_mut().for_each(|cause| cause.severity = cause.severity.max(finding.severity));
        match causes.first_mut() {
            None => {
                positions.insert(finding.key(), position);
                kept.push(finding);
            }
            Some(cause) if finding.informative => {
                cause.evidence.extend([finding.summary].into_iter().chain(finding.evidence));
                cause.fixes.extend(finding.fixes);
                cause.covers.extend(finding.covers);
            }
            Some(_) => {}
        }
    }
    for finding in &mut kept {
        finding.evidence = finding.evidence.drain(..).unique().collect();
    }
    kept
}

fn explains(cause: &Finding, symptom: &Finding) -> bool {
    let covers = |target: &Target| {
        cause.covers.contains(target) || *target == Target::Anything && !cause.covers.is_empty()
    };
    cause.severity > Severity::Note && symptom.explained_by.iter().any(covers)
}
