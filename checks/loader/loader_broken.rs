//! Whether the loader's file is damaged, or lacks a library that it needs.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("loader-broken", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let linked = &machine.view.loader.linked;
    if let Some(file) = linked.lookup.damaged() {
        return Some(damaged(machine, &linked.lookup, file));
    }
    let loader = linked.lookup.sound()?;
    let unmet = linked.unmet.first()?;
    if !machine.platforms.is_empty() {
        return None;
    }
    let problem = if unmet.versions.is_empty() {
        libraries::condition(&unmet.lookup)
    } else {
        "too old".into()
    };
    let (path, needed) = (&loader.path, &unmet.lookup.name);
    let summary = format!("The loader {path} needs {needed}, which is {problem}.");
    let finding = Finding::error(path, summary)
        .evidence(libraries::chain(unmet))
        .fixes(libraries::bypass_for_spare(machine, &linked.lookup, loader))
        .fixes(libraries::satisfy(machine, unmet, path));
    Some(finding.covers([Target::Everything]))
}

fn damaged(machine: &Inventory, lookup: &Lookup, file: &Library) -> Finding {
    let mut fixes = libraries::restore(machine, lookup, file);
    if fixes.is_empty() {
        let mut actions = libraries::moving_aside(machine, file);
        actions.push(Action::install(Component::Loader));
        fixes.push(Fix::likely(
            "Move the damaged loader away and install a good one",
            actions,
        ));
    }
    let summary = format!("The loader {} is {}.", file.path, file.state);
    Finding::error(&file.path, summary)
        .fixes(fixes)
        .covers([Target::Everything])
}
