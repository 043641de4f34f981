//! Whether it matters that a GPU is unusable, and how much. Every check of GPUs starts from this.

use super::data::Runtime;
use crate::diagnosis::{Card, SetAside, Severity, Tested};
use crate::facts::{DeviceKind, Facts, Icd, View};

/// An error if a runtime for it is installed, and otherwise a warning.
pub fn severity(card: &Card, devices: &[Tested]) -> Severity {
    let a_gpu_works =
        devices.iter().any(|tested| tested.device.kind == DeviceKind::Gpu && tested.device.works());
    // Desktops get Mesa unasked, so beside a working GPU it shows no wish to use this one.
    let shows_intent =
        |icd: &&Icd| !a_gpu_works || Runtime::of_icd(icd).is_some_and(|runtime| !runtime.is_mesa());
    match card.icds.iter().filter(|icd| icd.is_installed()).any(shows_intent) {
        true => Severity::Error,
        false => Severity::Warning,
    }
}

pub fn set_aside(
    facts: &Facts,
    view: &View,
    card: &Card,
    cards: &[Card],
    devices: &[Tested],
) -> Option<SetAside> {
    if card.is_listed() {
        return None;
    } else if matches!(card.driver(), Some("vfio-pci" | "pci-stub" | "pciback")) {
        return Some(SetAside::ForGuest);
    } else if card.family.is_some_and(|family| family.runtimes.is_empty()) {
        return Some(SetAside::Unsupported);
    }
    // A container sees all the host's GPUs in /sys, whichever it was given.
    if facts.system.container.is_some() && !card.has_node(facts) {
        let has_cpu_device = devices.iter().any(|device| device.usable) || view.probe.is_none();
        let has_another = cards.iter().any(|other| other.has_node(facts));
        let is_wanted =
            card.icds.iter().any(|icd| Runtime::of_icd(icd).is_some_and(|runtime| !runtime.is_mesa()));
        if has_another || has_cpu_device && !is_wanted {
            return Some(SetAside::NotPassed);
        }
    }
    // A scheduler hides GPUs with a variable, or with a cgroup that refuses a node which all may open.
    let node = card.gpu.node.as_ref().and_then(|node| facts.hardware.nodes.get(node));
    let is_fenced = node.is_some_and(|node| !node.writable && node.mode & 0o6 == 0o6);
    let is_filtered = card.hiding_variables().any(|name| view.variables.contains_key(name));
    let sibling_works = cards.iter().any(|other| other.vendor == card.vendor && other.works);
    (sibling_works && (is_fenced || is_filtered || facts.system.container.is_some()))
        .then_some(SetAside::NotAllotted)
}
