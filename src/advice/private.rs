//! Folders of the user's own, which do for one account what a change to the system would do for
//! all.

use crate::facts::{Kind, LoaderVariable, Source, os};
use crate::model::{Action, Inventory};

/// The note for a fix that gives the account a vendors folder of its own.
pub const OWN_VENDORS: &str = "Your account gets its own folder of ICD files, and stops using the system's. If you install another driver later, run cl-doctor again.";

const IN_HOME: &str = ".local/opencl";
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const MAX_VENDORS_FOLDERS: usize = 9;

/// Where they go, with what it takes to make that place.
fn base(machine: &Inventory) -> Option<(String, Vec<Action>)> {
    let user = &machine.system.user;
    // A service may not see its account's folders, or have no account but while it runs.
    if machine.facts.source != Source::Machine || machine.named_unit().is_some() {
        return None;
    }
    if let Some(home) = user.own_home() {
        let base = os::join(home, IN_HOME);
        let nearest = machine.ask.nearest(&base)?;
        if nearest.kind == Kind::Folder
            && user.can_write(nearest)
            && os::is_within(&nearest.path, home)
            && machine.ask.space(home)?.is_roomy()
        {
            return Some((base, Vec::new()));
        }
    }
    let spare = machine.spare_private_folder();
    is_free_or_own(machine, &spare).then(|| (spare.clone(), vec![Action::MakePrivateFolder(spare)]))
}

/// Whether the user owns this path or can create it. In a shared folder, another could have made it first.
pub fn is_free_or_own(machine: &Inventory, path: &str) -> bool {
    let can_create = machine
        .ask
        .path(os::parent(path))
        .is_some_and(|parent| parent.writable);
    let Some(info) = machine.ask.path(path) else {
        return false;
    };
    let is_own = info.real_path == path && Some(info.uid) == machine.system.user.own_uid();
    can_create && (info.kind == Kind::Absent || is_own)
}

/// Puts these libraries, and no others, on the library path. Each is a name and a file.
pub fn linking_libraries(machine: &Inventory, libraries: &[(&str, &str)]) -> Option<Vec<Action>> {
    let (base, mut actions) = base(machine)?;
    let folder = os::join(&base, "lib");
    for (name, file) in libraries {
        actions.push(Action::Symlink {
            target: file.to_string(),
            link: os::join(&folder, name),
        });
    }
    let mut entries = os::entries(
        LIBRARY_PATH,
        machine.variable(LIBRARY_PATH).unwrap_or_default(),
    );
    if !entries.any(|entry| entry == folder) {
        actions.push(Action::append(LIBRARY_PATH, &folder));
    }
    Some(actions)
}

/// A vendors folder that is as the loader's own would be after these actions. `None` unless they
/// all change ICD files in that folder.
pub fn vendors_after(machine: &Inventory, actions: &[Action]) -> Option<Vec<Action>> {
    let view = machine.view;
    if view.loader.in_use().is_some() && !view.loader.honours(LoaderVariable::OclIcdVendors) {
        return None;
    }
    let (base, mut result) = base(machine)?;
    let folder = free_vendors_folder(machine, &base)?;
    let own = |path: &str| os::join(&folder, os::file_name(path));
    let link = |target: &str, name: &str| Action::Symlink {
        target: target.into(),
        link: own(name),
    };

    let mut files = Vec::new();
    let mut replaced = Vec::new();
    for action in actions {
        let (path, file) = match action {
            Action::Disable(path) => (path, None),
            Action::Write { path, line } => (path, Some(Action::write(&own(path), line))),
            Action::Rename {
                from: target,
                to: path,
            }
            | Action::Symlink { target, link: path } => (path, Some(link(target, path))),
            _ => return None,
        };
        if !path.ends_with(".icd") {
            return None;
        }
        replaced.push(path.as_str());
        files.extend(file);
    }
    // Links follow the system's updates of its own files.
    for icd in &view.icds {
        if icd.variable.is_none() && icd.content.is_some() && !replaced.contains(&icd.path()) {
            files.push(link(icd.path(), icd.path()));
        }
    }
    if files.is_empty() {
        return None;
    }
    result.extend(files);
    // Older Khronos loaders need the final slash.
    result.push(Action::set(
        LoaderVariable::OclIcdVendors.name(),
        &os::join(&folder, ""),
    ));
    Some(result)
}

fn free_vendors_folder(machine: &Inventory, base: &str) -> Option<String> {
    for number in 1..=MAX_VENDORS_FOLDERS {
        let name = if number == 1 {
            "vendors".into()
        } else {
            format!("vendors-{number}")
        };
        let folder = os::join(base, &name);
        let is_in_use = os::is_within(&machine.view.vendors.folder.path, &folder);
        if machine.ask.path(&folder)?.kind == Kind::Absent && !is_in_use {
            return Some(folder);
        }
    }
    None
}
