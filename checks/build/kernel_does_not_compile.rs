//! Whether the user's kernel builds on each device that ran the test kernel.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("kernel-does-not-compile", Link::Build)
    .rule(Many(check))
    .gates_kernel();

fn check(machine: &Inventory) -> Vec<Finding> {
    let Some(probe) = &machine.view.probe else {
        return Vec::new();
    };

    // Under `run` the kernel is one that the program failed to build, which is another matter.
    if machine.trace().is_some() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for device in &machine.devices {
        for (position, (path, outcome)) in probe.kernels.iter().zip(&device.info.builds).enumerate()
        {
            let Outcome::Failed(failure) = outcome else {
                continue;
            };
            let subject = if position == 0 {
                device.key.clone()
            } else {
                format!("{} {path}", device.key)
            };
            let summary = format!("{path} does not compile on {device}.");
            let happened = format!(
                "cl-doctor's own kernel ran there, so OpenCL works. With yours, the driver {}.",
                failures::what_happened(failure)
            );
            let lacks_spir_v = path.ends_with(".spv") && device.info.claims().spir_v.is_empty();
            let finding = Finding::warning(subject, summary).evidence(match lacks_spir_v {
                true => vec!["The device does not take SPIR-V.".into()],
                false => failures::output(failure)
                    .into_iter()
                    .chain([happened])
                    .collect(),
            });
            let source_errors = failure
                .lines()
                .filter_map(|line| source_error(path, line))
                .unique()
                .collect();
            let fix = match other_devices::that_takes_it(machine, position) {
                Some(other) => {
                    other_devices::choose(machine, other, device, &format!("builds {path}"))
                }
                None if lacks_spir_v => {
                    Fix::advice("Use a runtime that takes SPIR-V, or build from source")
                }
                None => Fix::advice(format!("Correct {path} or its build options")),
            };
            findings.push(Finding {
                source_errors,
                ..finding.fix(fix)
            });
        }
    }
    findings
}

/// Clang's form, and PoCL's with "error:" first. Each driver has its own name for the source.
fn source_error(kernel: &str, text: &str) -> Option<SourceError> {
    let (place, message) = match text.strip_prefix("error: ") {
        Some(rest) => rest.split_once(": ")?,
        None => text
            .split_once(": error: ")
            .or(text.split_once(": fatal error: "))?,
    };
    // PoCL adds where a macro was spelled.
    let (column, line, file) = place
        .split(" <Spelling")
        .next()?
        .rsplitn(3, ':')
        .collect_tuple()?;
    let is_beside =
        file.starts_with("./") || kernel.contains('/') && os::parent(file) == os::parent(kernel);
    let file = if file.ends_with(".h") || is_beside {
        file.trim_start_matches("./")
    } else {
        kernel
    };
    Some(SourceError {
        file: file.into(),
        line: line.parse().ok()?,
        column: column.parse().ok()?,
        message: message.into(),
    })
}
