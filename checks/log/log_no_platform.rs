//! Whether a log shows no platform or no device, and not why.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::symptom("log-no-platform", Link::Outcome).reads_log(26, check);

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    let Some(command) = log
        .empty_listing
        .as_ref()
        .filter(|_| log.platforms.is_empty())
    else {
        return Vec::new();
    };
    let finding = Finding::error(
        "-1001",
        "clinfo lists no OpenCL platform, and the log does not show why.",
    );
    vec![
        finding
            .evidence([format!("{command} printed nothing.")])
            .fixes(guesses::for_no_device(machine, log, None)),
    ]
}
