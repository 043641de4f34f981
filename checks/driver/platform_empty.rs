use super::blame;
use crate::checks::data::{Runtime, Status};
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, Target};
use crate::facts::Icd;

pub fn run(case: &Case) -> Vec<Finding> {
    let is_idle = |icd: &&Icd| {
        let is_listed_empty =
            case.platforms.iter().any(|listed| listed.is_from(icd)) && case.devices_of(icd).next().is_none();
        let ran_well = case.alone(icd).map_or(is_listed_empty, |run| {
            run.failure.is_none() && run.load_error.is_none() && run.devices().next().is_none()
        });
        let is_for_ailing_card = case.ailing_cards().any(|card| !card.is_listed() && card.icds.contains(icd));
        let is_driver = icd.driver().is_some_and(|driver| driver.role == crate::facts::Role::Driver);
        icd.would_load() && is_driver && ran_well && !is_for_ailing_card
    };
    case.view.icds.iter().filter(is_idle).map(|icd| finding(case, icd)).collect()
}

fn finding(case: &Case, icd: &Icd) -> Finding {
    let (label, runtime, run) = (remedies::driver_label(icd), Runtime::of_icd(icd), case.alone(icd));
    let statuses = case
        .platforms
        .iter()
        .filter(|listed| listed.is_from(icd))
        .filter_map(|listed| listed.platform.status);
    let evidence = statuses.map(|code| format!("clGetDeviceIDs returned {}.", Status::describe(code)));
    let evidence =
        evidence.chain(run.map(|run| blame::excerpt("Output", run.output.lines())).unwrap_or_default());
    let runs_on_the_cpu = match runtime {
        Some(Runtime::Rusticl) => {
            case.variable("RUSTICL_ENABLE").is_some_and(|drivers| drivers.contains("llvmpipe"))
        }
        _ => !runtime.is_some_and(Runtime::needs_gpu),
    };
    if !runs_on_the_cpu {
        return Finding::note(
            icd.path(),
            format!("{label} is installed and has no device here, which is harmless."),
        )
        .evidence(evidence);
    }
    // A CPU runtime always has its hardware, so its silence is worth a search.
    let is_odd = runtime.is_some() || !case.works();
    let finding = Finding::note(icd.path(), format!("{label} lists no device.")).evidence(evidence);
    finding.explained_by(is_odd.then(|| Target::of(icd))).informative()
}
