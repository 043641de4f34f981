//! Whether drivers do better with their cache or their temporary files in another place.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("work-folder-unusable", Link::Surroundings).rule(SearchMany(check));

const PLACES: [&str; 3] = ["/var/tmp", "/tmp", "/dev/shm"];

/// A folder that drivers write to, and the variable that moves it.
struct WorkFolder<'a> {
    purpose: &'static str,
    path: &'a str,
    variable: &'static str,
}

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    let mut folders = Vec::new();
    let has_suspect_pocl = search.suspect_icds().any(|icd| icd.is_of(Runtime::Pocl));
    if let Some(cache) = &machine.view.pocl_cache
        && has_suspect_pocl
    {
        folders.push(WorkFolder {
            purpose: "PoCL's cache folder",
            path: &cache.path,
            variable: "POCL_CACHE_DIR",
        });
    }
    // A TMPDIR that is set is tried with the other variables.
    if search.suspect_icds().next().is_some() && machine.variable("TMPDIR").is_none() {
        folders.push(WorkFolder {
            purpose: "The folder for temporary files",
            path: "/tmp",
            variable: "TMPDIR",
        });
    }
    folders
        .iter()
        .filter_map(|folder| finding(machine, search, folder))
        .collect()
}

fn finding(machine: &Inventory, search: &Search, folder: &WorkFolder) -> Option<Finding> {
    let WorkFolder {
        purpose,
        path,
        variable,
    } = folder;
    // Nothing shows the quota of a network file system, and a home is often on one.
    let flaw = flaw(machine, path);
    let may_hide_a_quota = machine
        .ask
        .space(path)
        .is_none_or(|space| !space.quota_is_known);
    if flaw.is_none() && (*variable == "TMPDIR" || !may_hide_a_quota) {
        return None;
    }
    let place = PLACES
        .into_iter()
        .find(|place| !os::is_within(path, place) && self::flaw(machine, place).is_none())
        .or(PLACES
            .into_iter()
            .find(|place| self::flaw(machine, place).is_none()))?;
    let mut actions = vec![Action::set(variable, place)];
    if *variable != "TMPDIR" {
        let own = format!("{place}/pocl-cache-{}", machine.system.user.uid?);
        if !private::is_free_or_own(machine, &own) {
            return None;
        }
        actions = vec![
            Action::MakePrivateFolder(own.clone()),
            Action::set(variable, &own),
        ];
    }
    let after = search.improved_by(&actions)?;
    let flaw = flaw.unwrap_or("cannot be used, perhaps for a quota".into());
    let summary = format!("{purpose}, {path}, {flaw}, and a driver fails there.");
    let fix = Fix::likely(format!("Point {variable} to a folder in {place}"), actions);
    let finding = Finding::warning(*path, summary).fix(fix.kind(FixKind::Bypass));
    Some(finding.covers(after.improvements(machine)).local())
}

fn flaw(machine: &Inventory, path: &str) -> Option<String> {
    let (space, nearest) = (machine.ask.space(path)?, machine.ask.nearest(path)?);
    if space.read_only {
        return Some("is on a read-only file system".into());
    }
    if !nearest.writable || PLACES.contains(&path) && nearest.path != path {
        return Some("cannot be written".into());
    }
    if space.no_exec {
        return Some("is on a file system mounted noexec".into());
    }
    if space.is_roomy() {
        return None;
    }
    let has_quota = space.quota_bytes.is_some() || space.quota_inodes.is_some();
    let within = if has_quota { " within your quota" } else { "" };
    let bytes = space.free_bytes.into_iter().chain(space.quota_bytes).min();
    let inodes = space
        .free_inodes
        .into_iter()
        .chain(space.quota_inodes)
        .min();
    let bytes = bytes
        .filter(|bytes| *bytes < ROOM_TO_BUILD.bytes)
        .map(|bytes| format!("{} of space", size(bytes)));
    let inodes = inodes
        .filter(|inodes| *inodes < ROOM_TO_BUILD.count)
        .map(|inodes| format!("{inodes} inodes"));
    Some(format!(
        "has only {} left{within}",
        bytes.into_iter().chain(inodes).collect_vec().join(" and ")
    ))
}
