//! Orders the fixes, and merges those that do the same.

use std::cmp::Reverse;

use super::plan::TriedFix;
use crate::model::{Finding, Fix, FixKind, Gpu, Inventory, Target};

/// What a fix brings back. A GPU counts for more than any number of other devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Restores {
    /// The user's own program, which is the point of it all.
    pub program: bool,
    pub gpus: usize,
    pub others: bool,
}

impl Restores {
    pub fn expected(machine: &Inventory, finding: &Finding, fix: &Fix) -> Self {
        if fix.kind > FixKind::Workaround || fix.is_guess() {
            return Self::default();
        }
        let everything = finding.covers.contains(&Target::Everything);
        let repairs = |target: &Target| fix.restores() && finding.covers.contains(target);
        let is_behind_it = |gpu: &&Gpu| {
            everything && gpu.set_aside.is_none()
                || gpu.is_not_working() && gpu.targets().iter().any(repairs)
        };
        let mut icds = machine
            .view
            .icds
            .iter()
            .filter(|icd| repairs(&Target::of(icd)));
        Self {
            program: machine.trace().is_some() && everything
                || finding.covers.contains(&Target::Program),
            gpus: machine.gpus.iter().filter(is_behind_it).count(),
            others: everything || icds.any(|icd| !icd.needs_gpu()),
        }
    }
}

pub fn rank(mut fixes: Vec<TriedFix>) -> Vec<TriedFix> {
    fixes.sort_by_key(|tried| {
        let is_fallback = tried.fix.kind == FixKind::Fallback;
        // The machine works without this one, or not even with it.
        let is_beside_the_point = tried.refuted && tried.restores.gpus == 0;
        let is_weak = tried.fix.is_guess() || is_fallback;
        let worth = (
            Reverse(tried.severity),
            is_weak,
            is_beside_the_point,
            Reverse(tried.restores),
        );
        (
            worth,
            is_fallback,
            tried.order,
            tried.fix.kind,
            Reverse(tried.fix.confidence),
        )
    });
    let mut merged: Vec<TriedFix> = Vec::new();
    for tried in fixes {
        match merged
            .iter_mut()
            .find(|earlier| includes(&earlier.fix, &tried.fix))
        {
            Some(earlier) => {
                earlier.resolves.extend(tried.resolves);
                earlier.uncovered.extend(tried.uncovered);
            }
            None => merged.push(tried),
        }
    }
    merged
}

/// Doing `whole` leaves nothing of `part` to do.
fn includes(whole: &Fix, part: &Fix) -> bool {
    if part.actions.is_empty() {
        return whole.title == part.title;
    }
    part.actions
        .iter()
        .all(|action| whole.actions.contains(action))
}
