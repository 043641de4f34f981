//! Whether any runtime is installed that could compute on this machine.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("no-runtime", Link::Outcome).rule(One(check));

const MAX_NAMED: usize = 5;

fn check(machine: &Inventory) -> Option<Finding> {
    if !machine.has_no_runtime() {
        return None;
    }
    let (folder, icds) = (&machine.view.vendors.folder.path, &machine.view.icds);
    let summary = if icds.is_empty() {
        format!("No OpenCL runtime is installed: {folder} has no ICD file.")
    } else {
        "No installed OpenCL runtime has a device on this machine.".into()
    };
    let mut finding = Finding::error(folder, summary).fixes(fix(machine));
    for icd in icds.iter().take(MAX_NAMED) {
        finding.evidence.push(format!("{icd} gives no device."));
    }
    if machine.facts.source == Source::Machine && machine.gpus.is_empty() {
        let line = "No GPU was found, so the runtime to install is one for the CPU.";
        finding.evidence.push(line.into());
    }
    finding
        .covers
        .extend(machine.trace().map(|_| Target::Program));
    Some(finding.explained_by([Target::Anything]))
}

fn fix(machine: &Inventory) -> Option<Fix> {
    if machine.foreign_architecture().is_some() {
        return Some(Fix::likely(
            "Install a 32-bit runtime",
            [Action::install(Component::Runtime32)],
        ));
    }
    // Where PoCL is disabled, in a trial or for good, installing it is no way forward.
    let is_pocl = |icd: &Icd| icd.driver().is_some() && icd.is_of(Runtime::Pocl);
    let as_found = &machine.facts.view;
    if as_found
        .icds
        .iter()
        .chain(&as_found.ignored_files)
        .any(is_pocl)
    {
        return None;
    }
    Some(packages::install_cpu_runtime())
}
