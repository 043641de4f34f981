//! The limits that a shell sets are for the probes to meet, and not for cl-doctor itself.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::Mode;
use rustix::process::{Rlimit, getrlimit, setrlimit, umask};

use crate::facts::{Controller, PLENTY, ProbeSetup, Resource, Restrictions};
use crate::tables::LIMITS;

/// A umask may take anything from others, and nothing from the owner.
const OWNERS_BITS: u32 = 0o700;

/// So that a tight limit cannot change what cl-doctor reads, or stop it. The stack's size is
/// already fixed.
pub fn lift_own(restrictions: &Restrictions) {
    for (resource, limit) in &restrictions.limits {
        if is_lifted(*resource, limit.soft) {
            // Where this fails, the limit stays as it was.
            let _ = setrlimit(
                resource.native(),
                Rlimit {
                    current: limit.hard,
                    maximum: limit.hard,
                },
            );
        }
    }
    if let Some(mask) = restrictions.umask {
        umask(Mode::from_raw_mode(mask & !OWNERS_BITS));
    }
}

fn is_lifted(resource: Resource, soft: Option<u64>) -> bool {
    resource != Resource::Stack && LIMITS.row(resource).is_some_and(|row| row.is_tight(soft))
}

/// Children would take from each other what one alone may need.
pub fn are_shared_and_tight(restrictions: &Restrictions) -> bool {
    let processes = restrictions
        .limits
        .get(&Resource::Processes)
        .and_then(|limit| limit.soft);
    let is_cramped = |(controller, plenty)| {
        restrictions
            .cgroup_limits
            .get(&controller)
            .is_some_and(|limit| limit.room < plenty)
    };
    let open_files = restrictions
        .limits
        .get(&Resource::OpenFiles)
        .and_then(|limit| limit.hard);
    is_lifted(Resource::Processes, processes)
        || is_lifted(Resource::OpenFiles, open_files)
        || [(Controller::Memory, PLENTY.bytes), (Controller::Pids, 512)]
            .into_iter()
            .any(is_cramped)
}

/// A program has one such limit for all its drivers, where each child would get its own.
pub fn is_memory_tight(restrictions: &Restrictions) -> bool {
    restrictions.limits.iter().any(|(resource, limit)| {
        matches!(resource, Resource::AddressSpace | Resource::Data)
            && is_lifted(*resource, limit.soft)
    })
}

/// Gives a child the limits, umask and folder of its view, where they are not ours.
#[allow(unsafe_code)]
pub fn impose(command: &mut Command, setup: &ProbeSetup) {
    if setup.leaves_folder {
        command.current_dir("/");
    }
    let restrictions = &setup.view.restrictions;
    let mut limits = Vec::new();
    for (resource, limit) in &restrictions.limits {
        let own = getrlimit(resource.native());
        let mut soft = limit.soft;
        if *resource == Resource::Processes && soft != own.current {
            // cl-doctor counts as one, where a program would have the place itself.
            soft = soft.map(|soft| soft.saturating_add(1).min(own.maximum.unwrap_or(u64::MAX)));
        }
        if soft != own.current {
            limits.push((
                resource.native(),
                Rlimit {
                    current: soft,
                    ..own
                },
            ));
        }
    }
    let mask = restrictions.umask.filter(|mask| mask & OWNERS_BITS != 0);
    if limits.is_empty() && mask.is_none() {
        return;
    }
    let apply = move || {
        mask.map(|mask| umask(Mode::from_raw_mode(mask)));
        limits
            .iter()
            .try_for_each(|(resource, limit)| Ok(setrlimit(*resource, *limit)?))
    };
    // SAFETY: between fork and exec this makes only system calls, and takes no lock or memory.
    unsafe { command.pre_exec(apply) };
}
