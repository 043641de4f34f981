//! `undo`: takes back the last run of `fix`, by its journal.

use std::path::Path;

use itertools::Itertools;

use super::talk::{Consent, Talk};
use crate::cli::Options;
use crate::repair::apply::{Applier, Reversal};
use crate::repair::journal::{self, Entry};
use crate::repair::{Role, Speller, Step};
use crate::report::{self, Style, Tone};

/// The later is the worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    /// Something has been changed since, and was left.
    InPart,
    /// The fix stays in the journal, to be tried again.
    Failed,
}

/// Says whether all of it was taken back.
pub fn undo(options: &Options, style: &Style) -> anyhow::Result<bool> {
    let (talk, files) = (Talk::new(style, options.yes), journal::files()?);
    let Some(file) = files.last() else {
        talk.say("There is nothing to undo.", Tone::Plain)?;
        talk.say(
            "`undo` takes back what `fix` changed. It cannot take back a command that you typed.",
            Tone::Faint,
        )?;
        // Root and each account have journals of their own.
        let is_root = rustix::process::geteuid().is_root();
        if !is_root && Path::new(journal::ROOTS_FOLDER).exists() {
            talk.say(
                "If you typed `sudo cl-doctor fix`, type `sudo cl-doctor undo`.",
                Tone::Faint,
            )?;
        } else if is_root && std::env::var_os("SUDO_USER").is_some() {
            talk.say(
                "If you typed `cl-doctor fix` without sudo, leave sudo out here too.",
                Tone::Faint,
            )?;
        }
        return Ok(true);
    };
    if options.list {
        let entries: Vec<_> = files
            .iter()
            .rev()
            .map(|file| Entry::read(file))
            .try_collect()?;
        talk.print(&report::text::journal(&entries, style))?;
        return Ok(true);
    }
    let mut entry = Entry::read(file)?;
    let has = |tool| Path::new(&format!("/usr/bin/{tool}")).exists();
    let speller = Speller::for_bash(rustix::process::geteuid().is_root(), has);
    talk.print(&report::text::undoing(&entry, &speller, style))?;
    if options.dry_run {
        return Ok(true);
    }
    let steps = entry
        .fixes
        .iter()
        .flat_map(|fix| Step::reversed(&fix.steps))
        .collect_vec();
    let question = match steps.is_empty() {
        true => "This fix cannot be undone. Take it off the list of fixes to undo?",
        false => "Undo this?",
    };
    if talk.ask(question, None)? == Consent::Refused {
        talk.say("Nothing was changed.", Tone::Plain)?;
        return Ok(false);
    }
    let _lock = journal::lock(&files)?;
    let applier = Applier::new(speller.sudo, &entry.account, &entry.folder);
    applier.get_rights(&steps)?;
    let is_whole = entry
        .fixes
        .iter()
        .flat_map(|fix| &fix.steps)
        .all(|step| step.lasting.is_none());
    let mut outcome = Outcome::Done;
    while !entry.fixes.is_empty() && outcome != Outcome::Failed {
        outcome = outcome.max(take_back_last(&talk, &applier, &mut entry, file)?);
    }
    match outcome {
        Outcome::Done if steps.is_empty() => talk.say(
            "That fix cannot be undone, so it stays in place.",
            Tone::Caution,
        )?,
        Outcome::Done if is_whole => {
            talk.say("The fix is undone, so the fault may be back.", Tone::Good)?
        }
        Outcome::Done | Outcome::InPart => {
            talk.say("The fix is undone, except as noted above.", Tone::Caution)?
        }
        Outcome::Failed => {}
    }
    if outcome != Outcome::Failed && steps.iter().any(|step| step.role == Role::Keep) {
        talk.say(
            "Terminals that still have the fix's settings keep them until you log in again.",
            Tone::Faint,
        )?;
    }
    Ok(outcome == Outcome::Done && !steps.is_empty())
}

pub(super) fn take_back_last(
    talk: &Talk,
    applier: &Applier,
    entry: &mut Entry,
    file: &Path,
) -> anyhow::Result<Outcome> {
    let steps = entry.fixes.last().map(|fix| Step::reversed(&fix.steps));
    let mut outcome = Outcome::Done;
    for step in steps.unwrap_or_default() {
        match applier.reverse(&step) {
            Reversal::Done => {}
            Reversal::Kept(what) => {
                talk.say(&what, Tone::Caution)?;
                outcome = Outcome::InPart;
            }
            Reversal::Failed(why) => {
                talk.say(
                    &format!("Cannot undo {why}. Mend that, and run `cl-doctor undo`."),
                    Tone::Bad,
                )?;
                return Ok(Outcome::Failed);
            }
        }
    }
    entry.fixes.pop();
    // On a full disk the file keeps steps that are taken back already, which is harmless.
    let _ = entry.save(file);
    Ok(outcome)
}
