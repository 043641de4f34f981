//! Whether drivers that each work alone fail together, and which they are.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("drivers-clash", Link::Coexistence).rule(SearchOne(check));

const MAX_DISABLED: usize = 3;

/// A failure that shows with all drivers loaded, and with no driver alone.
enum Clash<'a> {
    Fails(&'a Failure),
    DevicesVanish,
}

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let clash = clash(machine)?;
    let mut parties = parties(machine, search);
    let subject = parties.iter().map(|icd| icd.path()).join("+");
    let names = parties.iter().map(|icd| icds::label(icd)).join(" and ");
    let summary =
        |happened| format!("{names} each work alone, but with them together a program {happened}.");
    let mut finding = match clash {
        Clash::Fails(failure) => {
            let reach = if failure.stage < Stage::Context {
                Target::Everything
            } else {
                Target::Anything
            };
            Finding::error(subject, summary(failures::what_happened(failure)))
                .evidence(llvm_twice(failure))
                .evidence(failures::output(failure))
                .covers([reach])
        }
        Clash::DevicesVanish => {
            let mut lost = machine.devices.iter().filter(|device| !device.ordinary);
            let lost = lost.join(" or ");
            let is_gpu_lost = machine.gpus_not_working().any(Gpu::is_listed);
            let severity = if is_gpu_lost {
                Severity::Error
            } else {
                Severity::Warning
            };
            Finding::new(severity, subject, summary(format!("does not get {lost}")))
                .covers([Target::Anything])
        }
    };
    finding.fixes.extend(loader_bug(machine));
    parties.sort_by_cached_key(|icd| worth(machine, icd));
    for icd in parties.iter().take(MAX_DISABLED) {
        finding.fixes.push(icds::disable(icd, FixKind::Workaround));
    }
    let targets = parties.iter().map(|icd| Target::of(icd));
    Some(
        finding
            .covers(targets.clone())
            .explained_by(targets)
            .informative(),
    )
}

fn clash<'a>(machine: &Inventory<'a>) -> Option<Clash<'a>> {
    let probe = machine.view.probe.as_ref()?;
    if probe.alone.is_empty() {
        return None;
    }
    if let Some(failure) = probe.together.any_failure() {
        let has_culprit = machine
            .driver_failures()
            .iter()
            .any(|failed| failed.device.is_none());
        if has_culprit || failure.stage <= Stage::Load {
            return None;
        }
        return Some(Clash::Fails(failure));
    }
    Some(
        victim(machine)?
            .info
            .failure()
            .map_or(Clash::DevicesVanish, Clash::Fails),
    )
}

/// A device that works alone, and that fails or vanishes in a program which does list its devices.
fn victim<'m, 'a>(machine: &'m Inventory<'a>) -> Option<&'m Device<'a>> {
    if machine.view.probe.as_ref()?.together.failure.is_some() {
        return None;
    }
    machine
        .devices
        .iter()
        .find(|device| device.works_alone && !(device.ordinary && device.info.works()))
}

/// The fewest drivers that still clash.
fn parties<'a>(machine: &Inventory<'a>, search: &Search) -> Vec<&'a Icd> {
    let loaded = machine
        .view
        .icds
        .iter()
        .filter(|icd| icd.driver().is_some() && icd.variable.is_none());
    // With one party known, the search for the other takes a few trials, however many there are.
    let victims_icd = victim(machine).and_then(|device| device.icd);
    let (known, suspects): (Vec<_>, Vec<_>) = loaded.partition(|icd| victims_icd == Some(icd));
    let still_clashes = |kept: &[&Icd]| {
        if known.len() + kept.len() < 2 {
            return Some(false);
        }
        let others = suspects.iter().filter(|icd| !kept.contains(icd));
        let actions = others.map(|icd| icds::disabling(icd)).collect_vec();
        Some(clash(&search.after(&actions)?).is_some())
    };
    let found = narrow(suspects.clone(), still_clashes);
    known
        .into_iter()
        .chain(found)
        .sorted_by_key(|icd| icd.path())
        .collect()
}

/// What the user would lose with a driver. Fields compare in order, the weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Worth {
    gpus: usize,
    is_in_use: bool,
    devices: usize,
    is_packaged: bool,
}

fn worth(machine: &Inventory, icd: &Icd) -> Worth {
    let working = machine
        .devices_of(icd)
        .filter(|device| device.works_alone || device.usable)
        .collect_vec();
    Worth {
        gpus: working.iter().filter(|device| device.is_gpu()).count(),
        is_in_use: working.iter().any(|device| device.usable),
        devices: working.len(),
        is_packaged: machine.ask.owner(icd.path()).is_some(),
    }
}

fn llvm_twice(failure: &Failure) -> Option<String> {
    let why = "They bring LLVM into one process twice, and its options are then registered more \
               than once.";
    failure
        .lines()
        .any(|line| line.contains("registered more than once"))
        .then(|| why.into())
}

/// ocl-icd 2.3.3 can crash as it sorts the platforms.
fn loader_bug(machine: &Inventory) -> Option<Fix> {
    let (_, traits) = machine.view.loader.in_use()?;
    if traits.family != LoaderFamily::OclIcd || traits.release.as_deref() != Some("2.3.3") {
        return None;
    }
    let action = Action::set("OCL_ICD_PLATFORM_SORT", "none");
    let fix = Fix::possible("Stop ocl-icd 2.3.3 from sorting platforms", [action]);
    Some(fix.note("ocl-icd 2.3.4 mends this."))
}
