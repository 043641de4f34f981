//! Whether the program's sandbox leaves out something that OpenCL needs.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("sandbox-hides-files", Link::Program).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let process = machine.watched_process()?;
    if machine.stuck().is_none() || !machine.works() {
        return None;
    }
    let mut mounts: Vec<&str> = Vec::new();
    for path in process
        .missing_paths
        .iter()
        .filter(|path| matters(process, path))
    {
        let mount = mount_for(path);
        if !mounts.iter().any(|known| os::is_within(mount, known)) {
            mounts.push(mount);
        }
    }
    let first = mounts.first()?;
    let launcher = process
        .launchers
        .first()
        .map_or("its launcher", String::as_str);
    let summary = format!(
        "OpenCL works, but {} runs in a sandbox that has no {}.",
        machine.program_name(),
        mounts.join(" and no ")
    );
    let evidence = format!("It is started through {}.", process.launchers.join(" -> "));
    let finding = Finding::error(*first, summary)
        .evidence([evidence])
        .fix(fix(process, launcher, &mounts));
    Some(finding.covers([Target::Program]).local())
}

/// A sandbox may bring a loader and drivers of its own, and many do without ld.so.cache.
fn matters(process: &Process, path: &str) -> bool {
    let lacks_a_driver = process
        .driver_requests
        .iter()
        .any(|request| request.got.is_none() || request.dropped);
    match path {
        "/etc/ld.so.cache" => lacks_a_driver || !process.has_loader(),
        "/etc/alternatives" => lacks_a_driver || process.failed_build.is_some(),
        _ if os::file_name(path).starts_with("libOpenCL") => !process.has_loader(),
        _ if path.contains(".so") || path.ends_with(".icd") || path.contains("vendors") => {
            process.took.is_none()
        }
        _ => true,
    }
}

/// The folder that the sandbox must mount for this path to be there.
fn mount_for(path: &str) -> &str {
    let whole = ["/etc/OpenCL", "/sys", "/proc", "/dev/dri"]
        .into_iter()
        .find(|folder| os::is_within(path, folder));
    match whole {
        Some(folder) => folder,
        None if path == KernelMount::Dev.sign() => "/dev",
        None if path.contains(".so.") && !path.starts_with("/etc/") || path.ends_with(".so") => {
            os::parent(path)
        }
        None => path,
    }
}

fn fix(process: &Process, launcher: &str, mounts: &[&str]) -> Fix {
    let uses = |tool: &str| {
        process
            .launchers
            .iter()
            .any(|path| os::file_name(path) == tool)
    };
    if uses("flatpak") {
        return Fix::advice(
            "Give the Flatpak its GPU with `flatpak override --user --device=all`, and install \
             its runtime's OpenCL extension",
        );
    }
    let option = |mount: &&str| match *mount {
        "/proc" | "/dev" => format!("--{} {mount}", &mount[1..]),
        _ if os::is_within(mount, "/dev") => format!("--dev-bind {mount} {mount}"),
        _ => format!("--ro-bind {mount} {mount}"),
    };
    if uses("bwrap") {
        let options = mounts.iter().map(option).collect_vec().join(" ");
        return Fix::advice(format!("Add {options} to bwrap's arguments in {launcher}"));
    }
    Fix::advice(format!(
        "Mount {} into the sandbox that {launcher} makes",
        mounts.join(" and ")
    ))
}
