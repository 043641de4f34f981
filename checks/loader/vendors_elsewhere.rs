//! Whether the loader reads another folder than the one that has the drivers' ICD files.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("vendors-elsewhere", Link::VendorsFolder).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let view = machine.view;
    let (loader, _) = view.loader.in_use()?;
    if view.vendors.variable.is_some() {
        return None;
    }
    let hidden = view
        .icds_elsewhere
        .iter()
        .filter(|icd| view.lacks_driver_of(icd))
        .collect_vec();
    let first = hidden.first()?;
    let (folder, other) = (&view.vendors.folder.path, os::parent(first.path()));
    let summary = format!("This loader reads {folder}, so it does not see the drivers in {other}.");
    let evidence = [format!(
        "The loader is {loader}, found through {}.",
        loader.via
    )];

    let mut targets = Vec::new();
    for icd in &hidden {
        targets.extend(machine.gpus_wanting(Runtime::of_icd(icd)));
    }
    if machine.needs_any_driver() {
        targets.push(Target::Everything);
    }
    if targets.is_empty() {
        return Some(Finding::note(folder, summary).evidence(evidence));
    }
    let point_there = Action::set(LoaderVariable::OclIcdVendors.name(), &os::join(other, ""));
    let finding = Finding::warning(folder, summary)
        .evidence(evidence)
        .fix(icds::bring_in(machine, view, &hidden))
        .fix(
            Fix::likely(format!("Point the loader to {other}"), [point_there])
                .kind(FixKind::Bypass),
        );
    Some(finding.covers(targets))
}
