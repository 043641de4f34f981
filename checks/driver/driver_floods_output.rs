use crate::checks::remedies;
use crate::diagnosis::{Case, Finding};
use crate::facts::FLOOD_BYTES;

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.view.icds.iter().filter_map(|icd| {
        case.alone(icd).filter(|run| run.output_bytes > FLOOD_BYTES)?;
        Some(Finding::note(
            icd.path(),
            format!("{} floods a program's output: it printed over 1 MiB.", remedies::driver_label(icd)),
        ))
    });
    findings.collect()
}
