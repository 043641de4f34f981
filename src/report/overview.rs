//! What is on the machine, one thing a row.

use itertools::Itertools;

use super::{device_facts, wording};
use crate::diagnosis::Diagnosis;
use crate::facts::{Icd, Source, os};
use crate::model::Inventory;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Label {
    Shows,
    For,
    Mapped,
    Program,
    Through,
    Setting,
    Used,
    Asked,
    Offered,
    Failed,
    #[strum(to_string = "GPU")]
    Gpu,
    Modules,
    Loader,
    Found,
    Hides,
    #[strum(to_string = "ICD")]
    Icd,
    Device,
    /// More about the row above.
    #[strum(to_string = "")]
    Continued,
}

impl Label {
    pub fn padded(self) -> String {
        format!("{self:8}")
    }
}

/// The rows that say which program this is about, and what it did.
pub fn program_rows(machine: &Inventory, in_full: bool) -> Vec<(Label, String)> {
    if let Some(run) = machine.trace() {
        return super::program_rows::rows(machine, run, in_full);
    }
    let mut rows = Vec::new();
    if let Some(log) = machine
        .facts
        .log
        .as_ref()
        .filter(|log| !log.clue_lines.is_empty())
    {
        let clues = log
            .clues
            .iter()
            .zip(&log.clue_lines)
            .map(|(clue, line)| (clue.to_string(), *line));
        let shown = clues.chain(
            log.models
                .iter()
                .map(|model| (model.text.clone(), model.number)),
        );
        rows.push((
            Label::Shows,
            shown
                .map(|(what, line)| format!("{what} (line {line})"))
                .join(", "),
        ));
    }
    if let Some(whose) = machine.whose() {
        let is_account = machine.named_unit().is_none() && machine.running_process().is_none();
        let account = if is_account {
            String::new()
        } else {
            format!(", which runs as {}", machine.system.user.name)
        };
        rows.push((Label::For, whose + &account));
    }
    if let Some(process) = machine.running_process() {
        let names = process
            .mapped
            .iter()
            .map(|path| os::file_name(path))
            .join(", ");
        rows.push((
            Label::Mapped,
            if names.is_empty() {
                "no loader and no driver".into()
            } else {
                names
            },
        ));
    } else if let Some(program) = &machine.facts.program {
        let script = program
            .script
            .iter()
            .map(|script| format!(", which runs {script}"))
            .join("");
        rows.push((Label::Program, format!("{}{script}", program.path)));
    }
    rows
}

pub fn rows(diagnosis: &Diagnosis) -> Vec<(Label, String)> {
    let (machine, facts) = (&diagnosis.machine, diagnosis.machine.facts);
    let mut lines = Vec::new();
    let mut row = |label, text: String| lines.push((label, text));
    if facts.source != Source::Log {
        for gpu in &facts.hardware.gpus {
            let known = machine
                .gpus
                .iter()
                .find(|known| known.info == gpu)
                .map(|known| known.name.clone());
            let id = gpu
                .pci
                .map(|id| format!(" {:04x}:{:04x}", id.vendor, id.device))
                .unwrap_or_default();
            let name = known
                .or(gpu.name.clone())
                .unwrap_or("display adapter".into());
            row(
                Label::Gpu,
                format!(
                    "{name}, {}{id}, driver {}",
                    gpu.slot,
                    gpu.driver.as_deref().unwrap_or("none")
                ),
            );
        }
        if facts.hardware.gpus.is_empty() {
            row(Label::Gpu, "none found".into());
        }
        if !facts.hardware.modules.loaded.is_empty() {
            let version = facts
                .hardware
                .nvidia
                .version
                .iter()
                .map(|version| {
                    format!(
                        " (NVIDIA {version}{})",
                        machine
                            .packages
                            .nvidia
                            .origin
                            .iter()
                            .map(|origin| format!(", from {origin}"))
                            .join("")
                    )
                })
                .join("");
            row(
                Label::Modules,
                format!(
                    "{}{version}",
                    facts.hardware.modules.loaded.iter().join(" ")
                ),
            );
        }
        let loader = &facts.view.loader;
        row(Label::Loader, wording::loader(loader));
        if let Some((library, traits)) = loader.in_use() {
            let tags = if traits.version_tags.is_empty() {
                "none".into()
            } else {
                traits.version_tags.join(" ")
            };
            row(
                Label::Found,
                format!("the loader through {}; tags: {tags}", library.via),
            );
        }
        loader
            .linked
            .lookup
            .shadowed
            .iter()
            .for_each(|copy| row(Label::Hides, copy.path.clone()));
        for icd in &facts.view.icds {
            row(
                Label::Icd,
                format!(
                    "{icd} -> {}: {}",
                    icd.library_name().unwrap_or("nothing"),
                    fate(machine, icd)
                ),
            );
        }
        for icd in &facts.view.icds_elsewhere {
            let library = icd.library_name().unwrap_or("nothing");
            row(
                Label::Icd,
                format!("{icd} -> {library}: not in the loader's folder"),
            );
        }
    }
    for listed in &machine.devices {
        let device = listed.info;
        let driver = (!device.driver_version.is_empty())
            .then(|| format!("driver {}", device.driver_version));
        let traits = [listed.platform.name.clone(), device.kind.to_string()]
            .into_iter()
            .chain(driver)
            .join(", ");
        let number = device_facts::index(machine, listed)
            .map(|index| index + " ")
            .unwrap_or_default();
        row(
            Label::Device,
            format!(
                "{number}{} ({traits}): {}",
                device.name,
                wording::result(listed)
            ),
        );
        let parts = [
            device_facts::versions(device),
            device_facts::features(device).unwrap_or_default(),
            device_facts::limits(device),
        ];
        if parts.iter().any(|part| !part.is_empty()) {
            row(
                Label::Continued,
                parts.iter().filter(|part| !part.is_empty()).join("; "),
            );
        }
    }
    lines
}

pub fn fate(machine: &Inventory, icd: &Icd) -> String {
    let library = icd.library.as_ref();
    let failure = machine.alone(icd).and_then(|run| run.failure.as_ref());
    match (
        machine.devices_of(icd).count(),
        library.and_then(|linked| linked.unmet.first()),
    ) {
        (count @ 1.., _) => wording::count(count, "device"),
        _ if machine.platforms.iter().any(|listed| listed.is_from(icd)) => {
            "a platform with no device".into()
        }
        _ if icd.content.is_none() && icd.variable.is_none() => "not readable".into(),
        _ if !icd.is_well_formed() => "malformed".into(),
        _ if icd.driver().is_none() => {
            format!(
                "the library is {}",
                library
                    .and_then(|linked| linked.lookup.obstacle())
                    .map_or("missing".into(), |file| file.state.to_string())
            )
        }
        (_, Some(unmet)) => format!("does not load, for want of {}", unmet.lookup.name),
        _ => failure.map_or(
            if machine.is_probed() {
                "no platform"
            } else {
                "not run"
            }
            .into(),
            |failure| format!("fails while {}", failure.stage),
        ),
    }
}
