//! Whether a loader that works makes ld.so warn of its missing version tags.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("loader-untagged", Link::Loader)
    .rule(One(check))
    .prominent();

fn check(machine: &Inventory) -> Option<Finding> {
    let loader = &machine.view.loader;
    let (library, traits) = loader.in_use()?;
    let draws_warning =
        traits.version_tags.is_empty() && !loader_fit::wanted_tags(machine.facts).is_empty();
    if !draws_warning || loader_fit::shortfall(machine.facts, traits).is_some() {
        return None;
    }
    let path = &library.path;
    let summary = format!(
        "{path} has no version tags, so programs print \"no version information available\" and then \
         run normally."
    );
    let finding = Finding::note(path, summary);
    if let Some((spare, _)) = loader
        .traits
        .iter()
        .find(|(_, spare)| !spare.version_tags.is_empty())
    {
        return Some(finding.fixes(libraries::bypass(machine, library, spare)));
    }
    Some(finding.fixes(packages::reinstall_owner(machine, &[path])))
}
