//! Whether a driver's only ICD file has a name that the loader ignores.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-name-ignored", Link::IcdText).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in &machine.view.ignored_files {
        let Some(driver) = file.driver() else {
            continue;
        };
        if driver.role == LibraryRole::Driver && !machine.view.is_registered(driver) {
            findings.push(finding(machine, search, file));
        }
    }
    findings
}

fn finding(machine: &Inventory, search: &Search, file: &Icd) -> Finding {
    let path = file.path();
    let summary = format!("The loader ignores {path}, because its name does not end in .icd.");
    let gpus = machine.gpus_wanting(Runtime::of_icd(file));
    let could_serve = !file.needs_gpu() || !gpus.is_empty();
    let mut targets = if file.is_set_aside() {
        Vec::new()
    } else {
        gpus
    };
    if could_serve && machine.needs_any_driver() {
        targets.push(Target::Anything);
    }
    if targets.is_empty() {
        return Finding::note(path, summary);
    }
    let to = free_name(machine, path);
    let title = format!("Rename {} to {}", os::file_name(path), os::file_name(&to));
    let fix = Fix::likely(
        title,
        [Action::Rename {
            from: path.into(),
            to,
        }],
    );
    // It was disabled for a reason, so it comes back only if that reason is gone.
    let works_again = || {
        search
            .after(&fix.actions)
            .is_some_and(|after| after.works())
    };
    if file.is_set_aside() && machine.is_probed() && !works_again() {
        return Finding::note(path, summary);
    }
    Finding::warning(path, summary).fix(fix).covers(targets)
}

fn free_name(machine: &Inventory, path: &str) -> String {
    let name = os::file_name(path);
    let stem = name
        .split('.')
        .next()
        .filter(|stem| !stem.is_empty())
        .unwrap_or("driver");
    for start in [stem, name] {
        let candidate = os::join(os::parent(path), &format!("{start}.icd"));
        if !machine.view.icds.iter().any(|icd| icd.path() == candidate) {
            return candidate;
        }
    }
    format!("{path}.2.icd")
}
