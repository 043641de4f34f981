//! Whether a variable sends the loader to where the needed drivers are not.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("vendors-overridden", Link::VendorsFolder).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let (view, folder) = (machine.view, &machine.view.vendors.folder);
    let variable = view.vendors.variable?;
    if folder.is_denied() {
        return None;
    }
    let selects_something = view.icds.iter().any(|icd| match icd.variable {
        None => true,
        Some(source) => source == variable && icd.driver().is_some(),
    });
    let has_misnamed_file = view
        .ignored_files
        .iter()
        .any(|file| file.driver().is_some());
    if has_misnamed_file && !selects_something {
        return None;
    }
    let name = variable.name();
    if selects_something || machine.works() && folder.exists() {
        return hidden_driver(machine, name);
    }
    let (problem, correction) = what_is_wrong(machine, name);
    let summary = format!("The loader finds no driver, because {name} {problem}.");
    let mut finding = Finding::warning(name, summary)
        .fixes(correction)
        .fix(Fix::unset(name));
    for icd in &view.icds_elsewhere {
        finding
            .covers
            .extend(machine.gpus_wanting(Runtime::of_icd(icd)));
    }
    Some(finding.covers([Target::Everything]))
}

/// What is wrong with the variable's value, and a better value if there is one.
fn what_is_wrong(machine: &Inventory, name: &str) -> (String, Option<Fix>) {
    let folder = &machine.view.vendors.folder;
    let value = &folder.path;
    let loader = machine.view.loader.in_use();
    let lacks_slash =
        !value.ends_with('/') && loader.is_some_and(|(_, traits)| traits.needs_trailing_slash);
    let point_to =
        |title: String, folder: &str| Some(Fix::likely(title, [Action::set(name, folder)]));
    match folder.kind {
        _ if value.is_empty() => ("is set but empty".into(), None),
        Kind::Folder if lacks_slash => (
            format!("is {value}, without the final slash that this loader needs"),
            point_to(format!("End {name} with a slash"), &format!("{value}/")),
        ),
        Kind::Folder => (format!("points to {value}, which has no ICD file"), None),
        Kind::File => (
            format!("points to the file {value}, where this loader needs a folder"),
            point_to(
                format!("Point {name} to the file's folder"),
                &os::join(os::parent(value), ""),
            ),
        ),
        _ if value.contains(':') => (
            format!("is the list {value}, where loaders need a single folder"),
            None,
        ),
        _ => (format!("points to {value}, which does not exist"), None),
    }
}

/// A finding if the variable selects some drivers, and leaves out the one that is needed.
fn hidden_driver(machine: &Inventory, name: &str) -> Option<Finding> {
    let view = machine.view;
    let has_only_idle_gpu_drivers = machine.is_probed()
        && machine.devices.is_empty()
        && view
            .icds
            .iter()
            .all(|icd| icd.would_load() && icd.needs_gpu())
        && !machine.has_runtime(Runtime::Rusticl);
    for icd in view.icds_elsewhere.iter().filter(|icd| icd.would_load()) {
        let runtime = Runtime::of_icd(icd);
        let mut targets = machine.gpus_wanting(runtime);
        if has_only_idle_gpu_drivers && runtime.is_some_and(|runtime| !runtime.needs_gpu()) {
            targets.push(Target::Anything);
        }
        if targets.is_empty() {
            continue;
        }
        let folder = &view.vendors.folder.path;
        let summary = format!("{name} points to {folder}, which hides {icd}.");
        return Some(
            Finding::warning(name, summary)
                .fix(Fix::unset(name))
                .covers(targets),
        );
    }
    None
}
