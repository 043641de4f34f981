//! Whether a driver stops answering.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("driver-hangs", Link::Driver).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    failures::findings(machine, |failure| {
        matches!(failure.ending, Ending::Hang { .. })
    })
}
