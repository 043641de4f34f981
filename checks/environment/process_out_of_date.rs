//! Whether a running process began before its account joined a group, or a driver changed.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("process-out-of-date", Link::Program).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let (Some(process), Some(whose)) = (machine.running_process(), machine.whose()) else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    // Without root the probe keeps our own groups, and opens what the process cannot.
    for path in machine.gpus.iter().flat_map(Gpu::needed_nodes).unique() {
        let Some(node) = machine.hardware.nodes.get(path) else {
            continue;
        };
        if node.writable
            && node.mode & 0o6 != 0o6
            && process.missed_groups.contains(&node.gid)
            && !machine.caller().is_root
        {
            let summary = format!("{whose} began before its account joined the group of {path}.");
            findings.push(Finding::error(path, summary));
        }
    }
    for path in &process.replaced {
        findings.push(Finding::warning(
            path,
            format!(
                "{whose} still runs the old {}, which has been replaced on disk.",
                os::file_name(path)
            ),
        ));
    }
    let is_missed = |icd: &&Icd| {
        let is_mapped = icd
            .driver()
            .is_some_and(|driver| process.mapped.contains(&driver.real_path));
        process.newer_icds.iter().any(|path| path == icd.path())
            && machine.has_device_from(icd)
            && !is_mapped
    };
    if !process.mapped.is_empty() && process.replaced.is_empty() {
        for icd in machine.view.icds.iter().filter(is_missed) {
            findings.push(Finding::warning(
                icd.path(),
                format!("{whose} began before {icd} was written, and has not loaded its driver."),
            ));
        }
    }
    findings
        .into_iter()
        .map(|finding| finding.fix(services::restart(machine)))
        .collect()
}
