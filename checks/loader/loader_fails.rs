//! Whether a program fails in the loader, with no driver to blame.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("loader-fails", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let probe = machine.view.probe.as_ref()?;
    let failure = probe.together.failure.as_ref()?;
    let can_blame_a_driver = machine.view.icds.len() == 1 || !probe.alone.is_empty();
    if failure.stage > Stage::Load && can_blame_a_driver {
        return None;
    }
    let summary = format!("A program {}.", failures::what_happened(failure));
    let finding = Finding::error(LOADER_NAME, summary)
        .evidence(failures::output(failure))
        .covers([Target::Everything])
        .explained_by([Target::Everything]);
    let lookup = &machine.view.loader.linked.lookup;
    // If the loader is missing, that says it all.
    let Some(loader) = lookup.sound() else {
        return Some(finding);
    };
    let mut fixes = libraries::bypass_for_spare(machine, lookup, loader);
    fixes.extend(packages::reinstall_owner(machine, &[&loader.real_path]));
    Some(
        finding
            .fixes(fixes.into_iter().map(Fix::guess))
            .informative(),
    )
}
