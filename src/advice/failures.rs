//! Words for a driver's failure, and what to try when nothing explains it.

use itertools::Itertools;

use super::{icds, modules, runtimes};
use crate::facts::{Ending, Failure, Icd, Stage};
use crate::model::{DriverFailure, Finding, Fix, FixKind, Gpu, Inventory, SecondOpinion, Target};
use crate::tables::{Runtime, Status};

const MAX_LINES: usize = 8;
const MAX_LINE_CHARS: usize = 240;

pub fn what_happened(failure: &Failure) -> String {
    let stage = failure.stage;
    match &failure.ending {
        Ending::Status { call, code } => {
            format!(
                "fails while {stage}: {call} returned {}",
                Status::describe(*code)
            )
        }
        Ending::Signal { name } if name == "SIGSEGV" => {
            format!("crashes with {name} (a segmentation fault) while {stage}")
        }
        Ending::Signal { name } => format!("crashes with {name} while {stage}"),
        Ending::Exit { code } => {
            format!("ends the process, with exit status {code}, while {stage}")
        }
        Ending::Hang { seconds } => format!("hangs while {stage}: no answer in {seconds} s"),
        Ending::WrongResult { example, .. } if !example.is_empty() => {
            format!("computes a wrong result: {example}")
        }
        Ending::WrongResult { wrong, of, .. } => {
            format!("computes a wrong result: {wrong} of {of} values differ")
        }
        Ending::Message { text } => format!("fails while {stage}: {text}"),
    }
}

/// What the vendor's own library makes of the GPU, as one line of evidence.
pub fn second_opinion(opinion: &SecondOpinion) -> String {
    let api = opinion.api;
    let Some(failure) = &opinion.said.failure else {
        return match (opinion.clears_the_kernel(), opinion.sees_more) {
            (true, _) => format!("{api} sees it, so the fault is in the OpenCL runtime."),
            (_, true) => format!("{api} sees it."),
            _ => format!("{api} does not see it either, so the fault is below OpenCL."),
        };
    };
    let how = match (&failure.ending, opinion.status) {
        (Ending::Status { call, code }, Some(status)) => {
            format!("fails too: {call} returned {} ({code})", status.name)
        }
        (Ending::Status { call, code }, None) => format!("fails too: {call} returned {code}"),
        _ => what_happened(failure),
    };
    format!("{api}, which needs no OpenCL, {how}.")
}

pub fn excerpt(label: &str, text: &str) -> Vec<String> {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .unique()
        .collect_vec();
    // Warnings can fill a log before the line that matters.
    if lines.len() > MAX_LINES {
        let first_error = lines
            .iter()
            .position(|line| line.to_lowercase().contains("error"));
        lines.drain(..first_error.unwrap_or(0));
    }
    let cut = |line: &str| line.chars().take(MAX_LINE_CHARS).collect::<String>();
    lines
        .iter()
        .take(MAX_LINES)
        .map(|line| format!("{label}: {}", cut(line)))
        .collect()
}

pub fn output(failure: &Failure) -> Vec<String> {
    [
        excerpt("Build log", &failure.build_log),
        excerpt("Output", &failure.output),
    ]
    .concat()
}

/// What this driver printed while it was listed alone.
pub fn output_of(machine: &Inventory, icd: &Icd) -> Vec<String> {
    machine
        .alone(icd)
        .map(|run| excerpt("Output", &run.output))
        .unwrap_or_default()
}

/// A symptom for each failure of one kind.
pub fn findings(machine: &Inventory, is_of_kind: fn(&Failure) -> bool) -> Vec<Finding> {
    let failures = machine.driver_failures();
    let wanted = failures.iter().filter(|failed| is_of_kind(failed.failure));
    wanted.map(|failed| finding(machine, failed)).collect()
}

fn finding(machine: &Inventory, failed: &DriverFailure) -> Finding {
    let happened = what_happened(failed.failure);
    let stops_everything = failed.device.is_none() && failed.failure.stage < Stage::Context;
    let mut targets = Vec::new();
    let mut finding = match (failed.device, failed.icd) {
        (Some(device), _) => {
            targets.extend(
                failed
                    .gpu
                    .filter(|gpu| gpu.is_not_working())
                    .map(|gpu| gpu.target()),
            );
            Finding::error(&device.key, format!("{device} {happened}."))
        }
        (None, Some(icd)) => {
            // That a runtime is wrong for one GPU does not explain why it loses the others.
            let is_served = |gpu: &&Gpu| {
                Runtime::of_icd(icd).is_some_and(|runtime| gpu.serving.contains(&runtime))
            };
            let serves_any = machine.gpus_waiting_on(icd).any(|gpu| is_served(&gpu));
            let lost = machine
                .gpus_waiting_on(icd)
                .filter(|gpu| is_served(gpu) || !serves_any);
            targets.extend(lost.map(Gpu::target));
            Finding::error(
                icd.path(),
                format!("{} {happened}.", icds::driver_label(icd)),
            )
        }
        (None, None) => Finding::error("driver", format!("A driver {happened}.")),
    };
    finding.evidence.extend(
        stops_everything
            .then(|| "That stops every OpenCL program, even those that use other drivers.".into()),
    );
    finding.evidence.extend(output(failed.failure));
    if let Some(icd) = failed.icd {
        targets.push(Target::of(icd));
        if let Some(driver) = icd.driver() {
            finding.evidence.push(format!("{icd} points to {driver}."));
        }
        if let Some(gpu) = failed.gpu
            && icd.is_of(Runtime::Clover)
        {
            finding
                .fixes
                .extend(runtimes::leave_clover(machine, gpu, icd));
        }
        let has_sound_device = failed.device.is_some()
            && machine
                .devices_of(icd)
                .any(|device| device.info.failure().is_none());
        let is_the_gpus_only_runtime = failed.gpu.is_some_and(|gpu| !gpu.works);
        if !has_sound_device && !is_the_gpus_only_runtime {
            finding.fixes.push(icds::disable(icd, FixKind::Workaround));
        }
    }
    let reach = if stops_everything {
        Target::Everything
    } else {
        Target::Anything
    };
    finding
        .fixes(guesses(machine, failed))
        .covers(targets.clone())
        .covers([reach])
        .explained_by(targets)
        .informative()
}

fn guesses(machine: &Inventory, failed: &DriverFailure) -> Vec<Fix> {
    let mut fixes = Vec::new();
    if failed.icd.and_then(Runtime::of_icd) == Some(Runtime::Nvidia) {
        if failed.failure.stage == Stage::Context {
            let title = "Wait until the GPU is free, or leave exclusive compute mode with \
                         `nvidia-smi -c 0`";
            fixes.push(Fix::advice(title));
        }
        fixes.extend(modules::reload_uvm_after_suspend(machine));
    }
    if matches!(failed.failure.ending, Ending::Hang { .. }) {
        fixes.push(Fix::advice(
            "If the machine is only slow or busy, allow more time with --timeout",
        ));
    }
    fixes.push(Fix::advice(
        "Update the driver, or report this to its vendor",
    ));
    fixes.into_iter().map(Fix::guess).collect()
}
