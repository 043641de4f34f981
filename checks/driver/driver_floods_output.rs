//! Whether a driver prints a great deal into a program's output.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("driver-floods-output", Link::Run).rule(EachIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let label = icds::driver_label(icd);
    let summary = format!("{label} floods a program's output: it printed over 1 MiB.");
    (machine.alone(icd)?.output_bytes > FLOOD_BYTES).then(|| Finding::note(icd.path(), summary))
}
