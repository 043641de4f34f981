//! What differs between two saved reports. Only what can change a result is compared.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{Page, Style, Tone, Verbosity, device_facts, overview, wording};
use crate::diagnosis::Diagnosis;
use crate::facts::{DeviceInfo, os};
use crate::model::Severity;

#[derive(Serialize)]
pub struct Change {
    what: String,
    old: Option<String>,
    new: Option<String>,
}

/// What a difference is about, in the order of the chain, so that causes come before their effects.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Topic {
    System,
    #[strum(to_string = "GPU")]
    Gpu,
    Module,
    Node,
    Package,
    Variable,
    Loader,
    #[strum(to_string = "ICD")]
    Icd,
    Device,
    #[strum(to_string = "")]
    Capability,
    Finding,
    Verdict,
}

pub fn changes(old: &Diagnosis, new: &Diagnosis) -> Vec<Change> {
    let (old, new) = (summarise(old), summarise(new));
    let keys = old
        .keys()
        .merge(new.keys())
        .dedup()
        .filter(|key| old.get(key) != new.get(key))
        // An older report has none, and a device that came or went is a change of its own.
        .filter(|key| key.0 != Topic::Capability || old.contains_key(key) && new.contains_key(key));
    let change = |key: &(Topic, String)| Change {
        what: format!("{} {}", key.0, key.1).trim().into(),
        old: old.get(key).cloned(),
        new: new.get(key).cloned(),
    };
    keys.map(change).collect()
}

fn summarise(diagnosis: &Diagnosis) -> BTreeMap<(Topic, String), String> {
    let facts = diagnosis.machine.facts;
    let (system, hardware, view) = (&facts.system, &facts.hardware, &facts.view);
    let mut all = BTreeMap::new();
    let mut put =
        |topic, name: &str, value: String| drop(all.insert((topic, name.to_owned()), value));
    put(
        Topic::System,
        "distribution",
        system.distribution.name.clone(),
    );
    put(Topic::System, "kernel", system.kernel.clone());
    put(Topic::System, "architecture", system.architecture.clone());
    system
        .container
        .iter()
        .for_each(|container| put(Topic::System, "container", container.to_string()));
    facts
        .program
        .iter()
        .for_each(|program| put(Topic::System, "program", program.path.clone()));
    for gpu in &hardware.gpus {
        let id = gpu
            .pci
            .map(|id| format!("{:04x}:{:04x}, ", id.vendor, id.device))
            .unwrap_or_default();
        put(
            Topic::Gpu,
            &gpu.slot,
            format!("{id}driver {}", gpu.driver.as_deref().unwrap_or("none")),
        );
    }
    hardware
        .modules
        .loaded
        .iter()
        .for_each(|module| put(Topic::Module, module.name(), "loaded".into()));
    hardware
        .nvidia
        .version
        .iter()
        .for_each(|version| put(Topic::Module, "nvidia version", version.clone()));
    for (path, node) in &hardware.nodes {
        put(
            Topic::Node,
            path,
            if node.readable && node.writable {
                "accessible"
            } else {
                "not accessible"
            }
            .into(),
        );
    }
    facts
        .packages
        .iter()
        .for_each(|package| put(Topic::Package, &package.name, package.version.clone()));
    // Schedulers give each job a new temporary folder.
    let lasting = view.variables.iter().filter(|(name, _)| *name != "TMPDIR");
    lasting.for_each(|(name, value)| put(Topic::Variable, name, value.clone()));
    put(Topic::Loader, "", wording::loader(&view.loader));
    view.loader
        .in_use()
        .iter()
        .for_each(|(_, traits)| put(Topic::Loader, "tags", traits.version_tags.join(" ")));
    for icd in &view.icds {
        let library = icd
            .driver()
            .map(|driver| driver.real_path.as_str())
            .or(icd.library_name())
            .unwrap_or("nothing");
        let name = if icd.variable.is_some() {
            icd.path()
        } else {
            os::file_name(icd.path())
        };
        put(
            Topic::Icd,
            name,
            format!("{library}: {}", overview::fate(&diagnosis.machine, icd)),
        );
    }
    for device in &diagnosis.machine.devices {
        put(
            Topic::Device,
            &device.key,
            format!(
                "{}, driver {}: {}",
                device.info.version,
                device.info.driver_version,
                wording::result(device)
            ),
        );
        let (info, mut of_device) = (device.info, |part, value| {
            put(
                Topic::Capability,
                &format!("{part} of {}", device.key),
                value,
            )
        });
        if let Some(features) = device_facts::features(info) {
            of_device("versions", device_facts::versions(info));
            of_device("features", features);
            // A CPU runtime's sizes follow the memory that is free.
            let steady = if device.is_gpu() {
                info.clone()
            } else {
                DeviceInfo {
                    memory: 0,
                    largest_buffer: 0,
                    ..info.clone()
                }
            };
            of_device("limits", device_facts::limits(&steady));
        }
    }
    let alarms = diagnosis
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note);
    alarms.for_each(|finding| put(Topic::Finding, &finding.key(), finding.severity.to_string()));
    put(Topic::Verdict, "", diagnosis.verdict.to_string());
    all
}

pub fn text(changes: &[Change], style: &Style) -> String {
    let mut page = Page::new(style);
    for change in changes
        .iter()
        .filter(|_| style.verbosity != Verbosity::Quiet)
    {
        page.paragraph(0, &change.what, Tone::Strong);
        change
            .old
            .iter()
            .for_each(|old| page.hanging("  - ", old, Tone::Bad));
        change
            .new
            .iter()
            .for_each(|new| page.hanging("  + ", new, Tone::Good));
    }
    if style.verbosity == Verbosity::Quiet && !changes.is_empty() {
        page.say("The reports differ.");
    }
    page.finish()
}
