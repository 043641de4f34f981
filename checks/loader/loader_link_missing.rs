//! Whether the bare name libOpenCL.so is there, and whether anything needs it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("loader-link-missing", Link::BareName).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    if machine.lacks_only_loader_link() {
        let summary = format!(
            "The program asks for {LINK_NAME} by that exact name, but only {LOADER_NAME} is \
             installed."
        );
        let mut finding = Finding::error(LINK_NAME, summary).fix(fix(machine));
        if let Some(loader) = machine.ask.configured_library(LOADER_NAME) {
            finding.fixes.extend(libraries::link_privately(
                machine,
                &[(LINK_NAME, &loader.library.path)],
            ));
        }
        return Some(finding.covers([Target::Everything]));
    }
    let loader = &machine.view.loader;
    if loader.in_use().is_none() || loader.link.sound().is_some() || machine.facts.program.is_some()
    {
        return None;
    }
    let condition = libraries::condition(&loader.link);
    let summary = format!(
        "{LINK_NAME} is {condition}, which matters only to compilers and to programs that ask for that name."
    );
    let skipped = loader
        .link
        .skipped
        .iter()
        .map(|file| format!("{} is {}.", file.path, file.state));
    Some(Finding::note(LINK_NAME, summary).evidence(skipped))
}

fn fix(machine: &Inventory) -> Fix {
    if let Some(reinstall) = packages::reinstall_owner(machine, &[LINK_NAME]) {
        return reinstall;
    }
    let need = Need::Component(Component::LoaderLink);
    if let Some(loader) = machine.ask.configured_library(LOADER_NAME)
        && !machine.packages.offers(&need)
    {
        let link = os::join(os::parent(&loader.library.path), LINK_NAME);
        let actions = [
            Action::Symlink {
                target: LOADER_NAME.into(),
                link,
            },
            Action::RefreshLinkerCache,
        ];
        return Fix::likely(format!("Create the {LINK_NAME} link"), actions);
    }
    Fix::likely(
        format!("Install the package that has the {LINK_NAME} link"),
        [Action::Install(need)],
    )
}
