//! The rows that tell what a watched program did.

use itertools::Itertools;

use super::overview::Label;
use crate::advice::{launchers, programs};
use crate::facts::{Overridden, Process, Trace, os};
use crate::model::Inventory;
use crate::tables::Status;

const MAX_OVERRIDES: usize = 4;

/// Without `in_full`, only what the reader needs to follow the diagnosis.
pub fn rows(machine: &Inventory, run: &Trace, in_full: bool) -> Vec<(Label, String)> {
    let mut rows = vec![(
        Label::Program,
        format!("{}, which {}", run.program, programs::ending(run)),
    )];
    let Some(process) = machine.watched_process() else {
        return rows;
    };
    if !process.launchers.is_empty() {
        let way = process
            .launchers
            .iter()
            .map(String::as_str)
            .chain([process.name()]);
        rows.push((Label::Through, way.map(os::file_name).join(" -> ")));
    }
    let shown = if in_full { usize::MAX } else { MAX_OVERRIDES };
    for found in process.overrides.iter().take(shown) {
        let change = match &found.setting {
            Overridden::Variable(name) => match process.variables.get(name) {
                Some(value) => format!("sets {name}={value}"),
                None => format!("drops {name}"),
            },
            setting => format!("sets {}", launchers::label(setting)),
        };
        rows.push((
            Label::Setting,
            format!("{} {change}", launchers::place(found)),
        ));
    }
    if let Some(shell) = run.shell_view.as_ref().and_then(|view| view.probe.as_ref()) {
        let count = shell
            .together
            .devices()
            .filter(|device| device.works())
            .count();
        // With no fewer devices than the terminal has, the program's settings are beside the point.
        if count > machine.usable_devices().count() {
            let verb = if count == 1 { "works" } else { "work" };
            let devices = super::wording::count(count, "device");
            rows.push((
                Label::Continued,
                format!("In your terminal, {devices} {verb}."),
            ));
        }
    }
    if let Some(device) = &process.took {
        let known = machine.device_named(device).map(|known| known.to_string());
        rows.push((
            Label::Used,
            known.unwrap_or_else(|| programs::device(device)),
        ));
    }
    if in_full {
        rows.extend(details(process));
    }
    rows
}

fn details(process: &Process) -> Vec<(Label, String)> {
    let mut rows = Vec::new();
    for request in process
        .loader_requests
        .iter()
        .chain(&process.driver_requests)
    {
        let fate = match &request.got {
            Some(path) if request.dropped => format!("{path}, which the loader dropped"),
            Some(path) => path.clone(),
            None => "not found".into(),
        };
        rows.push((Label::Asked, format!("{}: {fate}", request.name)));
    }
    if !process.offered.is_empty() {
        rows.push((Label::Offered, programs::devices(&process.offered)));
    }
    for call in process
        .calls
        .iter()
        .filter(|call| call.status != 0)
        .unique_by(|call| (&call.call, call.status))
    {
        rows.push((
            Label::Failed,
            format!("{}: {}", call.call, Status::describe(call.status)),
        ));
    }
    rows
}
