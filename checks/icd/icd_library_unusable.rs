use super::naming;
use crate::checks::data::Runtime;
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, Fix, FixKind, Target};
use crate::facts::{Icd, Library, LibraryState, Lookup, Role, os};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.silent_icds().filter_map(|icd| {
        let lookup = &icd.library.as_ref()?.lookup;
        let is_no_driver = |library: &&Library| library.role == Role::Other && icd.is_well_formed();
        let file = lookup.obstacle().or(lookup.sound().filter(is_no_driver))?;
        (file.state != LibraryState::Dangling).then(|| finding(case, icd, lookup, file))
    });
    findings.collect()
}

fn finding(case: &Case, icd: &Icd, lookup: &Lookup, file: &Library) -> Finding {
    let problem = match (file.state, &file.architecture) {
        (LibraryState::Sound, _) => "not an OpenCL driver".into(),
        (LibraryState::WrongArchitecture, Some(architecture)) => {
            format!("built for another architecture, {architecture}")
        }
        (state, _) => state.to_string(),
    };
    let summary = format!("{} names {}, which is {problem}.", icd.path(), file.path);
    let stem = os::library_stem(&lookup.name);
    let copies = || {
        case.libraries(&format!("{stem}.so*"))
            .iter()
            .map(|found| &found.library)
            .filter(|copy| copy.role == Role::Driver)
    };
    if file.state == LibraryState::WrongArchitecture {
        let has_twin = case
            .view
            .icds
            .iter()
            .any(|other| other.would_load() && Runtime::of_icd(other) == Runtime::of_icd(icd));
        // The machine's own driver is not to be disabled for the sake of one foreign program.
        let is_native = file.architecture.as_ref() == Some(&case.facts.system.architecture);
        if has_twin
            || is_native
            || case.has_prospect() && remedies::gpus_wanting(case, Runtime::of_icd(icd)).is_empty()
        {
            return Finding::note(
                icd.path(),
                format!("{summary} Only programs of that architecture load it."),
            );
        }
    }
    let is_damaged = !matches!(file.state, LibraryState::Sound | LibraryState::WrongArchitecture);
    let mut repairs = if is_damaged { remedies::restore(case, lookup, file) } else { Vec::new() };
    if repairs.is_empty() {
        let spare = copies().find(|copy| !naming::is_registered(case, copy));
        repairs.extend(
            spare
                .map(|copy| naming::rewrite(case, icd, &copy.path))
                .or_else(|| naming::by_file_name(case, icd)),
        );
    }
    let is_fatal = case.is_stopped_by(icd);
    let covers = (is_fatal || !repairs.is_empty()).then(|| Target::of(icd));
    let from_vendor = (is_damaged && repairs.is_empty())
        .then(|| Fix::possible(format!("Install {} again from its vendor", os::file_name(&file.path)), []));
    let evidence = case.path(&file.path).filter(|info| info.is_denied()).map(remedies::permissions);
    let disable = remedies::disable(case, icd, if is_fatal { FixKind::Workaround } else { FixKind::Cleanup });
    Finding::warning(icd.path(), summary)
        .evidence(evidence)
        .covers(covers)
        .fixes(repairs)
        .fix(disable)
        .fixes(from_vendor)
}
