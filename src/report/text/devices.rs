//! The page of `devices`, and the grid of `test`.

use itertools::Itertools;

use super::Screen;
use crate::diagnosis::chain::{self, Mark};
use crate::model::{Device, TestResult};
use crate::report::{Tone, device_facts, wording};
use crate::tables::feature_tests::{FEATURE_TESTS, FeatureTest};

const INDENT: usize = 5;
const NAME_COLUMNS: usize = 14;
const CELL_COLUMNS: usize = 6;

impl Screen<'_> {
    fn number(&self, device: &Device) -> String {
        device_facts::index(&self.diagnosis.machine, device).unwrap_or("-".into())
    }

    fn device_title(&mut self, device: &Device, tone: Tone) {
        let state = if device.usable {
            String::new()
        } else {
            format!(": {}", wording::result(device))
        };
        let title = chain::label(&self.diagnosis.machine, device) + &state;
        self.page.hanging(
            &format!("{:INDENT$}", self.number(device)),
            &title,
            if device.usable { tone } else { Tone::Bad },
        );
    }

    fn row(&mut self, label: &str, text: &str) {
        if !text.is_empty() {
            self.page
                .hanging(&format!("{:INDENT$}{label:11}", ""), text, Tone::Plain);
        }
    }

    pub(super) fn devices(&mut self) {
        let diagnosis = self.diagnosis;
        let mut previous: Option<[String; 4]> = None;
        for device in diagnosis.chosen_devices() {
            let info = device.info;
            let runtime = format!("{}, driver {}", device.platform.name, info.driver_version);
            let rows = [
                runtime,
                device_facts::versions(info),
                device_facts::limits(info),
                device_facts::features(info).unwrap_or_default(),
            ];
            let units = info
                .claims
                .iter()
                .filter(|claims| claims.compute_units > 0)
                .map(|claims| wording::count(claims.compute_units as usize, "compute unit"));
            let place = info.slot.iter().map(|slot| format!("PCI {slot}"));
            let hardware = [info.kind.to_string()]
                .into_iter()
                .chain(units)
                .chain(place)
                .join(", ");
            // A server's eight GPUs must still fit on one screen.
            if previous.as_ref() == Some(&rows) && !self.verbose {
                self.device_title(device, Tone::Strong);
                self.row("Type", &format!("{hardware}; otherwise like the one above"));
                continue;
            }
            self.page.blank();
            self.device_title(device, Tone::Strong);
            self.row("Type", &hardware);
            for (label, text) in ["Runtime", "Versions", "Limits", "Features"]
                .into_iter()
                .zip(&rows)
            {
                self.row(label, text);
            }
            if self.verbose {
                self.row("Full name", &info.name);
                self.row("Extensions", &info.extensions.split_whitespace().join(" "));
            }
            if diagnosis.gates.device.is_some() && device.usable {
                self.ways_to_choose(device);
            }
            previous = Some(rows);
        }
    }

    fn ways_to_choose(&mut self, device: &Device) {
        let machine = &self.diagnosis.machine;
        self.page.blank();
        self.page.paragraph(INDENT, "To choose it:", Tone::Strong);
        for (program, way) in device_facts::choice_in_programs(machine, device) {
            self.row(program, &way);
        }
        let Some((variables, is_alone)) = device_facts::choice_by_variables(machine, device) else {
            return;
        };
        let seen = if is_alone {
            "this device"
        } else {
            "this runtime's devices"
        };
        self.page.blank();
        self.page.paragraph(
            INDENT,
            &format!("Any program sees only {seen} if you put this before its command:"),
            Tone::Plain,
        );
        super::steps::code(&mut self.page, &[format!("env {variables}")]);
    }

    /// A row for each test, and a column for each device.
    pub(super) fn test_grid(&mut self) {
        let diagnosis = self.diagnosis;
        let mut devices = diagnosis.chosen_devices();
        self.page.blank();
        devices
            .iter()
            .for_each(|device| self.device_title(device, Tone::Plain));
        devices.retain(|device| device.usable);
        let mark = |device: &Device, test: &FeatureTest| match device.result_of(test) {
            Some(TestResult::Passed) => Mark::Sound,
            Some(TestResult::Failed(_)) => Mark::Broken,
            _ => Mark::NotNeeded,
        };
        for columns in devices.chunks((self.page.style.width - NAME_COLUMNS - 2) / CELL_COLUMNS) {
            self.page.blank();
            let numbers = columns
                .iter()
                .map(|device| format!("{:^CELL_COLUMNS$}", self.number(device)))
                .join("");
            self.page.line(&format!(
                "  {:NAME_COLUMNS$}{}",
                "",
                self.page.paint(&numbers, Tone::Strong)
            ));
            for test in FEATURE_TESTS {
                let cells = columns
                    .iter()
                    .map(|device| self.cell(mark(device, test), CELL_COLUMNS))
                    .join("");
                self.page
                    .line(&format!("  {:NAME_COLUMNS$}{cells}", test.name));
            }
        }
        if !devices.is_empty() {
            self.key(&[
                (Mark::Sound, "passed"),
                (Mark::Broken, "failed"),
                (Mark::NotNeeded, "skipped"),
            ]);
            self.page.blank();
        }
        for device in devices {
            self.skipped(device);
        }
    }

    fn skipped(&mut self, device: &Device) {
        let (unclaimed, others): (Vec<_>, Vec<_>) = FEATURE_TESTS
            .iter()
            .partition(|test| test.unclaimed(device.info).is_some());
        let lead = format!("{:INDENT$}", self.number(device));
        if !unclaimed.is_empty() {
            let names = unclaimed.iter().map(|test| test.name).join(", ");
            self.page.hanging(
                &lead,
                &format!("skips what it does not claim: {names}."),
                Tone::Faint,
            );
        }
        for test in others {
            if let Some(TestResult::Skipped(reason)) = device.result_of(test) {
                self.page.hanging(
                    &lead,
                    &format!("skips {}, since {reason}.", test.name),
                    Tone::Faint,
                );
            }
        }
    }
}
