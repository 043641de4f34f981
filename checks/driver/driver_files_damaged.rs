//! Whether the packages behind a failing driver have lost or altered files.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("driver-files-damaged", Link::DriverParts).rule(SearchMany(check));

const MAX_PACKAGES_NAMED: usize = 5;

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for icd in search.suspect_icds() {
        let points_elsewhere = machine
            .message_from(icd)
            .is_some_and(|message| !message.rule.files);
        if !points_elsewhere {
            findings.extend(finding(machine, icd));
        }
    }
    findings
}

fn finding(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    // The ICD's package depends on all the rest. If it has none, the library's will do.
    let paths = [icd.path(), &icd.driver()?.real_path];
    let damaged = machine.ask.audit(
        paths
            .into_iter()
            .find(|path| machine.ask.owner(path).is_some())?,
    )?;
    let first = damaged.first()?;
    let (label, package) = (icds::driver_label(icd), &first.package);
    let summary = match first.files.first() {
        Some((_, defect)) => {
            format!("{label} depends on the package {package}, which has {defect} files.")
        }
        None => format!("{label} depends on the package {package}, which is not installed."),
    };
    let evidence = damaged
        .iter()
        .take(MAX_PACKAGES_NAMED)
        .filter(|damage| damage.count > 0)
        .map(describe);
    let finding = Finding::warning(package, summary)
        .evidence(evidence)
        .fix(fix(machine, damaged));
    Some(finding.covers([Target::of(icd)]))
}

fn fix(machine: &Inventory, damaged: &[Damage]) -> Fix {
    // A reinstall leaves the modes of folders as they are.
    let mut openings = Vec::new();
    let mut is_only_closed = damaged.iter().all(|damage| !damage.uninstalled);
    for (path, defect) in damaged.iter().flat_map(|damage| &damage.files) {
        if *defect == Defect::Unreadable
            && let Some(info) = machine.ask.path(path)
        {
            openings.push(permissions::make_readable(info));
        } else {
            is_only_closed = false;
        }
    }
    let opening_actions = openings
        .iter()
        .flat_map(|fix| fix.actions.clone())
        .unique_by(|action| format!("{action:?}"));
    // Only a few files are listed, so opening them one by one may not be enough.
    let opens_folder = |fix: &Fix| matches!(fix.actions.last(), Some(Action::OpenFiles { .. }));
    if let Some(first) = openings.first()
        && is_only_closed
        && openings.iter().all(opens_folder)
    {
        return Fix::likely(&first.title, opening_actions);
    }
    let (absent, present): (Vec<_>, Vec<_>) = damaged.iter().partition(|damage| damage.uninstalled);
    let installs = absent
        .iter()
        .map(|damage| Action::Install(Need::Package(damage.package.clone())));
    let reinstalls = present
        .iter()
        .map(|damage| Action::reinstall(&damage.package));
    let title = format!(
        "Reinstall {}",
        damaged.iter().map(|damage| &damage.package).join(", ")
    );
    Fix::likely(title, installs.chain(opening_actions).chain(reinstalls))
}

fn describe(damage: &Damage) -> String {
    let defects = damage
        .files
        .iter()
        .map(|(_, defect)| defect.to_string())
        .unique()
        .join(" or ");
    let mut paths = damage.files.iter().map(|(path, _)| path.as_str());
    let (first, package) = (paths.next().unwrap_or_default(), &damage.package);
    let names = [first]
        .into_iter()
        .chain(paths.map(os::file_name))
        .join(", ");
    match damage.count.saturating_sub(damage.files.len()) {
        0 => format!("These files of {package} are {defects}: {names}."),
        more => format!("These files of {package} are {defects}: {names} and {more} more."),
    }
}
