use super::naming;
use crate::checks::data::Runtime;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, FixKind, Severity, Target};
use crate::facts::{Icd, LibraryState, Lookup, Role, Source, os};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.silent_icds().filter_map(|icd| {
        let lookup = &icd.library.as_ref()?.lookup;
        let is_absent =
            lookup.chosen.is_none() && lookup.skipped.iter().all(|file| file.state == LibraryState::Dangling);
        // A variable that selects nothing else has a check of its own.
        (is_absent && icd.variable.as_deref() != Some("OCL_ICD_VENDORS")).then(|| finding(case, icd, lookup))
    });
    findings.collect()
}

fn finding(case: &Case, icd: &Icd, lookup: &Lookup) -> Finding {
    let (name, runtime) = (lookup.name.as_str(), Runtime::of_icd(icd));
    let source = icd.variable.as_deref().unwrap_or(icd.path());
    let repairs = repairs(case, icd, lookup);
    let is_injected = case.facts.source == Source::Image || case.facts.system.container.is_some();
    if runtime == Some(Runtime::Nvidia) && is_injected && repairs.is_empty() {
        let summary = format!(
            "{source} names {name}, which NVIDIA's container toolkit adds only when a container starts with a GPU."
        );
        return Finding::note(icd.path(), summary);
    }
    let problem = if name.contains('/') { "does not exist" } else { "the dynamic linker does not find" };
    let costs_a_gpu = case.ailing_cards().any(|card| card.icds.contains(&icd));
    let severity = if costs_a_gpu && !repairs.is_empty() { Severity::Error } else { Severity::Warning };
    Finding::new(severity, icd.path(), format!("{source} names {name}, which {problem}."))
        .evidence(remedies::search_evidence(lookup))
        .covers(repairs.first().map(|_| Target::of(icd)))
        .fixes(repairs)
        .fix(remedies::disable(case, icd, FixKind::Cleanup))
}

fn repairs(case: &Case, icd: &Icd, lookup: &Lookup) -> Vec<Fix> {
    let name = lookup.name.as_str();
    let copies = case.libraries(&format!("{}.so*", os::library_stem(name)));
    if let Some(fix) = remedies::relink_nvidia(case, copies).filter(|_| !name.contains('/')) {
        return vec![fix];
    }
    let copies: Vec<_> = copies.iter().filter(|found| found.library.role == Role::Driver).collect();
    if copies.iter().any(|found| naming::is_registered(case, &found.library)) {
        return Vec::new();
    }
    let rewrites =
        copies.iter().take(3).map(|found| naming::rewrite(case, icd, naming::line_for(case, &found.library)));
    let mut fixes: Vec<_> =
        rewrites.chain(naming::by_file_name(case, icd).filter(|_| copies.is_empty())).collect();
    fixes.extend(remedies::reinstall_lost(case, name));
    let cpu_runtime = Runtime::of_icd(icd)
        .filter(|runtime| fixes.is_empty() && !runtime.needs_gpu() && !case.has_prospect());
    if let Some((runtime, component)) =
        cpu_runtime.and_then(|runtime| Some((runtime, runtime.row().component?)))
    {
        // The package keeps an edited file, and that may name another version.
        let name_it = runtime
            .row()
            .usual_names
            .first()
            .filter(|_| icd.variable.is_none())
            .map(|line| Action::write(icd.path(), line));
        fixes.push(Fix::likely(
            format!("Install {runtime} again"),
            [Action::install(component)].into_iter().chain(name_it),
        ));
    }
    fixes
}
