use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, Target};

pub fn run(case: &Case) -> Vec<Finding> {
    let is_all_there_is = case.devices.iter().all(|tested| tested.device.binaries_only);
    let findings = case.devices.iter().filter(|tested| tested.device.binaries_only).map(|tested| {
        let summary = format!(
            "{} has no compiler by design: it runs only binaries that were built for it, and was not tested.",
            tested.description()
        );
        match is_all_there_is {
            true => Finding::warning(&tested.key, summary)
                .fix(remedies::install_cpu_runtime())
                .covers([Target::Anything]),
            false => Finding::note(&tested.key, summary),
        }
    });
    findings.collect()
}
