use super::needed;
use crate::checks::module::{nvidia, state};
use crate::diagnosis::{Action, Case, Finding, Fix};

pub fn run(case: &Case) -> Vec<Finding> {
    let cards = case
        .ailing_cards()
        .filter(|card| card.driver().is_some() && state::is_on_host(case) && !card.icds.is_empty());
    let findings = cards.filter_map(|card| {
        let is_nvidias = card.driver() == Some("nvidia");
        let comes_later = |node: &&str| *node == nvidia::UVM_NODE || is_nvidias && nvidia::helper_works(case);
        let node = needed::missing(case, card).into_iter().find(|node| !comes_later(node))?;
        let kernel_offers_it =
            if node == "/dev/kfd" { case.facts.hardware.kfd.is_some() } else { card.gpu.node.is_some() };
        let fix = if case.facts.system.service {
            Fix::advice(
                "Remove PrivateDevices= from the service's unit, or start the service after the GPU is ready",
            )
        } else if is_nvidias {
            nvidia::load_uvm(case, true)
        } else if kernel_offers_it {
            Fix::likely("Have udev create the device nodes again", [Action::RecreateNodes])
        } else {
            Fix::possible(
                format!(
                    "Read why the kernel offers no {node}: missing firmware, or a kernel built without it"
                ),
                [Action::ReadKernelLog],
            )
        };
        let summary = format!("{node} does not exist, and {} cannot be reached without it.", card.name);
        // A fault in the module comes first, and may well be why.
        Some(card.finding(node, summary).fix(fix).explained_by([card.target()]))
    });
    findings.collect()
}
