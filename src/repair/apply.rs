//! Carries steps out, with the very commands that are printed, and looks whether they took.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};

use super::step::FileEnding;
use super::{Operation, Rights, Role, Speller, Step, quote};
use crate::facts::{Shell, os};

pub struct Applier {
    speller: Speller,
    /// The person at the keyboard, whom `$USER` and `Rights::Own` mean.
    account: String,
    is_under_sudo: bool,
    /// Where relative paths start.
    folder: String,
}

/// What became of a step that was to be taken back.
pub enum Reversal {
    Done,
    /// Things have changed since, and are left as they are.
    Kept(String),
    /// The reversal failed, and may succeed another time.
    Failed(String),
}

/// bash, unless the system has none.
pub fn shell() -> Command {
    let mut command = Command::new(if Path::new("/bin/bash").exists() {
        "/bin/bash"
    } else {
        "sh"
    });
    command.env_remove("BASH_ENV").arg("-c");
    command
}

impl Applier {
    pub fn new(sudo: &'static str, account: &str, folder: &str) -> Self {
        let is_root = rustix::process::geteuid().is_root();
        let sudo = if is_root { "" } else { sudo };
        Self {
            speller: Speller {
                shell: Shell::Bash,
                redacted: false,
                sudo,
            },
            account: account.into(),
            is_under_sudo: is_root && account != "root" && !account.is_empty(),
            folder: folder.into(),
        }
    }

    /// Before the first change, so that a wrong password leaves nothing half done.
    pub fn get_rights(&self, steps: &[Step]) -> anyhow::Result<()> {
        let sudo = self.speller.sudo.trim();
        if sudo.is_empty() || steps.iter().all(|step| step.rights == Rights::Own) {
            return Ok(());
        }
        let granted = Command::new(sudo).arg("true").status();
        ensure!(
            granted.is_ok_and(|status| status.success()),
            "this needs root, and {sudo} did not give it"
        );
        Ok(())
    }

    /// Whether the operation's result is there. `None` if that cannot be seen.
    pub fn holds(&self, operation: &Operation) -> Option<bool> {
        let at = |path: &String| Path::new(&os::native(&self.folder)).join(os::native(path));
        let exists = |path: &String| match fs::symlink_metadata(at(path)) {
            Ok(_) => Some(true),
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                .then_some(false),
        };
        let content = |path: &String| match exists(path)? {
            true if at(path).is_file() => fs::read(at(path)).ok(),
            _ => Some(Vec::new()),
        };
        let text = |path: &String| Some(String::from_utf8_lossy(&content(path)?).into_owned());
        let leads_to = |path: &String, target: &String| {
            fs::read_link(at(path)).is_ok_and(|found| found == os::native(target))
        };
        let is_back = |backup: &Option<String>| backup.as_ref().and_then(exists) == Some(false);
        Some(match operation {
            Operation::MakeFolder { path, .. } => exists(path)? && at(path).is_dir(),
            Operation::RemoveFolder { path } => !exists(path)?,
            Operation::Write { path, lines } => {
                content(path)? == os::bytes(&(lines.join("\n") + "\n"))
            }
            Operation::Delete {
                path,
                lines,
                backup,
            } => {
                let is_ours = content(path)? == os::bytes(&(lines.join("\n") + "\n"));
                !exists(path)? || is_back(backup) && !is_ours
            }
            Operation::Link { path, target } => exists(path)? && leads_to(path, target),
            Operation::Unlink {
                path,
                target,
                backup,
            } => !exists(path)? || is_back(backup) && !leads_to(path, target),
            Operation::Move { from, to, .. } => exists(to)? && !exists(from)?,
            Operation::Edit {
                path, line, new, ..
            } => text(path)?
                .lines()
                .nth(line.checked_sub(1)?)
                .is_some_and(|text| text.contains(new)),
            Operation::Restore { path, new, old } => {
                !text(path)?.contains(new) && text(path)?.contains(old)
            }
            Operation::AddLine {
                path, text: line, ..
            } => text(path)?.lines().any(|other| other == line),
            Operation::RemoveLine {
                path, text: line, ..
            } => !text(path)?.lines().any(|other| other == line),
            Operation::Run { .. } => return None,
        })
    }

    fn run(&self, step: &Step, is_unattended: bool) -> anyhow::Result<()> {
        let mut step = step.clone();
        if let Operation::Run {
            command,
            unattended: Some(quiet),
            ..
        } = &mut step.operation
            && is_unattended
        {
            command.clone_from(quiet);
        }
        if self.is_under_sudo && step.rights == Rights::Own {
            step.rights = Rights::Account(self.account.clone());
        }
        let is_a_program = matches!(step.operation, Operation::Run { .. });
        let mut complaints = Vec::new();
        for line in self.speller.commands(&step) {
            let mut command = shell();
            command.arg(&line).env("USER", os::native(&self.account));
            // These variables may be the very fault, and would stop the package manager too.
            command
                .env_remove("LD_PRELOAD")
                .env_remove("LD_LIBRARY_PATH");
            let folder = os::native(&self.folder);
            command.current_dir(if Path::new(&folder).is_dir() {
                folder
            } else {
                "/".into()
            });
            if is_unattended {
                command.stdin(Stdio::null());
            }
            if is_a_program {
                let status = command.status().context("cannot start a shell")?;
                ensure!(status.success(), "`{line}` failed");
                continue;
            }
            let output = command.output().context("cannot start a shell")?;
            if !output.status.success() {
                // The last part of a tool's message is the system's reason, such as a full disk.
                let said = String::from_utf8_lossy(&output.stderr);
                complaints.push(
                    said.trim()
                        .rsplit(": ")
                        .next()
                        .unwrap_or_default()
                        .to_owned(),
                );
            }
        }
        complaints.dedup();
        ensure!(
            complaints.is_empty(),
            "{}: {}",
            step.operation.subject(),
            complaints.join("; ")
        );
        Ok(())
    }

    pub fn apply(&self, step: &Step, is_unattended: bool) -> anyhow::Result<()> {
        let subject = step.operation.subject();
        let length = fs::metadata(os::native(subject)).map(|metadata| metadata.len());
        match (self.run(step, is_unattended), &step.operation) {
            (Err(_), _) if step.role == Role::Prepare => Ok(()),
            // A full disk takes half a line.
            (Err(error), Operation::AddLine { ending, .. })
                if length.is_ok() || *ending == FileEnding::NoFile =>
            {
                let file = quote(subject, Shell::Bash, false);
                let operation =
                    Operation::run(format!("truncate -c -s '<{}' {file}", length.unwrap_or(0)));
                self.run(
                    &Step {
                        operation,
                        ..step.clone()
                    },
                    true,
                )
                .and(Err(error))
            }
            (Ok(()), operation) if self.holds(operation) == Some(false) => {
                bail!("{subject} is no longer as it was seen")
            }
            (result, _) => result,
        }
    }

    /// `step` is one of [`Step::reversed`].
    pub fn reverse(&self, step: &Step) -> Reversal {
        let (operation, subject) = (&step.operation, step.operation.subject());
        if let Operation::Move { from, to, .. } = operation {
            // mv's own exit status does not tell these apart.
            let is_free =
                |path: &String| self.holds(&Operation::RemoveFolder { path: path.clone() });
            match (is_free(from), is_free(to)) {
                (Some(true), Some(false)) => return Reversal::Done,
                (Some(true), _) => {
                    return Reversal::Kept(format!("{from} is gone, so {to} cannot come back."));
                }
                (_, Some(false)) => {
                    return Reversal::Kept(format!(
                        "{to} has been changed since, so it stays. The original is at {from}."
                    ));
                }
                _ => {}
            }
        }
        if let Operation::RemoveLine { path, text, .. } = operation
            && self.holds(operation) == Some(true)
        {
            let content = fs::read(Path::new(&os::native(&self.folder)).join(os::native(path)))
                .unwrap_or_default();
            let start = text.split_inclusive('=').next().unwrap_or(text);
            if String::from_utf8_lossy(&content)
                .lines()
                .any(|line| line.starts_with(start) && line.contains(super::profile::ADDED))
            {
                return Reversal::Kept(format!(
                    "The line that was added to {path} has been changed since, so it stays."
                ));
            }
        }
        let result = self.run(step, true);
        match (self.holds(operation), result, operation) {
            (Some(true), ..) | (None, Ok(()), _) => Reversal::Done,
            (_, Err(error), Operation::Run { .. }) => {
                Reversal::Kept(format!("{error}. That step is not undone."))
            }
            (_, Err(error), _) => Reversal::Failed(error.to_string()),
            (_, _, Operation::Restore { old, .. }) => Reversal::Kept(format!(
                "That line of {subject} has been changed since, and stays. It was: {old}"
            )),
            _ => Reversal::Kept(format!(
                "{subject} stays, since it or its backup was changed after the fix."
            )),
        }
    }
}
