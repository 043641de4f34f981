//! Rewriting, linking and disabling ICD files, and entries of the variables that stand in for them.

use itertools::Itertools;

use crate::facts::{Icd, Library, STANDARD_VENDORS, Tool, Via, View, os};
use crate::model::{Action, Fix, FixKind, Inventory};
use crate::tables::{Component, Runtime};

/// "pocl.icd", or the variable that stands in for a file.
pub fn label(icd: &Icd) -> &str {
    icd.variable
        .map_or(os::file_name(icd.path()), |variable| variable.name())
}

/// The name of the driver's library, or of the ICD file if that names none.
pub fn driver_file(icd: &Icd) -> &str {
    os::file_name(icd.library_name().unwrap_or(icd.path()))
}

/// "PoCL", or for a driver that we do not know, its file.
pub fn driver_label(icd: &Icd) -> String {
    match Runtime::of_icd(icd) {
        Some(runtime) => runtime.to_string(),
        None => format!("The driver {}", driver_file(icd)),
    }
}

pub fn disabling(icd: &Icd) -> Action {
    match icd.variable {
        Some(variable) => Action::remove(variable.name(), &[icd.path()]),
        None => Action::Disable(icd.path().into()),
    }
}

pub fn disable(icd: &Icd, kind: FixKind) -> Fix {
    let title = match icd.variable {
        Some(variable) => format!("Take {icd} out of {variable}"),
        None => format!("Disable {}", label(icd)),
    };
    Fix::likely(title, [disabling(icd)]).kind(kind)
}

/// What an ICD file should say: the bare name if ld.so finds it for every process, or the path.
pub fn line_for<'a>(machine: &Inventory<'a>, library: &'a Library) -> &'a str {
    let on_path = &machine.view.drivers_on_path;
    match on_path
        .iter()
        .find(|known| known.real_path == library.real_path)
    {
        Some(known) if matches!(known.via, Via::Cache | Via::DefaultFolder) => {
            os::file_name(&known.path)
        }
        // The next upgrade takes a name with a full version away, and keeps its links.
        _ if os::file_name(&library.path).matches('.').count() > 2 => {
            let names = machine
                .ask
                .aliases(&library.path)
                .into_iter()
                .flatten()
                .chain([&library.path]);
            let by_preference = |name: &&String| {
                (
                    Some(os::file_name(name)) != library.soname.as_deref()
                        || **name == library.path,
                    name.len(),
                )
            };
            names.min_by_key(by_preference).unwrap_or(&library.path)
        }
        _ => &library.path,
    }
}

pub fn rewrite(machine: &Inventory, icd: &Icd, line: &str) -> Fix {
    let title = format!("Point {} to {line}", label(icd));
    let Some(variable) = icd.variable else {
        return Fix::likely(title, [Action::write(icd.path(), line)]);
    };
    let entries = machine
        .variable(variable.name())
        .unwrap_or_default()
        .split(':');
    let list = entries
        .map(|entry| if entry == icd.path() { line } else { entry })
        .join(":");
    Fix::likely(title, [Action::set(variable.name(), &list)])
}

/// For a file that names nothing usable: the driver that its own name suggests.
pub fn rewrite_by_file_name(machine: &Inventory, icd: &Icd) -> Option<Fix> {
    let runtime = Runtime::of_icd_file(icd.path())?;
    let mut on_path = machine.view.drivers_on_path.iter();
    let library = on_path.find(|library| Runtime::of_library(&library.path) == Some(runtime))?;
    if machine.view.is_registered(library) {
        return None;
    }
    Some(rewrite(machine, icd, line_for(machine, library)))
}

/// Makes the loader of `view` see these files.
pub fn bring_in(machine: &Inventory, view: &View, icds: &[&Icd]) -> Fix {
    let folder = &view.vendors.folder;
    let is_condas = view
        .loader
        .in_use()
        .is_some_and(|(_, traits)| traits.scans_subfolders);
    let tools = &machine.system.tools;
    let has_conda = [Tool::Conda, Tool::Mamba, Tool::Micromamba]
        .iter()
        .any(|tool| tools.contains(tool));
    if let Some(prefix) = folder.path.strip_suffix(STANDARD_VENDORS)
        && is_condas
        && has_conda
        && folder.writable
    {
        let action = Action::CondaInstall {
            component: Component::SystemDrivers,
            prefix: Some(prefix.into()),
        };
        return Fix::likely(
            "Install ocl-icd-system, which shows conda the system's drivers",
            [action],
        );
    }
    let mut links = Vec::new();
    for icd in icds {
        let mut name = os::file_name(icd.path()).to_owned();
        if view
            .icds
            .iter()
            .any(|own| os::file_name(own.path()) == name)
        {
            name = format!("system-{name}");
        }
        links.push(Action::Symlink {
            target: icd.path().into(),
            link: os::join(&folder.path, &name),
        });
    }
    Fix::likely(
        format!("Link the system's ICD files into {}", folder.path),
        links,
    )
}
