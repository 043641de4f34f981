//! Whether a driver kills or ends the process.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("driver-crashes", Link::Driver).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    failures::findings(machine, |failure| {
        matches!(failure.ending, Ending::Signal { .. } | Ending::Exit { .. })
    })
}
