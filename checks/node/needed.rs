//! The device nodes that a GPU's runtime opens.

use crate::checks::data::{Runtime, Vendor};
use crate::checks::module::nvidia;
use crate::checks::vendor::choice;
use crate::diagnosis::{Card, Case};

pub fn nodes<'a>(case: &Case<'a>, card: &'a Card) -> Vec<&'a str> {
    let own = card.node(case.facts);
    let wants_kfd = choice::serving(case, card).contains(&Runtime::Rocm);
    let mut nodes = match (card.vendor, card.driver()) {
        (Vendor::Nvidia, None | Some("nvidia")) => vec!["/dev/nvidiactl", own, nvidia::UVM_NODE],
        (Vendor::Amd, None | Some("amdgpu")) if wants_kfd => vec!["/dev/kfd", own],
        _ => vec![own],
    };
    nodes.dedup();
    nodes
}

pub fn missing<'a>(case: &Case<'a>, card: &'a Card) -> Vec<&'a str> {
    nodes(case, card)
        .into_iter()
        .filter(|node| !card.is_listed() && !case.facts.hardware.nodes.contains_key(*node))
        .collect()
}
