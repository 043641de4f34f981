//! `fix`: diagnoses, shows a fix, asks, applies it and checks, until OpenCL works.

mod checking;
mod talk;
pub mod undo;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::bail;
use itertools::Itertools;

use self::checking::{Checker, Place, Standing};
use self::talk::{Consent, CtrlC, Talk};
use crate::cli::Cli;
use crate::diagnosis::{Diagnosis, Gates, RankedFix, Verdict, diagnose};
use crate::facts::{Facts, Shell, os};
use crate::model::{Afterwards, Confidence, FixKind, Reach, Severity};
use crate::repair::apply::Applier;
use crate::repair::journal::{self, AppliedFix, Entry, Lock};
use crate::repair::{Role, Speller, Step};
use crate::report::{self, Style, Tone};

/// Far more than any machine has faults. Each round tries a fix that none before it did.
const MAX_ROUNDS: usize = 32;

struct Fixer<'a> {
    talk: Talk<'a>,
    gates: &'a Gates,
    checker: Checker,
    journal_as_found: Vec<PathBuf>,
    ctrl_c: CtrlC,
    lock: Option<Lock>,
    entry: Entry,
    /// The fixes that have been tried, by title and commands.
    tried: HashSet<(String, Vec<String>)>,
    /// What the user has to type, since no process can change its caller's shell.
    for_the_shell: Vec<Step>,
    afterwards: Option<Afterwards>,
    has_stopped: bool,
}

/// Says whether OpenCL works in the end.
pub fn fix(cli: &Cli, gates: &Gates, style: &Style) -> anyhow::Result<bool> {
    let checker = Checker::new(cli)?;
    let mut facts = checker.diagnose(Place::Here)?;
    let talk = Talk::new(style, cli.options.yes);
    if cli.options.dry_run {
        let diagnosis = diagnose(&facts, gates);
        match candidates(&diagnosis).next() {
            Some(fix) => talk.print(&report::text::plan(&diagnosis, fix, style))?,
            None => talk.print(&report::text::render(&diagnosis, style, None))?,
        }
        return Ok(diagnosis.passes());
    }
    let folder = std::env::current_dir().map_or("/".into(), os::text);
    let mut fixer = Fixer {
        entry: Entry::new(checker.account().into(), folder),
        journal_as_found: journal::files()?,
        talk,
        gates,
        checker,
        ctrl_c: CtrlC::watch()?,
        lock: None,
        tried: HashSet::new(),
        for_the_shell: Vec::new(),
        afterwards: None,
        has_stopped: false,
    };
    facts = fixer.mend(Place::Here, facts)?;
    for place in [Place::Login, Place::Terminal] {
        if fixer.has_stopped || !fixer.works(&facts) {
            break;
        }
        if fixer.checker.differs(place, &facts) {
            fixer.talk.say(&format!("Checking {place}."), Tone::Faint)?;
            let seen = fixer.checker.diagnose(place)?;
            fixer.take_back_what_did_not_last(place, &seen)?;
            if fixer.works(&seen) {
                let good_news = match fixer.for_the_shell.is_empty() {
                    true => format!("OpenCL works in {place} too."),
                    false => format!("In {place}, OpenCL will work without that command."),
                };
                fixer.talk.say(&good_news, Tone::Faint)?;
            }
            facts = fixer.mend(place, seen)?;
        }
    }
    fixer.conclude(&facts)
}

/// The fixes that `fix` can carry out, best first.
fn candidates<'d>(diagnosis: &'d Diagnosis) -> impl Iterator<Item = &'d RankedFix> {
    let all = diagnosis
        .fixes
        .iter()
        .flat_map(|fix| [fix].into_iter().chain(&fix.alternatives));
    all.filter(|fix| fix.severity > Severity::Note && fix.bash.can_be_applied())
}

/// Why `--yes` is not enough for it.
fn needs_a_person(fix: &RankedFix) -> Option<String> {
    if let Some(risk) = fix.bash.steps.iter().find_map(|step| step.risk) {
        return Some(format!("it {risk}"));
    }
    match (fix.confidence, fix.kind) {
        (Confidence::Possible, _) => Some("it is a guess".into()),
        // In a chain, the workaround was tried. Only the repair that it makes way for was not.
        (Confidence::Likely, FixKind::Workaround | FixKind::Fallback) if !fix.is_chain => {
            Some("it repairs nothing, and no trial has verified it".into())
        }
        _ => None,
    }
}

impl Fixer<'_> {
    fn works(&self, facts: &Facts) -> bool {
        diagnose(facts, self.gates).passes()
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
        self.roll_back(&applier, &format!("The change does not last into {place}."))
    }

    /// Applies fixes until none is left. Returns the facts as they then are.
    fn mend(&mut self, place: Place, mut facts: Facts) -> anyhow::Result<Facts> {
        for _ in 0..MAX_ROUNDS {
            let diagnosis = diagnose(&facts, self.gates);
            let is_new = |fix: &&RankedFix| {
                self.tried
                    .insert((fix.title.clone(), fix.bash.commands.clone()))
            };
            let Some(fix) = candidates(&diagnosis).find(is_new) else {
                break;
            };
            if let Some(after) = self.attempt(place, &diagnosis, fix)? {
                facts = after;
            }
            if self.has_stopped {
                break;
            }
        }
        Ok(facts)
    }

    /// The new facts, if the fix was applied, checked and left in place.
    fn attempt(
        &mut self,
        place: Place,
        diagnosis: &Diagnosis,
        fix: &RankedFix,
    ) -> anyhow::Result<Option<Facts>> {
        self.talk
            .print(&report::text::plan(diagnosis, fix, self.talk.style))?;
        let changes_files = fix.bash.changes_files();
        let consent = match changes_files {
            true => self.talk.ask("Apply this fix?", needs_a_person(fix))?,
            false => Consent::Unattended,
        };
        match consent {
            Consent::Skipped => return Ok(None),
            Consent::Refused => {
                self.has_stopped = true;
                return Ok(None);
            }
            Consent::Given | Consent::Unattended => {}
        }
        let speller = Speller::of(&diagnosis.machine, Shell::Bash);
        let applier = Applier::new(speller.sudo, &self.entry.account, &self.entry.folder);
        applier.get_rights(&fix.bash.steps)?;
        if changes_files && self.lock.is_none() {
            self.lock = Some(journal::lock(&self.journal_as_found)?);
        }
        self.entry.fixes.push(AppliedFix {
            title: fix.title.clone(),
            steps: Vec::new(),
        });
        self.ctrl_c.hold(true);
        let applied = self.apply(&applier, fix, consent == Consent::Unattended);
        self.ctrl_c.hold(false);
        if self.ctrl_c.was_pressed() {
            self.roll_back(&applier, "You pressed Ctrl-C.")?;
            self.has_stopped = true;
            return Ok(None);
        }
        if let Err(error) = applied {
            self.roll_back(&applier, &format!("A step failed: {error:#}."))?;
            return Ok(None);
        }
        let as_it_was = self.checker.session.clone();
        self.checker.session.take_in(fix, place);
        let is_final = fix.afterwards == Some(Afterwards::Reboot) || !self.may_check_again()?;
        let after = (!is_final)
            .then(|| self.checker.diagnose(place))
            .transpose()?;
        let objection = after.as_ref().and_then(|after| {
            Standing::of(diagnosis).objection(fix, &Standing::of(&diagnose(after, self.gates)))
        });
        if let Some(objection) = objection {
            self.checker.session = as_it_was;
            self.roll_back(&applier, &objection)?;
            return Ok(None);
        }
        if place == Place::Here {
            let typed = fix
                .typed
                .steps
                .iter()
                .filter(|step| step.role == Role::Session);
            self.for_the_shell.extend(typed.cloned());
        }
        if changes_files {
            self.talk.say("Done.", Tone::Good)?;
        }
        self.afterwards = self.afterwards.max(fix.afterwards);
        self.has_stopped = is_final;
        Ok(after)
    }

    fn may_check_again(&self) -> anyhow::Result<bool> {
        let Some(program) = self.checker.program() else {
            return Ok(true);
        };
        let consent = self
            .talk
            .ask(&format!("Run {program} again, to check?"), None)?;
        Ok(matches!(consent, Consent::Given | Consent::Unattended))
    }

    fn apply(
        &mut self,
        applier: &Applier,
        fix: &RankedFix,
        is_unattended: bool,
    ) -> anyhow::Result<()> {
        for step in fix
            .bash
            .steps
            .iter()
            .filter(|step| step.role != Role::Session)
        {
            if self.ctrl_c.was_pressed() {
                break;
            }
            // A step whose result is there already is not journalled, so `undo` will not take it back.
            if applier.holds(&step.operation) == Some(true) {
                continue;
            }
            let (Some(applied), Some(lock)) = (self.entry.fixes.last_mut(), &self.lock) else {
                bail!("the journal is not open");
            };
            applied.steps.push(step.clone());
            self.entry.save(&lock.next_file)?;
            applier.apply(step, is_unattended)?;
        }
        Ok(())
    }

    fn roll_back(&mut self, applier: &Applier, why: &str) -> anyhow::Result<()> {
        self.talk
            .say(&format!("{why} Undoing this fix."), Tone::Caution)?;
        match &self.lock {
            Some(lock) => {
                let outcome =
                    undo::take_back_last(&self.talk, applier, &mut self.entry, &lock.next_file)?;
                self.has_stopped = outcome == undo::Outcome::Failed;
            }
            None => drop(self.entry.fixes.pop()),
        }
        Ok(())
    }

    fn ask_to_type(&self, lead: &str, tone: Tone, steps: &[Step]) -> anyhow::Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        self.talk.say(lead, tone)?;
        let mut commands = steps.iter().map(|step| step.operation.subject());
        self.talk.command(&commands.join("; "))
    }

    fn conclude(&self, facts: &Facts) -> anyhow::Result<bool> {
        let talk = &self.talk;
        let diagnosis = diagnose(facts, self.gates);
        let has_changed = self.entry.fixes.iter().any(|fix| !fix.steps.is_empty());
        let is_settled = diagnosis
            .fixes
            .iter()
            .all(|fix| fix.severity == Severity::Note);
        if self.afterwards == Some(Afterwards::Reboot) {
            talk.say("Now reboot, and run cl-doctor again.", Tone::Strong)?;
        } else if self.has_stopped {
            talk.say(
                if has_changed {
                    "Stopped. Run cl-doctor to see where things stand."
                } else {
                    "Nothing was changed."
                },
                Tone::Strong,
            )?;
        } else if is_settled
            && !self.for_the_shell.is_empty()
            && diagnosis.verdict == Verdict::Healthy
        {
            talk.say(
                "OpenCL will be healthy in this terminal once you type the command below.",
                Tone::Good,
            )?;
        } else if is_settled {
            talk.print(&report::text::verdict(&diagnosis, talk.style))?;
        } else {
            talk.say("You have to do the rest yourself:", Tone::Strong)?;
            talk.print(&format!(
                "\n{}",
                report::text::render(&diagnosis, talk.style, None)
            ))?;
        }
        // Another account's shells keep the variables that its profile gave them.
        let edits_a_profile =
            |step: &Step| step.reach == Some(Reach::Account) && step.operation.is_edit();
        let steps = self.entry.fixes.iter().flat_map(|fix| &fix.steps);
        let waits = self.for_the_shell.is_empty() && steps.into_iter().any(edits_a_profile);
        if self.afterwards == Some(Afterwards::LogIn) || waits && self.afterwards.is_none() {
            talk.say(
                "Log out and in again, for this to reach your programs.",
                Tone::Strong,
            )?;
        }
        self.ask_to_type(
            "cl-doctor cannot change this terminal's settings, so type this yourself:",
            Tone::Strong,
            &self.for_the_shell,
        )?;
        // The journal does not hold what the user types, so the way back is given here.
        self.ask_to_type(
            "Only if you want the old settings back later, type:",
            Tone::Faint,
            &Step::reversed(&self.for_the_shell),
        )?;
        if self
            .entry
            .fixes
            .iter()
            .any(|fix| !Step::reversed(&fix.steps).is_empty())
        {
            talk.say(
                &format!("To undo this: {}cl-doctor undo", self.checker.sudo()),
                Tone::Faint,
            )?;
        }
        Ok(diagnosis.passes())
    }
}
