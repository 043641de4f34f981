//! The last words of `fix`: where things stand, what is left to do, and the way back.

use itertools::Itertools;

use super::{Fixer, commands};
use crate::diagnosis::{Diagnosis, RankedFix, Verdict};
use crate::model::{Afterwards, Reach, Severity};
use crate::repair::{Role, Step};
use crate::report::{self, Tone};
use crate::tables::VARIABLES;

impl Fixer<'_> {
    /// `elsewhere` is of a new login or terminal, if OpenCL failed there.
    pub(super) fn conclude(
        &self,
        here: &Diagnosis,
        elsewhere: Option<&Diagnosis>,
    ) -> anyhow::Result<()> {
        let talk = &self.talk;
        let is_unsettled =
            |diagnosis: &&Diagnosis| diagnosis.fixes.iter().any(|fix| self.is_left(fix));
        let unsettled = elsewhere.into_iter().chain([here]).find(is_unsettled);
        let to_type = commands(&self.for_the_shell);
        let mut is_one_step_away = false;
        if self.afterwards == Some(Afterwards::Reboot) {
            talk.say("Now reboot, and run cl-doctor again.", Tone::Strong)?;
        } else if self.has_stopped && self.applied_steps().next().is_none() {
            talk.say("Nothing was changed.", Tone::Strong)?;
        } else if self.has_stopped {
            talk.say(
                "Stopped. Run cl-doctor to see where things stand.",
                Tone::Strong,
            )?;
        } else if let Some(advice) =
            elsewhere.and_then(|there| self.what_only_here_has(here, there))
        {
            talk.say(&advice, Tone::Strong)?;
        } else if let Some(diagnosis) = unsettled {
            talk.say("A fault remains. Here is what to do:", Tone::Strong)?;
            talk.print(&format!(
                "\n{}",
                report::text::render(diagnosis, talk.style, None)
            ))?;
        } else if !to_type.is_empty() && here.verdict == Verdict::Healthy {
            is_one_step_away = true;
        } else {
            talk.print(&report::text::verdict(
                elsewhere.unwrap_or(here),
                talk.style,
            ))?;
        }
        talk.commands(
            "cl-doctor cannot change this terminal's settings, so type this yourself:",
            Tone::Strong,
            &to_type,
        )?;
        if is_one_step_away {
            let is_kept = self.applied_steps().any(|step| step.role == Role::Keep);
            let lasts = is_kept && elsewhere.is_none_or(Diagnosis::passes);
            let later = if lasts {
                " After your next login, you no longer need to type it."
            } else {
                ""
            };
            talk.say(
                &format!("OpenCL will then be healthy in this terminal.{later}"),
                Tone::Good,
            )?;
        }
        if self.needs_a_login() {
            talk.say(
                "Log out and in again, so that your programs get the change.",
                Tone::Strong,
            )?;
        }
        self.tell_the_way_back()
    }

    /// Said in place of a report that would have the user turn off a driver that works here.
    fn what_only_here_has(&self, here: &Diagnosis, there: &Diagnosis) -> Option<String> {
        if there.passes() || !there.fixes.iter().any(|fix| self.is_forbidden(fix)) {
            return None;
        }
        let (ours, theirs) = (&here.machine.view.variables, &there.machine.view.variables);
        let differs = |name: &&String| ours.get(*name) != theirs.get(*name);
        let mut names = ours
            .keys()
            .filter(|name| VARIABLES.is_suspect(name))
            .filter(differs);
        Some(match names.join(", ") {
            names if names.is_empty() => {
                "A driver works only with this terminal's settings.".into()
            }
            names => format!(
                "A driver works only with this terminal's settings. Give these the same values in your profile: {names}."
            ),
        })
    }

    /// A fix that no profile can hold comes up again in each new login, and has been shown already.
    fn is_left(&self, fix: &RankedFix) -> bool {
        let typed = super::to_type(fix);
        let is_handed_over = !typed.is_empty()
            && fix.bash.keep.is_empty()
            && self
                .entry
                .fixes
                .iter()
                .any(|applied| applied.title == fix.title);
        fix.severity > Severity::Note && !is_handed_over
    }

    fn applied_steps(&self) -> impl Iterator<Item = &Step> {
        self.entry.fixes.iter().flat_map(|fix| &fix.steps)
    }

    fn needs_a_login(&self) -> bool {
        // Shells that are open keep the variables that the profile gave them.
        let edits_a_profile =
            |step: &Step| step.reach == Some(Reach::Account) && step.operation.is_edit();
        match self.afterwards {
            Some(afterwards) => afterwards == Afterwards::LogIn,
            None => self.for_the_shell.is_empty() && self.applied_steps().any(edits_a_profile),
        }
    }

    fn tell_the_way_back(&self) -> anyhow::Result<()> {
        // The journal does not hold what the user types, so `undo` cannot take that back.
        let mut way_back = commands(&Step::reversed(&self.for_the_shell));
        if self.applied_steps().any(|step| step.inverse.is_some()) {
            way_back.push(format!("{}cl-doctor undo", self.checker.sudo()));
        }
        self.talk.commands(
            "Only if you want to go back later, type:",
            Tone::Faint,
            &way_back,
        )
    }
}
