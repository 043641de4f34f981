//! `--pid`: a running process, which is only read.

use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, ensure};
use itertools::Itertools;

use super::enter::{self, Ids, Place};
use super::{Parent, account, systemd};
use crate::collect::sandbox;
use crate::facts::{Container, Environment, Facts, ProcFiles, RunningProcess, os};
use crate::tables::Runtime;

const CAP_DAC_OVERRIDE: u64 = 1 << 1;
const DELETED: &str = " (deleted)";

pub(super) fn examine(mut parent: Parent, pid: i32) -> anyhow::Result<Facts> {
    let root = &parent.collector.root;
    let text = |name: &str| root.text(&format!("/proc/{pid}/{name}"));
    let files = ProcFiles {
        status: text("status"),
        limits: text("limits"),
        cgroup: text("cgroup"),
    };
    let (uid, gid) = files
        .id("Uid")
        .zip(files.id("Gid"))
        .with_context(|| format!("there is no process {pid}"))?;
    let (environ, has_own_root) = (
        root.bytes(&format!("/proc/{pid}/environ")),
        !has_our_root(pid),
    );
    if Some(uid) != parent.user.uid || environ.is_none() {
        parent.needs_root(&format!("the process {pid}"))?;
    }
    let executable = fs::read_link(format!("/proc/{pid}/exe"))
        .with_context(|| format!("the process {pid} has ended, or is the kernel's"))?;
    let variables = Environment::from_block(
        &environ
            .with_context(|| format!("even root may not look at the process {pid} from here"))?,
    );

    // Its variables are those of whoever started it, and ld.so has ignored the dangerous ones.
    let has_gained_rights = uid == 0
        || ["Uid", "Gid"].iter().any(|field| {
            !files
                .status_field(field)
                .unwrap_or_default()
                .split_whitespace()
                .all_equal()
        });
    ensure!(
        !(is_secure(&root.bytes(&format!("/proc/{pid}/auxv")).unwrap_or_default())
            && has_gained_rights),
        "the process {pid} runs a set-uid program, whose variables cannot be trusted with its rights"
    );

    let groups = files
        .status_field("Groups")
        .unwrap_or_default()
        .split(' ')
        .filter_map(|gid| gid.parse().ok())
        .collect_vec();
    let restrictions = parent.collector.restrictions_of(&files);
    let mut place = Place {
        pid: Some(pid),
        variables: variables.0,
        limits: restrictions.limits,
        umask: restrictions.umask,
        no_new_privileges: files.status_field("NoNewPrivs") == Some("1"),
        ..Place::default()
    };
    if parent.user.is_root() {
        let inside = inner_id(&text("uid_map"), uid).zip(inner_id(&text("gid_map"), gid));
        let is_same_namespace = text("uid_map") == root.text("/proc/self/uid_map");
        let (uid, gid) = if is_same_namespace {
            (uid, gid)
        } else {
            inside.context("its account is not mapped in its own namespace")?
        };
        place.ids = Some(Ids {
            uid,
            gid,
            groups: groups.clone(),
        });
        let kept = files.mask(if uid == 0 { "CapPrm" } else { "CapBnd" });
        place.capabilities = Some(kept.unwrap_or(0));
        // The probe gets neither its filters nor its device rules, so a confined root gets less.
        if uid == 0 && (has_own_root || restrictions.system_calls_filtered) {
            place.capabilities = place.capabilities.map(|kept| kept & CAP_DAC_OVERRIDE);
            place.no_new_privileges = true;
        }
    }

    let maps = text("maps");
    let mapped = maps
        .lines()
        .filter_map(|line| line.get(line.find('/')?..))
        .unique()
        .filter(|path| bears_on_opencl(path))
        .collect_vec();
    let path_of = |mapping: &&str| os::text(mapping.trim_end_matches(DELETED));
    let granted = uzers::get_user_by_uid(uid)
        .filter(|_| !has_own_root)
        .map(|account| account::groups(&account));
    let mut process = RunningProcess {
        pid,
        executable: path_of(&os::text(executable).as_str()),
        has_own_root,
        replaced: mapped
            .iter()
            .filter(|mapping| mapping.ends_with(DELETED))
            .map(path_of)
            .collect(),
        mapped: mapped.iter().map(path_of).collect(),
        missed_groups: granted
            .into_iter()
            .flatten()
            .filter(|own| *own != gid && !groups.contains(own))
            .unique()
            .collect(),
        newer_icds: Vec::new(),
    };
    let loader = process
        .mapped
        .iter()
        .find(|path| is_loader(path) && !process.replaced.contains(path));
    (parent.request.program, parent.request.loader) =
        (Some(process.executable.clone()), loader.cloned());

    let mut agent = enter::start(&parent, &place)?;
    let looked = agent.look(&parent.request);
    if looked.is_err() && has_own_root {
        parent.needs_root(&format!("the sandbox of the process {pid}"))?;
    }
    let mut facts = looked.with_context(|| format!("cannot look from inside the process {pid}"))?;
    ensure!(
        root.exists(&format!("/proc/{pid}")),
        "the process {pid} ended meanwhile"
    );
    let began = start_time(&text("stat"), &root.text("/proc/stat"));
    let is_newer = |path: &&str| {
        let written = fs::symlink_metadata(os::native(&format!("/proc/{pid}/root{path}")))
            .map(|file| file.ctime());
        written
            .ok()
            .zip(began)
            .is_some_and(|(written, began)| written > began + 1)
    };
    process.newer_icds = facts
        .view
        .icds
        .iter()
        .map(|icd| icd.path())
        .filter(is_newer)
        .map(String::from)
        .collect();

    facts
        .system
        .user
        .pending_groups
        .clone_from(&process.missed_groups);
    if facts.system.container != Some(Container::Flatpak)
        && has_own_root
        && sandbox::is_under_bwrap(root, &pid.to_string())
    {
        facts.system.container = Some(Container::Bubblewrap);
    }
    // Whatever a service starts is in its cgroup, a terminal's or a CI job's shell too.
    let unit = sandbox::unit_of(&files.cgroup)
        .filter(|(name, is_users)| systemd::main_pid(name, *is_users) == Some(pid));
    parent.context.unit =
        unit.map(|(name, is_users)| systemd::outline(parent.collector, name, is_users));
    // A service's sandbox has the host's files, in other mounts.
    process.has_own_root &= unit.is_none();
    parent.context.confinement = sandbox::confinement(root, &pid.to_string());
    parent.context.process = Some(process);
    Ok(parent.conclude(agent, facts))
}

pub fn has_our_root(pid: i32) -> bool {
    let identity = |process: &str| {
        let root = fs::metadata(format!("/proc/{process}/root")).ok()?;
        Some((
            root.dev(),
            root.ino(),
            fs::read_link(format!("/proc/{process}/ns/mnt")).ok(),
        ))
    };
    identity(&pid.to_string()) == identity("self")
}

/// The auxiliary vector is pairs of words, and AT_SECURE is 23.
fn is_secure(auxv: &[u8]) -> bool {
    let word = |bytes: &[u8]| bytes.try_into().map_or(0, usize::from_ne_bytes);
    let is_wide = auxv
        .chunks_exact(size_of::<usize>())
        .map(word)
        .tuples()
        .any(|(key, value)| key == 23 && value != 0);
    is_wide
        || auxv
            .chunks_exact(8)
            .any(|pair| pair == [23, 0, 0, 0, 1, 0, 0, 0])
}

fn is_loader(path: &str) -> bool {
    os::file_name(path).starts_with("libOpenCL.so")
}

fn bears_on_opencl(path: &str) -> bool {
    let path = path.trim_end_matches(DELETED);
    is_loader(path)
        || Runtime::of_library(path).is_some()
        || os::file_name(path).starts_with("libcuda.so")
}

/// Each line of the map has a first id inside, a first id outside, and a count.
fn inner_id(map: &str, outer: u32) -> Option<u32> {
    map.lines().find_map(|line| {
        let (inside, outside, count) = line
            .split_whitespace()
            .filter_map(|number| number.parse::<u32>().ok())
            .collect_tuple()?;
        inside.checked_add(
            outer
                .checked_sub(outside)
                .filter(|offset| *offset < count)?,
        )
    })
}

/// When the process started, in seconds since 1970.
fn start_time(process_stat: &str, system_stat: &str) -> Option<i64> {
    let ticks: u64 = process_stat
        .rsplit_once(") ")?
        .1
        .split(' ')
        .nth(19)?
        .parse()
        .ok()?;
    let booted: i64 = system_stat
        .lines()
        .find_map(|line| line.strip_prefix("btime ")?.parse().ok())?;
    Some(booted + (ticks / rustix::param::clock_ticks_per_second()) as i64)
}
