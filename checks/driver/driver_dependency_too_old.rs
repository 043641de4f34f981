use itertools::Itertools;

use super::driver_dependency_missing::unmet;
use crate::checks::data::version_numbers;
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, FixKind, Target};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings =
        unmet(case).unique_by(|(icd, unmet)| (icd.path(), &unmet.lookup.name)).filter_map(|(icd, unmet)| {
            let (old, tag) =
                (unmet.lookup.sound()?, unmet.versions.iter().max_by_key(|tag| version_numbers(tag))?);
            let summary = format!(
                "{} cannot load: it needs {tag}, and {} is too old to have it.",
                remedies::driver_label(icd),
                old.path
            );
            let hides = unmet
                .spare
                .as_ref()
                .map(|spare| format!(" It hides {spare}, which has it."))
                .unwrap_or_default();
            let impostor = old.soname.as_ref().filter(|soname| **soname != unmet.lookup.name);
            let impostor =
                impostor.map(|soname| format!("It is really {soname}, linked or copied under that name."));
            let finding = Finding::warning(&old.path, summary)
                .evidence(
                    [format!("It is found through {}.{hides}", old.via)]
                        .into_iter()
                        .chain(impostor)
                        .chain([remedies::chain(unmet)]),
                )
                .fixes(remedies::satisfy(case, unmet, &icd.driver()?.real_path))
                .fix(remedies::disable(case, icd, FixKind::Cleanup));
            Some(finding.covers([Target::of(icd)]))
        });
    findings.collect()
}
