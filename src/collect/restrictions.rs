//! Reads this process's limits, cgroup and mounts.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::Root;
use crate::facts::{
    CgroupLimit, Controller, KernelMount, Limit, PLENTY, ProcFiles, Resource, Restrictions, os,
};

const CGROUPS: &str = "/sys/fs/cgroup";
const CAP_SYS_RESOURCE: u64 = 1 << 24;
/// cgroup v1 spells "no limit" as a number near 2^63.
const NO_LIMIT_FROM: u64 = 1 << 60;

/// As /proc/PID/limits names them.
const LIMIT_NAMES: [(Resource, &str); 16] = [
    (Resource::AddressSpace, "address space"),
    (Resource::Data, "data size"),
    (Resource::Stack, "stack size"),
    (Resource::LockedMemory, "locked memory"),
    (Resource::Processes, "processes"),
    (Resource::OpenFiles, "open files"),
    (Resource::FileSize, "file size"),
    (Resource::CpuTime, "cpu time"),
    (Resource::CoreSize, "core file size"),
    (Resource::ResidentSet, "resident set"),
    (Resource::FileLocks, "file locks"),
    (Resource::PendingSignals, "pending signals"),
    (Resource::MessageQueues, "msgqueue size"),
    (Resource::Nice, "nice priority"),
    (Resource::RealTimePriority, "realtime priority"),
    (Resource::RealTimeTimeout, "realtime timeout"),
];

pub fn read(root: &Root) -> Restrictions {
    let mounts = [KernelMount::Proc, KernelMount::Sys, KernelMount::Dev];
    let missing = mounts
        .into_iter()
        .filter(|mount| !root.inspect(mount.sign()).exists());
    let can_enter = |folder| rustix::fs::access(folder, rustix::fs::Access::EXEC_OK).is_ok();
    let own = Restrictions {
        limits: limits(),
        missing_mounts: missing.collect(),
        current_folder_lost: !std::env::current_dir().is_ok_and(can_enter),
        generated_code_forbidden: memmap2::MmapMut::map_anon(1)
            .is_ok_and(|page| page.make_exec().is_err()),
        confinement: super::sandbox::confinement(root, "self"),
        ..Restrictions::default()
    };
    let files = ProcFiles {
        status: root.text("/proc/self/status"),
        cgroup: root.text("/proc/self/cgroup"),
        limits: String::new(),
    };
    of_process(root, &files, own)
}

/// Reads a process's limits and mounts. Fields that its files do not tell keep their value in `known`.
pub fn of_process(root: &Root, files: &ProcFiles, mut known: Restrictions) -> Restrictions {
    for (resource, name) in LIMIT_NAMES {
        let Some(rest) = files
            .limits
            .lines()
            .find_map(|line| line.strip_prefix("Max ")?.strip_prefix(name))
        else {
            continue;
        };
        let mut amounts = rest.split_whitespace().map(|amount| amount.parse().ok());
        known.limits.insert(
            resource,
            Limit {
                soft: amounts.next().flatten(),
                hard: amounts.next().flatten(),
            },
        );
    }
    if files.status.is_empty() {
        return known;
    }
    let capabilities = files.mask("CapBnd");
    Restrictions {
        cgroup_limits: cgroup_limits(root, &files.cgroup),
        root_can_lift_limits: capabilities.is_some_and(|mask| mask & CAP_SYS_RESOURCE != 0),
        umask: files
            .status_field("Umask")
            .and_then(|mask| u32::from_str_radix(mask, 8).ok()),
        system_calls_filtered: files
            .status_field("Seccomp")
            .is_some_and(|mode| mode != "0"),
        ..known
    }
}

fn limits() -> BTreeMap<Resource, Limit> {
    let read = |resource: Resource| {
        let limit = rustix::process::getrlimit(resource.native());
        (
            resource,
            Limit {
                soft: limit.current,
                hard: limit.maximum,
            },
        )
    };
    Resource::iter().map(read).collect()
}

/// `membership` is the text of /proc/PID/cgroup. Both versions of cgroups can be in use at once.
fn cgroup_limits(root: &Root, membership: &str) -> BTreeMap<Controller, CgroupLimit> {
    let mut tightest: BTreeMap<Controller, CgroupLimit> = BTreeMap::new();
    for line in membership.lines() {
        let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
            continue;
        };
        let memory_files = match controllers {
            "" => ["memory.max", "memory.current"],
            "memory" | "pids" => ["memory.limit_in_bytes", "memory.usage_in_bytes"],
            _ => continue,
        };
        let files = [
            (Controller::Memory, memory_files),
            (Controller::Pids, ["pids.max", "pids.current"]),
        ];
        for group in std::path::Path::new(path).ancestors() {
            let folder = format!("{CGROUPS}/{controllers}{}", os::text(group));
            for (controller, names) in files {
                let Some(limit) = cgroup_limit(root, &folder, controller, names) else {
                    continue;
                };
                let known = tightest.entry(controller).or_insert(limit);
                if limit.room < known.room {
                    *known = limit;
                }
            }
        }
    }
    tightest
}

fn cgroup_limit(
    root: &Root,
    folder: &str,
    controller: Controller,
    [max, used]: [&str; 2],
) -> Option<CgroupLimit> {
    let number = |name| root.value(&os::join(folder, name))?.parse::<u64>().ok();
    let max = number(max).filter(|max| *max < NO_LIMIT_FROM)?;
    let used = number(used).unwrap_or(0);
    let room = match controller {
        Controller::Pids => max.saturating_sub(used).min(PLENTY.count),
        // The kernel gives up the page cache before it kills.
        Controller::Memory => max
            .saturating_sub(used.saturating_sub(page_cache(root, folder)))
            .min(PLENTY.bytes),
    };
    Some(CgroupLimit { max, room })
}

fn page_cache(root: &Root, folder: &str) -> u64 {
    let statistics = root.text(&os::join(folder, "memory.stat"));
    let value = |line: &str| {
        line.strip_prefix("file ")
            .or(line.strip_prefix("total_cache "))?
            .parse()
            .ok()
    };
    statistics.lines().find_map(value).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_in_either_version() {
        let image = tempfile::tempdir().unwrap();
        for (file, content) in [
            ("job/memory.max", "1000"),
            ("job/memory.current", "900"),
            ("job/memory.stat", "anon 400\nfile 500"),
            ("job/step/memory.max", "max"),
            ("pids/a/pids.max", "20"),
            ("pids/a/pids.current", "3"),
            ("pids/a/b/pids.max", "100"),
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
        ] {
            let path = image.path().join("sys/fs/cgroup").join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let root = Root::image(image.path()).unwrap();
        let limits = cgroup_limits(&root, "8:pids:/a/b\n4:memory:/\n0::/job/step\n");
        assert_eq!(
            limits[&Controller::Memory],
            CgroupLimit {
                max: 1000,
                room: 600
            }
        );
        assert_eq!(limits[&Controller::Pids], CgroupLimit { max: 20, room: 17 });
    }
}
