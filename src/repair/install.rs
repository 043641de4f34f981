//! Steps for package managers.

use itertools::Itertools;

use super::{Obstacle, Operation, Rights, Risk, Role, Writer};
use crate::facts::{Source, Tool};
use crate::model::{Action, Base, Need, RUNNING_KERNEL};
use crate::tables::{Catalogue, Component, Manager};

impl Writer<'_> {
    pub(super) fn packages(&mut self, group: &[Action]) -> Option<()> {
        let packages = &self.machine.packages;
        let needs = group.iter().filter_map(Action::need).collect_vec();
        self.notes
            .extend(needs.iter().filter_map(|need| packages.note(need)));
        let names = packages.names_in(group)?;
        let again = matches!(group.first()?, Action::Reinstall(_));
        let with_settings = needs
            .iter()
            .any(|need| matches!(need, Need::PackageWithSettings(_)));
        if packages.base() == Base::Replaced {
            self.note(format!("This system's root is read-only, and an update discards what is installed. Install {} in a distrobox, and run the program there.", names.join(" and ")));
        }
        let command = packages.command(again, with_settings)?;

        if packages.base() != Base::Writable {
            self.note("On this system, packages take effect after a reboot.");
        } else {
            self.check_lock("/usr");
            self.check_lock("/etc");
        }
        if packages.catalogue.manager() == Some(Manager::Apt) {
            self.check_index(&names, again);
            if names.iter().any(|name| name.ends_with(":i386")) {
                self.for_good("dpkg --add-architecture i386");
            }
            // Images ship with no package lists, and stale ones lead to files that are gone.
            self.update_lists();
        }
        let (words, unattended) = (self.words(&names), packages.unattended_options());
        let installing = Operation::Run {
            command: self.inside(&format!("{command} {words}")),
            unless: None,
            rehearsal: None,
            unattended: unattended.map(|options| format!("{command} {options} {words}")),
        };
        let removes = self
            .machine
            .predict(group)
            .is_some_and(|install| !install.removes.is_empty());
        let is_kernels = |need: &&Need| {
            use Component::*;
            matches!(
                need.component(),
                Some(NvidiaDriver | NvidiaOpenDriver | NvidiaPrebuilt | NewerKernel)
            )
        };
        let risks = [
            (Risk::Removal, removes),
            (Risk::Modules, needs.iter().any(is_kernels)),
            (Risk::Questions, unattended.is_none()),
        ];
        let (removal, is_a_log) = (
            self.removal(&names),
            self.machine.facts.source == Source::Log,
        );
        let step = self.add(Rights::Root, installing);
        match removal {
            _ if again => step.cannot_undo("reverse a reinstall, which only replaces a package's files with fresh copies"),
            Some(removal) => step.undone_by(removal).cannot_undo(
                "remove the extra packages that an install brings, or any package that other software needs",
            ),
            None if is_a_log => {
                step.cannot_undo("remove the packages, since the log does not show which are new")
            }
            None => step.cannot_undo("reverse what the package manager changes"),
        };
        step.risk = risks
            .into_iter()
            .find_map(|(risk, is_there)| is_there.then_some(risk));
        Some(())
    }

    pub(super) fn update_lists(&mut self) {
        // One repository that is down makes it fail, and need not be the one that matters.
        if self.made.insert("apt's lists".into()) {
            self.as_root("apt-get update").role(Role::Prepare);
        }
    }

    fn check_index(&mut self, names: &[String], again: bool) {
        for name in names {
            if self
                .machine
                .ask
                .offer(name)
                .is_none_or(|offer| offer.in_index != Some(false))
            {
                continue;
            }
            if again {
                self.meet(Obstacle::Impossible);
                self.note(format!(
                    "None of your package repositories has {name}. Install it again from the file that it came \
                     in."
                ));
            } else {
                self.meet(Obstacle::NotOffered);
                self.note(format!(
                    "These commands will fail until you add a package repository that has {name}."
                ));
            }
        }
    }

    /// The operation that removes those of the packages that are known to be new.
    fn removal(&self, names: &[String]) -> Option<Operation> {
        let offer = |name: &String| self.machine.ask.offer(name);
        let is_new = |name: &&String| offer(name).is_some_and(|offer| !offer.installed);
        let new = names.iter().filter(is_new).cloned().collect_vec();
        let had_settings = new.iter().filter_map(offer).any(|offer| offer.has_settings);
        let command = self.machine.packages.removal(had_settings)?;
        let command = format!("{command} {}", self.words(&new));
        // dpkg marks a package for removal even when it refuses.
        let rehearsal = command.strip_prefix("dpkg ");
        (!new.is_empty()).then(|| Operation::Run {
            rehearsal: rehearsal.map(|words| self.inside(&format!("dpkg --no-act {words}"))),
            command: self.inside(&command),
            unless: None,
            unattended: None,
        })
    }

    fn words(&self, names: &[String]) -> String {
        let word = |name: &String| match name.strip_suffix(RUNNING_KERNEL) {
            Some(stem) => format!("{}\"$(uname -r)\"", self.quote(stem)),
            None => self.quote(name),
        };
        names.iter().map(word).join(" ")
    }

    pub(super) fn conda_install(
        &mut self,
        component: Component,
        prefix: Option<&str>,
    ) -> Option<()> {
        let tools = &self.machine.system.tools;
        let tool = [Tool::Conda, Tool::Mamba, Tool::Micromamba]
            .into_iter()
            .find(|tool| tools.contains(tool));
        let tool = tool.unwrap_or(Tool::Conda);
        let prefix = prefix
            .map(|prefix| format!(" -p {}", self.word_for(prefix)))
            .unwrap_or_default();
        let package = Catalogue::named("conda").packages(component.as_ref(), None)?;
        let installing = format!("{tool} install{prefix} -c conda-forge {package}");
        let operation = Operation::Run {
            unattended: Some(format!("{installing} --yes")),
            command: installing,
            unless: None,
            rehearsal: None,
        };
        // Without --force, conda would remove all that needs it too.
        self.add(Rights::Own, operation)
            .undone_by(Operation::run(format!(
                "{tool} remove{prefix} --force --yes {package}"
            )))
            .cannot_undo("remove the extra packages that an install brings");
        Some(())
    }
}
