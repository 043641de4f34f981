use itertools::Itertools;

use crate::checks::{messages, remedies};
use crate::diagnosis::{Action, Case, Finding, Fix, Need, Target};
use crate::facts::{Damage, Defect, Icd, os};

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
            format!(
                "{path} is {defect}. It belongs to {}, which {} needs.",
                first.package,
                remedies::driver_label(icd)
            )
        }
        None => format!(
            "{} depends on the package {}, which is not installed.",
            remedies::driver_label(icd),
            first.package
        ),
    };
    let finding =
        Finding::warning(&first.package, summary).evidence(damaged.iter().take(5).filter_map(describe));
    Some(finding.fix(fix(case, damaged)).covers([Target::of(icd)]))
}

fn fix(case: &Case, damaged: &[Damage]) -> Fix {
    let files = || damaged.iter().flat_map(|damage| &damage.files);
    let closed =
        files().filter(|(_, defect)| *defect == Defect::Unreadable).filter_map(|(path, _)| case.path(path));
    // A reinstall leaves the modes of folders as they are.
    let openings = closed.map(remedies::make_readable).collect_vec();
    let opens_trees = |fix: &Fix| matches!(fix.actions[..], [Action::MakeTreeReadable(_)]);
    let is_only_closed =
        damaged.iter().all(|damage| !damage.uninstalled) && openings.len() == files().count();
    let title = match openings.first().filter(|_| is_only_closed && openings.iter().all(opens_trees)) {
        Some(first) => return Fix::likely(&first.title, openings.iter().flat_map(|fix| fix.actions.clone())),
        None => format!("Reinstall {}", damaged.iter().map(|damage| &damage.package).join(", ")),
    };
    let (absent, present): (Vec<_>, Vec<_>) = damaged.iter().partition(|damage| damage.uninstalled);
    let installs = absent.iter().map(|damage| Action::Install(Need::Package(damage.package.clone())));
    let reinstalls = present.iter().map(|damage| Action::reinstall(&damage.package));
    Fix::likely(title, installs.chain(openings.into_iter().flat_map(|fix| fix.actions)).chain(reinstalls))
}

fn describe(damage: &Damage) -> Option<String> {
    let defects = damage.files.iter().map(|(_, defect)| defect.to_string()).unique().join(" or ");
    let names = damage.files.iter().map(|(path, _)| os::file_name(path)).join(", ");
    (damage.count > 0).then(|| format!("In {}, {defects} ({} in all): {names}", damage.package, damage.count))
}
