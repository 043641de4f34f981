//! Words for what a watched program met.

use itertools::Itertools;

use super::failures;
use crate::facts::{DeviceName, Ending, FailedBuild, Trace};
use crate::model::{Device, Inventory};
use crate::tables::Values;

pub fn device(name: &DeviceName) -> String {
    format!("{} ({})", name.device_name, name.platform_name)
}

pub fn devices(names: &[DeviceName]) -> String {
    names.iter().take(4).map(device).join(", ")
}

/// Evidence that the program had devices that it could have used.
pub fn passing<'d>(devices: impl Iterator<Item = &'d Device<'d>>) -> String {
    let names = devices.take(4).join(", ");
    format!("These pass cl-doctor's own test: {names}.")
}

pub fn ending(trace: &Trace) -> String {
    match &trace.ending {
        Some(Ending::Exit { code }) => format!("exited with status {code}"),
        Some(Ending::Signal { name }) => format!("was ended by {name}"),
        _ => "was interrupted".into(),
    }
}

pub fn build_evidence(build: &FailedBuild) -> Vec<String> {
    let mut lines = failures::excerpt("Build log", &build.build_log);
    if !build.options.trim().is_empty() {
        lines.push(format!("Options: {}", build.options.trim()));
    }
    lines
}

/// The device to point a program to: one that works or, in a log, one that is listed. A GPU comes first.
pub fn best_device<'m>(machine: &'m Inventory) -> Option<&'m Device<'m>> {
    let candidates = machine
        .devices
        .iter()
        .filter(|device| device.usable || !machine.is_probed());
    candidates.min_by_key(|device| (!device.is_gpu(), device.info.looks_like_a_cpu()))
}

/// The values of `{platform}` and `{device}`: the numbers by which programs choose this device.
pub fn indexes(machine: &Inventory, device: Option<&Device>) -> Values {
    let (platform, device) = device
        .and_then(|device| machine.index_of(device))
        .unwrap_or_default();
    [
        ("platform".into(), platform.to_string()),
        ("device".into(), device.to_string()),
    ]
    .into()
}

pub fn with_indexes(machine: &Inventory, text: &str, device: Option<&Device>) -> String {
    super::messages::fill(text, &indexes(machine, device)).unwrap_or(text.into())
}
