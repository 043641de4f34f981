//! Commands for the package manager.

use itertools::Itertools;

use super::Writer;
use crate::checks::data::Manager;
use crate::diagnosis::packages::RUNNING_KERNEL;
use crate::diagnosis::{Action, Need};

impl Writer<'_> {
    pub(super) fn packages(&mut self, group: &[Action]) -> Option<()> {
        let needs = group.iter().filter_map(|action| match action {
            Action::Install(need) | Action::Reinstall(need) => Some(need),
            _ => None,
        });
        let needs = needs.collect_vec();
        self.script.notes.extend(needs.iter().filter_map(|need| self.packager.note(need)));
        let names = needs.iter().map(|need| self.packager.names(need)).collect::<Option<Vec<_>>>()?.concat();
        let with_settings = needs.iter().any(|need| matches!(need, Need::PackageWithSettings(_)));
        let command = self.packager.command(matches!(group.first()?, Action::Reinstall(_)), with_settings)?;
        if self.packager.assumed {
            self.script
                .notes
                .push("The log does not name its distribution. These commands are for Debian.".into());
        }
        if self.packager.catalogue.manager() == Some(Manager::Apt) {
            if names.iter().any(|name| name.ends_with(":i386")) {
                self.as_root("dpkg --add-architecture i386");
            }
            // Images ship with no package lists, and stale ones lead to files that are gone.
            self.as_root("apt-get update");
        } else if self.case.facts.system.distribution.ostree {
            self.script.notes.push("Layered packages take effect after a reboot.".into());
        }
        let word = |name: &String| match name.strip_suffix(RUNNING_KERNEL) {
            Some(stem) => format!("{}\"$(uname -r)\"", self.quote(stem)),
            None => self.quote(name),
        };
        self.as_root(&format!("{command} {}", names.iter().unique().map(word).join(" ")));
        Some(())
    }
}
