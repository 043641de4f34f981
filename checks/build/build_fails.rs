//! Whether a device refuses to build the test kernel.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("build-fails", Link::Build).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    failures::findings(machine, |failure| {
        failure.stage == Stage::Build && matches!(failure.ending, Ending::Status { .. })
    })
}
