//! Libraries that are missing, damaged, too old or in the way.

use std::cmp::Reverse;

use itertools::Itertools;

use super::packages::{reinstall_lost, reinstall_owner};
use super::permissions::open_library;
use super::private;
use crate::facts::{
    FoundLibrary, Library, LibraryState, Lookup, PRELOAD_FILE, Place, Unmet, Via, os,
};
use crate::model::{Action, Fix, FixKind, Inventory, Need};
use crate::repair::{self, LINKER_SETTINGS, PREFERRED_SETTINGS};

pub fn moving_aside(machine: &Inventory, library: &Library) -> Vec<Action> {
    let names = [&library.path]
        .into_iter()
        .chain(machine.ask.aliases(&library.path).into_iter().flatten());
    let mut actions = vec![Action::MoveAside(names.unique().cloned().collect())];
    if library.via == Via::Cache {
        actions.push(Action::RefreshLinkerCache);
    }
    actions
}

/// Ways to make the dynamic linker pass over this file, and take the spare.
pub fn bypass(machine: &Inventory, library: &Library, spare: &str) -> Vec<Fix> {
    let name = os::file_name(&library.path);
    match &library.via {
        Via::Preload => {
            let action = Action::remove("LD_PRELOAD", &[&library.path, name]);
            vec![Fix::likely(
                format!("Take {library} out of LD_PRELOAD"),
                [action],
            )]
        }
        Via::PreloadFile(line) => {
            let place = Place {
                file: PRELOAD_FILE.into(),
                line: *line,
            };
            let action = Action::CommentOut {
                place,
                text: library.path.clone(),
            };
            let title = format!("Comment out line {line} of {PRELOAD_FILE}, which preloads {name}");
            vec![Fix::likely(title, [action])]
        }
        Via::LibraryPath(entry) => {
            let what = if entry.is_empty() {
                "the empty entry, which means the current folder,"
            } else {
                entry
            };
            let action = Action::remove("LD_LIBRARY_PATH", &[entry]);
            let drop = Fix::likely(format!("Take {what} out of LD_LIBRARY_PATH"), [action])
                .note("If that folder has other libraries, programs stop using those too.");
            // A program may need the folder's other libraries, and no trial would notice their
            // loss.
            let kind = if machine.facts.program.is_some() {
                FixKind::Bypass
            } else {
                FixKind::Repair
            };
            vec![drop.kind(kind), take_out_of_use(machine, library, spare)]
        }
        via => {
            let fix = take_out_of_use(machine, library, spare);
            // LD_LIBRARY_PATH comes before all but an RPATH.
            if repair::obstacle(machine, &fix.actions).is_none() || matches!(via, Via::Rpath(_)) {
                return vec![fix];
            }
            [fix]
                .into_iter()
                .chain(link_privately(machine, &[(name, spare)]))
                .collect()
        }
    }
}

/// A package would bring its file back, and its own programs may need it.
fn take_out_of_use(machine: &Inventory, library: &Library, spare: &str) -> Fix {
    let (name, folder) = (os::file_name(&library.path), os::parent(&library.path));
    let is_outranked = |place: &Place| {
        os::parent(&place.file) == LINKER_SETTINGS
            && os::file_name(&place.file) > PREFERRED_SETTINGS
    };
    if let Some(owner) = machine.ask.owner(&library.path)
        && library.via == Via::Cache
    {
        let places = machine.ask.configured_at(folder);
        if places.is_some_and(|places| !places.is_empty() && places.iter().all(is_outranked)) {
            let prefer = Action::PreferLibrary {
                spare: spare.into(),
                unwanted: library.path.clone(),
            };
            let title = format!("Put {spare} before the copy in {folder}");
            let note = format!(
                "The package {} keeps its copy in {folder}, for its own programs.",
                owner.package
            );
            return Fix::likely(title, [prefer, Action::RefreshLinkerCache]).note(note);
        }
    }
    Fix::likely(
        format!("Move {name} out of {folder}"),
        moving_aside(machine, library),
    )
}

/// Links libraries into a folder of the user's own. Each pair is a library's name and its file.
pub fn link_privately(machine: &Inventory, libraries: &[(&str, &str)]) -> Option<Fix> {
    let files = libraries.iter().map(|(_, file)| file).join(" and ");
    let title = format!("Have your programs use {files}");
    Some(Fix::likely(title, private::linking_libraries(machine, libraries)?).kind(FixKind::Bypass))
}

/// Offers ldconfig, for a library that is in one of its folders and missing from its cache.
pub fn refresh_cache(
    machine: &Inventory,
    title: &str,
    name: &str,
    found: &FoundLibrary,
) -> Vec<Fix> {
    let mut fixes = vec![Fix::likely(title, [Action::RefreshLinkerCache])];
    if repair::obstacle(machine, &[Action::RefreshLinkerCache]).is_some() {
        fixes.extend(link_privately(machine, &[(name, &found.library.path)]));
    }
    fixes
}

/// Bypasses a bad library, if a sound copy comes later in ld.so's search.
pub fn bypass_for_spare(machine: &Inventory, lookup: &Lookup, library: &Library) -> Vec<Fix> {
    match lookup.shadowed.first() {
        Some(spare) => bypass(machine, library, &spare.path),
        None => Vec::new(),
    }
}

/// The fixes for a library that is there and cannot be used.
pub fn restore(machine: &Inventory, lookup: &Lookup, damaged: &Library) -> Vec<Fix> {
    if damaged.state == LibraryState::Denied {
        return Vec::from_iter(
            machine
                .ask
                .path(&damaged.path)
                .map(|info| open_library(machine, info)),
        );
    }
    if damaged.state == LibraryState::NoExec {
        let name = os::file_name(&damaged.path);
        let title = format!("Let code run from the file system that holds {name}");
        let remount = Fix::likely(title, [Action::AllowExecution(damaged.real_path.clone())]).note(
            "To make it last, take noexec out of its line in /etc/fstab, or move the files to \
             another file system.",
        );
        return [bypass_for_spare(machine, lookup, damaged), vec![remount]].concat();
    }
    match reinstall_owner(machine, &[&damaged.real_path, &damaged.path]) {
        Some(reinstall) => vec![reinstall],
        None => bypass_for_spare(machine, lookup, damaged),
    }
}

/// The fixes for a library that the dynamic linker does not find.
pub fn provide(machine: &Inventory, lookup: &Lookup, needed_by: &str) -> Vec<Fix> {
    let name = lookup.name.as_str();
    if let Some(damaged) = lookup.damaged() {
        let fixes = restore(machine, lookup, damaged);
        if !fixes.is_empty() {
            return fixes;
        }
    }
    if let Some(reinstall) = reinstall_lost(machine, name) {
        return vec![reinstall];
    }
    let copies = machine
        .ask
        .libraries(os::file_name(name))
        .map_or(&[][..], Vec::as_slice);
    if let Some(found) = copies.iter().find(|found| found.configured) {
        return refresh_cache(
            machine,
            "Refresh the system's list of libraries",
            name,
            found,
        );
    }
    if let Some(relink) = relink_nvidia(machine, copies) {
        return vec![relink];
    }
    let uninstalled = machine
        .ask
        .audit(needed_by)
        .into_iter()
        .flatten()
        .filter(|damage| damage.uninstalled);
    let uninstalled = uninstalled
        .map(|damage| damage.package.clone())
        .collect_vec();
    if !uninstalled.is_empty() {
        let title = format!(
            "Install the missing dependency {}",
            uninstalled.join(" and ")
        );
        let needs = uninstalled.into_iter().map(Need::Package);
        return vec![Fix::likely(title, needs.map(Action::Install))];
    }
    let mut fixes = Vec::new();
    let shared_prefix = |path: &str| {
        path.split('/')
            .zip(needed_by.split('/'))
            .take_while(|(a, b)| a == b)
            .count()
    };
    let paths = copies.iter().map(|found| found.library.path.as_str());
    if let Some(copy) = paths.min_by_key(|path| Reverse(shared_prefix(os::parent(path)))) {
        fixes.extend(use_copy(machine, os::file_name(name), copy));
    }
    let install = Action::Install(Need::Library {
        library: name.into(),
    });
    fixes.push(Fix::likely(format!("Install {name}"), [install]));
    fixes
}

/// A folder goes on the library path whole only if it would swap no library under other programs.
fn use_copy(machine: &Inventory, name: &str, copy: &str) -> Option<Fix> {
    let folder = os::parent(copy);
    let hidden = machine.ask.hidden_by(folder)?;
    let Some(namesake) = hidden.first() else {
        let title = format!("Add {folder}, which has {name}, to LD_LIBRARY_PATH");
        return Some(Fix::likely(
            title,
            [Action::append("LD_LIBRARY_PATH", folder)],
        ));
    };
    let note = format!(
        "Programs get only {name} from {folder}. They keep the system's {namesake} and its other libraries."
    );
    let fix = link_privately(machine, &[(name, copy)])?;
    Some(fix.note(note).kind(FixKind::Repair))
}

/// Debian keeps NVIDIA's libraries in a folder for each branch, and links one into the library
/// path.
pub fn relink_nvidia(machine: &Inventory, copies: &[FoundLibrary]) -> Option<Fix> {
    let is_in_branch_folder = |found: &FoundLibrary| {
        os::parent(os::parent(&found.library.path)).ends_with("-linux-gnu/nvidia")
    };
    if !copies.iter().any(is_in_branch_folder)
        || !machine.ask.has_path("/var/lib/dpkg/alternatives/nvidia")
    {
        return None;
    }
    let actions = [Action::RelinkNvidia, Action::RefreshLinkerCache];
    Some(Fix::likely(
        "Make the links to NVIDIA's libraries again",
        actions,
    ))
}

/// For a dependency that is missing, damaged or too old. Only a copy that hides a better one is
/// moved.
pub fn satisfy(machine: &Inventory, unmet: &Unmet, needed_by: &str) -> Vec<Fix> {
    let name = &unmet.lookup.name;
    let Some(old) = unmet.lookup.sound() else {
        return provide(machine, &unmet.lookup, needed_by);
    };
    if let Some(spare) = &unmet.spare {
        return bypass(machine, old, spare);
    }
    let mut damaged = machine
        .ask
        .audit(&old.real_path)
        .into_iter()
        .flatten()
        .flat_map(|damage| &damage.files);
    if damaged.any(|(path, _)| path.contains(name))
        && let Some(reinstall) = reinstall_owner(machine, &[&old.real_path])
    {
        return vec![reinstall];
    }
    let needed_by = os::file_name(needed_by);
    vec![Fix::advice(format!(
        "Use a build of {needed_by} that is made for this system, or update {name}"
    ))]
}

/// "libpocl.so.2 needs libLLVM-15.so.1, which needs libz3.so.4." A direct need is in the summary already.
pub fn chain(unmet: &Unmet) -> Option<String> {
    let mut names = unmet
        .chain
        .iter()
        .map(|path| os::file_name(path))
        .chain([unmet.lookup.name.as_str()]);
    let first = names.next().filter(|_| unmet.chain.len() > 1)?;
    Some(format!("{first} needs {}.", names.format(", which needs ")))
}

/// "missing", or what is wrong with the file that is there.
pub fn condition(lookup: &Lookup) -> String {
    lookup
        .obstacle()
        .map_or("missing".into(), |file| file.state.to_string())
}

pub fn search_evidence(lookup: &Lookup) -> Vec<String> {
    let mut lines = Vec::new();
    let unsound = lookup
        .chosen
        .iter()
        .filter(|file| file.state != LibraryState::Sound);
    for file in lookup.skipped.iter().chain(unsound) {
        lines.push(format!("{} is {}.", file.path, file.state));
    }
    if !lookup.name.contains('/') && !lookup.searched.is_empty() {
        lines.push(format!(
            "Linux looks for {} in its list of libraries (ld.so.cache), and in these folders: {}.",
            lookup.name,
            lookup.searched.join(", ")
        ));
    }
    lines
}
