use crate::checks::driver::blame;
use crate::checks::remedies;
use crate::diagnosis::{Case, Confidence, Finding, Fix, Target};
use crate::facts::{LOADER_NAME, Stage};

pub fn run(case: &Case) -> Vec<Finding> {
    let Some(probe) = &case.view.probe else { return Vec::new() };
    let is_no_drivers_doing = |stage| {
        stage <= Stage::Load
            || case.view.icds.is_empty()
            || case.view.icds.len() > 1 && probe.alone.is_empty()
    };
    let Some(failure) = probe.together.failure.as_ref().filter(|failure| is_no_drivers_doing(failure.stage))
    else {
        return Vec::new();
    };
    let lookup = &case.view.loader.linked.lookup;
    let mut finding = Finding::error(LOADER_NAME, format!("A program {}.", blame::what_happened(failure)))
        .evidence(blame::output(failure));
    if let Some(library) = lookup.sound() {
        let guess = |fix: Fix| fix.confidence(Confidence::Possible);
        let spare = remedies::bypass_for_spare(case, lookup, library);
        finding = finding.fixes(
            spare.into_iter().chain(remedies::reinstall_owner(case, &[&library.real_path])).map(guess),
        );
    }
    // If the loader is missing, that says it all.
    finding.informative = lookup.sound().is_some();
    vec![finding.covers([Target::Everything]).explained_by([Target::Everything])]
}
