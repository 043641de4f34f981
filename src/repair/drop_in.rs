//! Steps that give a service a drop-in.

use itertools::Itertools;

use super::{Operation, Rights, Role, Step, Writer, name};
use crate::facts::{Change, Unit, UnitSetting, os};
use crate::model::Action;
use crate::tables::LIMITS;

/// It needs no escape in a unit file, a file of variables or a forum's markup.
fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_graphic() && !"\"'\\[]`$<>".contains(c) || c == ' ')
}

impl Writer<'_> {
    pub(super) fn add_to_drop_in(&mut self, line: UnitSetting) -> Option<()> {
        self.machine.unit().filter(|_| is_plain(&line.setting))?;
        self.drop_in.push(line);
        Some(())
    }

    pub(super) fn give_unit_a_cache(&mut self, executable: bool) -> Option<()> {
        let unit = self.machine.unit()?;
        self.drop_in_effect.push(Change::UnitCache { executable });
        let cache = os::join(&unit.caches, &unit.cache_name());
        self.note(format!("systemd makes {cache}, which stays after an undo."));
        unit.cache_settings(&unit.cache_name(), executable)
            .into_iter()
            .try_for_each(|line| self.add_to_drop_in(line))
    }

    /// Turns an action on a shell's variables or limits into lines of the unit's drop-in.
    pub(super) fn set_in_unit(&mut self, unit: &Unit, action: &Action) -> Option<()> {
        let number =
            |amount: Option<u64>| amount.map_or("infinity".into(), |amount| amount.to_string());
        let limit = |resource, amount| {
            Some(UnitSetting::new(
                &format!("Limit{}", LIMITS.row(resource)?.option.to_uppercase()),
                &number(amount),
            ))
        };
        let (variable, value) = match action {
            Action::Set { name, value } => (name, Some(value.clone())),
            Action::Unset(name) => (name, None),
            Action::Remove { name, entries } => (
                name,
                os::without_entries(name, self.variables.get(name)?, entries),
            ),
            Action::Append { name, entry } => {
                self.variables.apply(&Change::Append {
                    name: name.clone(),
                    entry: entry.clone(),
                });
                (name, self.variables.get(name).map(String::from))
            }
            Action::SetLimit { resource, soft } => {
                // In a unit, a single value would set the hard limit too.
                let mut line = limit(*resource, *soft)?;
                line.setting += &format!(":{}", number(self.machine.limit(*resource).hard));
                return self.add_to_drop_in(line);
            }
            Action::LiftLimit(resource) => {
                return self.add_to_drop_in(limit(*resource, LIMITS.row(*resource)?.usual)?);
            }
            Action::SetUmask(mask) => {
                return self.add_to_drop_in(UnitSetting::new("UMask", &format!("{mask:04o}")));
            }
            Action::LeaveFolder => {
                return self.add_to_drop_in(UnitSetting::new("WorkingDirectory", "/"));
            }
            _ => return None,
        };
        let variable = name(variable)?;
        let Some(value) = value else {
            return self.add_to_drop_in(UnitSetting::new("UnsetEnvironment", variable));
        };
        let assignment =
            Some(format!("{variable}={value}")).filter(|assignment| is_plain(assignment))?;
        if !unit.reads_variable_files || self.machine.variable(variable).is_none() {
            let word = if assignment.contains(' ') {
                format!("\"{assignment}\"")
            } else {
                assignment
            };
            self.drop_in.push(UnitSetting::new("Environment", &word));
            return Some(());
        }
        let file = format!("{}.{variable}", unit.drop_in);
        self.write_for_unit(unit, &file, &[assignment]);
        self.add_to_drop_in(UnitSetting::new("EnvironmentFile", &file))
    }

    pub(super) fn write_drop_in(&mut self) -> Option<()> {
        if self.drop_in.is_empty() {
            return Some(());
        }
        let unit = self.machine.unit()?;
        let is_in_place = os::parent(os::parent(&unit.drop_in)).ends_with(if unit.is_users {
            "/systemd/user"
        } else {
            "/etc/systemd/system"
        });
        if !is_in_place || !os::file_name(&unit.drop_in).starts_with("zz-opencl-") {
            return None;
        }
        let settings = std::mem::take(&mut self.drop_in)
            .into_iter()
            .map(|line| line.to_string().replace('%', "%%"));
        self.write_for_unit(
            unit,
            &unit.drop_in,
            &["[Service]".into()]
                .into_iter()
                .chain(settings)
                .collect_vec(),
        );
        if let Some(writing) = self
            .steps
            .last_mut()
            .filter(|_| self.machine.unit_on_trial().is_some())
        {
            writing.tried_as(std::mem::take(&mut self.drop_in_effect));
        }
        self.systemctl(unit, "daemon-reload").role(Role::Refresh);
        self.restart(unit).role(Role::Refresh);
        Some(())
    }

    fn write_for_unit(&mut self, unit: &Unit, path: &str, lines: &[String]) {
        let rights = if unit.is_users {
            self.accounts_rights()
        } else {
            Rights::Root
        };
        if self.made.insert(os::parent(path).into()) {
            self.make_folder(rights.clone(), os::parent(path), 0o755, true);
        }
        self.write_new_file(rights, path, lines, None);
    }

    pub(super) fn restart_unit(&mut self) -> Option<()> {
        self.restart(self.machine.unit()?)
            .cannot_undo("bring back work that the restart interrupts");
        Some(())
    }

    /// A service that was stopped on purpose stays stopped.
    fn restart(&mut self, unit: &Unit) -> &mut Step {
        let verb = if unit.has_failed {
            "restart"
        } else {
            "try-restart"
        };
        self.systemctl(unit, &format!("{verb} -- {}", self.quote(&unit.name)))
    }

    fn systemctl(&mut self, unit: &Unit, words: &str) -> &mut Step {
        let (rights, options) = match (unit.is_users, self.machine.other_account()) {
            (false, _) => (Rights::Root, String::new()),
            (true, None) => (Rights::Own, " --user".into()),
            (true, Some(account)) => (Rights::Root, format!(" --user -M {}@", self.quote(account))),
        };
        self.add(
            rights,
            Operation::run(format!("systemctl{options} {words}")),
        )
    }
}
