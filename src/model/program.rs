//! How a watched program fared with OpenCL.

use super::{Action, Device, Fix, Inventory, Message, Stuck};
use crate::facts::{DeviceName, FailedBuild, Overridden, Override, Process, Trace, os};
use crate::tables::{Effect, KnownProgram, PROGRAMS, ProgramSetting};

pub struct SwitchOff {
    pub subject: String,
    pub summary: String,
    pub fix: Fix,
}

impl<'a> Inventory<'a> {
    pub fn trace(&self) -> Option<&'a Trace> {
        self.facts.trace.as_ref()
    }

    /// The process that is diagnosed, if one reached for OpenCL. To have a loader mapped, as many
    /// programs do, is not yet that.
    pub fn watched_process(&self) -> Option<&'a Process> {
        let trace = self.trace()?;
        let process = trace.watched_process()?;
        let was_opened = process
            .loader_request()
            .is_some_and(|request| request.asker.is_empty() && !request.linked);
        let may_have_refused_it =
            trace.ended_badly() && (was_opened || self.unfit_loader().is_some());
        (process.has_called || !process.has_loader() || !process.started || may_have_refused_it)
            .then_some(process)
    }

    /// `None` in a trial, which the program has no part in.
    pub fn stuck(&self) -> Option<Stuck<'a>> {
        let (trace, process) = (self.trace()?, self.watched_process()?);
        if self.is_trial() {
            return None;
        }
        if let Some(failure) = process.failure(trace) {
            return Some(failure);
        }
        if !process.has_called {
            return Some(Stuck::NotLinked);
        }
        if process.has_done("clCreateContext") && trace.ended_badly() && !process.has_run_a_kernel()
        {
            return Some(Stuck::GaveUp);
        }
        if process.has_done("clCreateContext") || trace.ending.is_none() && process.asked_types == 0
        {
            return None;
        }
        let programs = self.known_programs();
        let mut variables = programs.iter().flat_map(|program| &program.variables);
        let has_chosen = variables.any(|variable| self.variable(&variable.name).is_some());
        let only_lists = programs.iter().any(|program| program.only_lists)
            || trace.looks_like_a_listing && !has_chosen;
        (trace.ended_badly() || !only_lists).then_some(Stuck::NoDevice)
    }

    /// A compiler, a linker or CMake has complained of OpenCL. No other program's output is recorded
    /// until it reaches for the loader.
    pub fn has_failed_to_build(&self) -> bool {
        let is_a_build = |run: &Trace| {
            run.ended_badly() && run.blind_spot.is_none() && self.watched_process().is_none()
        };
        let is_about_opencl = |message: &Message| message.rule.building;
        self.trace().is_some_and(|run| {
            is_a_build(run) && super::messages(&run.output).iter().any(is_about_opencl)
        })
    }

    /// The process wanted OpenCL and has not run a kernel, so a rule of its own may be why.
    pub fn may_have_declined(&self) -> bool {
        if self.is_trial() {
            return false;
        }
        match self.trace() {
            Some(trace) if trace.blind_spot.is_none() || trace.watched_process().is_some() => {
                self.watched_process().is_some_and(|process| {
                    process.has_called
                        && !process.has_run_a_kernel()
                        && process.failed_build.is_none()
                })
            }
            _ => self.facts.program.is_some(),
        }
    }

    /// The rows of the table that fit the program, under `run` or `app`.
    pub fn known_programs(&self) -> Vec<&'static KnownProgram> {
        let mut files = Vec::new();
        if let Some(trace) = self.trace() {
            match trace.watched_process() {
                Some(process) => files.extend(
                    [&process.executable]
                        .into_iter()
                        .chain(&process.script)
                        .chain(&process.known_libraries),
                ),
                None => files.push(&trace.program),
            }
        }
        if let Some(program) = &self.facts.program {
            files.extend([&program.path].into_iter().chain(&program.script));
            files.extend(program.usage.iter().flat_map(|usage| &usage.chain));
        }
        if files.is_empty() {
            return Vec::new();
        }
        let fits = |program: &&KnownProgram| {
            files
                .iter()
                .any(|file| program.has_file(file) || program.has_library(file))
        };
        PROGRAMS.iter().filter(fits).collect()
    }

    /// The program in a sentence. Unquoted, a name such as `first` would read as a word.
    pub fn program_name(&self) -> String {
        self.program_file_name()
            .map_or("your program".into(), |name| format!("`{name}`"))
    }

    pub fn program_file_name(&self) -> Option<&'a str> {
        let of_app = self
            .facts
            .program
            .as_ref()
            .map(|program| program.script.as_ref().unwrap_or(&program.path).as_str());
        let of_run = self.trace().map(|trace| {
            trace
                .watched_process()
                .map_or(trace.program.as_str(), Process::name)
        });
        of_run.or(of_app).map(os::file_name)
    }

    /// The probe's device that the watched process knew by this name.
    pub fn device_named(&self, name: &DeviceName) -> Option<&Device<'a>> {
        self.devices.iter().find(|device| {
            device.info.name == name.device_name && device.platform.name == name.platform_name
        })
    }

    /// The device on which the watched process made its context.
    pub fn taken_device(&self) -> Option<&Device<'a>> {
        self.device_named(self.watched_process()?.took.as_ref()?)
    }

    /// The build that stopped the program, on a device that builds the test kernel.
    pub fn failed_build(&self) -> Option<(&'a FailedBuild, &Device<'a>)> {
        let Stuck::Failed(_) = self.stuck()? else {
            return None;
        };
        let build = self.watched_process()?.failed_build.as_ref()?;
        Some((
            build,
            self.device_named(&build.device)
                .filter(|device| device.usable)?,
        ))
    }

    /// The variables and settings with which a known program has OpenCL turned off.
    pub fn switches_off(&self) -> Vec<SwitchOff> {
        let mut found = Vec::new();
        for program in self.known_programs() {
            for variable in program
                .variables
                .iter()
                .filter(|variable| variable.does == Effect::Disables)
            {
                let (name, Some(value)) = (&variable.name, self.variable(&variable.name)) else {
                    continue;
                };
                if variable
                    .value
                    .as_ref()
                    .is_none_or(|pattern| pattern.is_match(value))
                {
                    let summary = format!(
                        "{name} is \"{value}\", which turns OpenCL off in {}.",
                        program.name
                    );
                    found.push(SwitchOff {
                        subject: name.clone(),
                        summary,
                        fix: Fix::unset(name),
                    });
                }
            }
            found.extend(
                program
                    .settings
                    .iter()
                    .filter_map(|setting| self.setting_off(program, setting)),
            );
        }
        found
    }

    fn setting_off(&self, program: &KnownProgram, setting: &ProgramSetting) -> Option<SwitchOff> {
        let file = setting.path(self.system.user.home.as_deref())?;
        let applies = |setting: &&ProgramSetting| {
            setting.runtime.is_none()
                || self
                    .usable_devices()
                    .any(|device| device.runtime == setting.runtime)
        };
        let line_of = |setting: &ProgramSetting| {
            self.ask
                .settings_lines(&file)?
                .iter()
                .find(|line| setting.line.is_match(&line.text))
        };
        // A runtime's switch is off by default, so it may be written only as the program first runs.
        let (summary, subject) = match setting.runtime {
            None => {
                let line = self.ask.switched_off(&file)?;
                (
                    format!("{file} line {line} turns OpenCL off in {}.", program.name),
                    file.clone(),
                )
            }
            Some(runtime) => {
                let line = line_of(Some(setting).filter(applies)?)?;
                let summary = format!(
                    "{runtime} is turned off in {}, by {} in {file}.",
                    program.name, line.text
                );
                (summary, format!("{file} {runtime}"))
            }
        };
        // One switch is of no use while the other is off.
        let edits = program
            .settings
            .iter()
            .filter(applies)
            .filter_map(|setting| {
                let (new, old) = (setting.on.clone()?, line_of(setting)?.clone());
                Some(Action::ReplaceSetting {
                    file: file.clone(),
                    old,
                    new,
                })
            });
        let mut fix = Fix::likely(&setting.fix, edits);
        if !fix.actions.is_empty() {
            fix.notes.push(format!(
                "Close {} first: it writes that file as it ends.",
                program.name
            ));
        }
        Some(SwitchOff {
            subject,
            summary,
            fix,
        })
    }

    /// Without what a launcher changed.
    pub fn works_in_the_shell(&self) -> bool {
        let probe = self
            .trace()
            .and_then(|run| run.shell_view.as_ref()?.probe.as_ref());
        probe.is_some_and(|probe| probe.together.devices().any(|device| device.works()))
    }

    /// Who set this on the way from the shell to the process.
    pub fn override_of(&self, setting: &Overridden) -> Option<&'a Override> {
        self.watched_process()?
            .overrides
            .iter()
            .find(|found| found.setting == *setting)
    }

    /// A path of the table, which may start at the home folder.
    pub fn in_home(&self, path: &str) -> Option<String> {
        os::in_home(self.system.user.home.as_deref(), path)
    }
}
