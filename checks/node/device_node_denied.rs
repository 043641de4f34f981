use super::needed;
use crate::checks::remedies;
use crate::diagnosis::{Action, Afterwards, Case, Finding, Fix};
use crate::facts::{Container, Kind, PathInfo};

/// How a group from outside a user namespace looks inside it.
const UNMAPPED_GID: u32 = 65534;

pub fn run(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for card in case.ailing_cards().filter(|card| card.driver().is_some()) {
        let nodes =
            needed::nodes(case, card).into_iter().filter_map(|node| case.facts.hardware.nodes.get(node));
        for node in nodes.filter(|node| !(node.readable && node.writable)) {
            let (why, fix) = judge(case, node);
            findings
                .push(card.finding(&node.path, format!("You cannot open {}: {why}.", node.path)).fix(fix));
        }
    }
    findings
}

/// Why, and what to do.
fn judge(case: &Case, node: &PathInfo) -> (String, Fix) {
    if node.kind == Kind::Blocked {
        return (format!("the folder {} is closed to you", node.real_path), remedies::make_readable(node));
    }
    by_policy(case, node).or_else(|| in_container(case, node)).unwrap_or_else(|| on_host(case, node))
}

fn group_of(node: &PathInfo) -> String {
    node.group.clone().unwrap_or(node.gid.to_string())
}

fn by_policy(case: &Case, node: &PathInfo) -> Option<(String, Fix)> {
    let system = &case.facts.system;
    (node.mode & 0o6 == 0o6 || system.user.is_root() && system.container.is_none()).then_some(())?;
    let title = match system.container {
        Some(_) => format!(
            "Pass the node with --device {}: mounting it as a volume does not grant access",
            node.path
        ),
        None if system.selinux_enforcing => {
            "Look for an SELinux denial with `ausearch -m avc`, and allow it with audit2allow".into()
        }
        None => "Ask the scheduler for a GPU, or allow the device in the service's DeviceAllow=".into(),
    };
    Some(("its mode allows it, so a cgroup or a security policy refuses".into(), Fix::advice(title)))
}

fn in_container(case: &Case, node: &PathInfo) -> Option<(String, Fix)> {
    let (gid, mode) = (node.gid, node.mode);
    let title = match case.facts.system.container? {
        Container::Kubernetes => format!("Add supplementalGroups: [{gid}] to the pod's securityContext"),
        Container::Podman => {
            "Start the container with --group-add keep-groups, from an account that can open the node".into()
        }
        Container::Docker | Container::Other if gid == UNMAPPED_GID => {
            "Map the node's group into the container, or give the host account access".into()
        }
        Container::Docker | Container::Other => format!("Start the container with --group-add {gid}"),
        _ => format!("On the host, add your account to the group {}, and log in again", group_of(node)),
    };
    let why =
        format!("it belongs to group {gid} with mode {mode:04o}, and this process is not in that group");
    Some((why, Fix::advice(title)))
}

fn on_host(case: &Case, node: &PathInfo) -> (String, Fix) {
    let ownership = format!("it belongs to group {} with mode {:04o}", group_of(node), node.mode);
    match &node.group {
        _ if case.facts.system.user.pending_groups.contains(&node.gid) => (
            format!("{ownership}, and this login began before you joined that group"),
            Fix::advice("Log out and in again, or restart the service"),
        ),
        Some(group) if node.gid != 0 && node.mode & 0o60 == 0o60 => {
            let fix = Fix::likely(
                format!("Join the group {group}, which may open the GPU"),
                [Action::JoinGroup(group.clone())],
            );
            (format!("{ownership}, and you are not in that group"), fix.afterwards(Afterwards::LogIn))
        }
        _ if node.path.contains("nvidia") => {
            let fix = Fix::advice("Remove the NVreg_DeviceFile options from /etc/modprobe.d");
            (ownership, fix.afterwards(Afterwards::Reboot))
        }
        _ => (ownership, share(case, node)),
    }
}

fn share(case: &Case, node: &PathInfo) -> Fix {
    let is_open_by_group = |other: &&PathInfo| other.writable && other.gid != 0 && other.mode & 0o66 == 0o60;
    let own_group =
        case.facts.hardware.nodes.values().filter(is_open_by_group).find_map(|other| other.group.as_deref());
    let group = own_group.unwrap_or("video");
    let title = format!("Give {} to the group {group} with a udev rule", node.path);
    let rule = Action::ShareNode { node: node.path.clone(), group: group.into() };
    match own_group {
        Some(_) => Fix::likely(title, [rule]),
        None => Fix::likely(title + ", and join it", [rule, Action::JoinGroup(group.into())])
            .afterwards(Afterwards::LogIn),
    }
}
