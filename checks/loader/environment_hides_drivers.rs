//! Whether the loader of the active conda or virtual environment sees the system's drivers.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("environment-hides-drivers", Link::VendorsFolder).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let view = machine.facts.environment_view.as_ref()?;
    let (loader, _) = view.loader.in_use()?;
    if machine.is_trial() {
        return None;
    }
    let mut hidden = Vec::new();
    for icd in &machine.view.icds {
        let is_useful = !machine.is_probed() || machine.has_device_from(icd);
        if is_useful && icd.variable.is_none() && view.lacks_driver_of(icd) {
            hidden.push(icd);
        }
    }
    if hidden.is_empty() {
        return None;
    }
    let folder = &view.vendors.folder.path;
    let summary = format!(
        "Programs in the active environment do not see the system's drivers: its own loader reads \
         {folder}."
    );
    let evidence = [format!("That loader is {loader}.")];
    let hides_a_gpu = hidden
        .iter()
        .any(|icd| machine.devices_of(icd).any(Device::is_gpu));
    // An environment with a runtime of its own may hide the system's on purpose, so that is only a note.
    if view.icds.iter().any(Icd::would_load) && !hides_a_gpu {
        return Some(Finding::note(folder, summary).evidence(evidence));
    }
    let fix = icds::bring_in(machine, view, &hidden);
    Some(
        Finding::warning(folder, summary)
            .evidence(evidence)
            .fix(fix),
    )
}
