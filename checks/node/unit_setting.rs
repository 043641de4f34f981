//! Whether drivers do better without some of a service's settings, and the least that mends it.

use crate::advice::drop_ins::{directive, mildest};
use crate::checks::prelude::*;

pub const CHECK: Check = Check::premise("unit-setting", Link::Program).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let unit = machine.unit_on_trial().filter(|_| !machine.is_trial())?;
    let has_trouble =
        !machine.works() || machine.failure_count() > 0 || machine.has_gpu_not_working();
    let has_lost_a_driver = machine.silent_icds().next().is_some()
        || machine
            .platforms
            .iter()
            .any(|platform| platform.info.devices.is_empty());
    if !has_trouble && !has_lost_a_driver {
        return None;
    }
    let directives = unit
        .settings
        .iter()
        .map(|setting| &setting.directive)
        .unique()
        .filter(|name| UNITS.is_suspect(name));
    let mut suspects = directives
        .filter_map(|name| UNITS.turning_off(unit.last(name)?))
        .map(Action::UnitLine)
        .collect_vec();
    // The cache may be broken besides, as by what the service has left there.
    if search.after(&suspects)?.score() <= machine.score() {
        suspects.push(Action::UnitCache { executable: false });
    }
    let best = search.improved_by(&suspects)?.score();
    let cures = |lines: &[Action]| {
        if lines.is_empty() {
            Some(false)
        } else {
            Some(search.after(lines)?.score() >= best)
        }
    };
    let culprits = narrow(suspects, cures);

    let at_fault = unit
        .settings
        .iter()
        .filter(|setting| {
            culprits
                .iter()
                .any(|line| directive(line) == setting.directive)
        })
        .collect_vec();
    at_fault.first()?;
    let summary = format!(
        "In {}, OpenCL is broken by {}.",
        unit.name,
        at_fault
            .iter()
            .map(|setting| abridged(setting))
            .join(" plus ")
    );
    let subject = at_fault
        .iter()
        .map(|setting| &setting.directive)
        .unique()
        .join("+");
    let fix = mildest(machine, unit, culprits, cures);
    Some(
        Finding::error(subject, summary)
            .evidence(symptoms(machine))
            .fix(fix)
            .covers([Target::Everything])
            .local(),
    )
}

/// systemd spells out each call of a group such as @system-service.
fn abridged(setting: &UnitSetting) -> String {
    match setting.setting.split(' ').count() {
        0..=6 => setting.to_string(),
        _ => format!("the list in {}=", setting.directive),
    }
}

fn symptoms(machine: &Inventory) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(cache) = &machine.view.pocl_cache
        && let Some(problem) = cache.problem
    {
        lines.push(format!("PoCL's cache folder, {}, {problem}.", cache.path));
    }
    let of_run = machine
        .view
        .probe
        .iter()
        .filter_map(|probe| probe.together.failure.as_ref());
    for failure in machine
        .devices
        .iter()
        .filter_map(|device| device.info.failure())
        .chain(of_run)
        .take(2)
    {
        lines.push(format!("A program {}.", failures::what_happened(failure)));
        lines.extend(failures::output(failure).into_iter().take(2));
    }
    lines
}
