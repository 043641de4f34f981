//! What to try when a log shows a failure and not its cause. The specific comes before the general.

use super::{messages, runtimes};
use crate::facts::{Clue, Log, Stage};
use crate::model::{Action, Fix, FixKind, Gpu, Inventory, Need};
use crate::tables::{Component, GUESSES, Given, Runtime, Status, Template, Values, Vendor};

fn fitting<'a>(
    log: &'a Log,
    templates: impl IntoIterator<Item = &'a Template>,
) -> impl Iterator<Item = Fix> {
    templates
        .into_iter()
        .filter_map(|template| messages::fix(log, template, &Values::new()))
}

/// For a log with no device or, with `platform`, none on that runtime's platform.
pub fn for_no_device(machine: &Inventory, log: &Log, platform: Option<Runtime>) -> Vec<Fix> {
    let vendors_own = log
        .platforms
        .iter()
        .filter_map(|logged| Runtime::of_platform(&logged.platform.name))
        .find(|runtime| runtime.needs_gpu() && !runtime.is_mesa());
    let platform = platform
        .or(vendors_own)
        .filter(|_| log.shows(&[], &[Given::GpuListed]));
    let of_platform = GUESSES
        .empty_platform
        .iter()
        .filter(|row| row.platform == platform);
    let may_lack_a_runtime = log.shows(&[], &[Given::NotLinux, Given::GpuListed]);
    // A runtime whose platform is listed needs no install.
    let is_listed =
        |gpu: &&Gpu| vendors_own.is_some_and(|runtime| runtime.row().vendors.contains(&gpu.vendor));
    let gpus = machine
        .gpus
        .iter()
        .filter(|gpu| may_lack_a_runtime && !is_listed(gpu));
    let guesses = fitting(log, of_platform.chain(&GUESSES.before_runtime))
        .chain(gpus.filter_map(|gpu| runtime_for(machine, log, gpu)))
        .chain(fitting(log, &GUESSES.after_runtime));
    guesses.map(Fix::guess).collect()
}

/// The runtime that a diagnosis of that machine would offer.
fn runtime_for(machine: &Inventory, log: &Log, gpu: &Gpu) -> Option<Fix> {
    if gpu.vendor != Vendor::Nvidia {
        return runtimes::install_with_fallback(machine, gpu)
            .into_iter()
            .next();
    }
    if [Clue::Container, Clue::Wsl, Clue::Jetson]
        .iter()
        .any(|clue| log.clues.contains(clue))
    {
        return None;
    }
    // The package of another branch would break the driver that is there.
    let version = machine.hardware.nvidia.version.as_deref();
    let install = version.map(|version| {
        Action::Install(Need::of(Component::NvidiaOpencl, version.split('.').next()))
    });
    Some(Fix::likely(
        "Install the OpenCL part of NVIDIA's driver, which brings /etc/OpenCL/vendors/nvidia.icd",
        install,
    ))
}

pub fn for_failure(
    machine: &Inventory,
    log: &Log,
    stage: Option<Stage>,
    status: Option<&Status>,
) -> Vec<Fix> {
    if stage == Some(Stage::Devices) && status.is_none_or(|status| status.install) {
        return for_no_device(machine, log, None);
    }
    let is_for_stage = |row: &&Template| {
        row.stages.is_empty() || stage.is_some_and(|stage| row.stages.contains(&stage))
    };
    let advice = status
        .into_iter()
        .flat_map(|status| status.advice.split(". "));
    let guesses = fitting(log, &GUESSES.before_status)
        .chain(
            advice
                .take(2)
                .map(|sentence| Fix::advice(sentence.trim_end_matches('.'))),
        )
        .chain(fitting(
            log,
            GUESSES.after_status.iter().filter(is_for_stage),
        ));
    guesses.map(Fix::guess).collect()
}

/// The one command that would settle it.
pub fn next_step(log: &Log) -> Fix {
    let fix = match log.is_of_another_system() {
        true => Fix::advice(
            "Run `clinfo` on that machine, which shows whether any program gets the device",
        ),
        false => Fix::likely(
            "Run cl-doctor on that machine, and the program under `cl-doctor run`",
            [Action::MakeReport],
        ),
    };
    fix.guess().kind(FixKind::Fallback)
}
