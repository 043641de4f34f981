//! Whether a failing driver has met the memory or task limit of its container, job or service.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("cgroup-limit-too-low", Link::Limits).rule(SearchMany(check));

/// A compiler needs about this much, and a CPU runtime a thread for each core.
const TIGHT_MEMORY: u64 = 256 << 20;
const TIGHT_TASKS: u64 = 32;

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (controller, limit) in &machine.view.restrictions.cgroup_limits {
        let Some(targets) = search.suspects_that(|icd| has_met(machine, icd, *controller, limit))
        else {
            continue;
        };
        let (file, amount) = match controller {
            Controller::Memory => ("memory.max", format!("{} of memory", size(limit.max))),
            Controller::Pids => ("pids.max", format!("{} processes and threads", limit.max)),
        };
        let summary = format!(
            "This cgroup allows {amount} ({file}), which is most likely too little for a driver."
        );
        let finding =
            Finding::warning(file, summary).fixes(limits::use_fewer_threads(machine, search));
        findings.push(
            finding
                .fix(raise(machine, *controller))
                .covers(targets)
                .local(),
        );
    }
    findings
}

fn has_met(machine: &Inventory, icd: &Icd, controller: Controller, limit: &CgroupLimit) -> bool {
    let is_known = machine.fails_as_if_starved(icd);
    match controller {
        Controller::Memory => {
            machine.was_ended_by(icd, "SIGKILL") || is_known && limit.room < TIGHT_MEMORY
        }
        Controller::Pids => {
            let cannot_fork = machine.has_said(icd, "Resource temporarily unavailable");
            cannot_fork && limit.room < PLENTY.count || is_known && limit.room < TIGHT_TASKS
        }
    }
}

fn raise(machine: &Inventory, controller: Controller) -> Fix {
    let system = &machine.system;
    Fix::advice(match (controller, system.container) {
        (Controller::Memory, Some(Container::Kubernetes)) => {
            "Raise the pod's resources.limits.memory"
        }
        (Controller::Memory, Some(_)) => "Start the container with a higher --memory",
        (Controller::Pids, Some(_)) => "Start the container with a higher --pids-limit",
        (Controller::Memory, None) => {
            "Ask for more memory: a job's --mem, or MemoryMax= in systemd"
        }
        (Controller::Pids, None) => {
            "Allow more tasks: TasksMax= of the service or the user's slice"
        }
    })
}
