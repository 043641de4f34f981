//! Puts each failure of a probe down to a driver, and words it.

use itertools::Itertools;

use crate::checks::data::{Runtime, Status};
use crate::checks::remedies;
use crate::diagnosis::{Case, Confidence, Finding, Fix, FixKind, Target, Tested};
use crate::facts::{Ending, Failure, Icd, Stage};

const MAX_LINES: usize = 8;

pub struct Blame<'a> {
    pub icd: Option<&'a Icd>,
    pub device: Option<(usize, &'a Tested<'a>)>,
    pub failure: &'a Failure,
}

/// A failure that a driver does not have when it is alone is a clash, and is not here.
pub fn all<'a>(case: &'a Case<'a>) -> Vec<Blame<'a>> {
    let Some(together) = case.view.probe.as_ref().map(|probe| &probe.together) else { return Vec::new() };
    let went_wrong = together
        .failure
        .as_ref()
        .or(together.exit_failure.as_ref())
        .is_some_and(|failure| failure.stage > Stage::Load);
    let of_drivers = case.view.icds.iter().filter(|_| went_wrong).filter_map(|icd| {
        let run = case.alone(icd)?;
        Some(Blame {
            icd: Some(icd),
            device: None,
            failure: run.failure.as_ref().or(run.exit_failure.as_ref())?,
        })
    });
    let of_devices = case.devices.iter().enumerate().filter_map(|(index, tested)| {
        let failure = tested
            .device
            .failure()
            .filter(|failure| !tested.works_alone || failure.stage >= Stage::Release)?;
        Some(Blame { icd: tested.icd, device: Some((index, tested)), failure })
    });
    of_drivers.chain(of_devices).collect()
}

pub fn what_happened(failure: &Failure) -> String {
    let stage = failure.stage;
    match &failure.ending {
        Ending::Status { call, code } => {
            format!("fails while {stage}: {call} returned {}", Status::describe(*code))
        }
        Ending::Signal { name } => format!("crashes with {name} while {stage}"),
        Ending::Exit { code } => format!("ends the process, with exit status {code}, while {stage}"),
        Ending::Hang { seconds } => format!("hangs while {stage}: no answer in {seconds} s"),
        Ending::WrongResult { wrong, of } => {
            format!("computes a wrong result: {wrong} of {of} values differ")
        }
        Ending::Message { text } => format!("fails while {stage}: {text}"),
    }
}

pub fn excerpt<'a>(label: &str, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let lines = lines.map(str::trim).filter(|line| !line.is_empty()).unique().collect_vec();
    // Warnings can fill a log before the line that matters.
    let first_error = lines
        .iter()
        .position(|line| line.to_lowercase().contains("error"))
        .filter(|_| lines.len() > MAX_LINES);
    let shown = lines.into_iter().skip(first_error.unwrap_or(0)).take(MAX_LINES);
    shown.map(|line| format!("{label}: {}", line.chars().take(240).collect::<String>())).collect()
}

pub fn output(failure: &Failure) -> Vec<String> {
    [excerpt("Build log", failure.build_log.lines()), excerpt("Output", failure.output.lines())].concat()
}

impl Blame<'_> {
    pub fn finding(&self, case: &Case) -> Finding {
        let happened = what_happened(self.failure);
        let own_card = case
            .cards
            .iter()
            .find(|card| self.device.is_some_and(|(index, _)| card.devices.contains(&index)));
        let cards = case.ailing_cards().filter(|card| match self.device {
            Some(_) => own_card.is_some_and(|own| own.gpu == card.gpu),
            None => self.icd.is_some_and(|icd| card.icds.contains(&icd)),
        });
        let targets = cards.map(|card| card.target()).chain(self.icd.map(Target::of)).collect_vec();
        let finding = match (self.device, self.icd) {
            (None, Some(icd)) => {
                let reach = if self.failure.stage < Stage::Context {
                    " Every OpenCL program goes down with it."
                } else {
                    ""
                };
                Finding::error(icd.path(), format!("{} {happened}.{reach}", remedies::driver_label(icd)))
            }
            (device, _) => {
                let (key, name) =
                    device.map(|(_, tested)| (tested.key.clone(), tested.description())).unwrap_or_default();
                Finding::error(key, format!("{name} {happened}."))
            }
        };
        let stops_everything = self.device.is_none() && self.failure.stage < Stage::Context;
        let is_the_cards_only_runtime = own_card.is_some_and(|card| !card.works);
        let workaround = self.icd.filter(|icd| {
            let has_sound_device =
                self.device.is_some() && case.devices_of(icd).any(|tested| tested.device.failure().is_none());
            !has_sound_device && !is_the_cards_only_runtime
        });
        finding
            .evidence(output(self.failure))
            .evidence(self.icd.and_then(|icd| Some(format!("{} names {}.", icd.path(), icd.driver()?.path))))
            .fixes(workaround.map(|icd| remedies::disable(case, icd, FixKind::Workaround)))
            .fixes(self.guesses(case))
            .covers(targets.iter().cloned().chain([if stops_everything {
                Target::Everything
            } else {
                Target::Anything
            }]))
            .explained_by(targets)
            .informative()
    }

    fn guesses(&self, case: &Case) -> Vec<Fix> {
        let mut fixes = Vec::new();
        if self.icd.and_then(Runtime::of_icd) == Some(Runtime::Nvidia) {
            if self.failure.stage == Stage::Context {
                let title =
                    "Wait until the GPU is free, or leave exclusive compute mode with `nvidia-smi -c 0`";
                fixes.push(Fix::possible(title, []));
            }
            fixes.extend(crate::checks::module::nvidia::reload_after_suspend(case));
        }
        if matches!(self.failure.ending, Ending::Hang { .. }) {
            fixes.push(Fix::possible(
                "If the machine is only slow or busy, allow more time with --timeout",
                [],
            ));
        }
        let reinstall = self
            .icd
            .and_then(Icd::driver)
            .and_then(|driver| remedies::reinstall_owner(case, &[&driver.real_path]));
        let from_vendor = || Fix::advice("Update the driver, or report this to its vendor");
        fixes.push(reinstall.unwrap_or_else(from_vendor).confidence(Confidence::Possible));
        fixes
    }
}

pub fn findings(case: &Case, belongs: fn(&Failure) -> bool) -> Vec<Finding> {
    all(case).iter().filter(|blame| belongs(blame.failure)).map(|blame| blame.finding(case)).collect()
}
