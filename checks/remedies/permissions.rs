//! Files and folders that are closed to the user.

use itertools::Itertools;

use crate::diagnosis::{Action, Fix};
use crate::facts::{Kind, PathInfo, os};

pub fn permissions(info: &PathInfo) -> String {
    let owner = if info.uid == 0 { "root".into() } else { format!("user {}", info.uid) };
    format!("{} belongs to {owner} and has mode {:04o}.", info.real_path, info.mode)
}

/// Opens up the file, or the folder that closes the way to it, and any closed folder below that.
pub fn make_readable(info: &PathInfo) -> Fix {
    let path = info.real_path.clone();
    if info.kind == Kind::Blocked && (path == "/root" || os::parent(&path) == "/home") {
        return Fix::possible(
            format!("Move {} out of the private folder {path}", os::file_name(&info.path)),
            [],
        );
    }
    // A strict umask closes all that an installer wrote, and none of that can be seen from outside.
    let is_installers = ["/etc/OpenCL", "/opt/", "/usr/lib", "/usr/local/", "/usr/share/"]
        .iter()
        .any(|start| path.starts_with(start));
    let actions = match info.kind {
        Kind::Blocked | Kind::Folder if is_installers => vec![Action::MakeTreeReadable(path)],
        Kind::Blocked => {
            let below =
                std::iter::successors(Some(os::parent(&info.path)), |folder| Some(os::parent(folder)));
            let below = below
                .take_while(|folder| os::is_within(folder, &path) && folder.len() > path.len())
                .collect_vec();
            let folders = [path.as_str()].into_iter().chain(below.into_iter().rev());
            let last = if info.path.ends_with(".icd") || info.path.contains(".so") {
                Action::MakeReadable
            } else {
                Action::MakeEnterable
            };
            folders
                .map(|folder| Action::MakeEnterable(folder.into()))
                .chain([last(info.path.clone())])
                .collect()
        }
        Kind::Folder => vec![Action::MakeEnterable(path)],
        _ => vec![Action::MakeReadable(path)],
    };
    Fix::likely(format!("Make {} readable", info.real_path), actions)
}
