//! Steps that change the shell itself: its variables, limits and umask.

use itertools::Itertools;

use super::shell::quote;
use super::{Operation, Role, Writer};
use crate::facts::{Change, HIDDEN_VALUE, Resource, Shell, os};
use crate::tables::{LIMITS, LimitRow, Measure, VARIABLES};

/// A change that is typed into one shell, and may be kept in the profile of another.
pub enum Setting<'a> {
    Set(&'a str, &'a str),
    Append(&'a str, &'a str),
    Remove(&'a str, &'a [String]),
    Unset(&'a str),
    Limit(&'a LimitRow, Option<u64>),
    Umask(u32),
}

impl<'a> Setting<'a> {
    pub fn variable(&self) -> Option<&'a str> {
        match self {
            Self::Set(name, _)
            | Self::Append(name, _)
            | Self::Remove(name, _)
            | Self::Unset(name) => Some(name),
            Self::Limit(..) | Self::Umask(_) => None,
        }
    }

    /// `None` for a removal, which is typed as the setting of what is left.
    fn change(&self) -> Option<Change> {
        Some(match *self {
            Self::Set(name, value) => Change::Set {
                name: name.into(),
                value: value.into(),
            },
            Self::Append(name, entry) => Change::Append {
                name: name.into(),
                entry: entry.into(),
            },
            Self::Unset(name) => Change::Unset { name: name.into() },
            Self::Limit(row, soft) => Change::SetLimit {
                resource: row.resource,
                soft,
            },
            Self::Umask(mask) => Change::SetUmask { mask },
            Self::Remove(..) => return None,
        })
    }

    pub fn spell(&self, shell: Shell, redacted: bool) -> String {
        let quote = |word: &str| quote(word, shell, redacted);
        match (self, shell) {
            (Self::Set(name, value), Shell::Fish) => format!("set -gx {name} {}", quote(value)),
            (Self::Set(name, value), _) => format!("export {name}={}", quote(value)),
            // fish joins the entries of a variable whose name ends in PATH with colons.
            (Self::Append(name, entry), Shell::Fish) => {
                format!("set -gx {name} ${name} {}", quote(entry))
            }
            (Self::Append(name, entry), _) => {
                format!("export {name}=\"${{{name}:+${name}:}}\"{}", quote(entry))
            }
            (Self::Remove(name, entries), _) => {
                let unwanted = entries
                    .iter()
                    .map(|entry| format!("-e {}", quote(entry)))
                    .join(" ");
                let separators = quote(&String::from_iter(os::separators(name)));
                let kept = format!(
                    "\"$(echo \"${name}\" | tr {separators} '\\n' | grep -vxF {unwanted} | paste -sd: -)\""
                );
                if shell == Shell::Fish {
                    format!("set -gx {name} {kept}")
                } else {
                    format!("export {name}={kept}")
                }
            }
            (Self::Unset(name), Shell::Fish) => format!("set -e {name}"),
            (Self::Unset(name), _) => format!("unset {name}"),
            (Self::Limit(row, amount), _) => format!(
                "ulimit -S -{} {}",
                row.flag,
                in_ulimits_unit(row, *amount, shell)
            ),
            (Self::Umask(mask), _) => format!("umask {mask:03o}"),
        }
    }
}

fn in_ulimits_unit(row: &LimitRow, amount: Option<u64>, shell: Shell) -> String {
    let unit = match row.unit {
        Measure::Bytes if row.resource == Resource::FileSize && shell == Shell::Zsh => 512,
        Measure::Bytes => 1024,
        Measure::Seconds | Measure::Count => 1,
    };
    amount.map_or("unlimited".into(), |amount| (amount / unit).to_string())
}

impl<'a> Writer<'a> {
    fn spell(&self, setting: &Setting) -> String {
        setting.spell(self.shell, self.machine.facts.redacted)
    }

    /// Types `setting` into the shell. `old` puts that back.
    fn type_in(&mut self, setting: &Setting, old: Option<Setting>) {
        let inverse = old.map(|old| Operation::run(self.spell(&old)));
        let step = self
            .in_session(self.spell(setting))
            .tried_as(setting.change());
        match (inverse, setting.variable()) {
            (Some(inverse), _) => step.undone_by(inverse),
            (None, name) => step.cannot_undo(&format!(
                "restore the old value of {}, but a new shell has it",
                name.unwrap_or("the setting")
            )),
        };
    }

    fn as_found<'n>(&self, name: &'n str) -> Option<Setting<'n>>
    where
        'a: 'n,
    {
        match self.machine.variable(name) {
            Some(value) if value != HIDDEN_VALUE => Some(Setting::Set(name, value)),
            None if VARIABLES.is_recorded(name) => Some(Setting::Unset(name)),
            _ => None,
        }
    }

    fn apply(&mut self, setting: &Setting, old: Option<Setting>) {
        self.type_in(setting, old);
        self.keep(setting);
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.variables.0.insert(name.into(), value.into());
        self.apply(&Setting::Set(name, value), self.as_found(name));
    }

    pub(super) fn unset(&mut self, name: &str) {
        self.variables.0.remove(name);
        self.apply(&Setting::Unset(name), self.as_found(name));
    }

    pub(super) fn append(&mut self, name: &str, entry: &str) {
        let entries = [entry.to_owned()];
        self.variables.apply(&Change::Append {
            name: name.into(),
            entry: entry.into(),
        });
        let old = self
            .as_found(name)
            .or(Some(Setting::Remove(name, &entries)));
        self.apply(&Setting::Append(name, entry), old);
    }

    /// What is left is known now, and is plainer to read. At the next login it may be different.
    pub(super) fn remove(&mut self, name: &str, entries: &[String]) {
        let list = self.variables.0.remove(name).unwrap_or_default();
        if let Some(rest) = os::without_entries(name, &list, entries) {
            self.type_in(&Setting::Set(name, &rest), self.as_found(name));
            self.variables.0.insert(name.into(), rest);
            self.note(format!("The other entries of {name} stay."));
        } else {
            self.type_in(&Setting::Unset(name), self.as_found(name));
        }
        self.keep(&Setting::Remove(name, entries));
    }

    pub(super) fn set_limit(&mut self, resource: Resource, soft: Option<u64>) -> Option<()> {
        let row = LIMITS.row(resource)?;
        let old = Setting::Limit(row, self.machine.limit(resource).soft);
        self.apply(&Setting::Limit(row, soft), Some(old));
        Some(())
    }

    pub(super) fn lift_limit(&mut self, resource: Resource) -> Option<()> {
        let (row, old) = (LIMITS.row(resource)?, self.machine.limit(resource));
        let pid = if self.shell == Shell::Fish {
            "$fish_pid"
        } else {
            "$$"
        };
        let number =
            |amount: Option<u64>| amount.map_or("unlimited".into(), |amount| amount.to_string());
        let prlimit = |soft, hard| {
            format!(
                "prlimit --pid {pid} --{}={}:{}",
                row.option,
                number(soft),
                number(hard)
            )
        };
        self.change_as_root(&prlimit(row.usual, row.usual), &prlimit(old.soft, old.hard))
            .role(Role::Session);
        self.note("To make it last, change the limit where it is set.");
        Some(())
    }

    pub(super) fn set_umask(&mut self, mask: u32) {
        let old = self.machine.view.restrictions.umask.map(Setting::Umask);
        self.apply(&Setting::Umask(mask), old);
    }
}
