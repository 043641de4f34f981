//! A diagnosis, `devices`, `test`, `app`, `run`, `log` and `report`: gathers facts, and prints them in one format.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;

use itertools::Itertools;

use super::{kernels, open_report};
use crate::cli::{Cli, Command, Format, Options};
use crate::collect::{Collector, Root, Subject};
use crate::context::{self, Whose};
use crate::diagnosis::{self, Diagnosis, Gates, Scope};
use crate::facts::{Facts, os};
use crate::files;
use crate::investigate::{Probing, investigate};
use crate::log;
use crate::model::Device;
use crate::probe::{Work, limits};
use crate::repair::quote;
use crate::report::redact::{Depth, redact};
use crate::report::{self, Style};
use crate::tables::feature_tests::FEATURE_TESTS;
use crate::watch;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn run(cli: &Cli, style: &Style, follows_on_stderr: bool) -> anyhow::Result<(String, bool)> {
    let options = &cli.options;
    let gates = cli.gates();
    let is_report = matches!(cli.command, Some(Command::Report { .. }));
    let to_stdout = options
        .output
        .as_ref()
        .is_none_or(|path| path.as_os_str() == "-");
    let mut facts = gather(cli, &gates, to_stdout && !follows_on_stderr)?;
    // A result in CI must lead to the kernel's file, and is read by those who have it.
    let is_for_ci = matches!(options.format, Some(Format::Github | Format::Junit));
    let (mut at_source, mut places) = (String::new(), Vec::new());
    if is_for_ci {
        let unredacted = diagnosis::diagnose(&facts, &gates);
        at_source = report::github::at_source(&unredacted);
        for reported in unredacted.findings {
            places.extend(reported.finding.source_errors);
        }
    }
    if options.redacts(is_report) {
        facts = redact(
            facts,
            if is_for_ci {
                Depth::AllButKernelFiles
            } else {
                Depth::Everything
            },
        )?;
    }
    let needs_devices = !options.kernel.is_empty() || !options.require.is_empty();
    ensure!(
        !needs_devices || facts.view.probe.is_some(),
        "--require and --kernel need devices, and none was run: the program does not use OpenCL, \
         is for another architecture or has its own dynamic linker, or the report has no probe"
    );
    let diagnosis = diagnosis::diagnose(&facts, &gates);
    check_choice(&diagnosis)?;
    // The log of a failed job must say why, wherever the report goes. Under `run`, standard error is the program's.
    let is_silent =
        options.quiet || options.no_reasons || is_report || cli.watched_command().is_some();
    if !to_stdout && !is_silent && !diagnosis.passes() {
        files::print(std::io::stderr(), &report::text::reasons(&diagnosis, style))?;
    }
    let paste = |markup| report::paste::render(&diagnosis, markup, options.verbose);
    let text = match options.format.unwrap_or(if is_report {
        Format::Markdown
    } else {
        Format::Text
    }) {
        Format::Text if is_report => paste(report::Markup::Plain),
        Format::Text => {
            report::text::render(&diagnosis, style, offer_to_fix(cli, &diagnosis).as_deref())
        }
        Format::Json => report::json::render(&diagnosis)?,
        Format::Markdown => paste(report::Markup::Markdown),
        Format::Bbcode => paste(report::Markup::Bbcode),
        Format::Junit => report::junit::render(&diagnosis, &places)?,
        Format::Prometheus => report::prometheus::render(&diagnosis),
        Format::Github => {
            // A container can inherit the variable without the file, which must not fail the job.
            let summary = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
            let failure = summary.and_then(|path| {
                files::append(Path::new(&path), &paste(report::Markup::Markdown)).err()
            });
            report::github::render(&diagnosis, &at_source)
                + &failure
                    .map(|error| report::github::summary_error(&error))
                    .unwrap_or_default()
        }
    };
    Ok((text, is_report || diagnosis.passes()))
}

/// The `fix` that goes with this diagnosis. A program's arguments are left out, as everywhere.
fn offer_to_fix(cli: &Cli, diagnosis: &Diagnosis) -> Option<String> {
    let (options, facts) = (&cli.options, diagnosis.machine.facts);
    let is_pasted = options.from.is_some() || matches!(cli.command, Some(Command::Log { .. }));
    if is_pasted
        || diagnosis.gates.scope != Scope::Machine
        || options.pid.is_some()
        || !facts.runs_drivers
        || facts.redacted
    {
        return None;
    }
    let user = &facts.system.user;
    let word = |text: &OsStr| quote(&os::text(text), user.shell, false);
    let whose = [("--user", &options.user), ("--unit", &options.unit)];
    let mut words = Vec::from_iter(std::env::var_os("SUDO_USER").map(|_| "sudo".into()));
    words.push("cl-doctor fix".into());
    for (option, name) in whose {
        words.extend(
            name.iter()
                .map(|name| format!("{option} {}", word(name.as_ref()))),
        );
    }
    words.extend(
        options
            .require
            .iter()
            .map(|wanted| format!("--require {}", word(wanted.text.as_ref()))),
    );
    match (&cli.command, cli.watched_command()) {
        (Some(Command::App { program }), _) => words.push(format!("app {}", word(program))),
        (_, Some([program])) => words.push(format!("run -- {}", word(program))),
        // Its arguments are never printed, since they may hold secrets.
        (_, Some([program, ..])) => {
            words = vec![format!(
                "put `{} run --` before your {} command",
                words.join(" "),
                word(program)
            )]
        }
        _ => {}
    }
    Some(words.join(" "))
}

fn gather(cli: &Cli, gates: &Gates, takes_stdout: bool) -> anyhow::Result<Facts> {
    let options = &cli.options;
    if let Some(path) = &options.from {
        return open_report(path);
    } else if let Some(Command::Log { file }) = &cli.command {
        log::compile_ahead();
        let text = files::read_text(file)?;
        // A JSON report holds its own facts.
        let report = text
            .contains("\"facts\"")
            .then(|| report::json::open(&text).ok());
        return Ok(report.flatten().unwrap_or_else(|| log::read(&text)));
    }
    let mut collector = Collector::new(
        options
            .root
            .as_deref()
            .map(Root::image)
            .transpose()?
            .unwrap_or_default(),
    );
    let probing = Probing {
        timeout: options.timeout.unwrap_or(DEFAULT_TIMEOUT),
        work: work(options, gates)?,
        show_progress: !options.quiet,
    };
    if let Some(command) = cli.watched_command() {
        return watch::examine(collector, command, takes_stdout, probing, gates);
    }
    limits::lift_own(&collector.restrictions);
    let probing = (!options.no_probe && options.root.is_none()).then_some(probing);
    let program = match &cli.command {
        Some(Command::App { program }) => Some(program_of(program)?),
        _ => None,
    };
    let whose = options
        .user
        .as_deref()
        .map(Whose::Account)
        .or(options.pid.map(Whose::Process))
        .or(options.unit.as_deref().map(Whose::Unit));
    collector.subject = program
        .as_ref()
        .map(|name| Subject::find(&collector, name))
        .transpose()?;
    if let Some(whose) = whose {
        return context::examine(&collector, &whose, probing, gates);
    }
    let mut facts = collector.facts();
    facts.context = context::of_sudo_caller(&collector, &facts.system.user);
    investigate(&collector, facts, probing.as_ref(), gates)
}

fn program_of(name: &OsStr) -> anyhow::Result<String> {
    let Some(entry) = watch::read_menu_entry(Path::new(name))? else {
        return Ok(os::text(name));
    };
    ensure!(
        os::file_name(&entry.program) != "env",
        "{} changes its program's variables, which only `cl-doctor run` follows",
        name.display()
    );
    Ok(os::text(entry.program))
}

/// `test` runs every feature test, and a diagnosis those that a requirement names.
fn work(options: &Options, gates: &Gates) -> anyhow::Result<Work> {
    let tests = match gates.scope {
        Scope::Tests => FEATURE_TESTS.iter().collect_vec(),
        _ => gates
            .requirements
            .iter()
            .flat_map(|requirement| requirement.tests())
            .collect(),
    };
    Ok(Work {
        kernels: kernels::read(options)?,
        tests: tests.iter().map(|test| test.name.into()).unique().collect(),
        are_required: gates.scope != Scope::Tests,
        device: gates.device.clone(),
    })
}

/// A choice of no device, or a test that was never run, must not pass for a result.
fn check_choice(diagnosis: &Diagnosis) -> anyhow::Result<()> {
    let (gates, chosen) = (diagnosis.gates, diagnosis.chosen_devices());
    if let Some(choice) = gates.device.as_ref().filter(|_| diagnosis.machine.works()) {
        ensure!(
            !chosen.is_empty(),
            "no device matches {}: `cl-doctor devices` lists them",
            choice.0
        );
    }
    let is_tested = |device: &&Device| {
        FEATURE_TESTS
            .iter()
            .all(|test| device.result_of(test).is_some())
    };
    ensure!(
        gates.scope != Scope::Tests || chosen.iter().all(is_tested),
        "the report holds no tests: save one with `cl-doctor test --format json`"
    );
    Ok(())
}
