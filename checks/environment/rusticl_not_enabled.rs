//! Whether RUSTICL_ENABLE names the drivers of the devices that count on Mesa's rusticl.

use crate::advice::rusticl::{CPU_DRIVER, RUSTICL_ENABLE};
use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("rusticl-not-enabled", Link::Settings).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    if !machine
        .platforms
        .iter()
        .any(|platform| platform.runtime == Some(Runtime::Rusticl))
    {
        return Vec::new();
    }
    for_gpus(machine)
        .into_iter()
        .chain(for_cpu(machine, search))
        .collect()
}

/// One finding for all the GPUs, since a single value of RUSTICL_ENABLE must name all their drivers.
fn for_gpus(machine: &Inventory) -> Option<Finding> {
    let (mut gpus, mut drivers) = (Vec::new(), Vec::new());
    for gpu in machine.unlisted_gpus() {
        let counts_on_rusticl = gpu.serving.contains(&Runtime::Rusticl)
            && gpu.serving.iter().all(|runtime| runtime.is_mesa());
        let Some(driver) = gpu.mesa_driver() else {
            continue;
        };
        if gpu.driver().is_some() && counts_on_rusticl && !rusticl::is_enabled(machine, driver) {
            gpus.push(gpu);
            drivers.push(driver);
        }
    }
    let severity = gpus.iter().map(|gpu| gpu.severity).max()?;
    let names = gpus.iter().map(|gpu| &gpu.name).unique().join(" and ");
    let finding = Finding::new(severity, RUSTICL_ENABLE, summary(machine, &names, &drivers));
    Some(
        finding
            .fix(enable(machine, &drivers))
            .covers(gpus.iter().map(|gpu| gpu.target())),
    )
}

fn for_cpu(machine: &Inventory, search: &Search) -> Option<Finding> {
    let has_other_hope = !machine.devices.is_empty()
        || machine.has_gpu_not_working()
        || machine.has_runtime(Runtime::Pocl);
    if has_other_hope || rusticl::is_enabled(machine, CPU_DRIVER) {
        return None;
    }
    let fix = enable(machine, &[CPU_DRIVER]);
    if search.after(&fix.actions)?.devices.is_empty() {
        return None;
    }
    let finding = Finding::error(RUSTICL_ENABLE, summary(machine, "the CPU", &[CPU_DRIVER]));
    Some(finding.fix(fix).covers([Target::Anything]))
}

fn summary(machine: &Inventory, what: &str, drivers: &[&str]) -> String {
    let state = match machine.variable(RUSTICL_ENABLE) {
        Some(value) => format!("is \"{value}\""),
        None => "is not set".into(),
    };
    let drivers = drivers.iter().unique().join(" and ");
    format!(
        "Mesa's rusticl does not use {what} unless the variable {RUSTICL_ENABLE} includes \
         {drivers}, and that variable {state}."
    )
}

fn enable(machine: &Inventory, drivers: &[&str]) -> Fix {
    let title = format!(
        "Enable rusticl's {} driver",
        drivers.iter().unique().join(" and ")
    );
    Fix::likely(title, [rusticl::enabling(machine, drivers)])
}
