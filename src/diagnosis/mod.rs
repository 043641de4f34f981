//! From facts to findings, ranked fixes and a verdict. Nothing here does I/O.

pub mod chain;
mod choose;
mod conditions;
mod engine;

mod fold;
mod gates;
mod log;
mod messages;
mod plan;
mod rank;
pub mod requirements;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::engine::Reported;
pub use self::gates::{Gates, Scope};
use self::requirements::Fulfilment;
use crate::advice::dry_run;
use crate::checks::CHECKS;
use crate::facts::{Facts, Shell};
use crate::model::{AnswerSource, Fix, Inventory, Reach, Replay, Severity, Target};
use crate::repair::{self, Role, Script};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Healthy,
    Degraded,
    Broken,
    Unknown,
}

/// A fix, ready to print.
pub struct RankedFix {
    fix: Fix,
    /// The commands for bash, and below for the user's own shell.
    pub bash: Script,
    pub typed: Script,
    pub reach: Option<Reach>,
    pub severity: Severity,
    pub resolves: Vec<String>,
    pub alternatives: Vec<RankedFix>,
}

impl std::ops::Deref for RankedFix {
    type Target = Fix;

    fn deref(&self) -> &Fix {
        &self.fix
    }
}

impl RankedFix {
    fn new(machine: &Inventory, mut fix: Fix, severity: Severity, resolves: &[String]) -> Self {
        let bash = repair::script(machine, &fix.actions, Shell::Bash);
        if dry_run::has_unchecked_name(machine, &fix) && !bash.commands.is_empty() {
            let note = "The packages may have other names on this distribution.";
            fix = fix.guess().note(note);
        }
        let is_new = |note: &&String| !fix.title.contains(note.trim_end_matches('.'));
        let notes = fix.notes.iter().chain(&bash.notes).filter(is_new);
        fix.notes = notes.unique().cloned().collect();
        // A setting reaches one shell, but its line in the profile reaches the account.
        let (now, _) = bash.now_and_keep();
        let in_profile = now.iter().find(|step| step.role == Role::Keep);
        Self {
            typed: match machine.caller().shell {
                Shell::Bash => bash.clone(),
                shell => repair::script(machine, &fix.actions, shell),
            },
            reach: in_profile.map_or(machine.reach(&fix.actions), |step| step.reach),
            resolves: resolves.into(),
            alternatives: Vec::new(),
            fix,
            bash,
            severity,
        }
    }
}

pub struct Diagnosis<'a> {
    pub machine: Inventory<'a>,
    pub verdict: Verdict,
    /// The worst first.
    pub findings: Vec<Reported>,
    /// In `findings`, by key.
    positions: HashMap<String, usize>,
    pub fixes: Vec<RankedFix>,
    pub chains: Vec<chain::Chain>,
    pub requirements: Vec<Fulfilment>,
    pub gates: &'a Gates,
}

/// Diagnoses saved facts, and asks the machine nothing.
pub fn diagnose<'a>(facts: &'a Facts, gates: &'a Gates) -> Diagnosis<'a> {
    diagnose_with(facts, gates, &Replay)
}

pub fn diagnose_with<'a>(
    facts: &'a Facts,
    gates: &'a Gates,
    source: &'a dyn AnswerSource,
) -> Diagnosis<'a> {
    let machine = Inventory::new(facts, &facts.view, source);
    let (mut findings, mut fixes) = match &facts.log {
        Some(log) => log::answer(&machine, log, gates),
        None => (engine::findings(&machine), Vec::new()),
    };
    let verdict = verdict(&machine, &findings);
    let mut chains = Vec::new();
    if facts.log.is_none() {
        chains = chain::chains(&machine, &findings);
        fixes = tried_fixes(&machine, gates, &mut findings);
    }
    let requirements = gates
        .requirements
        .iter()
        .map(|requirement| requirement.check(&machine))
        .collect_vec();
    let can_repair = fixes.iter().any(|fix| fix.severity > Severity::Note);
    let unmet = gates
        .requirements
        .iter()
        .zip(&requirements)
        .filter(|(_, fulfilment)| !(fulfilment.met || fulfilment.repairable && can_repair));
    // The job fails for these, whatever else is mended.
    for ((requirement, fulfilment), check) in unmet
        .rev()
        .cartesian_product(CHECKS.iter().filter(|check| check.judges_requirements))
    {
        let reported = Reported::new(check, requirement.finding(&machine, fulfilment));
        for fix in reported.fixes.iter().filter(|_| !gates.ignores(&reported)) {
            let ranked = RankedFix::new(&machine, fix.clone(), Severity::Error, &[reported.key()]);
            fixes.insert(0, ranked);
        }
        findings.insert(0, reported);
    }
    let findings = findings.into_iter().unique_by(Reported::key);
    let findings = findings
        .sorted_by_key(|finding| Reverse(finding.severity))
        .collect_vec();
    Diagnosis {
        positions: findings.iter().map(Reported::key).zip(0..).collect(),
        findings,
        requirements,
        fixes: fixes
            .into_iter()
            .unique_by(|fix| (fix.title.clone(), fix.bash.commands.clone()))
            .collect(),
        machine,
        verdict,
        chains,
        gates,
    }
}

/// The fixes, tried and ranked. Faults that their trials uncover are added to the findings.
fn tried_fixes(machine: &Inventory, gates: &Gates, findings: &mut Vec<Reported>) -> Vec<RankedFix> {
    let heeded = findings
        .iter()
        .filter(|finding| !gates.ignores(finding))
        .cloned()
        .collect_vec();
    let mut fixes = Vec::new();
    let mut pending = plan::plan(machine, &heeded);
    pending.reverse();
    while let Some(tried) = pending.pop() {
        findings.extend(tried.uncovered);
        let resolves = tried.resolves.into_iter().unique().collect_vec();
        let alternative = |fix| RankedFix::new(machine, fix, tried.severity, &resolves[..1]);
        fixes.push(RankedFix {
            alternatives: tried.alternatives.into_iter().map(alternative).collect(),
            ..RankedFix::new(machine, tried.fix, tried.severity, &resolves)
        });
        pending.extend(tried.later.into_iter().rev());
    }
    fixes
}

fn verdict(machine: &Inventory, findings: &[Reported]) -> Verdict {
    let has_error = findings
        .iter()
        .any(|finding| finding.severity == Severity::Error);
    let stops_program = |finding: &Reported| {
        finding.severity == Severity::Error && finding.covers.contains(&Target::Program)
    };
    if machine.stuck().is_some() || findings.iter().any(stops_program) {
        return Verdict::Broken;
    }
    if machine.trace().is_some() && machine.watched_process().is_none() {
        return Verdict::Unknown;
    }
    if machine.works() || machine.watched_process().is_some() {
        return if has_error {
            Verdict::Degraded
        } else {
            Verdict::Healthy
        };
    }
    // A program of another architecture cannot be probed, and may still be seen to get nothing.
    if machine.is_probed() || machine.facts.runs_drivers && has_error {
        return Verdict::Broken;
    }
    Verdict::Unknown
}

impl Diagnosis<'_> {
    pub fn findings_of<'s>(&'s self, fix: &'s RankedFix) -> impl Iterator<Item = &'s Reported> {
        fix.resolves
            .iter()
            .filter_map(|key| self.findings.get(*self.positions.get(key)?))
    }
}
