//! Installing and reinstalling packages.

use crate::checks::data::{Component, Runtime};
use crate::diagnosis::{Action, Case, Fix, FixKind, Need};
use crate::facts::os;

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

pub fn install_cpu_runtime() -> Fix {
    Fix::likely("Install PoCL, which runs OpenCL on the CPU", [Action::install(Component::Pocl)])
}

/// Something to go on with, if nothing works and the GPU will take a while.
pub fn cpu_fallback(case: &Case) -> Option<Fix> {
    (!case.has_prospect() && !case.has_runtime(Runtime::Pocl))
        .then(|| install_cpu_runtime().kind(FixKind::Fallback))
}
