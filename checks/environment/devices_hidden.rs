//! Whether a runtime's list of visible devices leaves out every GPU.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("devices-hidden", Link::Settings).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gpu in machine.unlisted_gpus() {
        let count = machine
            .gpus
            .iter()
            .filter(|other| other.vendor == gpu.vendor)
            .count();
        for name in gpu.hiding_variables() {
            let Some(value) = machine.variable(name) else {
                continue;
            };
            if !hides_all(name, value, count) {
                continue;
            }
            let summary = format!(
                "{name} is set to \"{value}\", which hides every {} GPU.",
                gpu.vendor
            );
            let fix = Fix::unset(name).note("If a scheduler set it, ask the scheduler for a GPU.");
            findings.push(gpu.finding(name, summary).fix(fix));
        }
    }
    findings
}

/// CUDA and ROCm stop reading the list at the first entry that they cannot use. Intel's runtime
/// passes over it.
fn hides_all(name: &str, value: &str, gpu_count: usize) -> bool {
    let is_unusable = |entry: &str| {
        let entry = entry.split('.').next().unwrap_or_default().trim();
        match entry.parse::<usize>() {
            Ok(index) => index >= gpu_count,
            // What an empty list means to the others differs by release, and is left to a trial.
            Err(_) if entry.is_empty() => {
                matches!(name, "CUDA_VISIBLE_DEVICES" | "ROCR_VISIBLE_DEVICES")
            }
            Err(_) => !entry.starts_with("GPU-") && !entry.starts_with("MIG-"),
        }
    };
    let entries_read = if name == "ZE_AFFINITY_MASK" {
        usize::MAX
    } else {
        1
    };
    value.split(',').take(entries_read).all(is_unusable)
}
