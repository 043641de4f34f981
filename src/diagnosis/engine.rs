//! Runs the checks by role on a machine.

use std::ops::{Deref, DerefMut};

use itertools::Itertools;

use super::fold::fold;
use super::messages;
use crate::checks::CHECKS;
use crate::model::{Check, CheckId, Finding, Inventory, Link, Role, Search, Target};
use crate::repair;

/// A finding, with the check that it belongs to.
#[derive(Clone)]
pub struct Reported {
    pub check: &'static Check,
    pub finding: Finding,
    /// The lesser is nearer the root.
    pub(super) depth: (Role, Origin),
}

/// What made a finding. Within one role, this is the order of their nearness to the root.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Rule(Link, CheckId),
    /// A message, which says less than a check can see. The lesser number has the higher priority.
    Message(u8),
}

impl Reported {
    pub(super) fn new(check: &'static Check, finding: Finding) -> Self {
        Self {
            check,
            finding,
            depth: (check.role, Origin::Rule(check.link, check.id)),
        }
    }

    pub fn key(&self) -> String {
        format!("{}:{}", self.check.id, self.subject)
    }
}

impl Deref for Reported {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

impl DerefMut for Reported {
    fn deref_mut(&mut self) -> &mut Finding {
        &mut self.finding
    }
}

/// Root causes first, with their symptoms folded under them.
pub fn findings(machine: &Inventory) -> Vec<Reported> {
    let run = |role| {
        let search = repair::search(machine, &[]);
        let of_rules = CHECKS
            .iter()
            .filter(|check| check.role == role)
            .flat_map(|check| run_rule(check, machine, &search));
        of_rules
            .chain(messages::findings(machine, role, &search))
            .collect_vec()
    };
    let premises = run(Role::Premise);
    if !premises.is_empty() {
        return fold(premises);
    }
    let mut found = [Role::Cause, Role::Symptom, Role::Aftereffect]
        .map(run)
        .concat();

    // Each of these checks looks only for what those nearer the root have left unexplained.
    let seekers = CHECKS
        .iter()
        .filter(|check| matches!(check.role, Role::SearchedCause | Role::SuspectedCause));
    let mut open = unexplained(&found);
    let mut open_to_suspicion = open.clone();
    for check in seekers {
        if open.is_empty() {
            break;
        }
        let new = run_rule(check, machine, &repair::search(machine, &open));
        if !new.is_empty() {
            found.extend(new);
            open = unexplained(&found);
        }
        if check.role == Role::SearchedCause {
            open_to_suspicion = open.clone();
        }
    }
    let search = repair::search(machine, &open_to_suspicion);
    found.extend(messages::findings(machine, Role::SuspectedCause, &search));

    if found.is_empty() {
        found = run(Role::LastResort);
    }
    fold(found)
}

fn unexplained(found: &[Reported]) -> Vec<Target> {
    let open = fold(found.to_vec()).into_iter();
    open.flat_map(|open| open.finding.explained_by)
        .unique()
        .collect()
}

fn run_rule(check: &'static Check, machine: &Inventory, search: &Search) -> Vec<Reported> {
    let findings = check
        .machine_rule
        .into_iter()
        .flat_map(|rule| rule.run(machine, search));
    findings
        .map(|finding| Reported::new(check, finding))
        .collect()
}
