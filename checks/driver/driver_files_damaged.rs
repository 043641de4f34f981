use itertools::Itertools;

use crate::checks::{messages, remedies};
use crate::diagnosis::{Action, Case, Finding, Fix, Need};
use crate::facts::{Damage, Defect, Icd};

pub fn run(case: &Case) -> Vec<Finding> {
    case.suspect_icds()
        .filter(|icd| messages::in_probe::could_be_damage(case, icd))
        .filter_map(|icd| finding(case, icd))
        .collect()
}

fn finding(case: &Case, icd: &Icd) -> Option<Finding> {
    // The ICD's package depends on all the rest. If it has none, the library's will do.
    let audits =
        [icd.path(), &icd.driver()?.real_path].into_iter().find(|path| !case.owners(path).is_empty());
    let damaged = case.audit(audits?);
    let first = damaged.first()?;
    let summary = match first.files.first() {
        Some((path, defect)) => {
            format!("{path} is {defect}, and {} depends on its package.", remedies::driver_label(icd))
        }
        None => format!(
            "{} depends on the package {}, which is not installed.",
            remedies::driver_label(icd),
            first.package
        ),
    };
    let (absent, present): (Vec<_>, Vec<_>) = damaged.iter().partition(|damage| damage.uninstalled);
    let actions = absent.iter().map(|damage| Action::Install(Need::Package(damage.package.clone())));
    let closed =
        present.iter().flat_map(|damage| &damage.files).filter(|(_, defect)| *defect == Defect::Unreadable);
    // A reinstall leaves the modes of folders as they are.
    let opening =
        closed.filter_map(|(path, _)| case.path(path)).flat_map(|info| remedies::make_readable(info).actions);
    let actions = actions
        .chain(opening.collect_vec())
        .chain(present.iter().map(|damage| Action::reinstall(&damage.package)));
    let fix = Fix::likely(
        format!("Reinstall {}", damaged.iter().map(|damage| &damage.package).join(", ")),
        actions,
    );
    let finding =
        Finding::warning(&first.package, summary).evidence(damaged.iter().take(5).filter_map(describe));
    Some(finding.fix(fix).covers([remedies::icd_target(icd)]))
}

fn describe(damage: &Damage) -> Option<String> {
    let files = damage.files.iter().map(|(path, _)| crate::facts::os::file_name(path)).join(", ");
    (damage.count > 0)
        .then(|| format!("Missing or damaged in {} ({} in all): {files}", damage.package, damage.count))
}
