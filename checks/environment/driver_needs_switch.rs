//! Whether a GPU works once one of its runtime's known switches is set.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("driver-needs-switch", Link::Driver).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gpu in machine
        .gpus_not_working()
        .filter(|gpu| search.is_unexplained(&gpu.target()))
    {
        for switch in SWITCHES.iter() {
            let Some((name, _)) = switch.settings.last() else {
                continue;
            };
            if machine.variable(name).is_some() || !applies(machine, gpu, switch) {
                continue;
            }
            let actions = switch
                .settings
                .iter()
                .map(|(name, value)| Action::set(name, value))
                .collect_vec();
            let is_untried = search.after(&actions).is_none();
            if search.improved_by(&actions).is_none() && !(switch.certain && is_untried) {
                continue;
            }
            let summary = format!(
                "{} needs {name} for {gpu}. {}.",
                switch.runtime, switch.reason
            );
            findings.push(
                gpu.finding(name, summary)
                    .fix(Fix::likely(format!("Set {name}"), actions)),
            );
        }
    }
    findings
}

fn applies(machine: &Inventory, gpu: &Gpu, switch: &Switch) -> bool {
    let kernel = version_numbers(&machine.system.kernel);
    gpu.serving.contains(&switch.runtime)
        && gpu.is_listed() == switch.listed
        && (switch.gfx.is_none() || gpu.family.is_some_and(|family| family.gfx == switch.gfx))
        && kernel >= switch.from_kernel
        && switch
            .before_kernel
            .as_ref()
            .is_none_or(|end| kernel < *end)
}
