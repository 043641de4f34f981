use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, FixKind, Target};
use crate::facts::{Icd, Unmet};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = unmet(case).filter(|(_, unmet)| unmet.versions.is_empty()).map(|(icd, unmet)| {
        let (lookup, driver) = (&unmet.lookup, icd.driver().map_or("", |driver| &driver.real_path));
        let summary = format!(
            "{} cannot load: it needs {}, which is {}.",
            remedies::driver_label(icd),
            lookup.name,
            remedies::condition(lookup)
        );
        let is_fatal = case.is_stopped_by(icd);
        Finding::warning(&lookup.name, summary)
            .evidence([remedies::chain(unmet)])
            .evidence(remedies::search_evidence(lookup))
            .fixes(remedies::provide(case, lookup, driver))
            .fix(remedies::disable(case, icd, if is_fatal { FixKind::Workaround } else { FixKind::Cleanup }))
            .covers([Target::of(icd)])
    });
    findings.collect()
}

pub fn unmet<'a>(case: &Case<'a>) -> impl Iterator<Item = (&'a Icd, &'a Unmet)> {
    case.silent_icds()
        .flat_map(|icd| icd.library.iter().flat_map(|linked| &linked.unmet).map(move |unmet| (icd, unmet)))
}
