use super::blame;
use crate::checks::icd::no_runtime;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Confidence, Finding, Fix, FixKind, Target};
use crate::facts::Source;

pub fn run(case: &Case) -> Vec<Finding> {
    let is_filled_at_start =
        case.facts.source == Source::Image && case.has_runtime(crate::checks::data::Runtime::Nvidia);
    if case.has_prospect() || no_runtime::applies(case) || is_filled_at_start {
        return Vec::new();
    }
    let drivers = case.view.icds.iter().filter_map(|icd| icd.driver());
    let reinstalls =
        drivers.take(3).filter_map(|driver| remedies::reinstall_owner(case, &[&driver.real_path]));
    let runs = case.view.icds.iter().filter_map(|icd| case.alone(icd));
    let finding =
        Finding::error("devices", "No driver gives a working device, and no check found the cause.")
            .evidence(runs.flat_map(|run| blame::excerpt("Output", run.output.lines())))
            .fixes(reinstalls.map(|fix| fix.confidence(Confidence::Possible)))
            .fixes(remedies::cpu_fallback(case))
            .fix(
                Fix::possible("Ask for help, with this report", [Action::MakeReport]).kind(FixKind::Fallback),
            );
    vec![finding.explained_by([Target::Anything])]
}
