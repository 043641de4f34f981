//! The answer to a pasted log, in a few lines: what failed, and then one fix or a few guesses.

use super::Screen;
use crate::diagnosis::RankedFix;
use crate::model::{Confidence, FixKind, Role, Severity};
use crate::report::{Tone, wording};

const MAX_NOTES: usize = 3;
/// Longer scripts, such as those that add a repository, are kept for -v.
const MAX_COMMANDS: usize = 3;

impl Screen<'_> {
    pub(super) fn log_answer(&mut self) {
        let diagnosis = self.diagnosis;
        if let Some(nothing) = diagnosis
            .findings
            .iter()
            .find(|finding| finding.check.role == Role::LastResort)
        {
            return self.page.say(&nothing.summary);
        }
        self.title_and_program();
        if self.verbose {
            self.overview();
        }
        self.verdict();
        let (notes, alarms): (Vec<_>, Vec<_>) = diagnosis
            .heeded()
            .partition(|finding| finding.severity == Severity::Note);
        let most = match (self.verbose, alarms.is_empty()) {
            (true, _) => usize::MAX,
            (_, true) => MAX_NOTES,
            _ => 0,
        };
        for note in notes.iter().take(most) {
            self.page.hanging("note: ", &note.summary, Tone::Plain);
            self.evidence(6, note);
        }
        for finding in alarms {
            self.page.blank();
            self.page.paragraph(0, &finding.summary, Tone::Strong);
            self.evidence(3, finding);
            self.page.blank();
            let fixes = diagnosis
                .fixes
                .iter()
                .filter(|fix| fix.resolves.contains(&finding.key()));
            for (number, fix) in (1..).zip(fixes.clone()) {
                let lead = match (fix.kind, fix.confidence) {
                    (FixKind::Fallback, _) if fixes.clone().count() == number => {
                        "To settle it: ".into()
                    }
                    (FixKind::Fallback, _) => "Or: ".into(),
                    (_, Confidence::Possible) => format!("Guess {number}: "),
                    _ => "Fix: ".into(),
                };
                self.brief_fix(&lead, fix);
            }
            self.more(0, finding.check.id);
        }
    }

    fn brief_fix(&mut self, lead: &str, fix: &RankedFix) {
        let afterwards = fix.afterwards.map(|afterwards| format!(", {afterwards}"));
        self.page.hanging(
            lead,
            &(fix.title.clone() + &afterwards.unwrap_or_default()),
            Tone::Plain,
        );
        let commands = &fix.typed.commands;
        if self.verbose || commands.len() <= MAX_COMMANDS {
            for command in commands {
                self.page.command(7, command);
            }
        } else {
            self.page.aside(
                7,
                &format!(
                    "-v shows its {}.",
                    wording::count(commands.len(), "command")
                ),
            );
        }
        if self.verbose || fix.confidence > Confidence::Possible {
            fix.notes.iter().for_each(|note| self.page.aside(3, note));
        }
        for alternative in fix
            .alternatives
            .iter()
            .filter(|_| self.verbose)
            .collect::<Vec<_>>()
        {
            self.brief_fix("Or: ", alternative);
        }
    }
}
