//! A fix's steps, with their commands and what stands in their way.

use itertools::Itertools;

use super::{Rights, Role, Speller, Step, Writer, shell};
use crate::facts::{Shell, SudoRights};
use crate::model::{Action, Inventory};

#[derive(Clone, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub commands: Vec<String>,
    /// Makes a change to the shell last into the next login.
    pub keep: Vec<String>,
    /// Takes back both.
    pub undo: Vec<String>,
    pub notes: Vec<String>,
    /// What `undo` cannot take back.
    pub undo_notes: Vec<String>,
    pub obstacle: Option<Obstacle>,
}

impl Script {
    /// The steps behind `commands`, and those behind `keep`.
    pub fn now_and_keep(&self) -> (Vec<&Step>, Vec<&Step>) {
        now_and_keep(&self.steps)
    }

    /// If not, all of it is for the user to type into their own shell.
    pub fn changes_files(&self) -> bool {
        self.steps.iter().any(|step| step.role != Role::Session)
    }

    /// `fix` can carry it out. A step that needs root in the user's own shell is beyond it.
    pub fn can_be_applied(&self) -> bool {
        let is_by_hand = |step: &Step| {
            step.role == Role::ByHand || step.role == Role::Session && step.rights != Rights::Own
        };
        !self.steps.is_empty()
            && !self.steps.iter().any(is_by_hand)
            && self.obstacle <= Some(Obstacle::SudoNotSeen)
    }
}

/// With nothing to do in the shell, the change to the profile is the fix itself.
fn now_and_keep(steps: &[Step]) -> (Vec<&Step>, Vec<&Step>) {
    let is_all_keep = steps.iter().all(|step| step.role == Role::Keep);
    steps
        .iter()
        .partition(|step| is_all_keep || step.role != Role::Keep)
}

/// Why commands may not work where they are pasted. The later is the more certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    SudoNotSeen,
    NoSudo,
    NotOffered,
    /// The actions cannot be turned into commands.
    Impossible,
}

pub fn obstacle(machine: &Inventory, actions: &[Action]) -> Option<Obstacle> {
    script(machine, actions, Shell::Bash).obstacle
}

/// If one action has no steps here, there are none at all: half a fix can do harm.
pub fn script(machine: &Inventory, actions: &[Action], shell: Shell) -> Script {
    let mut writer = Writer::new(machine, shell);
    writer.write_all(actions);
    let needs_sudo = writer.steps.iter().any(|step| step.rights != Rights::Own)
        && !machine.caller().is_root
        && writer.obstacle != Some(Obstacle::Impossible);
    match machine.caller().sudo_rights {
        SudoRights::NotSeen if needs_sudo => {
            writer.meet(Obstacle::SudoNotSeen);
            writer.note(
                "This fix needs root. If you may not use sudo, ask an administrator to apply it.",
            );
        }
        SudoRights::Impossible if needs_sudo => {
            writer.meet(Obstacle::NoSudo);
            writer.note("You cannot use sudo here, so ask an administrator to apply this fix.");
        }
        _ => {}
    }
    let (speller, mut steps) = (Speller::of(machine, shell), writer.steps);
    let (now, keep) = now_and_keep(&steps);
    if !keep.is_empty() && now.iter().all(|step| step.is_idle()) {
        steps.retain(|step| step.role == Role::Keep);
    }
    let (now, keep) = now_and_keep(&steps);
    let mut script = Script {
        commands: speller.all(now),
        keep: speller.all(keep),
        undo: speller.all(&Step::reversed(&steps)),
        undo_notes: steps
            .iter()
            .filter_map(|step| step.lasting.clone())
            .unique()
            .collect(),
        notes: writer.notes.into_iter().unique().collect(),
        obstacle: writer.obstacle,
        steps,
    };
    if script.obstacle == Some(Obstacle::Impossible) {
        return Script {
            notes: script.notes,
            obstacle: script.obstacle,
            ..Script::default()
        };
    }
    let lines = script.commands.iter().chain(&script.keep);
    let hidden = lines
        .flat_map(|line| shell::placeholders(line))
        .unique()
        .join(" and ");
    if machine.facts.redacted && !hidden.is_empty() {
        script.notes.push(format!(
            "Before you paste this, put the real name in place of {hidden}, which the report hides."
        ));
    }
    script
}
