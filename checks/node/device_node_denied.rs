//! Whether this process may open the nodes that a GPU needs.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("device-node-denied", Link::DeviceNode).rule(Many(check));

/// How a group from outside a user namespace looks inside it.
const UNMAPPED_GID: u32 = 65534;

fn check(machine: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gpu in machine
        .gpus_not_working()
        .filter(|gpu| gpu.driver().is_some())
    {
        for path in gpu.needed_nodes() {
            let Some(node) = machine.hardware.nodes.get(path) else {
                continue;
            };
            if node.readable && node.writable {
                continue;
            }
            let (why, fix) = why_and_fix(machine, node);
            let who = machine
                .other_account()
                .map_or("You".into(), |account| format!("The account `{account}`"));
            let is_pending = machine.system.user.pending_groups.contains(&node.gid);
            let for_unit = services::let_in(machine, gpu).filter(|_| {
                !is_pending && (machine.named_unit().is_some() || machine.is_sandboxed_service())
            });
            findings.push(
                gpu.finding(path, format!("{who} cannot open {path}: {why}."))
                    .covers(hidden_with(machine, gpu))
                    .fixes(for_unit)
                    .fix(fix),
            );
        }
    }
    findings
}

/// The GPUs that are lost with this one: a render node that ROCm cannot open hides every AMD GPU.
fn hidden_with(machine: &Inventory, gpu: &Gpu) -> Vec<Target> {
    let counts_on_rocm = |gpu: &Gpu| gpu.has(Runtime::Rocm);
    let others = machine
        .unlisted_gpus()
        .filter(|other| counts_on_rocm(gpu) && counts_on_rocm(other));
    others.map(Gpu::target).collect()
}

fn why_and_fix(machine: &Inventory, node: &PathInfo) -> (String, Fix) {
    let system = &machine.system;
    if node.kind == Kind::Blocked {
        let why = format!("the folder {} is closed to this account", node.real_path);
        return (why, permissions::make_readable(node));
    }
    if system.user.is_permitted(node) || system.user.is_root() && system.container.is_none() {
        let why = "its permissions are right, so a cgroup or a security policy must be blocking it";
        return (why.into(), lift_policy(machine, node));
    }
    let Some(container) = system.container else {
        return on_host(machine, node);
    };
    let (gid, mode) = (node.gid, node.mode);
    let why = format!(
        "it belongs to the group {gid} (permissions {mode:04o}), and this process is not in that group"
    );
    (why, pass_group(container, node))
}

fn group_of(node: &PathInfo) -> String {
    node.group.clone().unwrap_or(node.gid.to_string())
}

fn lift_policy(machine: &Inventory, node: &PathInfo) -> Fix {
    let system = &machine.system;
    if system.container.is_some() {
        let path = &node.path;
        return Fix::advice(format!(
            "Pass the node with --device {path}: mounting it as a volume does not grant access"
        ));
    }
    if let Some(confinement) = machine.confinement() {
        return services::read_denials(confinement);
    }
    if system.selinux_enforcing {
        return Fix::advice(
            "Look for an SELinux denial with `ausearch -m avc`, and allow it with audit2allow",
        );
    }
    Fix::advice("Ask the scheduler for a GPU, or allow the device in the service's DeviceAllow=")
}

fn pass_group(container: Container, node: &PathInfo) -> Fix {
    let (gid, group) = (node.gid, group_of(node));
    match container {
        Container::Kubernetes => Fix::advice(format!(
            "Add supplementalGroups: [{gid}] to the pod's securityContext"
        )),
        Container::Podman => Fix::advice(
            "Start the container with --group-add keep-groups, from an account that can open the \
             node",
        ),
        Container::Lxc => Fix::advice(
            "On the host, give the node a group that this account is in: gid= in the LXC \
             container's entry for the device",
        ),
        Container::Docker | Container::Other if gid == UNMAPPED_GID => {
            Fix::advice("Map the node's group into the container, or give the host account access")
        }
        Container::Docker | Container::Other => {
            Fix::advice(format!("Start the container with --group-add {gid}"))
                .note(format!("In a Compose file, add \"{gid}\" under group_add."))
        }
        _ => Fix::advice(format!(
            "On the host, add your account to the group {group}, and log in again"
        )),
    }
}

fn on_host(machine: &Inventory, node: &PathInfo) -> (String, Fix) {
    let ownership = format!(
        "it belongs to the group {} (permissions {:04o})",
        group_of(node),
        node.mode
    );
    if machine.system.user.pending_groups.contains(&node.gid) {
        let why =
            format!("{ownership}, and this process began before its account joined that group");
        return (why, services::restart(machine));
    }
    if let Some(group) = &node.group
        && node.gid != 0
        && node.mode & 0o60 == 0o60
    {
        let title = match machine.other_account() {
            Some(account) => {
                format!("Add `{account}` to the group {group}, which has access to the GPU")
            }
            None => format!("Join the group {group}, which has access to the GPU"),
        };
        let fix = Fix::likely(title, [Action::JoinGroup(group.clone())]);
        let why = format!("{ownership}, and this account is not in that group");
        return (why, fix.afterwards(Afterwards::LogIn));
    }
    if node.path.contains("nvidia") {
        let fix =
            Fix::advice("Look for NVreg_DeviceFile options in /etc/modprobe.d, and remove them")
                .guess();
        return (ownership, fix.afterwards(Afterwards::Reboot));
    }
    (ownership, share(machine, node))
}

fn share(machine: &Inventory, node: &PathInfo) -> Fix {
    let is_open_by_group =
        |other: &&PathInfo| other.writable && other.gid != 0 && other.mode & 0o66 == 0o60;
    let mut open_nodes = machine.hardware.nodes.values().filter(is_open_by_group);
    let own_group = open_nodes.find_map(|other| other.group.as_deref());
    let group = own_group.unwrap_or("video");
    let title = format!("Give {} to the group {group} with a udev rule", node.path);
    let rule = Action::ShareNode {
        node: node.path.clone(),
        group: group.into(),
    };
    if own_group.is_some() {
        return Fix::likely(title, [rule]);
    }
    Fix::likely(
        title + ", and join it",
        [rule, Action::JoinGroup(group.into())],
    )
    .afterwards(Afterwards::LogIn)
}
