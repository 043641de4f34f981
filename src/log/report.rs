//! Reads the findings back from a pasted report of cl-doctor's, in its terminal or its forum form.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{Line, ReportedFinding};
use crate::plumbing::regex;

const MAX_FINDINGS: usize = 4;
const MAX_CHARS: usize = 600;

static ROW: LazyLock<Regex> = LazyLock::new(|| {
    let rows = [
        r"OpenCL is (?<verdict>healthy|degraded|broken)\b",
        r"(?<check>[a-z-]+) \((?<severity>error|warning)\): (?<summary>.+)",
        r"Fix \d+: (?<title>.+) \((verified|likely|possible)",
        r"\d+\. (?<numbered>.+)",
        r"(Fix: |(?<workaround>Workaround: ))(?<fix>.+)",
        r"More: cl-doctor explain (?<explained>[a-z-]+)$",
    ];
    regex(&format!("^({})", rows.join("|")))
});

static LABELS: LazyLock<Regex> = LazyLock::new(|| regex(r"\[(verified|likely|possible)\b"));

/// Which text a terminal may have wrapped onto the next line.
enum Open {
    Summary,
    Fix,
}

#[derive(Default)]
pub struct Reader {
    /// `None` until the verdict, which comes before the findings in both forms.
    is_healthy: Option<bool>,
    findings: Vec<ReportedFinding>,
    open: Option<Open>,
    /// The last line was cut inside a word, which a backslash marks.
    was_cut: bool,
}

impl Reader {
    pub fn feed(&mut self, number: usize, text: &str) {
        if self.is_healthy.is_none() && !text.starts_with("OpenCL is ")
            || self.findings.len() > MAX_FINDINGS
        {
            return;
        }
        let is_cut = text.ends_with('\\');
        self.read(number, text, is_cut);
        self.was_cut = is_cut;
    }

    fn read(&mut self, number: usize, text: &str, is_cut: bool) {
        let text: String = text
            .chars()
            .filter(|c| !matches!(c, '\\' | '`'))
            .take(MAX_CHARS)
            .collect();
        let Some(row) = ROW.captures(&text) else {
            return self.extend_open(&text, is_cut);
        };
        let part = |name| row.name(name).map(|part| part.as_str());
        self.open = None;
        if let Some(verdict) = part("verdict") {
            self.is_healthy = Some(verdict == "healthy");
        } else if let Some(summary) = part("summary").or(part("numbered")) {
            self.findings.push(ReportedFinding {
                check: part("check").unwrap_or_default().into(),
                is_error: part("severity").map_or(self.is_healthy == Some(false), |severity| {
                    severity == "error"
                }),
                summary: Line {
                    number,
                    text: String::new(),
                },
                fix: String::new(),
            });
            self.open = Some(Open::Summary);
            self.extend_open(summary, is_cut);
        } else if let Some(last) = self.findings.last_mut() {
            if let Some(check) = part("explained").filter(|_| last.check.is_empty()) {
                last.check = check.into();
            } else if let Some(title) = part("title").filter(|_| last.fix.is_empty()) {
                last.fix = title.into();
            } else if let Some(title) = part("fix").filter(|_| last.fix.is_empty()) {
                last.fix = part("workaround").unwrap_or_default().trim().into();
                self.open = Some(Open::Fix);
                self.extend_open(title, is_cut);
            }
        }
    }

    /// A summary ends with a full stop, and the title of a fix before its labels in brackets.
    fn extend_open(&mut self, text: &str, is_cut: bool) {
        let (Some(open), Some(last)) = (&self.open, self.findings.last_mut()) else {
            return;
        };
        let (whole, part, has_ended) = match open {
            Open::Summary => (&mut last.summary.text, text, text.ends_with('.') && !is_cut),
            Open::Fix => {
                let title = LABELS.split(text).next().unwrap_or_default();
                (&mut last.fix, title, title != text)
            }
        };
        let space = if self.was_cut { "" } else { " " };
        *whole = format!("{whole}{space}{part}").trim().into();
        self.open.take_if(|_| has_ended || whole.len() > MAX_CHARS);
    }

    pub fn finish(self) -> Vec<ReportedFinding> {
        let whole = self
            .findings
            .into_iter()
            .filter(|finding| !finding.check.is_empty());
        whole.take(MAX_FINDINGS).collect()
    }
}
