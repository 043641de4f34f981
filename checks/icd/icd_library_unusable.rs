//! Whether the library that an ICD file names is damaged, closed, foreign or no driver.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("icd-library-unusable", Link::DriverLibrary).rule(EachSilentIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let lookup = &icd.library.as_ref()?.lookup;
    let file = lookup.obstacle().or(lookup.sound())?;
    let problem = match (file.state, &file.architecture) {
        (LibraryState::Sound, _) if file.role == LibraryRole::Other && icd.is_well_formed() => {
            "not an OpenCL driver".into()
        }
        (LibraryState::Sound | LibraryState::Dangling, _) => return None,
        (LibraryState::WrongArchitecture, Some(architecture)) => {
            format!("built for another architecture, {architecture}")
        }
        (state, _) => state.to_string(),
    };
    let summary = format!("{icd} points to {}, which is {problem}.", file.path);
    if file.state == LibraryState::WrongArchitecture && is_for_other_programs(machine, icd, file) {
        let summary = summary + " Only programs of that architecture load it.";
        return Some(Finding::note(icd.path(), summary));
    }
    if machine.is_anothers(file) {
        // The library works for its owner, so it is neither disabled nor replaced.
        let closed = machine.ask.path(&file.path);
        let finding =
            Finding::warning(icd.path(), summary).evidence(closed.map(permissions::describe));
        let fix = closed.map(|info| permissions::open_library(machine, info));
        return Some(finding.fixes(fix).covers([Target::of(icd)]).local());
    }
    let is_damaged = lookup.damaged().is_some();
    let mut repairs = if is_damaged {
        libraries::restore(machine, lookup, file)
    } else {
        Vec::new()
    };
    if repairs.is_empty() {
        repairs.extend(name_another_copy(machine, icd, lookup));
    }
    let is_fatal = machine.is_stopped_by(icd);
    let mut finding = Finding::warning(icd.path(), summary).fixes(repairs.clone());
    if let Some(info) = machine.ask.path(&file.path)
        && info.is_denied()
    {
        finding.evidence.push(permissions::describe(info));
    }
    let mut kind = FixKind::Cleanup;
    if is_fatal || !repairs.is_empty() {
        finding.covers.push(Target::of(icd));
        kind = FixKind::Workaround;
    }
    finding.fixes.push(icds::disable(icd, kind));
    if is_damaged && repairs.is_empty() {
        let title = format!(
            "Install {} again from its vendor",
            os::file_name(&file.path)
        );
        finding.fixes.push(Fix::advice(title).guess());
    }
    Some(finding)
}

fn is_for_other_programs(machine: &Inventory, icd: &Icd, file: &Library) -> bool {
    let runtime = Runtime::of_icd(icd);
    let has_twin = machine
        .view
        .icds
        .iter()
        .any(|other| other.would_load() && Runtime::of_icd(other) == runtime);
    // The machine's own driver is not to be disabled for the sake of one foreign program.
    let is_native = file.architecture.as_ref() == Some(&machine.system.architecture);
    has_twin || is_native || machine.may_work() && machine.gpus_wanting(runtime).is_empty()
}

fn name_another_copy(machine: &Inventory, icd: &Icd, lookup: &Lookup) -> Option<Fix> {
    let copies = machine
        .ask
        .drivers_on_disk(&format!("{}.so*", os::library_stem(&lookup.name)));
    match copies.iter().find(|copy| !machine.view.is_registered(copy)) {
        Some(spare) => Some(icds::rewrite(machine, icd, &spare.path)),
        None => icds::rewrite_by_file_name(machine, icd),
    }
}
