use super::naming;
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, FixKind, Target};
use crate::facts::Role;

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.silent_icds().filter_map(|icd| {
        let library = icd.driver().filter(|library| library.role == Role::Loader)?;
        let summary = format!("{} names {}, which is a loader and not a driver.", icd.path(), library.path);
        // The Khronos loader then waits for itself. ocl-icd just skips the file.
        let stalls = case.is_stopped_by(icd);
        let rewrite = naming::by_file_name(case, icd);
        let targets =
            [stalls.then_some(Target::Everything), (stalls || rewrite.is_some()).then(|| Target::of(icd))];
        let disable = remedies::disable(case, icd, if stalls { FixKind::Repair } else { FixKind::Cleanup });
        Some(
            Finding::warning(icd.path(), summary)
                .fixes(rewrite)
                .fix(disable)
                .covers(targets.into_iter().flatten()),
        )
    });
    findings.collect()
}
