//! Whether a driver returns an error or a wrong result, other than in the build.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("device-fails", Link::Run).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    failures::findings(machine, |failure| match failure.ending {
        Ending::Status { .. } => failure.stage != Stage::Build,
        Ending::WrongResult { .. } | Ending::Message { .. } => true,
        Ending::Signal { .. } | Ending::Exit { .. } | Ending::Hang { .. } => false,
    })
}
