//! `--require`: finds the devices that meet a requirement, and what would bring one.

use itertools::Itertools;

use super::Reported;
use super::conditions::Condition;
pub use super::conditions::Requirement;
use crate::advice::{dry_run, runtimes};
use crate::facts::{DeviceKind, Icd};
use crate::model::{Action, Confidence, Device, Finding, Fix, Inventory, SetAside, Severity};
use crate::repair;
use crate::tables::{FEATURES, Feature, Runtime};

pub struct Fulfilment {
    pub text: String,
    pub met: bool,
    pub wanted: usize,
    /// The keys of the devices that qualify, whether or not they are the same hardware.
    pub devices: Vec<String>,
    pub found: usize,
    /// A saved report holds a claim of a required feature, and no test of it.
    pub untested: bool,
    /// The best of the rest, and what it lacks.
    pub closest: Option<(String, Vec<String>)>,
    /// Repairing the install could meet it.
    pub repairable: bool,
}

impl Fulfilment {
    /// Whether that is the finding which says that this one is not met.
    pub fn is_subject_of(&self, finding: &Reported) -> bool {
        finding.check.judges_requirements && finding.subject == self.text
    }

    /// Why it is not met, in sentences.
    pub fn shortfall(&self) -> Vec<String> {
        let (wanted, found) = (self.wanted, self.found);
        let mut sentences = Vec::new();
        if found > 0 {
            sentences.push(format!(
                "It takes {wanted} distinct devices, and has {found}."
            ));
        }
        if let Some((name, lacks)) = &self.closest {
            sentences.push(format!("The closest is {name}: {}.", lacks.join("; ")));
        }
        if sentences.is_empty() {
            sentences.push("No device is listed.".into());
        }
        sentences
    }
}

impl Requirement {
    pub fn check(&self, machine: &Inventory) -> Fulfilment {
        let lacks = |device: &Device| self.lacks(device);
        let qualifies = |(_, device): &(usize, &Device)| device.usable && lacks(device).is_empty();
        let (good, rest): (Vec<_>, Vec<_>) =
            machine.devices.iter().enumerate().partition(qualifies);
        // Two runtimes can list one GPU, and one runtime several partitions of it.
        let hardware = |(index, device): &(usize, &Device)| {
            let Some(gpu) = machine.gpu_of(device) else {
                let by_name = format!("{}/{}", device.platform.name, device.info.name);
                return device
                    .info
                    .slot
                    .clone()
                    .map_or((by_name, device.position), |slot| (slot, 0));
            };
            let is_earlier_partition = |other: &&usize| {
                *other < index && std::ptr::eq(machine.devices[**other].platform, device.platform)
            };
            (
                gpu.slot().into(),
                gpu.devices.iter().filter(is_earlier_partition).count(),
            )
        };
        let found = good.iter().map(hardware).unique().count();
        let wrong_kind = |device: &Device| {
            self.conditions.iter().any(
                |condition| matches!(condition, Condition::Kind(kind) if *kind != device.info.kind),
            )
        };
        let closest = rest
            .iter()
            .map(|(_, device)| *device)
            .min_by_key(|device| (wrong_kind(device), lacks(device).len(), !device.usable));
        let fault = |device: &Device| match device.info.failure() {
            _ if device.usable => None,
            Some(failure) => Some(format!("it fails while {}", failure.stage)),
            None => Some("it passes its test, but programs cannot use it".into()),
        };
        let wants_no_gpu = self.conditions.iter().any(
            |condition| matches!(condition, Condition::Kind(kind) if *kind != DeviceKind::Gpu),
        );
        let wants_gpu = self.conditions.contains(&Condition::Kind(DeviceKind::Gpu));
        let could_serve =
            |icd: &Icd| !wants_gpu || Runtime::of_icd(icd).is_none_or(Runtime::needs_gpu);
        Fulfilment {
            text: self.text.clone(),
            met: found >= self.count,
            wanted: self.count,
            devices: good.iter().map(|(_, device)| device.key.clone()).collect(),
            found,
            untested: good
                .iter()
                .any(|(_, device)| self.tests().any(|test| device.result_of(test).is_none())),
            closest: closest.map(|device| {
                (
                    device.to_string(),
                    lacks(device).into_iter().chain(fault(device)).collect(),
                )
            }),
            repairable: closest.is_some_and(|device| lacks(device).is_empty())
                || !wants_no_gpu && machine.has_gpu_not_working()
                || !wants_gpu && !machine.works()
                || machine.silent_icds().any(|icd| {
                    could_serve(icd) && (icd.driver().is_none() || !icd.is_well_formed())
                }),
        }
    }

    /// The finding for a requirement that is not met, and that repairing the install would not meet.
    pub fn finding(&self, machine: &Inventory, fulfilment: &Fulfilment) -> Finding {
        let elsewhere = match machine.system.container {
            Some(_) => {
                "Pass such a device into the container, or run the job on a machine that has one"
            }
            None => "Run the job on a machine that has such a device, or ask for less",
        };
        let finding = Finding::error(
            &self.text,
            format!("No device meets the requirement {}.", self.text),
        )
        .evidence(fulfilment.shortfall());
        let fix = self
            .switch_on(machine)
            .or_else(|| self.use_integrated_gpu(machine));
        finding.fix(fix.unwrap_or(Fix::advice(elsewhere)))
    }

    /// An integrated GPU with no runtime is no fault, until a job asks for it.
    fn use_integrated_gpu(&self, machine: &Inventory) -> Option<Fix> {
        let mut unused = machine
            .gpus
            .iter()
            .filter(|gpu| gpu.set_aside == Some(SetAside::Unused));
        let gpu = unused.find(|gpu| {
            self.conditions.iter().all(|condition| match condition {
                Condition::Kind(kind) => *kind == DeviceKind::Gpu,
                Condition::Vendor(vendor) => vendor.eq_ignore_ascii_case(&gpu.vendor.to_string()),
                _ => false,
            })
        })?;
        let fix = runtimes::install(machine, gpu).into_iter().next()?;
        dry_run::vet(machine, Severity::Error, fix)
    }

    /// A runtime's own switch for the extensions that are asked for, unless a trial shows no gain.
    fn switch_on(&self, machine: &Inventory) -> Option<Fix> {
        let is_asked = |feature: &&Feature| {
            self.tests()
                .any(|test| test.extension == Some(&feature.extension))
        };
        let is_usable = |runtime| {
            machine
                .usable_devices()
                .any(|device| device.runtime == Some(runtime))
        };
        let switches = FEATURES
            .iter()
            .filter(is_asked)
            .filter_map(|feature| feature.switch.as_ref())
            .filter(|(runtime, ..)| is_usable(*runtime))
            .collect_vec();
        let (runtime, variable, _) = switches.first()?;
        let entries = machine
            .variable(variable)
            .into_iter()
            .filter(|value| !value.is_empty())
            .chain(switches.iter().map(|(.., entry)| entry.as_str()));
        let fix = Fix::likely(
            format!("Turn it on in {runtime}, with {variable}"),
            [Action::set(variable, &entries.collect_vec().join(","))],
        );
        match repair::search(machine, &[]).after(&fix.actions) {
            Some(after) => self.check(&after).met.then(|| {
                fix.confidence(Confidence::Verified)
                    .note("This fix was tested without changing your machine, and a device met the requirement.")
            }),
            None => Some(fix),
        }
    }
}
