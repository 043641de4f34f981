//! Whether a GPU is meant for a guest or another job, so that nothing is wrong with it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("gpu-reserved", Link::KernelDriver).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gpu in &machine.gpus {
        if let Some(reason) = gpu.set_aside
            && reason != SetAside::Unsupported
        {
            // The answer may show a fault, and the GPU is then no longer set aside.
            if reason == SetAside::NotAllotted && machine.is_absent_for_no_reason(gpu) {
                search.ask_vendor(gpu);
            }
            let (name, slot) = (&gpu.name, gpu.slot());
            findings.push(Finding::note(slot, format!("{name} at {slot} {reason}.")));
        }
    }
    findings
}
