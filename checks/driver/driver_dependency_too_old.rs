//! Whether a driver gets a library that lacks a version tag it needs.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("driver-dependency-too-old", Link::Dependencies).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let unmet = machine.unmet_dependencies().into_iter();
    let unmet = unmet.unique_by(|(icd, unmet)| (icd.path(), &unmet.lookup.name));
    unmet
        .filter_map(|(icd, unmet)| finding(machine, icd, unmet))
        .collect()
}

fn finding(machine: &Inventory, icd: &Icd, unmet: &Unmet) -> Option<Finding> {
    let old = unmet.lookup.sound()?;
    let tag = unmet
        .versions
        .iter()
        .max_by_key(|tag| version_numbers(tag))?;
    let (label, path) = (icds::driver_label(icd), &old.path);
    let summary = format!("{label} cannot load: it needs {tag}, but {path} is too old to have it.");
    let mut finding = Finding::warning(path, summary);

    let mut origin = format!("Programs find it through {}.", old.via);
    if let Some(spare) = &unmet.spare {
        origin += &format!(" They use it in place of {spare}, which is new enough.");
    }
    finding.evidence.push(origin);
    if let Some(soname) = &old.soname
        && *soname != unmet.lookup.name
    {
        finding.evidence.push(format!(
            "It is really {soname}, linked or copied under that name."
        ));
    }
    finding.evidence.extend(libraries::chain(unmet));

    finding.fixes = libraries::satisfy(machine, unmet, &icd.driver()?.real_path);
    Some(
        finding
            .fix(icds::disable(icd, FixKind::Cleanup))
            .covers([Target::of(icd)]),
    )
}
