//! Fixes for a service, a running process or a sandbox.

use itertools::Itertools;

use crate::facts::{Confinement, Container, os};
use crate::model::{Action, Afterwards, Fix, Gpu, Inventory};

/// The lines that let the service open this GPU, and no other device.
pub fn letting_in(machine: &Inventory, gpu: &Gpu) -> Vec<Action> {
    let Some(unit) = machine.unit() else {
        return Vec::new();
    };
    let has_policy = unit.last("DeviceAllow").is_some()
        || unit
            .last("DevicePolicy")
            .is_some_and(|policy| policy.setting != "auto");
    let mut lines = Vec::new();
    for path in gpu.needed_nodes() {
        let inside = machine.hardware.nodes.get(path);
        let outside = machine
            .context()
            .and_then(|context| context.nodes.get(path));
        if inside.is_some_and(|node| node.writable)
            || inside.is_none() && outside.is_none() && machine.context().is_some()
        {
            continue;
        }
        // That setting also closed the device policy, which stays closed.
        if inside.is_none() {
            lines.push(Action::unit_line("PrivateDevices", "no"));
            lines.extend((!has_policy).then(|| Action::unit_line("DevicePolicy", "closed")));
        }
        let closed = outside.or(inside).filter(|node| {
            !machine.system.user.is_permitted(node) && !machine.system.user.is_root()
        });
        if inside.is_none() || closed.is_none() || has_policy {
            lines.push(Action::unit_line("DeviceAllow", &format!("{path} rw")));
        }
        if let Some(node) = closed {
            let Some(group) = node
                .group
                .as_ref()
                .filter(|_| node.gid != 0 && node.mode & 0o60 == 0o60 && !unit.is_users)
            else {
                return Vec::new();
            };
            lines.push(Action::unit_line("SupplementaryGroups", group));
        }
    }
    let mut unique = Vec::new();
    for line in lines {
        if !unique.contains(&line) {
            unique.push(line);
        }
    }
    unique
}

pub fn let_in(machine: &Inventory, gpu: &Gpu) -> Option<Fix> {
    let lines = Some(letting_in(machine, gpu)).filter(|lines| !lines.is_empty())?;
    let fix = Fix::likely(
        format!("Let {} open the GPU", machine.unit()?.name),
        lines.clone(),
    );
    if lines.contains(&Action::unit_line("PrivateDevices", "no")) {
        return Some(fix.note("It gives up PrivateDevices: the service then sees every device node, and can still open only these."));
    }
    Some(fix)
}

pub fn restart(machine: &Inventory) -> Fix {
    match (machine.whose(), machine.named_unit()) {
        (_, Some(unit)) if unit.is_users => Fix::advice(format!(
            "Restart the account's own systemd, which runs {}",
            unit.name
        ))
        .afterwards(Afterwards::Reboot),
        (_, Some(unit)) => Fix::likely(format!("Restart {}", unit.name), [Action::RestartUnit]),
        (Some(whose), _) if machine.running_process().is_some() => {
            Fix::advice(format!("Restart {whose}, from a new login"))
        }
        _ => Fix::advice("Log out and in again, or restart the service"),
    }
}

/// "the AppArmor profile boinc"
pub fn policy(confinement: &Confinement) -> String {
    match confinement {
        Confinement::Selinux(context) => format!("the SELinux context {context}"),
        Confinement::Apparmor(profile) => format!("the AppArmor profile {profile}"),
    }
}

pub fn read_denials(confinement: &Confinement) -> Fix {
    let tool = match confinement {
        Confinement::Selinux(_) => "audit2allow",
        Confinement::Apparmor(_) => "aa-logprof",
    };
    Fix::likely(
        format!(
            "See what {} is denied, and allow that with {tool}",
            policy(confinement)
        ),
        [Action::ReadDenials],
    )
}

/// What is true of a fix for the person at the keyboard may not be in another's place.
pub fn relocate(machine: &Inventory, mut fix: Fix) -> Fix {
    if fix.actions.iter().any(|action| {
        matches!(
            action,
            Action::Install(_) | Action::Reinstall(_) | Action::InstallFromVendor(_)
        )
    }) && let Some(title) = instead_of_a_package(machine)
    {
        return Fix::advice(title)
            .note(format!(
                "No package can be installed in here. On a plain system the fix would be: {}.",
                fix.title
            ))
            .confidence(fix.confidence)
            .kind(fix.kind);
    }
    let Some(whose) = machine.whose() else {
        return fix;
    };
    let moves_the_cache =
        |action: &Action| matches!(action, Action::Set { name, .. } if name == "POCL_CACHE_DIR");
    if let Some(unit) = machine.named_unit()
        && fix.actions.iter().any(moves_the_cache)
    {
        fix.actions = vec![Action::UnitCache {
            executable: unit.has_on("DynamicUser"),
        }];
        fix.title = format!("Give {whose} a cache folder");
    } else if fix.actions.iter().any(Action::is_of_session) {
        fix.title = format!("{} for {whose}", fix.title);
    }
    fix
}

fn instead_of_a_package(machine: &Inventory) -> Option<String> {
    Some(match machine.system.container? {
        Container::Flatpak => "On the host, install the Flatpak runtime's GL extension for this GPU, which holds its OpenCL driver".into(),
        Container::Snap => "Use a build of the program that is no snap, or ask the snap's makers to include the runtime".into(),
        Container::Apptainer => "Add the runtime to the image's definition file, or start it with --nv or --rocm, and --bind /etc/OpenCL".into(),
        Container::Bubblewrap => {
            let folder = &machine.view.vendors.folder;
            let hidden = (!folder.exists()).then(|| os::parent(&folder.path));
            let options = hidden.iter().map(|path| format!("Give bwrap --ro-bind {path} {path}. ")).join("");
            format!("{options}Run cl-doctor outside the sandbox, to see whether the runtime is installed there")
        }
        _ => return None,
    })
}
