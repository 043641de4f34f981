//! What a check returns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use crate::facts::Icd;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    #[default]
    Error,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Confidence {
    Possible,
    #[default]
    Likely,
    /// Only a trial gives this.
    Verified,
}

/// What a fault takes down. A symptom folds under the cause that covers its target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// No program gets past it.
    Everything,
    Icd(String),
    Gpu(String),
    /// The absence of a runtime for this GPU.
    RuntimeOf(String),
    /// In a log, the findings of this check.
    Check(String),
    /// Matches whatever covers anything.
    Anything,
}

impl Target {
    pub fn of(icd: &Icd) -> Self {
        Self::Icd(icd.path().into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub id: &'static str,
    pub subject: String,
    pub severity: Severity,
    pub summary: String,
    pub evidence: Vec<String>,
    /// Best first, until trials say otherwise.
    pub fixes: Vec<Fix>,
    pub covers: Vec<Target>,
    pub explained_by: Vec<Target>,
    /// Its evidence is worth keeping under the cause.
    pub informative: bool,
}

impl Finding {
    pub fn new(severity: Severity, subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { severity, subject: subject.into(), summary: summary.into(), ..Self::default() }
    }

    pub fn error(subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Severity::Error, subject, summary)
    }

    /// It becomes an error if a symptom that is one folds under it.
    pub fn warning(subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Severity::Warning, subject, summary)
    }

    pub fn note(subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Severity::Note, subject, summary)
    }

    pub fn key(&self) -> String {
        format!("{}:{}", self.id, self.subject)
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub fn fix(self, fix: Fix) -> Self {
        self.fixes([fix])
    }

    pub fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    pub fn covers(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.covers.extend(targets);
        self
    }

    pub fn explained_by(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.explained_by.extend(targets);
        self
    }

    pub fn informative(self) -> Self {
        Self { informative: true, ..self }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fix {
    pub title: String,
    pub actions: Vec<Action>,
    pub notes: Vec<String>,
    pub confidence: Confidence,
    pub kind: FixKind,
    pub afterwards: Option<Afterwards>,
}

/// In order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixKind {
    #[default]
    Repair,
    /// Gives up one driver to save the rest.
    Workaround,
    /// Restores no device, so there is nothing to try.
    Cleanup,
    /// Offered beside the real fix: a CPU runtime, or a way to learn more.
    Fallback,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum Afterwards {
    #[strum(to_string = "then log in again")]
    LogIn,
    #[strum(to_string = "then reboot")]
    Reboot,
}

impl Fix {
    pub fn likely(title: impl Into<String>, actions: impl IntoIterator<Item = Action>) -> Self {
        Self { title: title.into(), actions: actions.into_iter().collect(), ..Self::default() }
    }

    pub fn possible(title: impl Into<String>, actions: impl IntoIterator<Item = Action>) -> Self {
        Self::likely(title, actions).confidence(Confidence::Possible)
    }

    /// For what no command can do. The title says it all.
    pub fn advice(title: impl Into<String>) -> Self {
        Self::likely(title, [])
    }

    pub fn confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    pub fn kind(self, kind: FixKind) -> Self {
        Self { kind, ..self }
    }

    pub fn afterwards(self, afterwards: Afterwards) -> Self {
        Self { afterwards: Some(afterwards), ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// This, and then `next`, as one fix.
    pub fn followed_by(mut self, next: Self) -> Self {
        let mut letters = next.title.chars();
        self.title = format!(
            "{}, then {}{}",
            self.title,
            letters.next().unwrap_or(' ').to_lowercase(),
            letters.as_str()
        );
        self.actions.extend(next.actions);
        self.notes.extend(next.notes);
        Self { confidence: next.confidence, afterwards: self.afterwards.max(next.afterwards), ..self }
    }
}
