//! Whether a runtime gets the compiler libraries that it opens once it runs.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("driver-compiler-missing", Link::DriverParts).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for icd in &machine.view.icds {
        let is_needed = machine.gpus_waiting_on(icd).next().is_some()
            || machine.has_device_from(icd)
            || machine.facts.source == Source::Image;
        if !is_needed || machine.devices_of(icd).any(|device| device.info.works()) {
            continue;
        }
        for compiler in &icd.companions {
            findings.extend(finding(machine, icd, compiler));
        }
    }
    findings
}

fn finding(machine: &Inventory, icd: &Icd, compiler: &Linked) -> Option<Finding> {
    let (name, driver) = (&compiler.lookup.name, icd.driver()?);
    let severity = machine.gpus_waiting_on(icd).map(|gpu| gpu.severity).max();
    let finding = |subject: &str, problem: String| {
        let label = icds::driver_label(icd);
        let summary =
            format!("{label} cannot compile kernels: its compiler library {name} {problem}.");
        Finding::new(severity.unwrap_or(Severity::Warning), subject, summary)
            .covers([Target::of(icd)])
    };
    let Some(file) = compiler.lookup.sound() else {
        let problem = format!("is {}", libraries::condition(&compiler.lookup));
        return Some(finding(name, problem).fixes(provide(machine, icd, driver, &compiler.lookup)));
    };
    let unmet = compiler.unmet.first()?;
    let needed = &unmet.lookup;
    let problem = match needed.sound() {
        Some(old) => format!("needs a newer {old}"),
        None => format!(
            "needs {}, which is {}",
            needed.name,
            libraries::condition(needed)
        ),
    };
    let fixes = libraries::satisfy(machine, unmet, &file.real_path);
    Some(
        finding(&needed.name, problem)
            .evidence(libraries::chain(unmet))
            .fixes(fixes),
    )
}

fn provide(machine: &Inventory, icd: &Icd, driver: &Library, compiler: &Lookup) -> Vec<Fix> {
    let name = &compiler.name;
    if let Some(container) = machine.system.container
        && icd.is_of(Runtime::Nvidia)
    {
        if container == Container::Apptainer {
            return vec![Fix::advice(format!(
                "Add {name} to Apptainer's nvliblist.conf on the host"
            ))];
        }
        if machine.ask.is_unpackaged(&driver.real_path) {
            return vec![Fix::advice(format!(
                "Update NVIDIA's container toolkit on the host, to 1.12 or later, so that it \
                 passes {name} in"
            ))];
        }
    }
    let mut fixes = libraries::provide(machine, compiler, &driver.real_path);
    fixes.extend(packages::reinstall_owner(machine, &[&driver.real_path]));
    fixes
}
