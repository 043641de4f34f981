//! Fits a check's fix to this machine and account. Every fix passes through here before its trial.

use itertools::Itertools;

use super::{dry_run, icds, launchers, modules, packages, private, services};
use crate::facts::Icd;
use crate::model::{Action, Finding, Fix, FixKind, Inventory, Reach};
use crate::repair;

/// The fix itself, the same for this account alone, both, or neither.
pub fn adapt(machine: &Inventory, finding: &Finding, fix: &Fix) -> Vec<Fix> {
    let fix = &packages::by_configuration(machine, modules::fit_to_origin(machine, fix.clone()));
    let gives_up_for_all =
        fix.kind == FixKind::Workaround && machine.reach(&fix.actions) > Some(Reach::Account);
    let reaches_too_far = (finding.is_local || machine.is_sandboxed_service()) && gives_up_for_all
        || points_system_at_person(machine, fix);
    let mut fixes = Vec::new();
    if !reaches_too_far {
        fixes.push(fix.clone());
    }
    if reaches_too_far || repair::obstacle(machine, &fix.actions).is_some() {
        fixes.extend(for_this_account(machine, fix));
    }
    let mut fixes = fixes
        .into_iter()
        .map(|fix| services::relocate(machine, launchers::relocate(machine, fix)))
        .filter_map(|fix| dry_run::vet(machine, finding.severity, fix))
        .collect_vec();
    if fix.kind == FixKind::Workaround {
        let lost = disabled_by(machine, fix);
        fixes
            .iter_mut()
            .for_each(|fix| state_the_loss(machine, fix, &lost));
    }
    fixes
}

/// Other accounts would load a library that one person controls, or fail to.
fn points_system_at_person(machine: &Inventory, fix: &Fix) -> bool {
    fix.actions.iter().any(|action| match action {
        Action::Write { path, line: target } | Action::Symlink { link: path, target } => {
            machine.is_personal(target) && !machine.is_personal(path)
        }
        _ => false,
    })
}

fn for_this_account(machine: &Inventory, fix: &Fix) -> Option<Fix> {
    if fix.kind > FixKind::Workaround {
        return None;
    }
    let (mut title, mut actions) = (fix.title.clone(), fix.actions.clone());
    // An unreadable ICD file cannot be copied, but its name may tell which library it names.
    if let [Action::MakeReadable(path)] = &actions[..] {
        let icd = machine.view.icds.iter().find(|icd| icd.path() == path)?;
        Fix { title, actions, .. } = icds::rewrite_by_file_name(machine, icd)?;
    }
    let actions = private::vendors_after(machine, &actions)?;
    let own =
        Fix::likely(format!("{title}, for your account only"), actions).note(private::OWN_VENDORS);
    Some(
        own.confidence(fix.confidence)
            .kind(fix.kind.max(FixKind::Bypass)),
    )
}

fn disabled_by<'a>(machine: &Inventory<'a>, fix: &Fix) -> Vec<&'a Icd> {
    let is_disabled = |icd: &&Icd| fix.actions.contains(&icds::disabling(icd));
    machine.view.icds.iter().filter(is_disabled).collect()
}

fn state_the_loss(machine: &Inventory, fix: &mut Fix, lost: &[&Icd]) {
    let Some(reach) = machine.reach(&fix.actions) else {
        return;
    };
    fix.title.insert_str(0, Fix::WORKAROUND);
    let whom = match reach {
        Reach::Shell => "this terminal",
        Reach::Account => "your account",
        Reach::Program => "this program",
        Reach::Machine => "every account and service on this machine",
    };
    let devices = lost.iter().flat_map(|icd| machine.devices_of(icd));
    let loss = match devices
        .map(|device| device.to_string())
        .unique()
        .join(" and ")
    {
        _ if !machine.is_probed() => "its devices".into(),
        devices if devices.is_empty() => "no working device".into(),
        devices => devices,
    };
    let drivers = lost.iter().map(|icd| icds::driver_file(icd));
    let drivers = drivers.unique().join(" and ");
    // What is given up comes before how it is done.
    fix.notes.insert(0, format!(
        "The workaround turns off {drivers} for {whom}, and does not repair it. You lose {loss}. Once you have a sound version of that driver, undo this workaround."
    ));
}
