//! The terminal view. It ends with what to do, since the end stays on screen.

mod chains;
mod devices;
mod fixes;
mod log;
mod steps;

use std::collections::HashSet;

use itertools::Itertools;

use self::steps::Detail;
pub use self::steps::{journal, undoing};
use super::overview::{self, Label};
use super::{Page, Style, Tone, Verbosity, shorten, verdict, wording};

use crate::diagnosis::{Diagnosis, RankedFix, Reported, Scope, Verdict};
use crate::facts::os;
use crate::model::{Finding, Severity};

const MAX_EVIDENCE: usize = 5;

/// `offer` is the `cl-doctor fix` that would mend this machine, where there is one.
pub fn render(diagnosis: &Diagnosis, style: &Style, offer: Option<&str>) -> String {
    let detail = if offer.is_some() {
        Detail::EditsAsDiffs
    } else {
        Detail::Commands
    };
    let mut screen = Screen::new(diagnosis, style, detail);
    if style.verbosity == Verbosity::Quiet {
        screen.verdict();
        return screen.page.finish();
    }
    if diagnosis.machine.facts.log.is_some() {
        screen.log_answer();
        return screen.page.finish();
    }
    screen.heading();
    match diagnosis.gates.scope {
        Scope::Machine => {
            if screen.verbose {
                screen.overview();
            }
            screen.chains();
            screen.loose_findings();
        }
        Scope::Devices => screen.devices(),
        Scope::Tests => screen.test_grid(),
    }
    screen.verdict();
    // `devices` and `test` leave the faults of the install to a diagnosis.
    let is_told = |fix: &RankedFix| match diagnosis.gates.scope {
        Scope::Machine => style.verbosity == Verbosity::Verbose || fix.severity > Severity::Note,
        Scope::Devices => false,
        Scope::Tests => diagnosis
            .findings_of(fix)
            .any(|finding| diagnosis.fails_on(finding)),
    };
    let fixes = diagnosis.fixes.iter().filter(|fix| is_told(fix));
    let mut told = HashSet::new();
    for (number, fix) in (1..).zip(fixes) {
        screen.fix(&format!("{number}. "), fix, &mut told);
    }
    let is_worth_offering = |fix: &RankedFix| {
        fix.severity > Severity::Note && fix.bash.can_be_applied() && fix.bash.changes_files()
    };
    if let Some(offer) = offer.filter(|_| diagnosis.fixes.iter().any(is_worth_offering)) {
        screen.page.blank();
        screen.page.paragraph(
            0,
            &format!("To have this done for you: {offer}"),
            Tone::Strong,
        );
    }
    screen.page.finish()
}

/// Why the run fails, for the log of a job whose report goes to a file.
pub fn reasons(diagnosis: &Diagnosis, style: &Style) -> String {
    let mut page = Page::new(style);
    let headline = verdict::headline(diagnosis);
    page.say(&headline);
    let unmet = diagnosis
        .requirements
        .iter()
        .filter(|fulfilment| !fulfilment.met)
        .flat_map(|fulfilment| fulfilment.shortfall());
    let failing = diagnosis
        .heeded()
        .filter(|finding| diagnosis.fails_on(finding) && !finding.check.judges_requirements);
    let faults = failing.flat_map(|finding| {
        [finding.summary.clone()]
            .into_iter()
            .chain(finding.evidence.first().cloned())
    });
    let fix = diagnosis
        .fixes
        .iter()
        .find(|fix| {
            diagnosis.gates.scope != Scope::Tests
                || diagnosis
                    .findings_of(fix)
                    .any(|finding| diagnosis.fails_on(finding))
        })
        .map(|fix| format!("Fix: {}", fix.title));
    for line in unmet
        .chain(faults)
        .filter(|line| !headline.ends_with(line))
        .take(2 * MAX_EVIDENCE)
        .chain(fix)
    {
        page.paragraph(2, &line, Tone::Plain);
    }
    page.finish()
}

pub fn verdict(diagnosis: &Diagnosis, style: &Style) -> String {
    let mut screen = Screen::new(diagnosis, style, Detail::Commands);
    screen.verdict();
    format!("\n{}", screen.page.finish())
}

/// One fix, as `fix` shows it before it asks.
pub fn plan(diagnosis: &Diagnosis, fix: &RankedFix, style: &Style) -> String {
    let mut screen = Screen::new(diagnosis, style, Detail::Plan);
    screen.fix("-- ", fix, &mut HashSet::new());
    format!("\n{}", screen.page.finish())
}

struct Screen<'a> {
    page: Page<'a>,
    diagnosis: &'a Diagnosis<'a>,
    verbose: bool,
    detail: Detail,
}

impl<'a> Screen<'a> {
    fn new(diagnosis: &'a Diagnosis, style: &'a Style, detail: Detail) -> Self {
        Self {
            page: Page::new(style),
            diagnosis,
            verbose: style.verbosity == Verbosity::Verbose,
            detail,
        }
    }

    fn title_and_program(&mut self) {
        let facts = self.diagnosis.machine.facts;
        self.page.paragraph(
            0,
            &wording::heading(facts).join(self.page.symbol(" · ", " | ")),
            Tone::Strong,
        );
        let machine = &self.diagnosis.machine;
        for (label, text) in overview::program_rows(machine, self.verbose) {
            self.page.hanging(&label.padded(), &text, Tone::Plain);
        }
    }

    fn heading(&mut self) {
        self.title_and_program();
        let (machine, facts) = (&self.diagnosis.machine, self.diagnosis.machine.facts);
        if machine.trace().is_some() && !machine.is_probed() {
            return;
        }
        let usage = facts.program.as_ref().map(|program| program.usage.as_ref());
        if !matches!(usage, Some(None)) {
            self.page.hanging(
                "Loader  ",
                &wording::loader(&facts.view.loader),
                Tone::Plain,
            );
        }
        if let Some(usage) = usage.flatten() {
            let how = if usage.linked {
                "linked by"
            } else {
                "opened at run time by"
            };
            let chain = usage
                .chain
                .iter()
                .map(|path| os::file_name(path))
                .join(" -> ");
            let why = facts
                .view
                .loader
                .in_use()
                .map(|(library, _)| format!(", and found through {}", library.via));
            self.page.paragraph(
                8,
                &format!("{how} {chain}{}", why.unwrap_or_default()),
                Tone::Plain,
            );
        }
    }

    fn overview(&mut self) {
        self.page.blank();
        // The heading has the loader already.
        let rows = overview::rows(self.diagnosis);
        for (label, text) in rows
            .into_iter()
            .filter(|(label, _)| *label != Label::Loader)
        {
            self.page.hanging(&label.padded(), &text, Tone::Plain);
        }
    }

    /// Notes, and whatever has no fix to appear under.
    fn loose_findings(&mut self) {
        let diagnosis = self.diagnosis;
        let resolved: HashSet<_> = diagnosis
            .fixes
            .iter()
            .flat_map(|fix| &fix.resolves)
            .collect();
        let loose = diagnosis.heeded().filter(|finding| {
            finding.severity == Severity::Note || !resolved.contains(&finding.key())
        });
        // On a machine that works or has a real fault, notes only distract. Elsewhere they are the
        // answer.
        let shows_notes = self.verbose || diagnosis.verdict == Verdict::Unknown;
        let always =
            |finding: &Reported| finding.severity > Severity::Note || finding.check.prominent;
        let (shown, hidden): (Vec<_>, Vec<_>) =
            loose.partition(|finding| shows_notes || always(finding));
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
            let notes = wording::count(hidden.len(), "minor note");
            self.page.aside(0, &format!("Add -v to see {notes}."));
        }
    }

    fn evidence_line(&mut self, indent: usize, line: &str) {
        let line = shorten(line, if self.verbose { 2000 } else { 300 });
        self.page.aside(indent, &line);
    }

    fn evidence(&mut self, indent: usize, finding: &Finding) {
        let limit = if self.verbose {
            usize::MAX
        } else {
            MAX_EVIDENCE
        };
        for line in finding.evidence.iter().take(limit) {
            self.evidence_line(indent, line);
        }
        if finding.evidence.len() > limit {
            self.page
                .aside(indent, &wording::more(finding.evidence.len() - limit));
        }
    }

    fn verdict(&mut self) {
        let diagnosis = self.diagnosis;
        if diagnosis.gates.scope == Scope::Tests
            && diagnosis
                .chosen_devices()
                .iter()
                .any(|device| device.usable)
        {
            self.page.blank();
            return self.page.paragraph(
                0,
                &verdict::of_tests(diagnosis),
                if diagnosis.passes() {
                    Tone::Good
                } else {
                    Tone::Bad
                },
            );
        }
        let tone = match diagnosis.verdict {
            Verdict::Healthy => Tone::Good,
            Verdict::Degraded => Tone::Caution,
            Verdict::Broken => Tone::Bad,
            Verdict::Unknown => Tone::Strong,
        };
        self.page.blank();
        self.page.paragraph(0, &verdict::sentence(diagnosis), tone);
        for fulfilment in &diagnosis.requirements {
            let has_own_finding = diagnosis
                .heeded()
                .any(|finding| fulfilment.is_subject_of(finding));
            let sentence = if has_own_finding {
                format!("Requirement {} is not met.", fulfilment.text)
            } else {
                wording::requirement(diagnosis, fulfilment)
            };
            let tone = if fulfilment.met {
                Tone::Good
            } else {
                Tone::Bad
            };
            self.page.paragraph(0, &sentence, tone);
        }
        if let Some(sentence) =
            wording::next_look(diagnosis).filter(|_| self.page.style.verbosity != Verbosity::Quiet)
        {
            self.page.say(&sentence);
        }
        for sentence in wording::user_kernels(diagnosis) {
            self.page.say(&sentence);
        }
    }
}
