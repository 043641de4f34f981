//! Diagnoses again in a fresh process: in this shell as the fixes would leave it, in a new login,
//! and in a new terminal.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use itertools::Itertools;

use crate::cli::{self, Cli, FixOf};
use crate::collect::{Collector, Root, startup};
use crate::diagnosis::{Diagnosis, RankedFix};
use crate::facts::{Facts, Shell, User, os};
use crate::files;
use crate::model::{Action, FixKind, Severity};
use crate::plumbing::{ends_within, temporary_folders};
use crate::repair::{Role, apply, quote};
use crate::report;

/// The time allowed for a shell to start, and for files to be read.
const TIME_TO_LOOK: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Place {
    Here,
    #[strum(to_string = "after your next login")]
    Login,
    #[strum(to_string = "in a new terminal")]
    Terminal,
}

/// What the fixes so far mean for a process that is started from this one.
#[derive(Clone, Default)]
pub struct Session {
    /// What the user is to type into their shell.
    commands: Vec<String>,
    /// The `ulimit` and `umask` commands among them, which a new login would inherit.
    limits: Vec<String>,
    groups: Vec<String>,
}

impl Session {
    pub fn take_in(&mut self, fix: &RankedFix, place: Place) {
        let typed = fix
            .bash
            .steps
            .iter()
            .filter(|step| step.role == Role::Session && place == Place::Here);
        for command in typed.map(|step| step.operation.subject().to_owned()) {
            if command.starts_with("ulimit") || command.starts_with("umask") {
                self.limits.push(command.clone());
            }
            self.commands.push(command);
        }
        self.groups
            .extend(fix.actions.iter().filter_map(|action| match action {
                Action::JoinGroup(group) => Some(group.clone()),
                _ => None,
            }));
    }
}

pub struct Checker {
    collector: Collector,
    user: User,
    executable: String,
    /// The options of a diagnosis, and then `app` or `run` with its program.
    options: Vec<String>,
    subcommand: Vec<String>,
    /// The fix is for another account or a service, which each diagnosis enters afresh.
    is_for_another: bool,
    pub session: Session,
}

impl Checker {
    pub fn new(cli: &Cli) -> anyhow::Result<Self> {
        let (given, collector) = (&cli.options, Collector::new(Root::default()));
        let user = collector.user().clone();
        let subcommand = match &cli.command {
            Some(cli::Command::Fix {
                of: Some(FixOf::App { program }),
            }) => vec!["app".into(), "--".into(), os::text(program)],
            _ => match cli.watched_command() {
                Some(words) => ["run".into(), "--".into()]
                    .into_iter()
                    .chain(words.iter().map(os::text))
                    .collect(),
                None => Vec::new(),
            },
        };
        // Whoever types `sudo cl-doctor fix` wants OpenCL to work for themselves, and not for root.
        let caller = user
            .sudo_user
            .as_ref()
            .filter(|_| given.unit.is_none() && cli.watched_command().is_none());
        let account = given.user.as_ref().or(caller);
        let mut options = Vec::new();
        options.extend(account.map(|name| format!("--user={name}")));
        options.extend(given.unit.iter().map(|name| format!("--unit={name}")));
        options.extend(
            given
                .require
                .iter()
                .map(|requirement| format!("--require={}", requirement.text)),
        );
        options.extend(given.ignore.iter().map(|id| format!("--ignore={id}")));
        options.extend(
            given
                .timeout
                .map(|time| format!("--timeout={}", time.as_secs_f64())),
        );
        Ok(Self {
            executable: os::text(std::env::current_exe().context("cannot find its own file")?),
            is_for_another: account.is_some() || given.unit.is_some(),
            options: options.iter().map(os::text).collect(),
            subcommand,
            collector,
            user,
            session: Session::default(),
        })
    }

    /// The person at the keyboard.
    pub fn account(&self) -> &str {
        self.user.sudo_user.as_ref().unwrap_or(&self.user.name)
    }

    pub fn sudo(&self) -> &'static str {
        if self.user.sudo_user.is_some() {
            "sudo "
        } else {
            ""
        }
    }

    /// The one that each diagnosis runs.
    pub fn program(&self) -> Option<&str> {
        match &self.subcommand[..] {
            [run, _, program, ..] if run == "run" => Some(program),
            _ => None,
        }
    }

    pub fn diagnose(&self, place: Place) -> anyhow::Result<Facts> {
        // A program may need what the user has set up by hand in this shell.
        let subcommand = if place == Place::Here {
            &self.subcommand[..]
        } else {
            &[]
        };
        self.examine(place, &[&self.options, subcommand].concat(), None)
    }

    /// Whether OpenCL could fare otherwise there than in these facts. It runs no driver.
    pub fn differs(&self, place: Place, facts: &Facts) -> bool {
        let is_about_the_shell = self.subcommand.is_empty() || !self.session.commands.is_empty();
        if self.is_for_another || self.user.sudo_user.is_some() || !is_about_the_shell {
            return false;
        }
        let essence = |facts: &Facts| {
            let (view, restrictions) = (&facts.view, &facts.view.restrictions);
            (
                view.variables.clone(),
                view.linker_on_path,
                restrictions.limits.clone(),
                restrictions.umask,
            )
        };
        let there = self.examine(place, &["--no-probe".into()], Some(TIME_TO_LOOK));
        there.is_ok_and(|there| essence(&there) != essence(facts))
    }

    fn examine(
        &self,
        place: Place,
        arguments: &[String],
        deadline: Option<Duration>,
    ) -> anyhow::Result<Facts> {
        let scratch = temporary_folders().next();
        let scratch = scratch.context("cannot make a temporary folder")?;
        let file = scratch.path().join("report.json");
        let own = [
            self.executable.clone(),
            "--format=json".into(),
            "--no-reasons".into(),
            "-o".into(),
            os::text(&file),
        ];
        let mut command = self.command(place, &[&own, arguments].concat());
        let mut child = command.spawn().context("cannot start a shell")?;
        if deadline.is_some_and(|time| !ends_within(&mut child, time)) {
            crate::probe::kill_group(&mut child, Duration::ZERO);
        }
        child.wait()?;
        if !file.exists() {
            bail!("the diagnosis did not finish");
        }
        let mut facts = report::json::open(&files::read_text(&file)?)?;
        facts.system.user.shell = self.user.shell;
        Ok(facts)
    }

    fn command(&self, place: Place, words: &[String]) -> Command {
        let exec = |words: &[&str], shell| {
            format!(
                "exec {}",
                words.iter().map(|word| quote(word, shell, false)).join(" ")
            )
        };
        let (login_shell, words) = (
            self.collector.login_shell(),
            words.iter().map(String::as_str).collect_vec(),
        );
        let syntax = os::file_name(&login_shell).parse().unwrap_or_default();
        let in_shell =
            |flag, line: &str, outer| exec(&[&login_shell, flag, "-c", &os::text(line)], outer);
        let (typed, line) = match place {
            Place::Here => (&self.session.commands, exec(&words, Shell::Bash)),
            Place::Login => (
                &self.session.limits,
                in_shell("-l", &exec(&words, syntax), Shell::Bash),
            ),
            Place::Terminal => {
                let terminal = in_shell("-i", &exec(&words, syntax), syntax);
                (&self.session.limits, in_shell("-l", &terminal, Shell::Bash))
            }
        };
        let mut line = typed.iter().chain([&line]).join("\n");
        // sg gives a process a group that its account has joined since the login.
        let has_sg = self
            .collector
            .environment
            .which(&self.collector.root, "sg")
            .is_some();
        for group in self
            .session
            .groups
            .iter()
            .filter(|_| has_sg && !self.is_for_another)
        {
            let in_bash = format!("exec bash -c '{}'", line.replace('\'', r"'\''"));
            line = exec(&["sg", group, "-c", &os::text(in_bash)], Shell::Bash);
        }
        let mut command = apply::shell();
        command.arg(line);
        if place != Place::Here {
            command
                .env_clear()
                .env("HISTFILE", "/dev/null")
                .envs(self.collector.login_environment().native());
            startup::detach(
                command
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null()),
            );
        }
        command
    }
}

/// The state of the machine, which is compared before and after a fix.
pub struct Standing {
    /// Each working device, with its ICD file. The keys of namesakes change when one of them goes.
    devices: Vec<(String, Option<String>)>,
    alarms: HashSet<String>,
    passes: bool,
}

impl Standing {
    pub fn of(diagnosis: &Diagnosis) -> Self {
        let devices = diagnosis.machine.usable_devices();
        let alarms = diagnosis
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note);
        Self {
            devices: devices
                .map(|device| (device.to_string(), device.icd.map(|icd| icd.path().into())))
                .collect(),
            alarms: alarms.map(|finding| finding.key()).collect(),
            passes: diagnosis.passes(),
        }
    }

    /// Why the fix that led from this to `after` must be taken back.
    pub fn objection(&self, fix: &RankedFix, after: &Self) -> Option<String> {
        // The user has agreed to do without a driver that the fix disables.
        let is_given_up = |icd: &Option<String>| {
            fix.kind == FixKind::Workaround
                || icd
                    .iter()
                    .any(|path| fix.actions.contains(&Action::Disable(path.clone())))
        };
        let counts = |standing: &Self| {
            standing
                .devices
                .iter()
                .map(|(name, _)| name.clone())
                .counts()
        };
        let kept = self
            .devices
            .iter()
            .filter(|(_, icd)| !is_given_up(icd))
            .map(|(name, _)| name)
            .counts();
        let now = counts(after);
        // An upgrade can rename a device, and loses none by that.
        let is_renamed = fix.actions.iter().any(|action| action.need().is_some())
            && after.devices.len() >= self.devices.len();
        let lost = kept
            .iter()
            .find(|(name, count)| now.get(**name).unwrap_or(&0) < count);
        if let Some((name, _)) = lost.filter(|_| !is_renamed) {
            return Some(format!("After this change, {name} no longer works."));
        }
        if self.passes && !after.passes {
            return Some("After this change, OpenCL no longer works.".into());
        }
        let is_better = after.devices.len() > self.devices.len()
            || after.passes && !self.passes
            || fix.resolves.iter().any(|key| !after.alarms.contains(key));
        (!is_better && fix.afterwards.is_none()).then(|| "That did not help.".into())
    }
}
