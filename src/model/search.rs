//! What a searching rule gets besides the inventory: trials, and a way to compare them.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{Action, Device, Inventory, Target};
use crate::facts::{Change, Icd, Question};

pub struct Search<'s, 'a> {
    pub(super) machine: &'s Inventory<'a>,
    /// The targets of the symptoms that no cause has explained so far.
    unexplained: &'s [Target],
    changes_of: ChangesOf,
}

/// `repair::trial_changes`, which this layer may not name.
type ChangesOf = fn(&Inventory, &[Action]) -> Option<Vec<Change>>;

impl<'s, 'a> Search<'s, 'a> {
    /// Only the engine makes a search, and hands it to each check.
    pub fn new(
        machine: &'s Inventory<'a>,
        unexplained: &'s [Target],
        changes_of: ChangesOf,
    ) -> Self {
        Self {
            machine,
            unexplained,
            changes_of,
        }
    }

    pub fn is_unexplained(&self, target: &Target) -> bool {
        self.unexplained.contains(target)
    }

    /// The drivers behind the unexplained symptoms.
    pub fn suspect_icds(&self) -> impl Iterator<Item = &'a Icd> {
        let icds = self.machine.view.icds.iter();
        icds.filter(|icd| self.is_unexplained(&Target::of(icd)))
    }

    /// The targets of those that `is_hit`. `None` if there are none.
    pub fn suspects_that(&self, is_hit: impl Fn(&Icd) -> bool) -> Option<Vec<Target>> {
        let hit = self.suspect_icds().filter(|icd| is_hit(icd));
        Some(Vec::from_iter(hit.map(Target::of))).filter(|targets| !targets.is_empty())
    }

    /// The machine after these actions. `None` if no trial can make their changes, or are yet to be tried.
    pub fn after(&self, actions: &[Action]) -> Option<Inventory<'a>> {
        let machine = self.machine;
        if !machine.is_probed() {
            return None;
        }
        let changes = [
            machine.applied.clone(),
            (self.changes_of)(machine, actions)?,
        ]
        .concat();
        let trials = &machine.facts.answers.trials;
        let Some(trial) = trials.iter().find(|trial| trial.changes == changes) else {
            machine.ask.source.ask(Question::Trial(changes));
            return None;
        };
        let mut after = Inventory::new(machine.facts, trial.view.as_ref()?, machine.ask.source);
        after.applied = changes;
        Some(after)
    }

    /// The machine after a trial of these actions, if it does better than it is now.
    pub fn improved_by(&self, actions: &[Action]) -> Option<Inventory<'a>> {
        self.after(actions)
            .filter(|after| after.score() > self.machine.score())
    }
}

/// Greater is better. A device that merely vanishes is no progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    usable: usize,
    listed: usize,
    failures: Reverse<usize>,
}

impl<'a> Inventory<'a> {
    pub fn score(&self) -> Score {
        Score {
            usable: self.devices.iter().filter(|device| device.usable).count(),
            listed: self.devices.iter().filter(|device| device.ordinary).count(),
            failures: Reverse(self.failure_count()),
        }
    }

    /// How many things go wrong in a program that loads every driver.
    pub fn failure_count(&self) -> usize {
        // Behind a driver that stops the listing, the other devices are lost through no fault of
        // theirs.
        let is_stopped = self
            .view
            .probe
            .iter()
            .any(|probe| probe.together.failure.is_some());
        let fails =
            |device: &&Device| device.info.failure().is_some() || !device.ordinary && !is_stopped;
        let mut count = self.devices.iter().filter(fails).count();
        if let Some(probe) = &self.view.probe {
            count += usize::from(probe.together.failure.is_some());
            count += usize::from(probe.together.exit_failure.is_some());
        }
        count
    }

    pub fn usable_devices(&self) -> impl Iterator<Item = &Device<'a>> {
        self.devices.iter().filter(|device| device.usable)
    }

    /// The devices that are usable here and not in `other`.
    pub fn usable_beyond(&self, other: &Inventory) -> Vec<&Device<'a>> {
        let known: HashSet<_> = other.usable_devices().map(|device| &device.key).collect();
        self.usable_devices()
            .filter(|device| !known.contains(&device.key))
            .collect()
    }

    /// The GPUs and drivers that do better here than in `before`.
    pub fn improvements(&self, before: &Inventory) -> Vec<Target> {
        // A clash belongs to no single driver.
        let is_cured = self.failure_count() == 0 && before.failure_count() > 0;
        let mut targets = Vec::new();
        for icd in &before.view.icds {
            let is_still_awaited = self.gpus_waiting_on(icd).next().is_some();
            if is_cured && icd.would_load() && !is_still_awaited
                || self.driver_score(icd) > before.driver_score(icd)
            {
                targets.push(Target::of(icd));
            }
        }
        for (now, then) in self.gpus.iter().zip(&before.gpus) {
            if (now.works, now.is_listed()) > (then.works, then.is_listed()) {
                targets.push(now.target());
            }
        }
        if before.gets_no_platform() && !self.gets_no_platform() {
            targets.push(Target::Everything);
        }
        targets.push(Target::Anything);
        targets
    }

    /// Devices that pass, devices listed, and whether the process survives it.
    fn driver_score(&self, icd: &Icd) -> (usize, usize, bool) {
        let passed = self
            .devices_of(icd)
            .filter(|device| device.info.works() && device.info.failure().is_none());
        let survives = self
            .alone(icd)
            .is_none_or(|run| run.any_failure().is_none());
        (passed.count(), self.devices_of(icd).count(), survives)
    }

    fn gets_no_platform(&self) -> bool {
        let Some(probe) = &self.view.probe else {
            return false;
        };
        probe.together.failure.is_some() || probe.together.platforms.is_empty()
    }
}
