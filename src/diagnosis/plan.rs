//! Tries the fixes of each finding, and follows up on what a trial uncovers.

use std::cmp::Reverse;

use itertools::Itertools;

use super::choose::choose;
use super::rank::{self, Restores};
use super::{Reported, engine};
use crate::advice::adapt::adapt;
use crate::model::{Confidence, Device, Fix, FixKind, Inventory, Link, Severity, Target};
use crate::repair::{self, Obstacle};

/// Faults in a row that one fix may take on.
const MAX_CHAIN: usize = 6;
/// Each trial loads every driver, so with dozens of findings only the first few get them.
const MAX_FINDINGS_TRIED: usize = 12;
const MAX_FINDINGS_FOLLOWED: usize = 3;

/// A fix, with what its trial showed if it had one.
#[derive(Clone)]
pub struct TriedFix {
    pub fix: Fix,
    pub resolves: Vec<String>,
    pub severity: Severity,
    pub restores: Restores,
    /// The position of its finding, where root causes come first.
    pub order: usize,
    /// Other ways to deal with the same finding.
    pub alternatives: Vec<Fix>,
    /// Findings that came to light only in this fix's trial.
    pub uncovered: Vec<Reported>,
    /// The fixes for the faults that this fix lays bare.
    pub later: Vec<TriedFix>,
    /// The fix's trial showed no gain.
    pub refuted: bool,
    is_beyond_trial: bool,
}

impl TriedFix {
    fn is_worth_trying(&self) -> bool {
        !self.is_beyond_trial
            && self.severity > Severity::Note
            && self.fix.kind <= FixKind::Workaround
    }
}

/// Ranked.
pub fn plan(machine: &Inventory, findings: &[Reported]) -> Vec<TriedFix> {
    Planner {
        origin: machine,
        known: findings,
    }
    .plan(machine, findings, &[])
}

struct Planner<'a> {
    /// The machine as found, and its findings.
    origin: &'a Inventory<'a>,
    known: &'a [Reported],
}

impl Planner<'_> {
    /// `earlier` holds the fixes that have led to this machine.
    fn plan(&self, machine: &Inventory, findings: &[Reported], earlier: &[Fix]) -> Vec<TriedFix> {
        let fixable = findings.iter().filter(|finding| !finding.fixes.is_empty());
        let mut by_finding = Vec::new();
        for (order, finding) in fixable
            .sorted_by_key(|finding| Reverse(finding.severity))
            .enumerate()
        {
            let adapted = finding
                .fixes
                .iter()
                .flat_map(|fix| adapt(machine, finding, fix));
            let adapted = adapted.filter(|fix| !undoes(fix, earlier));
            let tried = adapted.map(|fix| self.try_alone(machine, finding, &fix, order));
            by_finding.push(tried.collect_vec());
        }
        let verified = by_finding
            .iter()
            .flatten()
            .filter(|tried| tried.fix.confidence == Confidence::Verified);
        let solved = verified
            .flat_map(|tried| tried.resolves.clone())
            .collect_vec();
        let mut chosen = Vec::new();
        for mut candidates in by_finding {
            for tried in &mut candidates {
                let has_better =
                    tried.refuted && tried.resolves.iter().any(|key| solved.contains(key));
                if earlier.len() + 1 < MAX_CHAIN
                    && tried.order < MAX_FINDINGS_FOLLOWED
                    && !has_better
                {
                    self.follow_up(machine, tried, &solved, earlier);
                }
            }
            chosen.extend(choose(machine, candidates));
        }
        rank::rank(chosen)
    }

    fn try_alone(
        &self,
        machine: &Inventory,
        finding: &Reported,
        fix: &Fix,
        order: usize,
    ) -> TriedFix {
        let mut tried = TriedFix {
            fix: fix.clone(),
            resolves: vec![finding.key()],
            severity: finding.severity,
            restores: Restores::expected(machine, finding, fix),
            order,
            alternatives: Vec::new(),
            uncovered: Vec::new(),
            later: Vec::new(),
            refuted: false,
            is_beyond_trial: false,
        };
        // A probe is not the program, and would pass or fail whatever this fix does for it.
        tried.is_beyond_trial =
            finding.check.link == Link::ProgramChoice || finding.covers == [Target::Program];
        if !tried.is_worth_trying() || order >= MAX_FINDINGS_TRIED {
            return tried;
        }
        let Some(after) = repair::search(machine, &[]).after(&fix.actions) else {
            return tried;
        };
        let (restored, lost) = (
            after.usable_beyond(self.origin),
            self.origin.usable_beyond(&after),
        );
        let fails_less = after.works() && after.failure_count() < self.origin.failure_count();
        let costs_more = lost.len() > restored.len() && fix.kind != FixKind::Workaround;
        if restored.is_empty() && !fails_less || costs_more {
            tried.refuted = true;
            return tried;
        }
        let gpus = restored.iter().filter(|device| device.is_gpu()).count();
        tried.restores.gpus = tried.restores.gpus.max(gpus);
        tried.restores.others |= restored.len() > gpus;
        let ran = if restored.is_empty() {
            after.usable_devices().collect()
        } else {
            restored
        };
        tried.fix.confidence = Confidence::Verified;
        tried.fix.notes.push(format!(
            "This fix was tested without changing your machine, and {} worked.",
            names(&ran)
        ));
        tried
    }

    /// Plans for what still stands in the way after this fix.
    fn follow_up(
        &self,
        machine: &Inventory,
        tried: &mut TriedFix,
        solved: &[String],
        earlier: &[Fix],
    ) {
        if tried.fix.is_guess() || !tried.is_worth_trying() {
            return;
        }
        let Some(after) = repair::search(machine, &[]).after(&tried.fix.actions) else {
            return;
        };
        let mut open = engine::findings(&after);
        open.retain(|finding| self.stands_in_the_way(finding, &after, tried));
        if open.iter().any(|finding| solved.contains(&finding.key())) {
            return;
        }
        // A driver is given up only for a gain that a trial has shown.
        let is_firm = |next: &TriedFix| match next.fix.kind {
            FixKind::Workaround => {
                next.fix.confidence == Confidence::Verified || next.fix.actions.is_empty()
            }
            FixKind::Fallback => false,
            _ => !next.fix.is_guess() || next.refuted,
        };
        let Some(mut next) = self
            .plan(
                &after,
                &open,
                &[earlier, std::slice::from_ref(&tried.fix)].concat(),
            )
            .into_iter()
            .find(is_firm)
        else {
            return;
        };
        for mut finding in open {
            if self.is_new(&finding) && next.resolves.contains(&finding.key()) {
                finding.severity = tried.severity;
                finding
                    .evidence
                    .push("An earlier fault was hiding this one.".into());
                tried.uncovered.push(finding);
            }
        }
        tried.uncovered.append(&mut next.uncovered);
        let has_no_commands = next.fix.actions.is_empty()
            || repair::obstacle(machine, &next.fix.actions) == Some(Obstacle::Impossible);
        if !tried.refuted || has_no_commands {
            next.fix.confidence = Confidence::Likely;
            next.severity = tried.severity;
            tried.later.push(next);
            tried.refuted = false;
            return;
        }
        // Neither half helps alone, so they make one fix.
        tried.fix = std::mem::take(&mut tried.fix).followed_by(next.fix);
        tried.fix.is_chain = true;
        tried.resolves.extend(next.resolves);
        tried.later.extend(next.later);
        tried.restores = tried.restores.max(next.restores);
        tried.refuted = next.refuted;
    }

    fn is_new(&self, finding: &Reported) -> bool {
        !self.known.iter().any(|known| known.key() == finding.key())
    }

    fn stands_in_the_way(&self, finding: &Reported, after: &Inventory, tried: &TriedFix) -> bool {
        if tried.resolves.contains(&finding.key()) {
            return false;
        }
        match finding.severity {
            Severity::Error => self.is_new(finding) || !after.works(),
            Severity::Warning => {
                self.is_new(finding) && tried.refuted && !finding.covers.is_empty()
            }
            Severity::Note => false,
        }
    }
}

fn undoes(fix: &Fix, earlier: &[Fix]) -> bool {
    let mut done = earlier.iter().flat_map(|fix| &fix.actions);
    done.any(|done| fix.actions.iter().any(|action| action.contradicts(done)))
}

fn names(devices: &[&Device]) -> String {
    let names = devices
        .iter()
        .map(|device| device.to_string())
        .unique()
        .collect_vec();
    if names.len() > 3 {
        format!("{} devices", devices.len())
    } else {
        names.join(" and ")
    }
}
