//! Picks among the fixes of one finding.

use std::cmp::Reverse;

use itertools::Itertools;

use super::plan::TriedFix;
use crate::model::{Confidence, Fix, FixKind, Inventory, Reach};
use crate::repair::{self, Obstacle};

const NOT_ENOUGH: &str =
    "In a test, this fix was not enough, so something else may be wrong as well.";

/// The best, with the others as its alternatives. Guesses are all listed, unless a trial failed.
pub fn choose(machine: &Inventory, candidates: Vec<TriedFix>) -> Vec<TriedFix> {
    let (fallbacks, mut rest): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|tried| tried.fix.kind == FixKind::Fallback);
    let is_vain_workaround =
        |tried: &TriedFix| tried.refuted && tried.fix.kind == FixKind::Workaround;
    rest.retain(|tried| !(tried.refuted && tried.fix.is_guess()));
    if rest
        .iter()
        .any(|tried| tried.fix.restores() && !tried.fix.is_guess())
    {
        rest.retain(|tried| !is_vain_workaround(tried));
    }
    let obstacle = |tried: &TriedFix| repair::obstacle(machine, &tried.fix.actions);
    let has_sure_thing = rest
        .iter()
        .any(|tried| tried.fix.confidence == Confidence::Verified && obstacle(tried).is_none());
    rest.sort_by_cached_key(|tried| {
        let fix = &tried.fix;
        let is_weak = fix.is_guess() || is_vain_workaround(tried);
        // A fix that brings a GPU back outranks a command that gives it up.
        let yields =
            has_sure_thing && (tried.restores.gpus == 0 || fix.confidence == Confidence::Verified);
        let cannot_be_pasted = match obstacle(tried) {
            None if fix.actions.is_empty() => yields,
            None => false,
            Some(Obstacle::SudoNotSeen) => yields,
            Some(_) => true,
        };
        // Advice changes nothing by itself, and so is no narrower than a command.
        let reach = machine.reach(&fix.actions).unwrap_or(Reach::Machine);
        (
            is_weak,
            cannot_be_pasted,
            tried.refuted,
            fix.kind,
            Reverse(fix.confidence),
            reach,
        )
    });
    if rest.first().is_some_and(|best| !best.fix.is_guess()) {
        let others = rest.split_off(1).into_iter().filter(|tried| !tried.refuted);
        let best = &mut rest[0];
        let is_settled = best.fix.confidence == Confidence::Verified && best.fix.restores();
        let differs = |other: &Fix| {
            other.title != best.fix.title
                && other.actions != best.fix.actions
                && !(is_settled && other.is_guess())
        };
        let others = others.map(|tried| tried.fix).filter(differs);
        best.alternatives = others.unique_by(|fix| fix.title.clone()).collect();
    }
    for tried in rest.iter_mut().filter(|tried| tried.refuted) {
        tried.fix.confidence = Confidence::Possible;
        tried.fix.notes.push(NOT_ENOUGH.into());
    }
    rest.extend(fallbacks);
    rest
}
