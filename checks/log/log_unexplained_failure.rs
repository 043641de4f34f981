//! Whether a log tells of a failure that nothing else accounts for.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::aftereffect("log-unexplained-failure", Link::Outcome).reads_log(10, check);

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    let failures = log
        .failures()
        .into_iter()
        .filter(|failure| !log.went_on_after(&failure.excerpt.line));
    // The first of those that say the most.
    let Some(failure) = failures.min_by_key(|failure| {
        (
            !failure.is_of_opencl,
            failure.status.is_none(),
            failure.stage.is_none(),
        )
    }) else {
        return Vec::new();
    };
    let uses_opencl = log.shows(&[Given::Opencl], &[]);
    let status = failure.status.filter(|_| uses_opencl);
    let stage = failure
        .stage
        .filter(|_| failure.is_of_opencl || status.is_some());
    let mut fixes = guesses::for_failure(machine, log, stage, status);
    let summary = if let Some(status) = status {
        format!(
            "The program failed with what may be OpenCL's status {}.",
            Status::describe(status.code)
        )
    } else if log.clues.contains(&Clue::Building) {
        fixes = vec![Fix::advice("Build with the versions of the compiler and the libraries that this release asks for").guess()];
        "A build failed, before any device was used.".into()
    } else if failure.is_of_opencl {
        let when = stage.map_or(String::new(), |stage| format!(" while {stage}"));
        format!("The program's use of OpenCL failed{when}, and the log does not show why.")
    } else {
        fixes = vec![
            Fix::advice(
                "Look first at what that line names, and at the program's input and options",
            )
            .guess(),
        ];
        "The program failed, with an error that does not name OpenCL.".into()
    };
    vec![
        Finding::error("failure", summary)
            .evidence([failure.quote()])
            .fixes(fixes),
    ]
}
