//! Files and folders that are closed to the user. Only what a driver needs is opened.

use std::ops::RangeInclusive;

use super::services;
use crate::facts::{Kind, PathInfo, os};
use crate::model::{Action, Afterwards, FileKind, Fix, Inventory};

/// GID_MIN to GID_MAX, as login.defs has them by default.
const ORDINARY_GIDS: RangeInclusive<u32> = 1000..=60000;
/// Made by hand, even these get an ordinary number.
const POWERFUL_GROUPS: [&str; 11] = [
    "adm",
    "admin",
    "disk",
    "docker",
    "incus-admin",
    "libvirt",
    "lxd",
    "root",
    "shadow",
    "sudo",
    "wheel",
];

pub fn describe(info: &PathInfo) -> String {
    let owner = if info.uid == 0 {
        "root".into()
    } else {
        format!("user {}", info.uid)
    };
    let (path, mode) = (&info.real_path, info.mode);
    let meaning = match mode {
        _ if mode & 0o077 == 0 => "and is closed to all other accounts",
        _ if mode & 0o007 == 0 => "and is closed to accounts outside its group",
        _ if mode & 0o022 == 0 => "and no other account may change it",
        _ => return format!("{path} belongs to {owner}, and its permissions are {mode:04o}."),
    };
    format!("{path} belongs to {owner}, {meaning} (permissions {mode:04o}).")
}

/// Where root keeps a library for one group, joining that opens less than a change of mode would.
pub fn open_library(machine: &Inventory, info: &PathInfo) -> Fix {
    let system = &machine.system;
    let Some(group) = readers(info).filter(|_| system.container.is_none()) else {
        return make_readable(info);
    };
    if system.user.pending_groups.contains(&info.gid) {
        return services::restart(machine);
    }
    if system.user.groups.contains(&info.gid) {
        return make_readable(info);
    }
    let title = format!(
        "Add the account to the group {group}, which may read {}",
        info.real_path
    );
    Fix::likely(title, [Action::JoinGroup(group.into())]).afterwards(Afterwards::LogIn)
}

/// The group that may read it, unless that opens much else too.
fn readers(info: &PathInfo) -> Option<&str> {
    let group = info.group.as_deref()?;
    let needed = if info.kind == Kind::File { 0o40 } else { 0o50 };
    let is_ordinary = ORDINARY_GIDS.contains(&info.gid) || ["render", "video"].contains(&group);
    // usermod knows only local groups, and a name with a space is a directory's.
    let can_be_joined = is_ordinary && !POWERFUL_GROUPS.contains(&group) && !group.contains(' ');
    (info.uid == 0 && can_be_joined && info.mode & needed == needed).then_some(group)
}

/// Opens the file, or the way to it through a closed folder.
pub fn make_readable(info: &PathInfo) -> Fix {
    let closed = info.real_path.as_str();
    if info.kind == Kind::Blocked && (closed == "/root" || os::parent(closed) == "/home") {
        let name = os::file_name(&info.path);
        return Fix::advice(format!("Move {name} out of the private folder {closed}")).guess();
    }
    let actions = match info.kind {
        Kind::Blocked => opening_the_way(closed, &info.path),
        Kind::Folder => opening_folder(closed),
        _ => vec![Action::MakeReadable(closed.into())],
    };
    let title = match info.kind {
        Kind::Blocked => format!(
            "Change the permissions of {closed}, so that programs can reach {}",
            os::file_name(&info.path)
        ),
        _ => format!("Make {closed} readable"),
    };
    Fix::likely(title, actions)
}

fn opening_folder(folder: &str) -> Vec<Action> {
    let kind = if is_vendors(folder) {
        FileKind::Icds
    } else {
        FileKind::DriverParts
    };
    vec![
        Action::MakeListable(folder.into()),
        Action::OpenFiles {
            folder: folder.into(),
            kind,
        },
    ]
}

fn is_vendors(path: &str) -> bool {
    os::file_name(path.trim_end_matches('/')) == "vendors"
}

/// A strict umask closes all that an installer wrote, and none of that can be seen from outside.
fn opening_the_way(closed: &str, path: &str) -> Vec<Action> {
    let mut way = vec![closed];
    let mut folder = os::parent(path);
    while os::is_within(os::without_usr(folder), os::without_usr(closed))
        && os::without_usr(folder) != os::without_usr(closed)
    {
        way.insert(1, folder);
        folder = os::parent(folder);
    }
    let mut actions: Vec<_> = way
        .iter()
        .map(|folder| Action::MakeSearchable(folder.to_string()))
        .collect();
    if is_vendors(path) {
        actions.extend(opening_folder(path));
    } else if path.ends_with(".icd") {
        actions.push(Action::MakeReadable(path.into()));
    } else if !os::is_within(path, "/dev") {
        // The first library folder on the way also holds what the driver needs.
        let is_library_folder = |folder: &&&str| {
            os::file_name(folder).starts_with("lib") || folder.starts_with("/usr/")
        };
        let folder = way
            .iter()
            .find(is_library_folder)
            .or(way.last())
            .unwrap_or(&closed);
        actions.push(Action::OpenFiles {
            folder: folder.to_string(),
            kind: FileKind::DriverParts,
        });
    }
    actions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Container, Facts};
    use crate::model::Replay;

    const PATH: &str = "/opt/vendor/libdriver.so";

    fn actions(facts: &Facts, (uid, gid, group, mode): (u32, u32, &str, u32)) -> Vec<Action> {
        let info = PathInfo {
            path: PATH.into(),
            real_path: PATH.into(),
            kind: Kind::File,
            group: Some(group.into()),
            uid,
            gid,
            mode,
            ..PathInfo::default()
        };
        open_library(&Inventory::new(facts, &facts.view, &Replay), &info).actions
    }

    #[test]
    fn a_driver_kept_for_a_group_is_not_opened_to_all() {
        let (mut facts, opening) = (Facts::default(), [Action::MakeReadable(PATH.into())]);
        let kept = (0, 1200, "compute", 0o640);
        assert_eq!(actions(&facts, kept), [Action::JoinGroup("compute".into())]);
        for file in [
            (0, 1200, "compute", 0o600),
            (0, 0, "root", 0o640),
            (0, 1200, "disk", 0o640),
            (0, 1001, "docker", 0o640),
            (1000, 1000, "owner", 0o640),
        ] {
            assert_eq!(actions(&facts, file), opening, "{file:?}");
        }
        facts.system.user.pending_groups.push(1200);
        assert_eq!(actions(&facts, kept), []);
        facts.system.container = Some(Container::Docker);
        assert_eq!(actions(&facts, kept), opening);
    }
}
