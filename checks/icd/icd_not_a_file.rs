use super::naming;
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, FixKind, Target};
use crate::facts::Kind;

pub fn run(case: &Case) -> Vec<Finding> {
    let odd = case
        .view
        .icds
        .iter()
        .filter(|icd| icd.variable.is_none() && !matches!(icd.file.kind, Kind::File | Kind::Blocked));
    let findings = odd.map(|icd| {
        let (path, kind) = (icd.path(), icd.file.kind);
        let finding = Finding::warning(path, format!("{path} is {kind}, not an ICD file."));
        let stalls_loader = case.alone(icd).map_or(kind == Kind::Pipe, |run| run.failure.is_some());
        let rewrite = naming::by_file_name(case, icd).map(|mut fix| {
            fix.actions.insert(0, remedies::disabling(case, icd));
            fix
        });
        let targets = [Target::of(icd)].into_iter().filter(|_| stalls_loader || rewrite.is_some());
        let targets: Vec<_> = targets.chain(stalls_loader.then_some(Target::Everything)).collect();
        let kind = if stalls_loader { FixKind::Repair } else { FixKind::Cleanup };
        finding.covers(targets).fixes(rewrite).fix(remedies::disable(case, icd, kind))
    });
    findings.collect()
}
