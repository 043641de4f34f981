//! Whether a container or sandbox was given the nodes that a GPU needs.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("container-gpu-not-passed", Link::DeviceNode).rule(EachFailingGpu(check));

const NEEDS_TOOLKIT: &str =
    "That needs NVIDIA's container toolkit on the host. No GPU is present during an image's build.";

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let container = machine.system.container?;
    let is_sandbox = matches!(
        container,
        Container::Flatpak | Container::Snap | Container::Bubblewrap
    );
    let place = if is_sandbox { "sandbox" } else { "container" };
    let missing = gpu.missing_nodes();
    let first = missing.first()?;
    let nodes = missing.join(", ");
    let summary = format!("This {place} was not given what {gpu} needs: {nodes}.");
    let mut finding = gpu
        .finding(*first, summary)
        .fix(fix(container, gpu, &missing));
    // The toolkit brings NVIDIA's libraries along with its nodes.
    if gpu.vendor == Vendor::Nvidia {
        finding.covers.push(gpu.runtime_target());
    }
    Some(finding)
}

fn fix(container: Container, gpu: &Gpu, missing: &[&str]) -> Fix {
    if gpu.driver().is_none() {
        return Fix::advice(
            "Give the GPU its kernel driver on the host, where cl-doctor can say why it has none",
        );
    }
    if missing == [UVM_NODE] {
        return Fix::advice(
            "On the host, run `nvidia-modprobe -u -c 0` as root, and start the container again",
        );
    }
    let flag = |node: &&str| {
        format!(
            "--device {}",
            if node.starts_with("/dev/dri") {
                "/dev/dri"
            } else {
                node
            }
        )
    };
    let devices = missing.iter().map(flag).collect_vec().join(" ");
    let start_with = |flags: &str| Fix::advice(format!("Start the container with {flags}"));
    match (container, gpu.vendor) {
        (Container::Flatpak, _) => {
            let permission = if missing.contains(&KFD_NODE) {
                "all"
            } else {
                "dri"
            };
            Fix::advice(format!(
                "On the host, allow the GPU with `flatpak override --user --device={permission}` \
                 and the application's id"
            ))
        }
        (Container::Snap, _) => {
            Fix::likely("Connect the snap's opengl interface", [Action::ConnectSnap])
        }
        (Container::Bubblewrap, _) => {
            let binds = missing
                .iter()
                .map(|node| format!("--dev-bind {node} {node}"))
                .collect_vec();
            Fix::advice(format!(
                "Add {} to bwrap's arguments, after --dev",
                binds.join(" ")
            ))
        }
        (Container::Distrobox | Container::Apptainer | Container::Enroot, Vendor::Nvidia) => {
            containers::pass_nvidia_libraries(container)
        }
        (Container::Lxc, _) => {
            let options = (0..)
                .zip(missing)
                .map(|(number, node)| format!("--dev{number} {node}"));
            Fix::advice(format!(
                "On the host, pass the nodes to this LXC container. Under Proxmox, run `pct set` with the container's number and {}",
                options.format(" ")
            ))
            .note("If --dev0 is taken, use the next free --dev numbers.")
            .note("Under Incus or LXD, add a device of the type gpu with `config device add`.")
        }
        (Container::Enroot, _) => {
            let mounts = missing.iter().map(|node| format!("--mount {node}:{node}"));
            start_with(&mounts.format(" ").to_string())
        }
        (Container::Kubernetes, vendor) => {
            let resource = match vendor {
                Vendor::Nvidia => "nvidia.com/gpu",
                Vendor::Amd => "amd.com/gpu",
                Vendor::Intel if gpu.is_held_by(Module::Xe) => "gpu.intel.com/xe",
                Vendor::Intel | Vendor::Board => "gpu.intel.com/i915",
            };
            Fix::advice(format!(
                "Ask for the GPU in the pod's resources.limits: {resource}: 1"
            ))
            .note("The vendor's device plug-in must run on the node.")
        }
        (Container::Apptainer, Vendor::Amd) => start_with("--rocm --bind /etc/OpenCL"),
        (Container::Apptainer, _) => start_with("--bind /dev/dri"),
        (Container::Podman, Vendor::Nvidia) => {
            start_with("--device nvidia.com/gpu=all").note(NEEDS_TOOLKIT)
        }
        (Container::Podman, _) => start_with(&format!("{devices} --group-add keep-groups")),
        (_, Vendor::Nvidia) => start_with("--gpus all")
            .note(NEEDS_TOOLKIT)
            .note("In a Compose file, that is `gpus: all`."),
        _ => start_with(&devices).note(format!(
            "In a Compose file, list {} under devices.",
            missing.join(" and ")
        )),
    }
}
