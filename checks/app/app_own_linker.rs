use crate::diagnosis::{Case, Finding};

pub fn run(case: &Case) -> Vec<Finding> {
    let native =
        case.facts.program.iter().filter(|program| program.architecture == case.facts.system.architecture);
    let findings = native.filter_map(|program| program.own_linker.as_ref()).map(|linker| {
        let summary = format!(
            "The program brings its own dynamic linker, {linker}, which may not find the system's drivers or their libraries."
        );
        Finding::note(linker, summary).evidence([
            "A probe would not stand in for it, so none was run. Run a cl-doctor that was built with the same tools as the program.".into(),
        ])
    });
    findings.collect()
}
