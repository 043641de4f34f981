//! A way to repair a finding.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fix {
    pub title: String,
    pub actions: Vec<Action>,
    pub notes: Vec<String>,
    pub confidence: Confidence,
    pub kind: FixKind,
    pub afterwards: Option<Afterwards>,
    /// It joins several fixes, and a trial has shown each but the last to end its fault.
    pub is_chain: bool,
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
    /// A trial of the change made the kernel pass. Nothing else gives this confidence.
    Verified,
}

/// How far a fix gives the user back what they had, in order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixKind {
    #[default]
    Repair,
    /// Restores every device by avoiding the fault, without repairing it.
    Bypass,
    /// Gives up one driver to save the rest.
    Workaround,
    /// Restores no device, so there is nothing to try.
    Cleanup,
    /// Offered beside the real fix: a CPU runtime, or a way to learn more.
    Fallback,
}

#[derive(
    Clone,
    Copy,
    Debug,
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
pub enum Afterwards {
    #[strum(to_string = "then log in again")]
    LogIn,
    #[strum(to_string = "then reboot")]
    Reboot,
}

impl Fix {
    /// Opens the title of a fix that gives a driver up.
    pub const WORKAROUND: &str = "Workaround: ";

    pub fn likely(title: impl Into<String>, actions: impl IntoIterator<Item = Action>) -> Self {
        Self {
            title: title.into(),
            actions: actions.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn possible(title: impl Into<String>, actions: impl IntoIterator<Item = Action>) -> Self {
        Self::likely(title, actions).guess()
    }

    /// A fix that no command can carry out. Its title says what to do.
    pub fn advice(title: impl Into<String>) -> Self {
        Self::likely(title, [])
    }

    pub fn unset(variable: &str) -> Self {
        Self::likely(
            format!("Unset {variable}"),
            [Action::Unset(variable.into())],
        )
    }

    pub fn confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    /// The evidence does not show that it helps.
    pub fn guess(self) -> Self {
        self.confidence(Confidence::Possible)
    }

    /// Whether the fix gives nothing up.
    pub fn restores(&self) -> bool {
        self.kind <= FixKind::Bypass
    }

    pub fn is_guess(&self) -> bool {
        self.confidence == Confidence::Possible
    }

    pub fn kind(self, kind: FixKind) -> Self {
        Self { kind, ..self }
    }

    pub fn afterwards(self, afterwards: Afterwards) -> Self {
        Self {
            afterwards: Some(afterwards),
            ..self
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// This fix and then `next`, joined as one.
    pub fn followed_by(mut self, next: Self) -> Self {
        let bare = next.title.strip_prefix(Self::WORKAROUND);
        if bare.is_some() && !self.title.starts_with(Self::WORKAROUND) {
            self.title.insert_str(0, Self::WORKAROUND);
        }
        let mut letters = bare.unwrap_or(&next.title).chars();
        let initial = letters.next().unwrap_or(' ').to_lowercase();
        self.title = format!("{}, then {initial}{}", self.title, letters.as_str());
        self.actions.extend(next.actions);
        self.notes.extend(next.notes);
        self.confidence = next.confidence;
        self.kind = self.kind.max(next.kind.min(FixKind::Workaround));
        self.afterwards = self.afterwards.max(next.afterwards);
        self
    }
}
