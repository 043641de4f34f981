//! Installing and reinstalling packages.

use crate::facts::os;
use crate::model::{Action, Fix, FixKind, Inventory, Need};
use crate::tables::{Component, Runtime};

/// Reinstalls the package that owns the first of these paths or names to have an owner.
pub fn reinstall_owner(machine: &Inventory, files: &[&str]) -> Option<Fix> {
    let owner_of = |file: &&str| {
        machine
            .ask
            .owners(file)?
            .iter()
            .min_by_key(|owner| is_foreign(&owner.package))
    };
    let owner = files
        .iter()
        .filter(|file| !file.is_empty())
        .find_map(owner_of)?;
    let package = owner.package.clone();
    let title = format!(
        "Reinstall {package}, which provides {}",
        os::file_name(&owner.path)
    );
    let need = if owner.path.starts_with("/etc/") {
        Need::PackageWithSettings(package)
    } else {
        Need::Package(package)
    };
    Some(Fix::likely(title, [Action::Reinstall(need)]))
}

/// Reinstalls the package that owns a file of this name or path, if that file is gone.
pub fn reinstall_lost(machine: &Inventory, name: &str) -> Option<Fix> {
    let is_gone = |path: &str| machine.ask.path(path).is_some_and(|info| !info.exists());
    let lost = machine
        .ask
        .owners(name)?
        .iter()
        .filter(|file| is_gone(&file.path));
    reinstall_owner(
        machine,
        &[&lost.min_by_key(|file| is_foreign(&file.package))?.path],
    )
}

/// dpkg puts the architecture after the name of a package that is not for this machine's own.
fn is_foreign(package: &str) -> bool {
    package.contains(':')
}

/// On a system that is configured and not installed into, the table's sentence is the fix.
pub fn by_configuration(machine: &Inventory, mut fix: Fix) -> Fix {
    let catalogue = &machine.packages.catalogue;
    if let Some(Action::Install(need)) = fix.actions.first()
        && catalogue.is_known()
        && catalogue.manager().is_none()
        && let Some(sentence) = machine.packages.listed_note(need)
    {
        fix.title = format!("{}. {}", fix.title, sentence.trim_end_matches('.'));
    }
    fix
}

pub fn install_cpu_runtime() -> Fix {
    Fix::likely(
        "Install PoCL, which runs OpenCL on the CPU",
        [Action::install(Component::Pocl)],
    )
}

/// Something to go on with, if nothing works and the GPU will take a while.
pub fn cpu_fallback(machine: &Inventory) -> Option<Fix> {
    if machine.may_work() || machine.has_runtime(Runtime::Pocl) {
        return None;
    }
    Some(install_cpu_runtime().kind(FixKind::Fallback))
}
