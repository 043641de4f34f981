//! `--unit`: a service, which is never started, stopped or changed. Agents run in transient units
//! with its settings.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;

use super::Parent;
use super::agent::Agent;
use super::settings::{self, sparing_its_folders};
use super::systemd::{self, Transient};
use crate::collect::{Subject, sandbox};
use crate::diagnosis::{self, Gates};
use crate::facts::{
    Answers, Change, Facts, Failure, Probe, Question, Stage, Trial, Unit, UnitSetting, View, os,
};
use crate::investigate::{Site, answer_questions};
use crate::model::Role;
use crate::tables::UNITS;

/// Each starts a unit and loads every driver anew, and they run one at a time.
const TIMES_THE_USUAL_FOR_TRIALS: u32 = 4;

struct Service<'a> {
    parent: &'a Parent<'a>,
    unit: Unit,
    /// The unit's settings, its variables among them.
    settings: Vec<UnitSetting>,
    /// The prefix of the unit's command, as in `ExecStart=+`.
    prefix: &'static str,
}

/// An agent, and the unit that it runs in.
struct UnitAgent<'a> {
    agent: Agent<'a>,
    _unit: Transient,
}

struct ServiceSite<'a> {
    service: &'a Service<'a>,
    in_unit: UnitAgent<'a>,
    /// Why no agent survives the unit's own settings. This one then has only its account.
    start_failure: Option<String>,
    view: View,
    deadline: Instant,
}

pub(super) fn examine(mut parent: Parent, name: &str) -> anyhow::Result<Facts> {
    ensure!(
        !name.is_empty() && !name.contains(['*', '?', '[', '/']),
        "{name:?} is not the name of one unit"
    );
    let is_loaded = |is_users| {
        systemd::properties(name, is_users)
            .is_ok_and(|all| all.get("LoadState").is_some_and(|state| state == "loaded"))
    };
    let is_users = !parent.user.is_root() && is_loaded(true);
    let properties = systemd::properties(name, is_users)
        .with_context(|| format!("cannot look at the unit {name}"))?;
    let property = |key: &str| properties.get(key).map_or("", String::as_str);
    match property("LoadState") {
        "loaded" => {}
        "not-found" if parent.user.is_root() => bail!(
            "there is no unit {name}. For an account's own unit, run cl-doctor as that account"
        ),
        "not-found" => bail!("there is no unit {name}"),
        state => bail!("the unit {name} is {state}, so systemd would not start it"),
    }
    let name = property("Id");
    ensure!(name.ends_with(".service"), "{name} is not a service");
    if !is_users {
        parent.needs_root(&format!("the unit {name}"))?;
    }

    let mut unit = systemd::outline(parent.collector, name, is_users);
    let shown = systemd::show(name, is_users)?;
    let settings = accepted(systemd::settings(&shown, is_users)?, is_users)
        .with_context(|| format!("cannot probe under the settings of {name}"))?;
    unit.settings = settings
        .iter()
        .filter(|setting| !UNITS.variables.matches(&setting.directive))
        .cloned()
        .collect();
    unit.reads_variable_files = settings
        .iter()
        .any(|setting| setting.directive == "EnvironmentFile");
    ensure!(
        !unit.has_on("DynamicUser") || unit.last("User").is_some(),
        "systemd does not tell the dynamic account of {name}"
    );
    // Of several commands, the one that uses OpenCL. If the files do not tell, one that is confined.
    let weight = |(path, prefix): &(String, &str)| {
        let subject = Subject::find(parent.collector, path).ok();
        let program =
            subject.and_then(|subject| parent.collector.probe_setup(Some(&subject), &[]).program);
        (
            program.is_some_and(|program| program.usage.is_some()),
            prefix.is_empty(),
        )
    };
    let (own_program, prefix) = settings::commands(&shown)
        .into_iter()
        .max_by_key(weight)
        .unzip();
    parent.request.program = parent.request.program.or(own_program);
    parent.context.confinement = sandbox::confinement(&parent.collector.root, property("MainPID"));

    let has_image = settings
        .iter()
        .any(|setting| ["RootImage", "MountImages"].contains(&setting.directive.as_str()));
    ensure!(
        !has_image || property("MainPID") == "0",
        "{name} has an image mounted, which a second mount could damage. Use --pid {}",
        property("MainPID")
    );
    let settings = sparing_its_folders(&parent, &unit, settings);

    let service = Service {
        parent: &parent,
        unit,
        settings,
        prefix: prefix.unwrap_or_default(),
    };
    let (mut site, facts) = service
        .look()
        .with_context(|| format!("cannot probe under the settings of {name}"))?;
    let mut facts = parent.with_context_facts(facts);
    facts.context.get_or_insert_default().unit = Some(service.unit.clone());
    answer_questions(&mut site, &mut facts, parent.gates);
    // A probe that never started says nothing against OpenCL, unless a setting is shown to be why.
    if let Some(error) = site.start_failure {
        let gates = Gates::default();
        let is_explained = diagnosis::diagnose(&facts, &gates)
            .findings
            .iter()
            .any(|finding| finding.check.role == Role::Premise);
        ensure!(
            is_explained,
            "cannot probe under the settings of {name}: {error}"
        );
    }
    Ok(facts)
}

/// A few directives are for unit files only. What systemd-run says of them could hold a secret.
fn accepted(mut settings: Vec<UnitSetting>, is_users: bool) -> anyhow::Result<Vec<UnitSetting>> {
    if systemd::accepts(&settings, is_users) {
        return Ok(settings);
    }
    ensure!(
        systemd::accepts(&[], is_users),
        "systemd-run does not work here. It takes D-Bus, which for an account Debian has in dbus-user-session"
    );
    let is_refused =
        |setting: &mut UnitSetting| !systemd::accepts(std::slice::from_ref(setting), is_users);
    for UnitSetting { directive, .. } in settings.extract_if(.., is_refused) {
        let is_needed = UNITS.fixed.matches(&directive) || UNITS.variables.matches(&directive);
        ensure!(!is_needed, "systemd-run does not take its {directive}=");
    }
    Ok(settings)
}

impl<'a> Service<'a> {
    fn start_agent(&self, settings: &[UnitSetting]) -> anyhow::Result<UnitAgent<'a>> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "cl-doctor-{}-{}.service",
            std::process::id(),
            STARTED.fetch_add(1, Ordering::SeqCst)
        );
        let unit = Transient {
            name,
            is_users: self.unit.is_users,
        };
        let agent = Agent::start(
            unit.command(settings, self.prefix),
            &self.parent.request,
            self.parent.supervisor,
        )?;
        Ok(UnitAgent { agent, _unit: unit })
    }

    fn look(&'a self) -> anyhow::Result<(ServiceSite<'a>, Facts)> {
        let request = &self.parent.request;
        let mut in_unit = self.start_agent(&self.settings)?;
        let (start_failure, facts) = match in_unit.agent.look(request) {
            Ok(facts) => (None, facts),
            Err(error) if request.probing.is_none() || self.parent.supervisor.is_interrupted() => {
                return Err(error);
            }
            Err(error) => {
                let is_needed = |setting: &&UnitSetting| {
                    UNITS.fixed.matches(&setting.directive)
                        || UNITS.variables.matches(&setting.directive)
                };
                in_unit = self.start_agent(
                    &self
                        .settings
                        .iter()
                        .filter(is_needed)
                        .cloned()
                        .collect_vec(),
                )?;
                let mut facts = in_unit.agent.look(request)?;
                facts.view = not_started(&facts.view, &error);
                (Some(error.to_string()), facts)
            }
        };
        let time = request
            .probing
            .as_ref()
            .map(|probing| probing.time_for_trials() * TIMES_THE_USUAL_FOR_TRIALS);
        let site = ServiceSite {
            service: self,
            in_unit,
            start_failure,
            view: facts.view.clone(),
            deadline: Instant::now() + time.unwrap_or_default(),
        };
        Ok((site, facts))
    }

    fn one_trial(&self, changes: &[Change]) -> anyhow::Result<Option<View>> {
        let (mut settings, mut rest) = (self.settings.clone(), Vec::new());
        // A temporary cache folder takes the place of the one that the fix would make.
        let cache = format!("cl-doctor-{}", std::process::id());
        let folder = os::join(&self.unit.caches, &cache);
        for change in changes {
            match change {
                Change::Unit(setting) => settings::apply(&mut settings, setting.clone()),
                Change::UnitCache { executable } => {
                    settings.extend(self.unit.cache_settings(&cache, *executable))
                }
                _ => rest.push(change.clone()),
            }
        }
        let view = self
            .start_agent(&settings)
            .and_then(|mut in_unit| in_unit.agent.one_trial(&self.parent.request, rest));
        // The removal follows no link. A dynamic account's folder is in `private`.
        for made in [folder, format!("{}/private/{cache}", self.unit.caches)] {
            let _ = std::fs::remove_dir_all(os::native(&made));
        }
        view
    }
}

fn not_started(view: &View, error: &anyhow::Error) -> View {
    let mut probe = Probe::default();
    probe.together.failure = Some(Failure::message(Stage::Start, error.to_string()));
    View {
        probe: Some(probe),
        ..view.clone()
    }
}

impl Site for ServiceSite<'_> {
    fn answer(&mut self, question: Question) -> Answers {
        self.in_unit.agent.answer(question)
    }

    fn try_out(&mut self, wanted: &[Vec<Change>]) -> Vec<Trial> {
        if self.start_failure.is_none() && !wanted.iter().flatten().any(Change::is_of_unit) {
            return self.in_unit.agent.try_out(wanted);
        }
        let attempt = |changes: &Vec<Change>| {
            let has_time =
                Instant::now() < self.deadline && !self.service.parent.supervisor.is_interrupted();
            let view = has_time.then(|| {
                self.service
                    .one_trial(changes)
                    .unwrap_or_else(|error| Some(not_started(&self.view, &error)))
            });
            Trial {
                changes: changes.clone(),
                view: view.flatten(),
            }
        };
        wanted.iter().map(attempt).collect()
    }
}
