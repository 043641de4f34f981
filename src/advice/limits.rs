//! Words and fixes for a resource limit that stops a driver.

use crate::facts::{Icd, Overridden, Resource};
use crate::model::{Action, Finding, Fix, Inventory, Search, narrow};
use crate::tables::{LIMITS, LimitRow};

/// For each of these limits that a trial, or failing that the drivers' ending, shows to be at
/// fault.
pub fn findings(
    machine: &Inventory,
    search: &Search,
    is_wanted: fn(Resource) -> bool,
) -> Vec<Finding> {
    let relaxing = search.limits_to_relax();
    let mut findings = Vec::new();
    for row in LIMITS.limit.iter().filter(|row| is_wanted(row.resource)) {
        let is_it = |action: &Action| matches!(action, Action::SetLimit { resource, .. } if *resource == row.resource);
        if relaxing.iter().any(is_it) {
            findings.extend(soft_limit(machine, search, row, &relaxing));
        } else if relaxing.is_empty() {
            findings.extend(hard_limit(machine, search, row));
        }
    }
    findings
}

fn subject(row: &LimitRow) -> String {
    format!("ulimit -{}", row.flag)
}

fn describe(machine: &Inventory, row: &LimitRow) -> String {
    let amount = row.show(machine.limit(row.resource).soft);
    format!("The limit on {} is {amount} ({})", row.name, subject(row))
}

/// A program can need more than the test kernel, so a limit that the test passes may still stop it.
pub fn tight_ones(machine: &Inventory) -> Vec<String> {
    let rows = LIMITS.limit.iter();
    rows.filter(|row| row.is_tight(machine.limit(row.resource).soft))
        .map(|row| format!("{}, which may be too little.", describe(machine, row)))
        .collect()
}

fn soft_limit(
    machine: &Inventory,
    search: &Search,
    row: &LimitRow,
    relaxing: &[Action],
) -> Option<Finding> {
    let after = search.after(relaxing)?;
    let (name, subject, limit) = (&row.name, subject(row), describe(machine, row));
    let summary = format!("{limit}, and a driver fails under that limit.");
    let title = match relaxing.len() {
        1 if row.exact => format!("Set the limit on {name} to its usual value"),
        1 => format!("Raise the limit on {name}"),
        _ => "Raise the limits that stop the driver".into(),
    };
    let fix = Fix::likely(title, relaxing.to_vec());
    Some(
        Finding::warning(subject, summary)
            .fix(fix)
            .covers(after.improvements(machine))
            .local(),
    )
}

/// No trial can lift it, so it is blamed only if it is tight and a driver ends as it would then.
fn hard_limit(machine: &Inventory, search: &Search, row: &LimitRow) -> Option<Finding> {
    let hard = machine.limit(row.resource).hard;
    hard?;
    let has_met_it = |icd: &Icd| {
        let by_signal = row
            .signals
            .iter()
            .any(|signal| machine.was_ended_by(icd, signal));
        let by_message = row.signs.iter().any(|sign| machine.has_said(icd, sign));
        let is_hungry =
            row.is_tight(hard) && row.signals.is_empty() && machine.fails_as_if_starved(icd);
        by_signal || by_message || is_hungry
    };
    let starved = search.suspects_that(has_met_it)?;
    let (name, amount, subject) = (&row.name, row.show(hard), subject(row));
    let summary = format!(
        "The hard limit on {name} is {amount} ({subject}), which is most likely too little for a \
         driver."
    );
    let mut finding = Finding::warning(subject, summary).local().covers(starved);
    if row.thrift {
        finding.fixes.extend(use_fewer_threads(machine, search));
    }
    if machine
        .override_of(&Overridden::Resource(row.resource))
        .is_some()
    {
        return Some(finding.fix(Fix::likely(
            format!("Drop the limit on {name}"),
            [Action::LiftLimit(row.resource)],
        )));
    }
    if machine.view.restrictions.root_can_lift_limits {
        let title = format!("Lift this terminal's hard limit on {name}");
        finding
            .fixes
            .push(Fix::likely(title, [Action::LiftLimit(row.resource)]));
    }
    let title = "Start from a shell without that limit, or ask the scheduler or the administrator \
                 for a higher one";
    let note = "A hard limit comes from a ulimit line without -S, /etc/security/limits.conf, a \
                job's request, or a container's --ulimit.";
    Some(finding.fix(Fix::advice(title).note(note)))
}

/// `None` unless a trial shows that it helps.
pub fn use_fewer_threads(machine: &Inventory, search: &Search) -> Option<Fix> {
    let unset = LIMITS
        .thrift
        .iter()
        .filter(|(name, _)| machine.variable(name).is_none());
    let all: Vec<_> = unset
        .map(|(name, value)| Action::set(name, value))
        .collect();
    let best = search.improved_by(&all)?.score();
    let needed = narrow(all, |some| Some(search.after(some)?.score() >= best));
    let fix = Fix::likely(
        "Have the drivers use fewer threads, to stay within the limit",
        needed,
    );
    Some(fix.note("Kernels on the CPU then run slower."))
}
