//! A fix on the terminal: its faults, its title and its commands.

use std::collections::HashSet;

use itertools::Itertools;
use textwrap::core::display_width;

use super::Screen;
use super::steps::{Detail, code, plan, steps};
use crate::diagnosis::RankedFix;
use crate::model::{CheckId, Confidence, FixKind};
use crate::repair::Speller;
use crate::report::{Tone, wording};

const MAX_FINDINGS_A_FIX: usize = 3;

impl Screen<'_> {
    fn title(&mut self, lead: &str, fix: &RankedFix) {
        // `fix` edits the profile too, which reaches further than the pasted commands.
        let reaches = fix.bash.steps.iter().map(|step| step.reach);
        let reach = if self.detail == Detail::Plan {
            reaches.max().flatten()
        } else {
            fix.reach
        };
        let labels = wording::labels(fix, reach).join(self.page.symbol(" · ", " | "));
        let tone = if fix.confidence == Confidence::Verified {
            Tone::Good
        } else {
            Tone::Caution
        };
        let title = self.page.printable(&fix.title);
        if lead.len() + display_width(&title) + display_width(&labels) + 4 <= self.page.style.width
        {
            self.page.line(&format!(
                "{lead}{}  [{}]",
                self.page.paint(&title, Tone::Strong),
                self.page.paint(&labels, tone)
            ));
        } else {
            self.page.hanging(lead, &title, Tone::Strong);
            self.page
                .paragraph(lead.len(), &format!("[{labels}]"), tone);
        }
    }

    /// Not wrapped: it is a command, and `log` finds a pasted report's checks by it.
    pub(super) fn more(&mut self, indent: usize, id: CheckId) {
        let line = format!("{:indent$}More: cl-doctor explain {id}", "");
        self.page.line(&self.page.paint(&line, Tone::Faint));
    }

    fn commands(&mut self, fix: &RankedFix) {
        let (script, machine) = (&fix.typed, &self.diagnosis.machine);
        let speller = Speller::of(machine, machine.caller().shell);
        let is_plan = self.detail == Detail::Plan;
        // -v is where the commands behind the words are to be had.
        let detail = if self.verbose {
            Detail::Commands
        } else {
            self.detail
        };
        let (now, mut keep) = script.now_and_keep();
        if detail == Detail::Plan {
            plan(&mut self.page, &script.steps, &speller);
            keep.clear();
        } else {
            steps(&mut self.page, now, &speller, detail);
        }
        for note in &fix.notes {
            self.page.paragraph(3, note, Tone::Plain);
        }
        if !keep.is_empty() {
            self.page.paragraph(3, wording::KEEP, Tone::Plain);
            steps(&mut self.page, keep, &speller, detail);
        }
        let dry_run = machine
            .predict(&fix.actions)
            .and_then(|install| install.dry_run);
        if let Some(dry_run) = dry_run.filter(|dry_run| is_plan && dry_run.installs.len() > 1) {
            let packages = dry_run.installs.iter().map(|new| &new.name);
            self.page
                .aside(3, &format!("The packages are: {}.", packages.format(", ")));
        }
        if self.verbose && !script.undo.is_empty() {
            self.page.paragraph(3, wording::UNDO, Tone::Plain);
            code(&mut self.page, &script.undo);
        }
        for note in script.undo_notes.iter().filter(|_| self.verbose || is_plan) {
            self.page.paragraph(3, note, Tone::Plain);
        }
    }

    /// The faults come first, unless an earlier fix has stated them.
    pub(super) fn fix(&mut self, lead: &str, fix: &RankedFix, told: &mut HashSet<String>) {
        let diagnosis = self.diagnosis;
        let mut lead = lead.to_owned();
        let findings = diagnosis
            .findings_of(fix)
            .filter(|finding| !told.contains(&finding.key()))
            .collect_vec();
        let limit = if self.verbose {
            usize::MAX
        } else {
            MAX_FINDINGS_A_FIX
        };
        for (position, finding) in findings.iter().take(limit).enumerate() {
            let also = if position > 0 { "Also: " } else { "" };
            self.page.blank();
            self.page.hanging(
                &std::mem::replace(&mut lead, "   ".into()),
                &format!("{also}{}", finding.summary),
                Tone::Plain,
            );
            self.evidence(3, finding);
        }
        if !self.verbose && findings.len() > MAX_FINDINGS_A_FIX {
            self.page
                .aside(3, &wording::more(findings.len() - MAX_FINDINGS_A_FIX));
        }
        told.extend(fix.resolves.iter().cloned());
        self.page.blank();
        if findings.is_empty() {
            lead += "Or: ";
        } else if fix.kind != FixKind::Workaround || fix.actions.is_empty() {
            lead += "Fix: ";
        }
        self.title(&lead, fix);
        self.commands(fix);
        for id in findings.iter().map(|finding| finding.check.id).unique() {
            self.more(3, id);
        }
        let verbose = self.verbose && self.detail != Detail::Plan;
        for alternative in fix.alternatives.iter().filter(|_| verbose) {
            self.page.blank();
            self.title("   Or: ", alternative);
            self.commands(alternative);
        }
    }
}
