use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, FixKind, Target};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.silent_icds().filter(|icd| icd.would_load()).filter_map(|icd| {
        let error = case.alone(icd)?.load_error.as_ref()?;
        let target = [Target::of(icd)];
        let finding =
            Finding::warning(icd.path(), format!("{} does not load: {error}", remedies::driver_label(icd)));
        let reinstall = remedies::reinstall_owner(case, &[&icd.driver()?.real_path]);
        let is_the_cause = reinstall.is_some() || !case.has_prospect();
        let finding = finding.covers(target.clone().into_iter().filter(|_| is_the_cause)).fixes(reinstall);
        let finding =
            finding.fix(remedies::disable(case, icd, FixKind::Cleanup)).fixes(remedies::cpu_fallback(case));
        Some(finding.explained_by(target).informative())
    });
    findings.collect()
}
