use crate::checks::data::{Runtime, Vendor};
use crate::checks::messages;
use crate::diagnosis::{Case, Finding, Severity, Target};
use crate::facts::{DeviceKind, LoggedPlatform};

pub fn on_log(case: &Case) -> Vec<Finding> {
    let platforms = case.facts.log.iter().flat_map(|log| &log.platforms);
    platforms.filter_map(|logged| finding(case, logged)).collect()
}

fn finding(case: &Case, logged: &LoggedPlatform) -> Option<Finding> {
    let (0, line) = logged.device_count.as_ref()? else { return None };
    let (name, runtime) = (&logged.platform.name, Runtime::of_platform(&logged.platform.name));
    // `clinfo --list` gives no types.
    let is_cpu = |name: &str| {
        ["pthread", "cpu", "llvmpipe", "oclgrind", "processor"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let gpus: Vec<_> = case
        .devices
        .iter()
        .filter(|tested| tested.device.kind != DeviceKind::Cpu && !is_cpu(&tested.device.name))
        .collect();
    let only_clover_has_it =
        !gpus.is_empty() && gpus.iter().all(|tested| tested.runtime == Some(Runtime::Clover));
    let is_from_gpu_vendor = runtime.is_some_and(|runtime| runtime.needs_gpu() && !runtime.is_mesa());
    let is_from_amd =
        runtime.is_some_and(|runtime| runtime.row().vendors == [Vendor::Amd]) && is_from_gpu_vendor;
    let has_unread_platform =
        case.facts.log.iter().flat_map(|log| &log.platforms).any(|other| other.device_count.is_none());
    let severity = match runtime {
        Some(Runtime::Clover) if case.facts.log.as_ref()?.platforms.len() > 1 => Severity::Note,
        _ if case.devices.is_empty() && (!has_unread_platform || is_from_gpu_vendor) => Severity::Error,
        _ if is_from_amd && only_clover_has_it => Severity::Error,
        _ if is_from_gpu_vendor && gpus.is_empty() => Severity::Warning,
        _ => Severity::Note,
    };
    if severity == Severity::Note {
        return Some(
            Finding::note(
                name,
                format!("The platform {name} has no device, which is harmless beside one that has."),
            )
            .evidence([line.to_string()]),
        );
    }
    let finding = Finding::new(severity, name, format!("The platform {name} has no device."))
        .evidence([line.to_string()]);
    Some(finding.fixes(messages::guesses(case, runtime)).explained_by([Target::Anything]))
}
