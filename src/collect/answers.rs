//! Answers the questions of checks, bar those that take a probe.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::linker::Linker;
use super::loading::Entry;
use super::packages::dry_run;
use super::{Collector, kernel_cache, linker_config, profiles, space};
use crate::facts::{Answers, Line, Place, Question, os};
use crate::tables::{PROGRAMS, ProgramSetting, VARIABLES};

const MAX_HIDDEN_NAMED: usize = 4;

fn put<T>(answers: &mut BTreeMap<String, T>, key: &str, answer: T) {
    answers.insert(key.into(), answer);
}

impl Collector {
    pub fn answer(&self, question: Question, all: &mut Answers) {
        use Question::*;
        let (root, packages) = (&self.root, &self.packages);
        match &question {
            Path(path) => {
                let mut info = root.inspect(path);
                info.lock = space::lock(root, &info);
                put(&mut all.paths, path, info);
            }
            Aliases(path) => put(&mut all.aliases, path, self.aliases(path)),
            Owners(name) => put(&mut all.owners, name, packages.owners(root, name)),
            Audit(path) => put(&mut all.audits, path, packages.audit(root, path)),
            Libraries(like) => put(
                &mut all.libraries,
                like,
                self.disk.find(&self.linker(), like),
            ),
            Profiles(name) => put(
                &mut all.profiles,
                name,
                profiles::lines_that_set(self, name),
            ),
            VariablesRead(path) => put(&mut all.variables_read, path, self.variables_read(path)),
            Space(folder) => {
                // Hardened services are killed for asking about a quota.
                let is_service = self.environment.get("INVOCATION_ID").is_some();
                let may_ask = !(is_service && self.restrictions.system_calls_filtered);
                put(&mut all.spaces, folder, space::space(root, folder, may_ask));
            }
            Offer(name) => put(&mut all.offers, name, packages.offer(root, name)),
            ConfiguredAt(folder) => put(&mut all.configured_at, folder, self.configured_at(folder)),
            Hidden(folder) => put(&mut all.hidden, folder, self.hidden_by(folder)),
            SwitchedOff(file) => {
                let lines = self.settings_lines(file, |setting| setting.runtime.is_none());
                let numbers = lines.iter().map(|line| line.number).collect();
                put(&mut all.switched_off, file, numbers);
            }
            SettingsLines(file) => {
                let lines = self.settings_lines(file, |setting| setting.on.is_some());
                put(&mut all.settings_lines, file, lines);
            }
            DamagedKernels(at) => put(
                &mut all.damaged_kernels,
                at,
                kernel_cache::damaged(self, at),
            ),
            Transaction(tool, names) => put(
                &mut all.transactions,
                names,
                dry_run::run(self, *tool, names),
            ),
            Trial(_) | Opinion(_) | Startup => {}
        }
    }

    fn settings_lines(&self, file: &str, is_wanted: fn(&ProgramSetting) -> bool) -> Vec<Line> {
        let text = self.root.text(file);
        let first_line = |setting: &ProgramSetting| {
            let (number, text) = (1..)
                .zip(text.lines())
                .find(|(_, text)| setting.line.is_match(text))?;
            Some(Line {
                number,
                text: text.into(),
            })
        };
        let settings = PROGRAMS.iter().flat_map(|program| &program.settings);
        settings
            .filter(|setting| {
                is_wanted(setting) && file.ends_with(setting.file.trim_start_matches('~'))
            })
            .filter_map(first_line)
            .collect()
    }

    fn configured_at(&self, folder: &str) -> Vec<Place> {
        let real_path = self.root.real_path(folder);
        let mut lines = linker_config::configured_folders(&self.root);
        lines.retain(|(other, _)| self.root.real_path(other) == real_path);
        lines.into_iter().map(|(_, place)| place).collect()
    }

    fn hidden_by(&self, folder: &str) -> Vec<String> {
        let mut hidden = Vec::new();
        for name in self.root.names(folder) {
            let own = self.root.real_path(&os::join(folder, &name));
            let systems = self
                .linker_config
                .cache
                .get(&name)
                .and_then(|paths| paths.first());
            if systems
                .is_some_and(|path| self.root.exists(path) && self.root.real_path(path) != own)
            {
                hidden.push(name);
            }
        }
        hidden.truncate(MAX_HIDDEN_NAMED);
        hidden
    }

    fn linker(&self) -> Linker<'_> {
        static NOTHING_HIDDEN: BTreeSet<String> = BTreeSet::new();
        let architecture = self
            .subject
            .as_ref()
            .map_or(self.linker_config.architecture, |subject| {
                subject.architecture
            });
        Linker::new(self, &self.environment, architecture, &NOTHING_HIDDEN)
    }

    fn aliases(&self, path: &str) -> Vec<String> {
        let real_path = self.root.real_path(path);
        let related = |other: &String| os::library_stem(other) == os::library_stem(path);
        let same_file = |other: &String| {
            other == path || real_path.is_some() && self.root.real_path(other) == real_path
        };
        self.root
            .children(os::parent(path))
            .into_iter()
            .filter(related)
            .filter(same_file)
            .collect()
    }

    fn variables_read(&self, library: &str) -> Vec<String> {
        let names = self
            .environment
            .0
            .keys()
            .filter(|name| VARIABLES.may_be_a_drivers(name))
            .cloned()
            .collect_vec();
        let (_, files) = self.linker().open(library, None, Entry::Dlopen);
        files
            .iter()
            .flat_map(|file| self.root.strings_in(&file.library.real_path, &names))
            .unique()
            .cloned()
            .collect()
    }
}
