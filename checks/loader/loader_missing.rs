//! Whether there is a loader at all, for the program's architecture.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("loader-missing", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let lookup = &machine.view.loader.linked.lookup;
    if lookup.sound().is_some() || lookup.damaged().is_some() || machine.lacks_only_loader_link() {
        return None;
    }
    if machine.system.distribution.is_nixos() && machine.facts.program.is_none() {
        let summary =
            "On NixOS each program brings its own loader, and the store has none to test with.";
        let fix = Fix::advice("Fetch one with `nix-shell -p ocl-icd`, and run cl-doctor again");
        return Some(Finding::note(&lookup.name, summary).fix(fix));
    }
    let finding = match machine.foreign_architecture() {
        Some(architecture) => for_other_architecture(architecture),
        None => {
            let name = &lookup.name;
            let summary =
                format!("There is no {name}, the loader that every OpenCL program needs.");
            Finding::error(name, summary).fixes(fixes(machine))
        }
    };
    let finding = finding
        .evidence(libraries::search_evidence(lookup))
        .covers(machine.gpus.iter().map(Gpu::runtime_target))
        .covers([Target::Everything]);
    Some(finding)
}

fn for_other_architecture(architecture: &str) -> Finding {
    let (width, fix) = if architecture == "i386" {
        let actions = [Component::Loader32, Component::Runtime32].map(Action::install);
        let fix = Fix::likely("Install a 32-bit loader and runtime", actions);
        (
            " (32-bit)",
            fix.note("For a GPU, install the 32-bit build of its runtime too."),
        )
    } else {
        (
            "",
            Fix::advice("Use a build of the program for this machine's architecture"),
        )
    };
    let summary = format!(
        "The program is built for {architecture}{width}, but there is no {LOADER_NAME} for that \
         architecture."
    );
    Finding::error(LOADER_NAME, summary).fix(fix)
}

fn fixes(machine: &Inventory) -> Vec<Fix> {
    if let Some(found) = machine.ask.configured_library(LOADER_NAME) {
        let title = "Refresh the system's list of libraries, which lacks the loader";
        return libraries::refresh_cache(machine, title, LOADER_NAME, found);
    }
    let mut install = Fix::likely(
        "Install the OpenCL loader",
        [Action::install(Component::Loader)],
    );
    if machine.view.loader.linked.lookup.name == LINK_NAME {
        install.actions.push(Action::install(Component::LoaderLink));
    }
    let mut fix = packages::reinstall_lost(machine, LOADER_NAME).unwrap_or(install);

    // The loader alone computes nothing.
    let runtimes = installing_runtimes(machine);
    let is_unknown =
        |action: &Action| matches!(action, Action::Install(need) if !machine.packages.offers(need));
    if !runtimes.is_empty() && !runtimes.iter().any(is_unknown) {
        fix.title.push_str(", and a runtime for it to load");
        fix.actions.extend(runtimes);
    }
    vec![fix]
}

fn installing_runtimes(machine: &Inventory) -> Vec<Action> {
    let mut actions = Vec::new();
    for gpu in machine.gpus_not_working().filter(|gpu| gpu.icds.is_empty()) {
        let mut fixes = runtimes::install(machine, gpu).into_iter();
        if let Some(fix) = fixes.find(|fix| !fix.is_guess()) {
            actions.extend(fix.actions);
        }
    }
    if actions.is_empty() && machine.view.icds.iter().all(|icd| icd.driver().is_none()) {
        actions.push(Action::install(Component::Pocl));
    }
    actions
}
