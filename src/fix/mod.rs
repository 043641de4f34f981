//! `fix`: diagnoses, shows a fix, asks, applies it and checks, until OpenCL works.

mod checking;
mod conclude;
mod elsewhere;
mod talk;
pub mod undo;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::bail;

use self::checking::{Checker, Place, Standing};
use self::talk::{Consent, CtrlC, Talk};
use crate::cli::Cli;
use crate::diagnosis::{Diagnosis, Gates, RankedFix, diagnose};
use crate::facts::{Facts, Shell, os};
use crate::model::{Action, Afterwards, Confidence, FixKind, Severity};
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
    /// No fix with one of these is applied.
    forbidden: Vec<Action>,
    for_the_shell: Vec<Step>,
    afterwards: Option<Afterwards>,
    has_stopped: bool,
}

/// Says whether OpenCL works in the end.
pub fn fix(cli: &Cli, gates: &Gates, style: &Style) -> anyhow::Result<bool> {
    let checker = Checker::new(cli)?;
    let facts = checker.diagnose(Place::Here)?;
    let talk = Talk::new(style, cli.options.yes);
    if cli.options.dry_run {
        let diagnosis = diagnose(&facts, gates);
        match candidates(&diagnosis).next() {
            Some(fix) => {
                talk.print(&report::text::plan(&diagnosis, fix, style))?;
                talk.commands(
                    "cl-doctor would leave this for you to type:",
                    Tone::Plain,
                    &commands(&to_type(fix)),
                )?;
            }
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
        forbidden: Vec::new(),
        for_the_shell: Vec::new(),
        afterwards: None,
        has_stopped: false,
    };
    let here = fixer.mend(Place::Here, facts)?;
    let elsewhere = fixer.mend_elsewhere(&here)?;
    let here = diagnose(&here, gates);
    let elsewhere = elsewhere.as_ref().map(|facts| diagnose(facts, gates));
    fixer.conclude(&here, elsewhere.as_ref())?;
    Ok(elsewhere.unwrap_or(here).passes())
}

/// What the user has to type, since no process can change its caller's shell.
fn to_type(fix: &RankedFix) -> Vec<Step> {
    let steps = fix.typed.steps.iter();
    steps
        .filter(|step| step.role == Role::Session && !step.is_idle())
        .cloned()
        .collect()
}

fn commands(steps: &[Step]) -> Vec<String> {
    steps
        .iter()
        .map(|step| step.operation.subject().into())
        .collect()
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
            Some("it repairs nothing, and could not be tested first".into())
        }
        _ => None,
    }
}

impl Fixer<'_> {
    fn works(&self, facts: &Facts) -> bool {
        diagnose(facts, self.gates).passes()
    }

    fn is_forbidden(&self, fix: &RankedFix) -> bool {
        fix.actions
            .iter()
            .any(|action| self.forbidden.contains(action))
    }

    /// Applies fixes until none is left. Returns the facts as they then are.
    fn mend(&mut self, place: Place, mut facts: Facts) -> anyhow::Result<Facts> {
        for _ in 0..MAX_ROUNDS {
            let diagnosis = diagnose(&facts, self.gates);
            let allowed: Vec<_> = candidates(&diagnosis)
                .filter(|fix| !self.is_forbidden(fix))
                .collect();
            let is_new = |fix: &&RankedFix| {
                let commands = [&fix.bash.commands[..], &fix.bash.keep].concat();
                self.tried.insert((fix.title.clone(), commands))
            };
            let Some(fix) = allowed.into_iter().find(is_new) else {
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
            self.for_the_shell.extend(to_type(fix));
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
}
