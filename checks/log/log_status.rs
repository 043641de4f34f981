//! Whether a log has an OpenCL status that no rule accounts for.

use crate::advice::{guesses, messages as advice};
use crate::checks::prelude::*;

pub const CHECK: Check = Check::aftereffect("log-status", Link::Outcome).reads_log(28, check);

/// A program that goes on with no device meets these next: an invalid value, platform, device, context or queue.
const FOLLOW_ON: [i32; 5] = [-30, -32, -33, -34, -36];

fn check(machine: &Inventory, log: &Log) -> Vec<Finding> {
    let has_message = messages(log)
        .iter()
        .any(|message| !message.rule.is_harmless());
    let finding = |failure: &LoggedFailure| {
        let status = failure.status.filter(|status| {
            failure.is_of_opencl && !(has_message && FOLLOW_ON.contains(&status.code))
        })?;
        let got = Status::describe(status.code);
        let finding = match log.went_on_after(&failure.excerpt.line) {
            true => Finding::note(
                &status.name,
                format!("The program went on to work after {got}."),
            ),
            false => Finding::error(&status.name, format!("The program got {got}."))
                .evidence([status.meaning.clone()])
                .fixes(guesses::for_failure(
                    machine,
                    log,
                    failure.stage,
                    Some(status),
                )),
        };
        Some(
            finding
                .evidence([failure.quote()])
                .evidence(advice::attribution(log, failure.excerpt)),
        )
    };
    log.failures().iter().filter_map(finding).collect()
}
