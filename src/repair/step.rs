//! One change to a machine, and the way back. The journal stores these types, so a variant or a
//! field may be added, and none renamed without a migration.

use serde::{Deserialize, Serialize};

use crate::facts::Change;
use crate::model::Reach;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub operation: Operation,
    pub inverse: Option<Operation>,
    pub rights: Rights,
    pub reach: Option<Reach>,
    pub role: Role,
    pub risk: Option<Risk>,
    /// What the inverse does not take back, as a sentence.
    pub lasting: Option<String>,
    /// What a trial changes in this step's place, where the operation does not show that.
    #[serde(skip)]
    pub effect: Option<Vec<Change>>,
}

/// What a step does. Each acts only if its precondition holds, so doing it again is harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    MakeFolder {
        path: String,
        mode: u32,
    },
    /// If it is empty.
    RemoveFolder {
        path: String,
    },
    /// If nothing is there.
    Write {
        path: String,
        lines: Vec<String>,
    },
    /// If it holds these lines or nothing, and the file that it replaced is still at `backup`.
    Delete {
        path: String,
        lines: Vec<String>,
        backup: Option<String>,
    },
    /// If nothing is there.
    Link {
        path: String,
        target: String,
    },
    /// If it leads to `target`, and what it replaced is still at `backup`.
    Unlink {
        path: String,
        target: String,
        backup: Option<String>,
    },
    /// If nothing is at `to`.
    Move {
        from: String,
        to: String,
        is_folder: bool,
    },
    /// If that line has the words `old`, and not yet `new`.
    Edit {
        path: String,
        line: usize,
        old: String,
        new: String,
    },
    /// Takes an edit back, wherever its line has moved to.
    Restore {
        path: String,
        new: String,
        old: String,
    },
    /// If the file lacks it. `ending` is how the file ends now.
    AddLine {
        path: String,
        text: String,
        ending: FileEnding,
    },
    RemoveLine {
        path: String,
        text: String,
        ending: FileEnding,
    },
    /// Any other command.
    Run {
        command: String,
        /// If this test succeeds, there is nothing to do.
        unless: Option<String>,
        /// If this fails, so would the command, which could leave a trace.
        rehearsal: Option<String>,
        /// The form of the command that asks no questions.
        unattended: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileEnding {
    Newline,
    NoNewline,
    NoFile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rights {
    /// The rights of the person at the keyboard.
    Own,
    Root,
    Account(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Change,
    /// The step changes the shell that it is typed in, which `fix` cannot do.
    Session,
    /// The step makes a change to the shell last into the next login.
    Keep,
    /// It brings something up to date with the files, so it follows their undoing too.
    Refresh,
    /// The step prepares for the next one, which may still succeed if this fails.
    Prepare,
    /// The step only shows something, or is a reboot. `fix` leaves it to the user.
    ByHand,
}

/// It could cost someone their display or their packages, so a person must agree to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    #[strum(to_string = "removes packages")]
    Removal,
    #[strum(to_string = "installs from outside the distribution")]
    Repository,
    #[strum(to_string = "changes which kernel modules load")]
    Modules,
    #[strum(to_string = "rebuilds the initramfs")]
    Initramfs,
    #[strum(to_string = "unloads a kernel module")]
    Unloading,
    #[strum(to_string = "asks questions of its own")]
    Questions,
}

impl Operation {
    pub fn run(command: impl Into<String>) -> Self {
        Self::Run {
            command: command.into(),
            unless: None,
            rehearsal: None,
            unattended: None,
        }
    }

    pub(super) fn run_unless(test: String, command: String) -> Self {
        Self::Run {
            command,
            unless: Some(test),
            rehearsal: None,
            unattended: None,
        }
    }

    /// The path that it acts on, or its command.
    pub fn subject(&self) -> &str {
        match self {
            Self::MakeFolder { path, .. }
            | Self::RemoveFolder { path }
            | Self::Write { path, .. }
            | Self::Delete { path, .. }
            | Self::Link { path, .. }
            | Self::Unlink { path, .. }
            | Self::Move { from: path, .. }
            | Self::Edit { path, .. }
            | Self::Restore { path, .. }
            | Self::AddLine { path, .. }
            | Self::RemoveLine { path, .. }
            | Self::Run { command: path, .. } => path,
        }
    }

    /// Whether this edits a file's text, with a command so long that its diff is shown in its place.
    pub fn is_edit(&self) -> bool {
        matches!(self, Self::Edit { .. } | Self::AddLine { .. })
    }
}

impl Step {
    /// A setting that the shell has already is its own inverse.
    pub fn is_idle(&self) -> bool {
        self.role == Role::Session && self.inverse.as_ref() == Some(&self.operation)
    }

    pub(super) fn undone_by(&mut self, inverse: Operation) -> &mut Self {
        self.inverse = Some(inverse);
        self
    }

    /// `what` completes "An undo cannot".
    pub(super) fn cannot_undo(&mut self, what: &str) -> &mut Self {
        self.lasting = Some(format!("An undo cannot {what}."));
        self
    }

    pub(super) fn tried_as(&mut self, changes: impl IntoIterator<Item = Change>) -> &mut Self {
        self.effect = Some(changes.into_iter().collect());
        self
    }

    pub(super) fn role(&mut self, role: Role) -> &mut Self {
        self.role = role;
        self
    }

    pub(super) fn risk(&mut self, risk: Option<Risk>) -> &mut Self {
        self.risk = risk;
        self
    }

    /// The steps that take these back, in the order in which they run.
    pub fn reversed(steps: &[Self]) -> Vec<Self> {
        let inverse = |step: &Self| {
            Some(Self {
                operation: step.inverse.clone()?,
                inverse: None,
                ..step.clone()
            })
        };
        let mut reversed: Vec<_> = steps.iter().rev().filter_map(inverse).collect();
        if reversed.iter().any(|step| step.role != Role::Session) {
            reversed.extend(
                steps
                    .iter()
                    .filter(|step| step.role == Role::Refresh)
                    .cloned(),
            );
        }
        reversed
    }
}
