//! Whether the host has the nodes that a GPU needs.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("device-node-missing", Link::DeviceNode).rule(Many(check));

const BY_PATH: &str = "/dev/dri/by-path";

fn check(machine: &Inventory) -> Vec<Finding> {
    let unlinked = machine
        .unlisted_gpus()
        .filter_map(|gpu| lacks_link(machine, gpu));
    let mut findings: Vec<_> = unlinked.collect();
    if !machine.is_host() {
        return findings;
    }
    for gpu in machine.gpus_not_working() {
        if gpu.driver().is_none() || gpu.icds.is_empty() {
            continue;
        }
        // NVIDIA's libraries make their own nodes on first use, if their helper works.
        if gpu.is_held_by(Module::Nvidia) && machine.nvidia_modprobe_works() {
            continue;
        }
        // The node of nvidia_uvm comes with its module, which another check judges.
        let Some(node) = gpu
            .missing_nodes()
            .into_iter()
            .find(|node| *node != UVM_NODE)
        else {
            continue;
        };
        let summary = format!("{node} does not exist, and {gpu} cannot be reached without it.");
        let finding = gpu.finding(node, summary).fix(fix(machine, gpu, node));
        // A fault in the module comes first, and may well be why.
        findings.push(finding.explained_by([gpu.target()]));
    }
    findings
}

/// If /dev/dri/by-path is there, Intel's runtime takes it for the list of GPUs.
fn lacks_link(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let has_its_node = gpu.serving.contains(&Runtime::Intel) && gpu.missing_nodes().is_empty();
    let link = format!("{BY_PATH}/pci-{}-render", gpu.slot());
    if !has_its_node
        || !machine.is_probed()
        || !machine.ask.has_path(BY_PATH)
        || machine.ask.path(&link)?.exists()
    {
        return None;
    }
    let summary = format!("{link} does not exist, and Intel's runtime finds {gpu} by it.");
    let fix = if machine.is_host() {
        Fix::likely("Have udev create the link again", [Action::RecreateNodes])
    } else {
        Fix::advice(format!(
            "Give the container all of {BY_PATH}, or none of it"
        ))
    };
    Some(
        gpu.finding(link, summary)
            .fix(fix)
            .explained_by([gpu.target()]),
    )
}

fn fix(machine: &Inventory, gpu: &Gpu, node: &str) -> Fix {
    let is_hidden = machine.named_unit().is_some() || machine.is_sandboxed_service();
    if let Some(fix) = services::let_in(machine, gpu).filter(|_| is_hidden) {
        return fix;
    }
    if machine.system.service && machine.context().is_none() {
        return Fix::advice(
            "Remove PrivateDevices= from the service's unit, or start the service after the GPU \
             is ready",
        );
    }
    if gpu.is_held_by(Module::Nvidia) {
        return modules::set_up_nvidia_nodes(machine);
    }
    let kernel_offers_it = if node == KFD_NODE {
        machine.hardware.kfd.is_some()
    } else {
        gpu.info.node.is_some()
    };
    if kernel_offers_it {
        return Fix::likely(
            "Have udev create the device nodes again",
            [Action::RecreateNodes],
        );
    }
    let title = format!(
        "Read why the kernel offers no {node}: missing firmware, or a kernel built without it"
    );
    Fix::possible(title, [Action::ReadKernelLog])
}
