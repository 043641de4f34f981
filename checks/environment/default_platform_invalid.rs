use crate::diagnosis::{Action, Case, Finding, Fix, FixKind};

const VARIABLE: &str = "OCL_ICD_DEFAULT_PLATFORM";

pub fn run(case: &Case) -> Vec<Finding> {
    let is_read = case.view.loader.in_use().is_some_and(|(_, traits)| traits.honours.contains(VARIABLE));
    let count = case.platforms.iter().filter(|listed| listed.ordinary).count();
    let is_invalid = |value: &&str| !value.trim_start().parse().is_ok_and(|index: usize| index < count);
    let findings = case.variable(VARIABLE).filter(|_| is_read && count > 0).filter(is_invalid).map(|value| {
        let summary = format!(
            "{VARIABLE} is \"{value}\", and the last platform is number {}. Programs that ask for the default platform fail.",
            count - 1
        );
        let fix = Fix::likely(format!("Unset {VARIABLE}"), [Action::Unset(VARIABLE.into())]);
        Finding::warning(VARIABLE, summary).fix(fix.kind(FixKind::Cleanup))
    });
    findings.into_iter().collect()
}
