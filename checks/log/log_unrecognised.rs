//! Whether the text holds no output that cl-doctor can read.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::last_resort("log-unrecognised", Link::Outcome).reads_log(0, check);

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    if !machine.devices.is_empty() || log.went_on.is_some() {
        return Vec::new();
    }
    vec![Finding::note(
        "log",
        "This text shows no fault, so ask for the output of `cl-doctor report`.",
    )]
}
