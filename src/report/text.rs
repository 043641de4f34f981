//! The terminal view. It ends with what to do, since the end stays on screen.

use std::collections::HashSet;

use itertools::Itertools;
use textwrap::core::display_width;

use super::inventory::{self, Label};
use super::{Page, Style, Tone, Verbosity, shorten, wording};
use crate::checks;
use crate::diagnosis::chain::{LINKS, Mark};
use crate::diagnosis::{Confidence, Diagnosis, Finding, Remedy, Severity, Verdict};
use crate::facts::{Source, os};

const MAX_EVIDENCE: usize = 5;
const MAX_FINDINGS_A_FIX: usize = 3;

pub fn render(diagnosis: &Diagnosis, style: &Style) -> String {
    let mut view = View { page: Page::new(style), diagnosis, verbose: style.verbosity == Verbosity::Verbose };
    if style.verbosity == Verbosity::Quiet {
        view.verdict();
        return view.page.finish();
    }
    view.heading();
    if view.verbose {
        view.inventory();
    }
    view.chains();
    view.loose_findings();
    view.verdict();
    let remedies = diagnosis
        .remedies
        .iter()
        .filter(|remedy| style.verbosity == Verbosity::Verbose || remedy.severity > Severity::Note);
    let mut told = HashSet::new();
    for (number, remedy) in (1..).zip(remedies) {
        view.remedy(number, remedy, &mut told);
    }
    view.page.finish()
}

struct View<'a> {
    page: Page<'a>,
    diagnosis: &'a Diagnosis<'a>,
    verbose: bool,
}

impl View<'_> {
    fn heading(&mut self) {
        let facts = self.diagnosis.case.facts;
        self.page.paragraph(0, &wording::heading(facts).join(self.page.symbol(" · ", " | ")), Tone::Strong);
        if let Some(program) = &facts.program {
            let script = program.script.iter().map(|script| format!(", which runs {script}")).join("");
            self.page.hanging("Program ", &format!("{}{script}", program.path), Tone::Plain);
        }
        let usage = facts.program.as_ref().map(|program| program.usage.as_ref());
        if facts.source != Source::Log && !matches!(usage, Some(None)) {
            self.page.hanging("Loader  ", &wording::loader(&facts.view.loader), Tone::Plain);
        }
        if let Some(usage) = usage.flatten() {
            let how = if usage.linked { "linked by" } else { "opened at run time by" };
            let chain = usage.chain.iter().map(|path| os::file_name(path)).join(" -> ");
            let why =
                facts.view.loader.in_use().map(|(library, _)| format!(", and found through {}", library.via));
            self.page.paragraph(8, &format!("{how} {chain}{}", why.unwrap_or_default()), Tone::Plain);
        }
    }

    fn inventory(&mut self) {
        self.page.blank();
        // The heading has the program and the loader already.
        let rows = inventory::rows(self.diagnosis);
        for (label, text) in
            rows.into_iter().filter(|(label, _)| !matches!(label, Label::Loader | Label::Program))
        {
            self.page.hanging(&label.padded(), &text, Tone::Plain);
        }
    }

    fn chains(&mut self) {
        let chains = &self.diagnosis.chains;
        let Some(longest) =
            chains.iter().map(|chain| display_width(&self.page.printable(&chain.label))).max()
        else {
            return;
        };
        let titles = LINKS.join("  ");
        let room = self.page.style.width.saturating_sub(titles.len() + 4);
        self.page.blank();
        if room < 20 {
            for chain in chains {
                let last = LINKS
                    .iter()
                    .zip(chain.marks)
                    .find(|(_, mark)| matches!(mark, Mark::Broken | Mark::NotReached));
                let state = last.map_or("works".into(), |(link, mark)| {
                    if mark == Mark::Broken { format!("breaks at {link}") } else { "not run".into() }
                });
                self.page.paragraph(2, &format!("{}: {state}", chain.label), Tone::Plain);
            }
            return;
        }
        let width = longest.min(room);
        self.page.line(&format!("  {:width$}  {}", "", self.page.paint(&titles, Tone::Faint)));
        for chain in chains {
            let cells =
                LINKS.iter().zip(chain.marks).map(|(link, mark)| self.cell(mark, link.len())).join("  ");
            let mut label = self.page.printable(&chain.label);
            // A long name gets a line of its own, since its end tells the runtimes apart.
            if display_width(&label) > width {
                self.page.paragraph(2, &std::mem::take(&mut label), Tone::Plain);
            }
            self.page.line(&format!("  {label}{}  {cells}", " ".repeat(width - display_width(&label))));
        }
    }

    fn cell(&self, mark: Mark, width: usize) -> String {
        let (symbol, tone) = match mark {
            Mark::Sound => (self.page.symbol("✓", "ok"), Tone::Good),
            Mark::Broken => (self.page.symbol("✗", "NO"), Tone::Bad),
            Mark::NotReached => (self.page.symbol("–", "-"), Tone::Faint),
            Mark::NotNeeded => (self.page.symbol("·", "."), Tone::Faint),
        };
        let spare = width.saturating_sub(symbol.chars().count());
        format!("{}{}{}", " ".repeat(spare / 2), self.page.paint(symbol, tone), " ".repeat(spare - spare / 2))
    }

    /// Notes, and whatever has no fix to appear under.
    fn loose_findings(&mut self) {
        let diagnosis = self.diagnosis;
        let resolved: HashSet<_> = diagnosis.remedies.iter().flat_map(|remedy| &remedy.resolves).collect();
        let loose = diagnosis
            .heeded()
            .filter(|finding| finding.severity == Severity::Note || !resolved.contains(&finding.key()));
        // On a machine that works or has a real fault, notes only distract. Elsewhere they are the answer.
        let shows_notes = self.verbose || diagnosis.verdict == Verdict::Unknown;
        let always = |finding: &Finding| {
            finding.severity > Severity::Note || checks::find(finding.id).is_some_and(|check| check.prominent)
        };
        let (shown, hidden): (Vec<_>, Vec<_>) = loose.partition(|finding| shows_notes || always(finding));
        self.page.blank();
        for finding in shown {
            let lead = format!("{}: ", finding.severity);
            self.page.hanging(&lead, &finding.summary, Tone::Plain);
            let is_the_answer = diagnosis.findings.len() == 1 || finding.severity > Severity::Note;
            if self.verbose || is_the_answer {
                self.evidence(lead.len(), finding);
            }
        }
        if !hidden.is_empty() {
            let them = if hidden.len() == 1 { "it" } else { "them" };
            self.page.paragraph(
                0,
                &format!(
                    "{}; -v shows {them}.",
                    wording::count(
                        hidden.len(),
                        if diagnosis.verdict == Verdict::Broken { "note" } else { "harmless note" }
                    )
                ),
                Tone::Faint,
            );
        }
    }

    fn evidence(&mut self, indent: usize, finding: &Finding) {
        let limit = if self.verbose { usize::MAX } else { MAX_EVIDENCE };
        for line in finding.evidence.iter().take(limit) {
            self.page.paragraph(indent, &shorten(line, if self.verbose { 2000 } else { 300 }), Tone::Faint);
        }
        if finding.evidence.len() > limit {
            self.page.paragraph(indent, &wording::more(finding.evidence.len() - limit), Tone::Faint);
        }
    }

    fn verdict(&mut self) {
        let diagnosis = self.diagnosis;
        let tone = match diagnosis.verdict {
            Verdict::Healthy => Tone::Good,
            Verdict::Degraded => Tone::Doubtful,
            Verdict::Broken => Tone::Bad,
            Verdict::Unknown => Tone::Strong,
        };
        self.page.blank();
        self.page.paragraph(0, &wording::verdict(diagnosis), tone);
        for fulfilment in &diagnosis.requirements {
            self.page.paragraph(
                0,
                &wording::requirement(diagnosis, fulfilment),
                if fulfilment.met { Tone::Good } else { Tone::Bad },
            );
        }
        if let Some(sentence) = wording::user_kernel(diagnosis) {
            self.page.paragraph(0, &sentence, Tone::Plain);
        }
    }

    fn title(&mut self, lead: &str, remedy: &Remedy) {
        let standing = wording::standing(remedy).join(self.page.symbol(" · ", ", "));
        let tone = if remedy.confidence == Confidence::Verified { Tone::Good } else { Tone::Doubtful };
        let title = self.page.printable(&remedy.title);
        if lead.len() + display_width(&title) + display_width(&standing) + 4 <= self.page.style.width {
            self.page.line(&format!(
                "{lead}{}  [{}]",
                self.page.paint(&title, Tone::Strong),
                self.page.paint(&standing, tone)
            ));
        } else {
            self.page.hanging(lead, &title, Tone::Strong);
            self.page.line(&format!("{}[{}]", " ".repeat(lead.len()), self.page.paint(&standing, tone)));
        }
    }

    /// Never wrapped, so that they paste as printed.
    fn commands(&mut self, remedy: &Remedy) {
        if !remedy.commands.is_empty() {
            self.page.blank();
            for command in &remedy.commands {
                self.page.line(&format!(
                    "       {}",
                    self.page.paint(&self.page.printable(command), Tone::Command)
                ));
            }
            self.page.blank();
        }
        for note in &remedy.notes {
            self.page.paragraph(3, note, Tone::Plain);
        }
    }

    fn remedy(&mut self, number: usize, remedy: &Remedy, told: &mut HashSet<String>) {
        let diagnosis = self.diagnosis;
        self.page.blank();
        self.title(&format!("{number}. "), remedy);
        let findings =
            diagnosis.findings_of(remedy).filter(|finding| !told.contains(&finding.key())).collect_vec();
        for finding in findings.iter().take(if self.verbose { usize::MAX } else { MAX_FINDINGS_A_FIX }) {
            self.page.paragraph(3, &finding.summary, Tone::Plain);
            self.evidence(3, finding);
        }
        if !self.verbose && findings.len() > MAX_FINDINGS_A_FIX {
            self.page.paragraph(3, &wording::more(findings.len() - MAX_FINDINGS_A_FIX), Tone::Faint);
        }
        told.extend(remedy.resolves.iter().cloned());
        self.commands(remedy);
        for id in findings.iter().map(|finding| finding.id).unique() {
            self.page.paragraph(3, &format!("More: cl-doctor explain {id}"), Tone::Faint);
        }
        let verbose = self.verbose;
        for alternative in remedy.alternatives.iter().filter(|_| verbose) {
            self.page.blank();
            self.title("   Or: ", alternative);
            self.commands(alternative);
        }
    }
}
