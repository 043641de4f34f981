//! Once OpenCL works in this terminal, `fix` makes it work in a new login and a new terminal too.

use super::checking::Place;
use super::{Fixer, candidates};
use crate::diagnosis::diagnose;
use crate::facts::Facts;
use crate::model::Action;
use crate::repair::apply::Applier;
use crate::repair::journal::AppliedFix;
use crate::repair::{Role, Step};
use crate::report::Tone;

impl Fixer<'_> {
    /// The last facts of a place where OpenCL failed, if it failed in any.
    pub(super) fn mend_elsewhere(&mut self, here: &Facts) -> anyhow::Result<Option<Facts>> {
        // A driver may work only with this terminal's variables, and must not be taken from it.
        let diagnosis = diagnose(here, self.gates);
        let in_use = diagnosis
            .machine
            .usable_devices()
            .filter_map(|device| device.icd);
        self.forbidden = in_use
            .map(|icd| Action::Disable(icd.path().into()))
            .collect();

        let (mut latest, mut has_failed) = (None, false);
        for place in [Place::Login, Place::Terminal] {
            let facts = latest.as_ref().unwrap_or(here);
            if self.has_stopped || !self.works(facts) {
                break;
            }
            if !self.checker.differs(place, facts) {
                continue;
            }
            let mut seen = self.checker.diagnose(place)?;
            let fails = !self.works(&seen);
            if fails {
                self.talk.say(
                    &format!("cl-doctor also checked how OpenCL will be {place}, and found a fault there."),
                    Tone::Caution,
                )?;
            }
            self.take_back_what_did_not_last(place, &seen)?;
            if fails {
                seen = self.mend(place, seen)?;
            }
            has_failed |= fails;
            latest = Some(seen);
        }
        Ok(latest.filter(|_| has_failed))
    }

    /// A line in a profile is of no use if a new shell needs the same fix again.
    fn take_back_what_did_not_last(&mut self, place: Place, seen: &Facts) -> anyhow::Result<()> {
        let diagnosis = diagnose(seen, self.gates);
        let Some(again) = candidates(&diagnosis).next() else {
            return Ok(());
        };
        let is_in_vain = |fix: &AppliedFix| {
            let is_in_profile = |step: &Step| step.role == Role::Keep;
            fix.title == again.title && !fix.steps.is_empty() && fix.steps.iter().all(is_in_profile)
        };
        // Where the login is sound, the line does its job, and a terminal has another cause.
        let position = self.entry.fixes.iter().position(is_in_vain);
        let Some(position) = position.filter(|_| place == Place::Login) else {
            return Ok(());
        };
        self.entry.fixes[position..].rotate_left(1);
        let applier = Applier::new("", &self.entry.account, &self.entry.folder);
        self.roll_back(
            &applier,
            "A new login never reaches the line that was added.",
        )
    }
}
