use crate::checks::data::Component;
use crate::checks::remedies;
use crate::checks::vendor::choice;
use crate::diagnosis::{Action, Case, Finding, Fix, Target};
use crate::facts::{LINK_NAME, LOADER_NAME, LibraryState};

pub fn run(case: &Case) -> Vec<Finding> {
    let lookup = &case.view.loader.linked.lookup;
    let is_damaged = lookup.obstacle().is_some_and(|file| file.state != LibraryState::WrongArchitecture);
    if lookup.sound().is_some() || is_damaged || only_the_link_is_missing(case) {
        return Vec::new();
    }
    let foreign =
        case.facts.program.as_ref().filter(|program| program.architecture != case.facts.system.architecture);
    let finding = match foreign {
        Some(program) => for_other_architecture(&program.architecture),
        None => Finding::error(
            &lookup.name,
            format!("There is no {}, the loader that every OpenCL program needs.", lookup.name),
        )
        .fix(fix(case)),
    };
    let runtimes = case.cards.iter().map(|card| Target::RuntimeOf(card.gpu.slot.clone()));
    vec![finding.evidence(remedies::search_evidence(lookup)).covers(runtimes.chain([Target::Everything]))]
}

pub fn only_the_link_is_missing(case: &Case) -> bool {
    let lookup = &case.view.loader.linked.lookup;
    lookup.name == LINK_NAME
        && lookup.chosen.is_none()
        && case.libraries(LOADER_NAME).iter().any(|found| found.configured)
}

fn for_other_architecture(architecture: &str) -> Finding {
    let (width, fix) = match architecture {
        "i386" => (
            " (32-bit)",
            Fix::likely(
                "Install a 32-bit loader and runtime",
                [Component::Loader32, Component::Runtime32].map(Action::install),
            )
            .note("For a GPU, install the 32-bit build of its runtime too."),
        ),
        _ => ("", Fix::advice("Use a build of the program for this machine's architecture")),
    };
    Finding::error(LOADER_NAME, format!("The program is built for {architecture}{width}, and there is no {LOADER_NAME} for that architecture.")).fix(fix)
}

fn fix(case: &Case) -> Fix {
    if case.libraries(LOADER_NAME).iter().any(|found| found.configured) {
        return Fix::likely(
            "Refresh the dynamic linker's cache, which does not list the loader",
            [Action::RefreshLinkerCache],
        );
    }
    let wants_link = case.view.loader.linked.lookup.name == LINK_NAME;
    let components = [Component::Loader].into_iter().chain(wants_link.then_some(Component::LoaderLink));
    let install = || Fix::likely("Install the OpenCL loader", components.map(Action::install));
    let mut fix = remedies::reinstall_lost(case, LOADER_NAME).unwrap_or_else(install);

    // The loader alone computes nothing.
    let bare_cards = case.ailing_cards().filter(|card| card.icds.is_empty());
    let mut runtimes: Vec<_> =
        bare_cards.filter_map(|card| choice::install(case, card)).flat_map(|fix| fix.actions).collect();
    if runtimes.is_empty() && case.view.icds.iter().all(|icd| icd.driver().is_none()) {
        runtimes.push(Action::install(Component::Pocl));
    }
    let is_installable =
        |action: &Action| !matches!(action, Action::Install(need) if !case.is_packaged(need));
    if !runtimes.is_empty() && runtimes.iter().all(is_installable) {
        fix.title.push_str(", and a runtime for it to load");
        fix.actions.extend(runtimes);
    }
    fix
}
