//! Whether the library that an ICD file names exists.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("icd-library-missing", Link::DriverLibrary).rule(EachSilentIcd(check));

const MAX_COPIES: usize = 3;

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let lookup = &icd.library.as_ref()?.lookup;
    let is_dangling = |file: &Library| file.state == LibraryState::Dangling;
    let is_absent = lookup.chosen.is_none() && lookup.skipped.iter().all(is_dangling);
    // A variable that selects nothing else is itself the fault.
    if !is_absent || icd.variable == Some(LoaderVariable::OclIcdVendors) {
        return None;
    }
    let name = lookup.name.as_str();
    let source = icd.variable.map_or(icd.path(), |variable| variable.name());
    let repairs = repairs(machine, icd, name);
    let is_container = machine.gets_driver_at_start() || machine.system.container.is_some();
    if icd.is_of(Runtime::Nvidia) && is_container && repairs.is_empty() {
        let when = if machine.system.wsl {
            "does not have under WSL2"
        } else {
            "adds only when a container starts with a GPU"
        };
        let summary =
            format!("{source} points to {name}, which NVIDIA's container toolkit {when}.");
        return Some(Finding::note(icd.path(), summary));
    }
    let problem = if name.contains('/') {
        "does not exist"
    } else {
        "cannot be found"
    };
    let summary = format!("{source} points to {name}, which {problem}.");
    let mut finding = Finding::warning(icd.path(), summary);
    if !repairs.is_empty() {
        finding.covers.push(Target::of(icd));
        if machine.gpus_waiting_on(icd).next().is_some() {
            finding.severity = Severity::Error;
        }
    }
    finding.evidence = libraries::search_evidence(lookup);
    let disable = icds::disable(icd, FixKind::Cleanup);
    Some(finding.fixes(repairs).fix(disable))
}

fn repairs(machine: &Inventory, icd: &Icd, name: &str) -> Vec<Fix> {
    let pattern = format!("{}.so*", os::library_stem(name));
    if !name.contains('/')
        && let Some(copies) = machine.ask.libraries(&pattern)
        && let Some(relink) = libraries::relink_nvidia(machine, copies)
    {
        return vec![relink];
    }
    let copies = machine.ask.drivers_on_disk(&pattern);
    if copies.iter().any(|copy| machine.view.is_registered(copy)) {
        return Vec::new();
    }
    let mut fixes = Vec::new();
    for copy in copies.iter().take(MAX_COPIES) {
        fixes.push(icds::rewrite(machine, icd, icds::line_for(machine, copy)));
    }
    if copies.is_empty() {
        fixes.extend(icds::rewrite_by_file_name(machine, icd));
    }
    fixes.extend(packages::reinstall_lost(machine, name));
    if fixes.is_empty() && !machine.may_work() {
        fixes.extend(install_cpu_runtime_again(icd));
    }
    fixes
}

fn install_cpu_runtime_again(icd: &Icd) -> Option<Fix> {
    let runtime = Runtime::of_icd(icd).filter(|runtime| !runtime.needs_gpu())?;
    let mut actions = vec![Action::install(runtime.row().component?)];
    // The package keeps an edited file, and that may name another version.
    if let Some(line) = runtime.row().usual_names.first()
        && icd.variable.is_none()
    {
        actions.push(Action::write(icd.path(), line));
    }
    Some(Fix::likely(format!("Install {runtime} again"), actions))
}
