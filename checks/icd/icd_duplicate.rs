//! Whether several ICD files point to one driver.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-duplicate", Link::Registration)
    .rule(Many(check))
    .reads_log(55, check_log);

const MAX_NAMED: usize = 3;

fn check(machine: &Inventory) -> Vec<Finding> {
    let mut groups: Vec<Vec<&Icd>> = Vec::new();
    for icd in machine.view.icds.iter().filter(|icd| icd.would_load()) {
        let has_twin =
            |group: &&mut Vec<&Icd>| group.iter().any(|other| machine.are_twins(icd, other));
        match groups.iter_mut().find(has_twin) {
            Some(group) => group.push(icd),
            None => groups.push(vec![icd]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
        .into_iter()
        .map(|group| finding(machine, group))
        .collect()
}

fn finding(machine: &Inventory, mut group: Vec<&Icd>) -> Finding {
    let is_harmless = if machine.is_probed() {
        group
            .iter()
            .filter(|icd| machine.has_device_from(icd))
            .count()
            < 2
    } else {
        // The Khronos loader opens each library once.
        machine
            .view
            .loader
            .in_use()
            .is_some_and(|(_, traits)| traits.family == LoaderFamily::Khronos)
    };
    // The one to keep comes first.
    group.sort_by_key(|icd| {
        let is_stray = !is_harmless && machine.ask.is_unpackaged(icd.path());
        (is_stray, icd.variable.is_some(), icd.path().len())
    });
    let (kept, extra) = (group[0], &group[1..]);
    let names = if extra.len() > MAX_NAMED {
        format!("{} files", extra.len())
    } else {
        extra.iter().map(|icd| os::file_name(icd.path())).join(", ")
    };
    let subject = extra[0].path();
    let same = format!(
        "{names} and {} point to the same driver",
        os::file_name(kept.path())
    );
    if is_harmless {
        return Finding::note(
            subject,
            format!("{same}, though no device is listed twice through this loader."),
        );
    }
    let times = match group.len() {
        2 => "twice".into(),
        count => format!("{count} times"),
    };
    let summary = format!("{same}, so programs see each of its devices {times}.");
    let actions = extra.iter().map(|icd| icds::disabling(icd));
    let fix = Fix::likely(format!("Disable the duplicate {names}"), actions);
    Finding::warning(subject, summary).fix(fix.kind(FixKind::Cleanup))
}

fn check_log(_: &Inventory, log: &Log) -> Vec<Finding> {
    let with_devices = log
        .platforms
        .iter()
        .filter(|logged| !logged.platform.devices.is_empty());
    let groups = with_devices.into_group_map_by(|logged| {
        let platform = &logged.platform;
        let devices = platform
            .devices
            .iter()
            .map(|device| (&device.name, &device.slot));
        (
            logged.listing,
            &platform.name,
            &platform.version,
            devices.collect_vec(),
        )
    });
    let mut findings = Vec::new();
    for group in groups
        .into_values()
        .sorted_by_key(|group| group[0].heading.number)
    {
        let (name, count) = (&group[0].platform.name, group.len());
        if count == 1 {
            continue;
        }
        let summary = format!(
            "{name} and its devices are listed {count} times, so several ICD files point to one driver."
        );
        let headings = group
            .iter()
            .take(MAX_NAMED)
            .map(|logged| logged.heading.to_string());
        let title = "Keep one of the duplicate ICD files in /etc/OpenCL/vendors, and rename the \
                     others to end in .disabled";
        let note = "Run cl-doctor on that machine, and it names the files. Reinstalling does not \
                    remove them.";
        let fix = Fix::advice(title).note(note);
        findings.push(Finding::warning(name, summary).evidence(headings).fix(fix));
    }
    findings
}
