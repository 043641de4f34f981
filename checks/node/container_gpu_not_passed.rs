use itertools::Itertools;

use super::needed;
use crate::checks::data::Vendor;
use crate::checks::module::nvidia;
use crate::diagnosis::{Action, Card, Case, Finding, Fix};
use crate::facts::Container;

pub fn run(case: &Case) -> Vec<Finding> {
    let Some(container) = case.facts.system.container else { return Vec::new() };
    let findings = case.ailing_cards().filter_map(|card| {
        let missing = needed::missing(case, card);
        let place =
            if matches!(container, Container::Flatpak | Container::Snap) { "sandbox" } else { "container" };
        let summary =
            format!("This {place} was not given {}, which {} needs.", missing.iter().join(" or "), card.name);
        let finding = card.finding(*missing.first()?, summary);
        let fix = match card.driver() {
            None => Fix::advice(
                "Give the GPU its kernel driver on the host, where cl-doctor can say why it has none",
            ),
            _ if missing == [nvidia::UVM_NODE] => Fix::advice(
                "On the host, run `nvidia-modprobe -u -c 0` as root, and start the container again",
            ),
            _ => fix(container, card, &missing),
        };
        // The toolkit brings NVIDIA's libraries along with its nodes.
        Some(
            finding
                .fix(fix)
                .covers(card.runtime_targets().into_iter().filter(|_| card.vendor == Vendor::Nvidia)),
        )
    });
    findings.collect()
}

fn fix(container: Container, card: &Card, missing: &[&str]) -> Fix {
    let whole_folder =
        |node: &&str| if node.starts_with("/dev/dri") { "/dev/dri".to_owned() } else { node.to_string() };
    let devices = missing.iter().map(whole_folder).map(|node| format!("--device {node}")).join(" ");
    let start_with = |flags: &str| Fix::advice(format!("Start the container with {flags}"));
    let needs_toolkit =
        "That needs NVIDIA's container toolkit on the host. No GPU is present during an image's build.";
    match (container, card.vendor) {
        (Container::Flatpak, _) => {
            let permission = if missing.contains(&"/dev/kfd") { "all" } else { "dri" };
            Fix::advice(format!(
                "On the host, allow the GPU with `flatpak override --user --device={permission}` and the application's id"
            ))
        }
        (Container::Snap, _) => Fix::likely("Connect the snap's opengl interface", [Action::ConnectSnap]),
        (Container::Kubernetes, vendor) => {
            let resource = match vendor {
                Vendor::Nvidia => "nvidia.com/gpu",
                Vendor::Amd => "amd.com/gpu",
                Vendor::Intel | Vendor::Board => "gpu.intel.com/i915",
            };
            Fix::advice(format!("Ask for the GPU in the pod's resources.limits: {resource}: 1"))
                .note("The vendor's device plug-in must run on the node.")
        }
        (Container::Apptainer, Vendor::Nvidia) => start_with("--nv --bind /etc/OpenCL"),
        (Container::Apptainer, Vendor::Amd) => start_with("--rocm --bind /etc/OpenCL"),
        (Container::Apptainer, _) => start_with("--bind /dev/dri"),
        (Container::Podman, Vendor::Nvidia) => start_with("--device nvidia.com/gpu=all").note(needs_toolkit),
        (Container::Podman, _) => start_with(&format!("{devices} --group-add keep-groups")),
        (_, Vendor::Nvidia) => start_with("--gpus all").note(needs_toolkit),
        _ => start_with(&devices),
    }
}
