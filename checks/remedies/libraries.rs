//! Libraries that are missing, damaged, too old or in the way.

use itertools::Itertools;

use super::{make_readable, reinstall_lost, reinstall_owner, without_entries};
use crate::diagnosis::{Action, Case, Fix, Need};
use crate::facts::{FoundLibrary, Library, LibraryState, Lookup, PRELOAD_FILE, Place, Unmet, Via, os};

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
            vec![Fix::likely(
                format!("Comment out line {line} of {PRELOAD_FILE}, which preloads {name}"),
                [action],
            )]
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

/// The same, if a sound copy comes later in the search.
pub fn bypass_for_spare(case: &Case, lookup: &Lookup, library: &Library) -> Vec<Fix> {
    if lookup.shadowed.is_empty() { Vec::new() } else { bypass(case, library) }
}

/// For a library that is there and cannot be used.
pub fn restore(case: &Case, lookup: &Lookup, damaged: &Library) -> Vec<Fix> {
    if damaged.state == LibraryState::Denied {
        return case.path(&damaged.path).map(make_readable).into_iter().collect();
    } else if damaged.state == LibraryState::NoExec {
        let title = format!("Let code run from the file system that holds {}", os::file_name(&damaged.path));
        let fix = Fix::likely(title, [Action::AllowExecution(damaged.real_path.clone())])
            .note("To make it last, take noexec out of its line in /etc/fstab, or move the files to another file system.");
        return bypass_for_spare(case, lookup, damaged).into_iter().chain([fix]).collect();
    }
    let reinstall = reinstall_owner(case, &[&damaged.real_path, &damaged.path]);
    reinstall.map_or_else(|| bypass_for_spare(case, lookup, damaged), |fix| vec![fix])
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
    if let Some(fix) = relink_nvidia(case, copies) {
        return vec![fix];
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

/// Debian keeps NVIDIA's libraries in a folder for each branch, and links one branch into the library path.
pub fn relink_nvidia(case: &Case, copies: &[FoundLibrary]) -> Option<Fix> {
    copies.iter().find(|found| os::parent(os::parent(&found.library.path)).ends_with("-linux-gnu/nvidia"))?;
    case.path("/var/lib/dpkg/alternatives/nvidia").filter(|record| record.exists())?;
    Some(Fix::likely(
        "Make the links to NVIDIA's libraries again",
        [Action::RelinkNvidia, Action::RefreshLinkerCache],
    ))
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
