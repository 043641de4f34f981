//! Whether the program's kernel needs something that its device does not have.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("device-lacks-feature", Link::ProgramChoice).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let (build, device) = machine.failed_build()?;
    let is_lacking = |feature: &&Feature| {
        let mut errors = build
            .build_log
            .lines()
            .filter(|line| line.to_lowercase().contains("error"));
        !device.info.has_extension(&feature.extension)
            && errors.any(|line| feature.pattern.is_match(line))
    };
    let feature = FEATURES.iter().find(is_lacking)?;
    let (name, extension) = (&feature.name, &feature.extension);
    let summary = format!(
        "The kernel of {} needs {name} ({extension}), but {device} does not offer it.",
        machine.program_name()
    );
    let mut finding =
        Finding::error(&device.key, summary).evidence(programs::build_evidence(build));
    finding
        .fixes
        .extend(switch_on(machine, search, feature, build, device));
    let fix = match other_devices::that_takes_it(machine, 0) {
        Some(other) => {
            other_devices::choose(machine, other, device, "has it, and builds the kernel")
        }
        None => Fix::advice(format!(
            "Use a device with {name}, or a mode of the program that does without"
        )),
    };
    Some(
        finding
            .fix(fix.kind(FixKind::Bypass))
            .covers([Target::Program]),
    )
}

/// The runtime's switch for the feature, if the program's own kernel builds with it in a trial.
fn switch_on(
    machine: &Inventory,
    search: &Search,
    feature: &Feature,
    build: &FailedBuild,
    device: &Device,
) -> Option<Fix> {
    let (runtime, variable, entry) = feature.switch.as_ref()?;
    if device.runtime != Some(*runtime) {
        return None;
    }
    let entries = machine
        .variable(variable)
        .into_iter()
        .filter(|value| !value.is_empty())
        .chain([entry.as_str()]);
    let actions = [Action::set(variable, &entries.collect_vec().join(","))];
    let after = search.after(&actions)?;
    let Some(Outcome::Passed) = after.device_named(&build.device)?.info.builds.first() else {
        return None;
    };
    let fix = Fix::likely(format!("Turn on {} in {runtime}", feature.name), actions);
    Some(
        fix.confidence(Confidence::Verified).note(
            "This fix was tested without changing your machine, and the program's kernel built.",
        ),
    )
}
