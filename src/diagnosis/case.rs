//! What a check sees: the facts, one view of them, and a way to ask for more.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::devices::{self, Listed, Tested};
use super::packages::Packager;
use super::{Action, Card, Need, Target, action, cards};
use crate::checks::data::Runtime;
use crate::facts::{
    Change, Damage, Facts, FoundLibrary, Icd, Kind, OwnedFile, PathInfo, Place, Question, Run, View, os,
};

/// The questions that the facts did not answer. The caller may answer them and diagnose again.
pub type Questions = RefCell<BTreeSet<Question>>;

#[derive(Clone)]
pub struct Case<'a> {
    pub facts: &'a Facts,
    pub view: &'a View,
    pub platforms: Vec<Listed<'a>>,
    pub devices: Vec<Tested<'a>>,
    pub cards: Vec<Card<'a>>,
    /// The targets of the symptoms that no cause has explained so far.
    pub unexplained: Vec<Target>,
    /// What a trial changed to give this view.
    applied: Vec<Change>,
    questions: &'a Questions,
}

impl<'a> Case<'a> {
    pub fn new(facts: &'a Facts, view: &'a View, questions: &'a Questions) -> Self {
        let platforms = devices::platforms(view);
        let devices = devices::tested(facts, view, &platforms);
        let cards = cards::all(facts, view, &devices);
        Self {
            facts,
            view,
            platforms,
            devices,
            cards,
            unexplained: Vec::new(),
            applied: Vec::new(),
            questions,
        }
    }

    pub fn is_trial(&self) -> bool {
        !self.applied.is_empty()
    }

    pub fn is_probed(&self) -> bool {
        self.view.probe.is_some()
    }

    /// An ordinary program gets a working device.
    pub fn works(&self) -> bool {
        self.devices.iter().any(|device| device.usable)
    }

    /// A device works or, if none was run, a driver would at least load.
    pub fn has_prospect(&self) -> bool {
        if self.is_probed() { self.works() } else { self.view.icds.iter().any(Icd::would_load) }
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.view.variables.get(name).map(String::as_str)
    }

    /// The run in which this driver was the only one. A driver that was never in doubt has none.
    pub fn alone(&self, icd: &Icd) -> Option<&'a Run> {
        let probe = self.view.probe.as_ref()?;
        if self.view.icds.len() == 1 { Some(&probe.together) } else { probe.alone.get(icd.path()) }
    }

    /// By itself, this ICD file makes a program crash or hang before it has the list of devices.
    pub fn is_stopped_by(&self, icd: &Icd) -> bool {
        self.alone(icd).is_some_and(|run| run.failure.is_some())
    }

    /// Those that gave no platform, or were not run. What answered is above suspicion.
    pub fn silent_icds(&self) -> impl Iterator<Item = &'a Icd> {
        self.view.icds.iter().filter(|icd| !self.platforms.iter().any(|listed| listed.is_from(icd)))
    }

    pub fn devices_of(&self, icd: &Icd) -> impl Iterator<Item = &Tested<'a>> {
        self.devices.iter().filter(move |device| device.icd == Some(icd))
    }

    /// The drivers behind the unexplained symptoms.
    pub fn suspect_icds(&self) -> impl Iterator<Item = &'a Icd> {
        self.view.icds.iter().filter(|icd| self.unexplained.contains(&Target::of(icd)))
    }

    pub fn has_runtime(&self, runtime: Runtime) -> bool {
        self.view.icds.iter().any(|icd| Runtime::of_icd(icd) == Some(runtime))
    }

    /// The GPUs that are not known to work, and that are this process's to use.
    pub fn ailing_cards(&self) -> impl Iterator<Item = &Card<'a>> {
        self.cards.iter().filter(|card| card.is_ailing())
    }

    pub fn is_packaged(&self, need: &Need) -> bool {
        Packager::new(self.facts).names(need).is_some()
    }

    /// What the distribution's table says about getting it.
    pub fn package_note(&self, need: &Need) -> Option<String> {
        Packager::new(self.facts).listed_note(need)
    }

    fn answer<T>(
        &self,
        answers: &'a BTreeMap<String, T>,
        key: &str,
        question: fn(String) -> Question,
    ) -> Option<&'a T> {
        let answer = answers.get(key);
        if answer.is_none() {
            self.questions.borrow_mut().insert(question(key.into()));
        }
        answer
    }

    fn list<T>(
        &self,
        answers: &'a BTreeMap<String, Vec<T>>,
        key: &str,
        question: fn(String) -> Question,
    ) -> &'a [T] {
        self.answer(answers, key, question).map_or(&[], Vec::as_slice)
    }

    pub fn path(&self, path: &str) -> Option<&'a PathInfo> {
        self.answer(&self.facts.answers.paths, path, Question::Path)
    }

    /// The path itself, or the deepest one above it where there is something.
    pub fn nearest(&self, path: &str) -> Option<&'a PathInfo> {
        let upwards = std::iter::successors(Some(path), |path| (path.len() > 1).then(|| os::parent(path)));
        upwards.map_while(|path| self.path(path)).find(|info| info.kind != Kind::Absent)
    }

    pub fn aliases(&self, path: &str) -> &'a [String] {
        self.list(&self.facts.answers.aliases, path, Question::Aliases)
    }

    pub fn owners(&self, path_or_name: &str) -> &'a [OwnedFile] {
        self.list(&self.facts.answers.owners, path_or_name, Question::Owners)
    }

    pub fn libraries(&self, pattern: &str) -> &'a [FoundLibrary] {
        self.list(&self.facts.answers.libraries, pattern, Question::Libraries)
    }

    pub fn profile_lines(&self, variable: &str) -> &'a [Place] {
        self.list(&self.facts.answers.profiles, variable, Question::Profiles)
    }

    pub fn variables_read_by(&self, library: &str) -> &'a [String] {
        self.list(&self.facts.answers.variables_read, library, Question::VariablesRead)
    }

    pub fn audit(&self, path: &str) -> &'a [Damage] {
        self.list(&self.facts.answers.audits, path, Question::Audit)
    }

    /// The case after these actions. `None` if they cannot be imitated, or have not been tried.
    pub fn after(&self, actions: &[Action]) -> Option<Self> {
        self.view.probe.as_ref()?;
        let changes = [self.applied.clone(), action::changes(self, actions)?].concat();
        let Some(trial) = self.facts.answers.trials.iter().find(|trial| trial.changes == changes) else {
            self.questions.borrow_mut().insert(Question::Trial(changes));
            return None;
        };
        Some(Self { applied: changes, ..Self::new(self.facts, trial.view.as_ref()?, self.questions) })
    }
}
