//! From facts to findings, ranked fixes and a verdict. Nothing here does I/O: what is still unknown
//! is left as a question, for the caller to answer.

mod action;
mod cards;
mod case;
pub mod chain;
mod commands;
mod devices;
mod finding;
mod fold;
pub mod loader_fit;
mod packages;
mod plan;
mod progress;
mod rank;
pub mod requirements;
mod shell;

use std::collections::HashMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::action::{Action, Need};
pub use self::cards::{Card, SetAside};
pub use self::case::{Case, Questions};
pub use self::devices::Tested;
pub use self::finding::{Afterwards, Confidence, Finding, Fix, FixKind, Severity, Target};
pub use self::progress::narrow;
use self::requirements::{Fulfilment, Requirement};
use crate::checks;
use crate::facts::Facts;

/// What the user asked of the result.
#[derive(Default)]
pub struct Gates {
    pub requirements: Vec<Requirement>,
    pub strict: bool,
    pub ignored: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Healthy,
    Degraded,
    Broken,
    Unknown,
}

/// A fix, ready to print.
pub struct Remedy {
    pub title: String,
    pub commands: Vec<String>,
    pub notes: Vec<String>,
    pub confidence: Confidence,
    pub afterwards: Option<Afterwards>,
    pub severity: Severity,
    pub resolves: Vec<String>,
    pub alternatives: Vec<Remedy>,
}

pub struct Diagnosis<'a> {
    pub case: Case<'a>,
    pub verdict: Verdict,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// In `findings`, by key.
    positions: HashMap<String, usize>,
    pub remedies: Vec<Remedy>,
    pub chains: Vec<chain::Chain>,
    pub requirements: Vec<Fulfilment>,
    pub gates: &'a Gates,
}

pub fn diagnose<'a>(facts: &'a Facts, gates: &'a Gates, questions: &'a Questions) -> Diagnosis<'a> {
    let case = Case::new(facts, &facts.view, questions);
    let mut findings = fold::findings(&case);
    let has_error = findings.iter().any(|finding| finding.severity == Severity::Error);
    let verdict = match (case.works(), has_error) {
        (true, false) => Verdict::Healthy,
        (true, true) => Verdict::Degraded,
        // A program of another architecture cannot be probed, and may still be seen to get nothing.
        (false, true) if facts.probing => Verdict::Broken,
        (false, _) if case.is_probed() => Verdict::Broken,
        (false, _) => Verdict::Unknown,
    };
    let chains = chain::chains(&case, &findings);

    let heeded = findings.iter().filter(|finding| !gates.ignores(finding)).cloned().collect_vec();
    let mut remedies = Vec::new();
    let mut steps = plan::steps(&case, &heeded);
    steps.reverse();
    while let Some(step) = steps.pop() {
        findings.extend(step.uncovered);
        let mut remedy = remedy(&case, step.fix, step.severity, step.resolves.into_iter().unique().collect());
        remedy.alternatives = step
            .alternatives
            .into_iter()
            .map(|fix| self::remedy(&case, fix, step.severity, Vec::new()))
            .collect();
        remedies.push(remedy);
        steps.extend(step.later.into_iter().rev());
    }
    let findings = findings.into_iter().unique_by(Finding::key);
    let findings = findings.sorted_by_key(|finding| std::cmp::Reverse(finding.severity)).collect_vec();
    Diagnosis {
        positions: findings.iter().map(Finding::key).zip(0..).collect(),
        findings,
        requirements: gates.requirements.iter().map(|requirement| requirement.check(&case)).collect(),
        remedies: remedies
            .into_iter()
            .unique_by(|remedy| (remedy.title.clone(), remedy.commands.clone()))
            .collect(),
        case,
        verdict,
        chains,
        gates,
    }
}

fn remedy(case: &Case, fix: Fix, severity: Severity, resolves: Vec<String>) -> Remedy {
    let script = commands::script(case, &fix.actions);
    Remedy {
        title: fix.title,
        commands: script.commands,
        notes: fix.notes.into_iter().chain(script.notes).unique().collect(),
        confidence: fix.confidence,
        afterwards: fix.afterwards,
        severity,
        resolves,
        alternatives: Vec::new(),
    }
}

impl Gates {
    pub fn ignores(&self, finding: &Finding) -> bool {
        self.ignored.iter().any(|id| id == finding.id)
    }
}

impl Diagnosis<'_> {
    /// The findings that `--ignore` leaves.
    pub fn heeded(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !self.gates.ignores(finding))
    }

    pub fn findings_of<'s>(&'s self, remedy: &'s Remedy) -> impl Iterator<Item = &'s Finding> {
        remedy.resolves.iter().filter_map(|key| self.findings.get(*self.positions.get(key)?))
    }

    /// Whether this finding, by itself, makes the run fail.
    pub fn fails_on(&self, finding: &Finding) -> bool {
        let is_needed = || {
            self.requirements.is_empty()
                || self.requirements.iter().any(|requirement| requirement.devices.contains(&finding.subject))
        };
        let by_kernel = finding.id == checks::USER_KERNEL && finding.severity > Severity::Note && is_needed();
        let by_strictness = self.gates.strict && finding.severity > Severity::Note;
        let by_verdict = self.requirements.is_empty() && finding.severity == Severity::Error;
        !self.gates.ignores(finding) && (by_kernel || by_strictness || by_verdict)
    }

    pub fn passes(&self) -> bool {
        let by_verdict =
            self.requirements.is_empty() && matches!(self.verdict, Verdict::Degraded | Verdict::Broken);
        !by_verdict
            && self.requirements.iter().all(|requirement| requirement.met)
            && !self.findings.iter().any(|finding| self.fails_on(finding))
    }
}
