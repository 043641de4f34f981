//! Whether a log lists devices, and no GPU among them.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::aftereffect("log-no-gpu", Link::Outcome).reads_log(15, check);

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    if log.is_cut_off() || !log.shows(&[Given::DeviceListed], &[Given::GpuListed]) {
        return Vec::new();
    }
    if machine.gpus.is_empty() && !log.clues.contains(&Clue::Mali) {
        return vec![Finding::note(
            "devices",
            "No GPU is among the devices, so if the machine has one, OpenCL does not get it.",
        )];
    }
    let summary = "The log names a GPU, and none is among its OpenCL devices.";
    vec![Finding::warning("devices", summary).fixes(guesses::for_no_device(machine, log, None))]
}
