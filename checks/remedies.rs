//! Fixes and evidence that several checks share.

use itertools::Itertools;

use super::data::{Component, Runtime};
use crate::diagnosis::{Action, Case, Fix, FixKind, Need, Target};
use crate::facts::{Icd, Kind, Library, LibraryState, Lookup, PRELOAD_FILE, PathInfo, Place, Unmet, Via, os};

pub fn icd_target(icd: &Icd) -> Target {
    Target::Icd(icd.path().into())
}

/// "pocl.icd", or the variable that stands in for a file.
pub fn icd_label(icd: &Icd) -> &str {
    icd.variable.as_deref().unwrap_or(os::file_name(icd.path()))
}

/// "PoCL", or for a driver that we do not know, its file.
pub fn driver_label(icd: &Icd) -> String {
    let by_file = || format!("The driver {}", os::file_name(icd.library_name().unwrap_or(icd.path())));
    Runtime::of_icd(icd).map_or_else(by_file, |runtime| runtime.to_string())
}

/// The variable without some entries of its list. The rest stay, in order.
pub fn without_entries(case: &Case, name: &str, unwanted: &[&str]) -> Action {
    let separators: &[char] = if name == "LD_PRELOAD" { &[':', ' '] } else { &[':', ';'] };
    let is_unwanted =
        |entry: &str| unwanted.iter().any(|other| other.trim_end_matches('/') == entry.trim_end_matches('/'));
    let kept = case
        .variable(name)
        .unwrap_or_default()
        .split(separators)
        .filter(|entry| !is_unwanted(entry))
        .join(":");
    if kept.trim_matches(':').is_empty() { Action::Unset(name.into()) } else { Action::set(name, &kept) }
}

pub fn disabling(case: &Case, icd: &Icd) -> Action {
    match &icd.variable {
        Some(name) => without_entries(case, name, &[icd.path()]),
        None => Action::Disable(icd.path().into()),
    }
}

pub fn disable(case: &Case, icd: &Icd, kind: FixKind) -> Fix {
    let title = match &icd.variable {
        Some(name) => format!("Take {} out of {name}", icd.path()),
        None => format!("Disable {}", icd_label(icd)),
    };
    Fix::likely(title, [disabling(case, icd)]).kind(kind)
}

/// Reinstalls the package that owns the first of these paths or names to have an owner.
pub fn reinstall_owner(case: &Case, files: &[&str]) -> Option<Fix> {
    let owner = files
        .iter()
        .filter(|file| !file.is_empty())
        .find_map(|file| case.owners(file).iter().min_by_key(|owner| is_foreign(&owner.package)))?;
    let package = owner.package.clone();
    let need = if owner.path.starts_with("/etc/") {
        Need::PackageWithSettings(package)
    } else {
        Need::Package(package)
    };
    Some(Fix::likely(
        format!("Reinstall {}, which owns {}", owner.package, os::file_name(&owner.path)),
        [Action::Reinstall(need)],
    ))
}

/// Reinstalls the package that owns a file of this name or path, if that file is gone.
pub fn reinstall_lost(case: &Case, name: &str) -> Option<Fix> {
    let lost =
        case.owners(name).iter().filter(|file| case.path(&file.path).is_some_and(|info| !info.exists()));
    reinstall_owner(case, &[&lost.min_by_key(|file| is_foreign(&file.package))?.path])
}

/// dpkg puts the architecture after the name of a package that is not for this machine's own.
fn is_foreign(package: &str) -> bool {
    package.contains(':')
}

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

pub fn moving_aside(case: &Case, library: &Library) -> Vec<Action> {
    let names =
        [library.path.clone()].into_iter().chain(case.aliases(&library.path).iter().cloned()).unique();
    let refresh = (library.via == Via::Cache).then_some(Action::RefreshLinkerCache);
    [Action::MoveAside(names.collect())].into_iter().chain(refresh).collect()
}

/// Ways to make the dynamic linker pass over this file.
pub fn bypass(case: &Case, library: &Library) -> Vec<Fix> {
    let (name, folder) = (os::file_name(&library.path), os::parent(&library.path));
    let move_aside = Fix::likely(format!("Move {name} out of {folder}"), moving_aside(case, library));
    match &library.via {
        Via::Preload => {
            let action = without_entries(case, "LD_PRELOAD", &[&library.path, name]);
            vec![Fix::likely(format!("Take {} out of LD_PRELOAD", library.path), [action])]
        }
        Via::PreloadFile(line) => {
            let action = Action::CommentOut(Place { file: PRELOAD_FILE.into(), line: *line });
            vec![Fix::likely(format!("Take {} out of {PRELOAD_FILE}", library.path), [action])]
        }
        Via::LibraryPath(entry) => {
            let what =
                if entry.is_empty() { "the empty entry, which means the current folder," } else { entry };
            let drop = Fix::likely(
                format!("Take {what} out of LD_LIBRARY_PATH"),
                [without_entries(case, "LD_LIBRARY_PATH", &[entry])],
            );
            // A program may need the folder's other libraries, and no trial would notice their loss.
            if case.facts.program.is_some() { vec![move_aside, drop] } else { vec![drop, move_aside] }
        }
        _ => vec![move_aside],
    }
}

/// For a library that is there and cannot be used.
pub fn restore(case: &Case, lookup: &Lookup, damaged: &Library) -> Vec<Fix> {
    if damaged.state == LibraryState::Denied {
        return case.path(&damaged.path).map(make_readable).into_iter().collect();
    }
    let reinstall = reinstall_owner(case, &[&damaged.real_path, &damaged.path]);
    let has_spare = reinstall.is_none() && !lookup.shadowed.is_empty();
    reinstall.into_iter().chain(if has_spare { bypass(case, damaged) } else { Vec::new() }).collect()
}

/// For a library that the dynamic linker does not get.
pub fn provide(case: &Case, lookup: &Lookup, needed_by: &str) -> Vec<Fix> {
    let name = lookup.name.as_str();
    let damaged = lookup.obstacle().filter(|file| file.state != LibraryState::WrongArchitecture);
    let fixes = damaged.map(|file| restore(case, lookup, file)).filter(|fixes| !fixes.is_empty());
    if let Some(fixes) = fixes.or_else(|| Some(vec![reinstall_lost(case, name)?])) {
        return fixes;
    }
    let copies = case.libraries(os::file_name(name));
    if copies.iter().any(|found| found.configured) {
        return vec![Fix::likely("Refresh the dynamic linker's cache", [Action::RefreshLinkerCache])];
    }
    let uninstalled = case
        .audit(needed_by)
        .iter()
        .filter(|damage| damage.uninstalled)
        .map(|damage| damage.package.clone())
        .collect_vec();
    if !uninstalled.is_empty() {
        let title = format!("Install {}, which its package depends on", uninstalled.join(" and "));
        return vec![Fix::likely(
            title,
            uninstalled.into_iter().map(|package| Action::Install(Need::Package(package))),
        )];
    }
    let shared_prefix =
        |path: &str| path.split('/').zip(needed_by.split('/')).take_while(|(a, b)| a == b).count();
    let nearest = copies
        .iter()
        .map(|found| os::parent(&found.library.path))
        .min_by_key(|folder| std::cmp::Reverse(shared_prefix(folder)));
    let add_folder = nearest.map(|folder| {
        let action = Action::Append { name: "LD_LIBRARY_PATH".into(), entry: folder.into() };
        Fix::likely(format!("Add {folder}, which has {name}, to LD_LIBRARY_PATH"), [action])
    });
    let install =
        Fix::likely(format!("Install {name}"), [Action::Install(Need::Library { library: name.into() })]);
    add_folder.into_iter().chain([install]).collect()
}

/// For a dependency that is missing, damaged or too old. Only a copy that hides a better one is moved.
pub fn satisfy(case: &Case, unmet: &Unmet, needed_by: &str) -> Vec<Fix> {
    let Some(old) = unmet.lookup.sound() else { return provide(case, &unmet.lookup, needed_by) };
    if unmet.spare.is_some() {
        return bypass(case, old);
    }
    let mut damaged = case.audit(&old.real_path).iter().flat_map(|damage| &damage.files);
    let is_altered = damaged.any(|(path, _)| path.contains(&unmet.lookup.name));
    let rebuild = format!(
        "Use a build of {} that is made for this system, or update {}",
        os::file_name(needed_by),
        unmet.lookup.name
    );
    vec![
        is_altered
            .then(|| reinstall_owner(case, &[&old.real_path]))
            .flatten()
            .unwrap_or(Fix::advice(rebuild)),
    ]
}

pub fn chain(unmet: &Unmet) -> String {
    let names = unmet.chain.iter().map(|path| os::file_name(path)).chain([unmet.lookup.name.as_str()]);
    format!("Needed through: {}", names.format(" -> "))
}

/// "missing", or what is wrong with the file that is there.
pub fn condition(lookup: &Lookup) -> String {
    lookup.obstacle().map_or("missing".into(), |file| file.state.to_string())
}

pub fn search_evidence(lookup: &Lookup) -> Vec<String> {
    let files =
        lookup.skipped.iter().chain(lookup.chosen.as_ref().filter(|file| file.state != LibraryState::Sound));
    let files = files.map(|file| format!("{} is {}.", file.path, file.state));
    let is_searched = !lookup.name.contains('/') && !lookup.searched.is_empty();
    files
        .chain(is_searched.then(|| format!("Looked in ld.so.cache and in {}.", lookup.searched.join(", "))))
        .collect()
}

pub fn install_cpu_runtime() -> Fix {
    Fix::likely("Install PoCL, which runs OpenCL on the CPU", [Action::install(Component::Pocl)])
}

/// Something to go on with, if nothing works and the GPU will take a while.
pub fn cpu_fallback(case: &Case) -> Option<Fix> {
    (!case.has_prospect() && !case.has_runtime(Runtime::Pocl))
        .then(|| install_cpu_runtime().kind(FixKind::Fallback))
}

/// The GPUs that would have a runtime, if the loader knew of this driver.
pub fn gpus_wanting(case: &Case, runtime: Option<Runtime>) -> Vec<Target> {
    let wanting = case
        .ailing_cards()
        .filter(|card| runtime.is_some_and(|runtime| super::vendor::choice::is_wanted(case, card, runtime)));
    wanting.flat_map(|card| card.runtime_targets()).collect()
}
