//! Whether a driver loads and has no device, when no GPU is waiting for it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("platform-empty", Link::Outcome).rule(EachIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let is_driver = icd.would_load() && icd.driver()?.role == LibraryRole::Driver;
    let has_unlisted_gpu = machine.gpus_waiting_on(icd).any(|gpu| !gpu.is_listed());
    if !is_driver || has_unlisted_gpu || !ran_and_listed_nothing(machine, icd) {
        return None;
    }
    let mut evidence = Vec::new();
    for platform in machine
        .platforms
        .iter()
        .filter(|platform| platform.is_from(icd))
    {
        if let Some(code) = platform.info.status {
            evidence.push(format!(
                "clGetDeviceIDs returned {}.",
                Status::describe(code)
            ));
        }
    }
    evidence.extend(failures::output_of(machine, icd));

    let (label, runtime) = (icds::driver_label(icd), Runtime::of_icd(icd));
    let runs_on_the_cpu = match runtime {
        Some(Runtime::Rusticl) => machine
            .variable(rusticl::RUSTICL_ENABLE)
            .is_some_and(|drivers| drivers.contains(rusticl::CPU_DRIVER)),
        _ => !icd.needs_gpu(),
    };
    if !runs_on_the_cpu {
        let summary = format!("{label} is installed and has no device here, which is harmless.");
        return Some(Finding::note(icd.path(), summary).evidence(evidence));
    }
    let mut finding = Finding::note(icd.path(), format!("{label} lists no device."));
    // A CPU runtime always has its hardware, so its silence is worth a search.
    if runtime.is_some() || !machine.works() {
        finding.explained_by.push(Target::of(icd));
    }
    Some(finding.evidence(evidence).informative())
}

fn ran_and_listed_nothing(machine: &Inventory, icd: &Icd) -> bool {
    match machine.alone(icd) {
        Some(run) => {
            run.failure.is_none() && run.load_error.is_none() && run.devices().next().is_none()
        }
        None => machine.has_platform_from(icd) && !machine.has_device_from(icd),
    }
}
