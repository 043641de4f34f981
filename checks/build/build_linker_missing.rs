use crate::checks::data::Runtime;
use crate::diagnosis::{Action, Case, Finding, Fix, Target};

/// A linker that is gone shows in the build's messages. This is for one that is only out of reach.
pub fn run(case: &Case) -> Vec<Finding> {
    let pocl = case
        .suspect_icds()
        .find(|icd| Runtime::of_icd(icd) == Some(Runtime::Pocl) && case.devices_of(icd).next().is_some());
    let Some(icd) =
        pocl.filter(|_| !case.view.linker_on_path && case.path("/usr/bin/ld").is_some_and(|ld| ld.exists()))
    else {
        return Vec::new();
    };
    let action = [Action::Append { name: "PATH".into(), entry: "/usr/bin".into() }];
    if case.after(&action).is_none_or(|after| after.score() <= case.score()) {
        return Vec::new();
    }
    let finding =
        Finding::warning("PATH", "PoCL runs the linker, ld, for each kernel, and PATH does not lead to it.");
    vec![finding.fix(Fix::likely("Add /usr/bin to PATH", action)).covers([Target::of(icd)])]
}
