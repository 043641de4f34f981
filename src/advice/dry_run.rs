//! Holds a fix that installs packages to what the package manager would really do.

use itertools::Itertools;

use super::icds;
use crate::facts::Transaction;
use crate::model::{Action, Fix, FixKind, Install, Inventory, Severity};

const MAX_NAMED: usize = 8;

/// The fix with what it installs and removes, or else what stands in its place.
pub fn vet(machine: &Inventory, severity: Severity, mut fix: Fix) -> Option<Fix> {
    // A healthy machine has notes, and must not wait for a dry run.
    let install = match severity {
        Severity::Note => machine.predict(&fix.actions),
        _ => machine.simulate(&fix.actions),
    };
    let Some(install) = install else {
        return Some(fix);
    };
    if fix.kind == FixKind::Fallback && !machine.drivers_in(&install.removes).is_empty() {
        return None;
    }
    if let Some(harm) = harm(machine, &install) {
        let help = Fix::possible("Ask for help, with this report", [Action::MakeReport]);
        return Some(
            help.kind(FixKind::Fallback)
                .note(format!("No fix is offered: {harm}.")),
        );
    }
    if install.changes_nothing
        && fix
            .actions
            .iter()
            .all(|action| matches!(action, Action::Install(_)))
    {
        return (fix.kind != FixKind::Fallback).then(|| reinstall(&install, &fix));
    }
    fix.notes.extend(
        install
            .dry_run
            .and_then(|dry_run| describe(&install, dry_run)),
    );
    if !install.removes.is_empty() {
        fix.notes
            .push(format!("It removes {}.", some_of(&install.removes)));
    }
    if let Some(refusal) = install.dry_run.and_then(|dry_run| dry_run.refusal.as_ref()) {
        fix = fix.guess().note(format!(
            "In a test, the package manager refused this: {refusal}"
        ));
    }
    Some(fix)
}

/// Why an install must not be offered.
pub fn harm(machine: &Inventory, install: &Install) -> Option<String> {
    let drivers = machine.drivers_in(&install.removes);
    let in_use = drivers.into_iter().find(|icd| machine.is_in_use(icd))?;
    Some(format!(
        "installing {} would remove {}, which is in use",
        install.names.join(" and "),
        icds::driver_label(in_use)
    ))
}

/// Its name comes from a row that nobody checked, and no dry run has found it.
pub fn has_unchecked_name(machine: &Inventory, fix: &Fix) -> bool {
    let mut components = fix
        .actions
        .iter()
        .filter_map(|action| action.need()?.component());
    components.any(|component| machine.packages.catalogue.is_unchecked(component))
        && machine
            .predict(&fix.actions)
            .is_some_and(|install| install.dry_run.is_none())
}

fn reinstall(install: &Install, fix: &Fix) -> Fix {
    let needs = fix.actions.iter().filter_map(Action::need).cloned();
    let again = Fix::possible(
        format!("Reinstall {}", install.names.join(" and ")),
        needs.map(Action::Reinstall),
    )
    .note("That is installed already, so a plain install would change nothing.");
    Fix {
        afterwards: fix.afterwards,
        ..again
    }
}

fn describe(install: &Install, dry_run: &Transaction) -> Option<String> {
    let (asked, others): (Vec<_>, Vec<_>) = dry_run
        .installs
        .iter()
        .partition(|package| install.names.contains(&package.name));
    let mut parts = asked
        .iter()
        .map(|package| format!("{} {}", package.name, package.version))
        .collect_vec();
    match others.len() {
        0 => {}
        1 => parts.push("1 other package".into()),
        count => parts.push(format!("{count} other packages")),
    }
    let last = parts.pop()?;
    let all = match parts.join(", ") {
        first if first.is_empty() => last,
        first => format!("{first} and {last}"),
    };
    Some(format!("This installs {all}."))
}

fn some_of(names: &[String]) -> String {
    let named = names.iter().take(MAX_NAMED).join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
