use itertools::Itertools;

use super::blame;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, FixKind, Severity, Target, Tested, narrow};
use crate::facts::{DeviceKind, Failure, Icd, LoaderFamily, Stage};

pub fn run(case: &Case) -> Vec<Finding> {
    let Some(failure) = clash(case) else { return Vec::new() };
    let mut parties = parties(case);
    let names = parties.iter().map(|icd| remedies::icd_label(icd)).join(" and ");
    let lost =
        case.devices.iter().filter(|tested| !tested.ordinary).map(|tested| tested.description()).join(" or ");
    let happened = failure.map_or(format!("does not get {lost}"), blame::what_happened);
    let is_gpu_lost = case.ailing_cards().any(|card| card.is_listed());
    let severity = if failure.is_some() || is_gpu_lost { Severity::Error } else { Severity::Warning };
    let finding = Finding::new(
        severity,
        parties.iter().map(|icd| icd.path()).join("+"),
        format!("{names} each work alone. With them together, a program {happened}."),
    );
    let mentions_llvm =
        failure.is_some_and(|failure| failure.lines().any(|line| line.contains("registered more than once")));
    let why = mentions_llvm.then(|| {
        "They bring LLVM into one process twice, and its options are then registered more than once.".into()
    });

    // The one that costs the least to lose comes first.
    let worth = |icd: &&Icd| {
        let working = case.devices_of(icd).filter(|tested| tested.works_alone || tested.usable).collect_vec();
        (
            working.iter().filter(|tested| tested.device.kind == DeviceKind::Gpu).count(),
            working.iter().any(|tested| tested.usable),
            working.len(),
            !case.owners(icd.path()).is_empty(),
        )
    };
    parties.sort_by_cached_key(worth);
    let disable = parties.iter().take(3).map(|icd| remedies::disable(case, icd, FixKind::Workaround));
    let stops_everything = failure.is_some_and(|failure| failure.stage < Stage::Context);
    let targets = parties.iter().map(|icd| Target::of(icd)).collect_vec();
    let finding = finding
        .evidence(why)
        .evidence(failure.map(blame::output).unwrap_or_default())
        .fixes(loader_bug(case))
        .fixes(disable);
    let reach = if stops_everything { Target::Everything } else { Target::Anything };
    vec![finding.covers(targets.iter().cloned().chain([reach])).explained_by(targets).informative()]
}

/// The fewest drivers that still clash.
fn parties<'a>(case: &'a Case<'a>) -> Vec<&'a Icd> {
    let loaded =
        case.view.icds.iter().filter(|icd| icd.driver().is_some() && icd.variable.is_none()).collect_vec();
    // With one party known, the search for the other takes a few trials, however many drivers there are.
    let is_victim = |icd: &&Icd| victim(case).and_then(|tested| tested.icd) == Some(*icd);
    let (known, suspects): (Vec<_>, Vec<_>) = loaded.iter().copied().partition(is_victim);
    let still_clashes = |kept: &[&Icd]| {
        let others = suspects.iter().filter(|icd| !kept.contains(icd));
        let actions = others.map(|icd| remedies::disabling(case, icd)).collect_vec();
        Some(known.len() + kept.len() > 1 && clash(&case.after(&actions)?).is_some())
    };
    let found = narrow(suspects.clone(), still_clashes);
    known.iter().copied().chain(found).sorted_by_key(|icd| icd.path()).collect()
}

/// A device that works alone, and that fails or vanishes in a program which does list its devices.
fn victim<'a>(case: &'a Case<'a>) -> Option<&'a Tested<'a>> {
    case.view.probe.as_ref().filter(|probe| probe.together.failure.is_none())?;
    case.devices.iter().find(|tested| tested.works_alone && !(tested.ordinary && tested.device.works()))
}

/// `Some` if something goes wrong that no driver does alone, with the failure unless devices just vanish.
fn clash<'a>(case: &'a Case<'a>) -> Option<Option<&'a Failure>> {
    let probe = case.view.probe.as_ref().filter(|probe| !probe.alone.is_empty())?;
    let has_culprit = blame::all(case).iter().any(|blame| blame.device.is_none());
    if let Some(failure) = probe.together.failure.as_ref().or(probe.together.exit_failure.as_ref()) {
        return (!has_culprit && failure.stage > Stage::Load).then_some(Some(failure));
    }
    Some(victim(case)?.device.failure())
}

/// ocl-icd 2.3.3 can crash as it sorts the platforms.
fn loader_bug(case: &Case) -> Option<Fix> {
    case.view.loader.in_use().filter(|(_, traits)| {
        traits.family == LoaderFamily::OclIcd && traits.release.as_deref() == Some("2.3.3")
    })?;
    let fix = Fix::possible(
        "Stop ocl-icd 2.3.3 from sorting platforms",
        [Action::set("OCL_ICD_PLATFORM_SORT", "none")],
    );
    Some(fix.note("ocl-icd 2.3.4 mends this."))
}
