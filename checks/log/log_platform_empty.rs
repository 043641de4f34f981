//! Whether a platform in a log has no device, and whether that matters.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("log-platform-empty", Link::Outcome).reads_log(29, check);

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    let mut findings = Vec::new();
    for logged in &log.platforms {
        let Some((0, line)) = &logged.device_count else {
            continue;
        };
        let name = &logged.platform.name;
        let runtime = Runtime::of_platform(name);
        let severity = severity(machine, log, runtime);
        if severity == Severity::Note {
            let summary = format!(
                "The platform {name} has no device, which is harmless beside one that has."
            );
            findings.push(Finding::note(name, summary).evidence([line.to_string()]));
            continue;
        }
        let finding = Finding::new(
            severity,
            name,
            format!("The platform {name} has no device."),
        )
        .evidence([line.to_string()])
        .fixes(guesses::for_no_device(machine, log, runtime));
        findings.push(finding);
    }
    findings
}

fn severity(machine: &Inventory, log: &Log, runtime: Option<Runtime>) -> Severity {
    if runtime == Some(Runtime::Clover) && log.platforms.len() > 1 || log.went_on.is_some() {
        return Severity::Note;
    }
    let Some(runtime) = runtime.filter(|runtime| runtime.needs_gpu() && !runtime.is_mesa()) else {
        let has_no_device = machine.devices.is_empty() && !log.is_cut_off();
        return if has_no_device {
            Severity::Error
        } else {
            Severity::Note
        };
    };
    // From here on it is a GPU vendor's platform, which nobody installs for nothing.
    if machine.devices.is_empty() {
        return Severity::Error;
    }
    let gpus = machine
        .devices
        .iter()
        .filter(|device| !device.info.looks_like_a_cpu())
        .collect_vec();
    if gpus.is_empty() {
        return Severity::Warning;
    }
    let only_clover_has_it = gpus
        .iter()
        .all(|device| device.runtime == Some(Runtime::Clover));
    if runtime.row().vendors == [Vendor::Amd] && only_clover_has_it {
        return Severity::Error;
    }
    Severity::Note
}
