//! Orders the fixes, and merges those that do the same.

use std::cmp::Reverse;

use super::plan::Step;
use super::{Card, Case, Confidence, Finding, Fix, FixKind, Target};
use crate::checks::data::Runtime;

/// What a fix brings back. A GPU counts for more than any number of other devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Restores {
    pub gpus: usize,
    pub others: bool,
}

impl Restores {
    pub fn expected(case: &Case, finding: &Finding, fix: &Fix) -> Self {
        if fix.kind > FixKind::Workaround || fix.confidence == Confidence::Possible {
            return Self::default();
        }
        let everything = finding.covers.contains(&Target::Everything);
        let repairs = |target: &Target| fix.kind == FixKind::Repair && finding.covers.contains(target);
        let is_behind_it = |card: &&Card| {
            everything && card.set_aside.is_none() || card.is_ailing() && card.targets().iter().any(repairs)
        };
        let needs_no_gpu = |icd| !Runtime::of_icd(icd).is_some_and(Runtime::needs_gpu);
        let mut icds = case.view.icds.iter().filter(|icd| repairs(&Target::of(icd)));
        Self {
            gpus: case.cards.iter().filter(is_behind_it).count(),
            others: everything || icds.any(needs_no_gpu),
        }
    }
}

pub fn rank(mut steps: Vec<Step>) -> Vec<Step> {
    steps.sort_by_key(|step| {
        let is_fallback = step.fix.kind == FixKind::Fallback;
        // The machine works without this one, or not even with it.
        let is_beside_the_point = step.is_refuted() && step.restores.gpus == 0;
        let is_guess = step.fix.confidence == Confidence::Possible;
        let standing =
            (Reverse(step.severity), is_guess || is_fallback, is_beside_the_point, Reverse(step.restores));
        (standing, is_fallback, step.order, step.fix.kind, Reverse(step.fix.confidence))
    });
    let mut merged: Vec<Step> = Vec::new();
    for step in steps {
        match merged.iter_mut().find(|earlier| includes(&earlier.fix, &step.fix)) {
            Some(earlier) => {
                earlier.resolves.extend(step.resolves);
                earlier.uncovered.extend(step.uncovered);
            }
            None => merged.push(step),
        }
    }
    merged
}

/// Doing `whole` leaves nothing of `part` to do.
fn includes(whole: &Fix, part: &Fix) -> bool {
    match part.actions.is_empty() {
        true => whole.title == part.title,
        false => part.actions.iter().all(|action| whole.actions.contains(action)),
    }
}
