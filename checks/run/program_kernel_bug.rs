//! Whether the compiler is sound, and rejects the program's own kernel or its options.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("program-kernel-bug", Link::Build).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let (build, device) = machine.failed_build()?;
    let builds_in_a_probe = matches!(device.info.builds.first(), Some(Outcome::Passed));
    let has_bad_options =
        matches!(machine.stuck(), Some(Stuck::Failed(call)) if matches!(call.status, -43 | -66));
    let has_diagnostic = build.build_log.to_lowercase().contains("error");
    if !search.is_unexplained(&Target::Program)
        || builds_in_a_probe
        || !has_diagnostic && !has_bad_options
    {
        return None;
    }
    let name = machine.program_name();
    let what = if has_bad_options {
        "the build options"
    } else {
        "the kernel"
    };
    let summary = format!("OpenCL works, but the compiler of {device} rejects {what} of {name}.");
    let fix = match other_devices::that_takes_it(machine, 0) {
        Some(other) => other_devices::choose(machine, other, device, "can build its kernel"),
        None => Fix::advice(format!(
            "Correct {what} of {name}, or send its makers this build log"
        )),
    };
    let mut finding =
        Finding::error(&device.key, summary).evidence(programs::build_evidence(build));
    for variable in &build.options_from {
        finding
            .evidence
            .insert(0, format!("{variable} adds to those options."));
        let unset = Fix::unset(variable);
        finding.fixes.push(if has_bad_options {
            unset
        } else {
            unset.guess()
        });
    }
    Some(finding.fix(fix).covers([Target::Program]))
}
