//! The command line. Help, the manual page and the completions all come from here.

mod senseless;

use clap::FromArgMatches;
use clap::parser::ValueSource;
use itertools::Itertools;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::commands::explain;
use crate::diagnosis::requirements::Requirement;
use crate::diagnosis::{Gates, Scope};
use crate::facts::DeviceChoice;
use crate::model::CheckId;

const AFTER_HELP: &str = "\
Exit status:
  0  OpenCL works, or the requirements are met
  1  it does not, or a gate failed
  2  cl-doctor could not do its job: bad usage, or unreadable input

Only `fix` and `undo` change anything, and they ask first. A diagnosis needs root only to look at
another account or a service.";

/// Finds why OpenCL is broken. `cl-doctor fix` mends it, and `cl-doctor report` asks for help
#[derive(Parser)]
#[command(name = "cl-doctor", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Diagnose, show a fix, ask, apply it and check again, until OpenCL works
    Fix {
        #[command(subcommand)]
        of: Option<FixOf>,
    },
    /// Undo the last `fix`
    Undo,
    /// Show each device: its number, versions, features and limits
    Devices,
    /// Try each feature that each device claims
    Test,
    /// Diagnose OpenCL as PROGRAM sees it, without running PROGRAM
    App {
        /// A path, a name on PATH, a shared library, or a script
        program: OsString,
    },
    /// Run PROGRAM once, watch it use OpenCL, and diagnose that
    Run(Program),
    /// Diagnose pasted output from any machine
    Log {
        /// A file, or - for standard input
        file: PathBuf,
    },
    /// Print a redacted report to paste on a forum
    Report {
        #[command(subcommand)]
        of: Option<ReportOf>,
        /// Report on one run of this program, as `report run` does
        #[arg(last = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// Explain a check or an OpenCL error code, or list the checks
    Explain {
        /// A check's id, a number such as -11, or a name such as CL_BUILD_PROGRAM_FAILURE
        #[arg(value_name = "ID|CODE", allow_negative_numbers = true)]
        topic: Option<String>,
    },
    /// Show what differs between two saved JSON reports
    Diff { old: PathBuf, new: PathBuf },
    /// Diagnose many saved reports, and group their nodes by cause
    Fleet {
        /// A report, or a folder of them. A node is named by its file's stem
        #[arg(required = true, value_name = "REPORT|DIR")]
        reports: Vec<PathBuf>,
    },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print a file that is generated for packages and docs
    #[command(hide = true)]
    Generate { what: Generated },
}

#[derive(Subcommand)]
pub enum FixOf {
    /// Mend OpenCL for PROGRAM, without running PROGRAM
    App { program: OsString },
    /// Mend what stops PROGRAM, running it to find out and, if you agree, again to check
    Run(Program),
}

#[derive(Subcommand)]
pub enum ReportOf {
    /// Report on one run of PROGRAM. Its arguments are left out
    Run(Program),
}

#[derive(Args)]
pub struct Program {
    /// The program, and its arguments. Its output goes to standard error
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Manual,
    Schema,
    Checks,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Bbcode,
    Junit,
    Github,
    Prometheus,
}

#[derive(Args)]
pub struct Options {
    /// The output's format [default: text; for report, markdown]
    #[arg(long, global = true)]
    pub format: Option<Format>,
    /// Write to FILE, whole or not at all
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Show all evidence, notes and alternatives
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Show the verdict alone, and no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// When to use colour [default: auto]
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
    /// Hide what may be private, as a report does
    #[arg(long, global = true, conflicts_with = "no_redact")]
    pub redact: bool,
    /// Keep names, paths and values in a report
    #[arg(long, global = true)]
    pub no_redact: bool,
    /// With --output, do not say on standard error why the run fails. `fix` says that itself
    #[arg(long, global = true, hide = true)]
    pub no_reasons: bool,

    /// Do not ask. What could cost a display or packages still needs a terminal
    #[arg(long, global = true, help_heading = "Fix and undo")]
    pub yes: bool,
    /// Diagnose, and only show what would be done
    #[arg(long, global = true, help_heading = "Fix and undo")]
    pub dry_run: bool,
    /// List the runs of `fix` that `undo` can take back
    #[arg(long, global = true, conflicts_with_all = ["yes", "dry_run"], help_heading = "Fix and undo")]
    pub list: bool,

    /// Pass only if working devices meet these, such as gpu,vendor=nvidia,count=2 (repeatable)
    ///
    /// Conditions are gpu, cpu, accelerator, any, vendor=TEXT, name=TEXT, platform=TEXT, count=NUMBER,
    /// opencl=VERSION, opencl-c=VERSION, spir-v=VERSION, memory=SIZE, max-alloc=SIZE, extension=NAME,
    /// and the name of any test of `cl-doctor test`, such as images or doubles.
    #[arg(long, global = true, value_name = "CONDITIONS", help_heading = "Gates")]
    pub require: Vec<Requirement>,
    /// Fail on any error or warning
    #[arg(long, global = true, help_heading = "Gates")]
    pub strict: bool,
    /// Leave this check out of the fixes and the gates (repeatable)
    #[arg(long, global = true, value_name = "ID", value_parser = explain::known_id, help_heading = "Gates")]
    pub ignore: Vec<CheckId>,
    /// Also build this .cl or .spv file, or those in this folder, on each device (repeatable)
    #[arg(long, global = true, value_name = "FILE|DIR", help_heading = "Gates")]
    pub kernel: Vec<PathBuf>,
    /// Options for building --kernel
    #[arg(
        long,
        global = true,
        value_name = "TEXT",
        allow_hyphen_values = true,
        help_heading = "Gates"
    )]
    pub build_options: Option<String>,

    /// For devices and test: a number such as 0.1, a type such as gpu, or a part of a name
    #[arg(long, global = true, value_name = "INDEX|TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = "What to examine")]
    pub device: Option<String>,
    /// Diagnose OpenCL as this account sees it
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        help_heading = "What to examine"
    )]
    pub user: Option<String>,
    /// Diagnose OpenCL as this running process sees it
    #[arg(long, global = true, value_parser = clap::value_parser!(i32).range(1..), help_heading = "What to examine")]
    pub pid: Option<i32>,
    /// Diagnose OpenCL under the settings of this systemd service, without touching it
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        help_heading = "What to examine"
    )]
    pub unit: Option<String>,
    /// Diagnose a saved JSON report, and not this machine
    #[arg(
        long,
        global = true,
        value_name = "REPORT.json",
        help_heading = "What to examine"
    )]
    pub from: Option<PathBuf>,
    /// Examine an unpacked image or a mounted system, without running anything
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = "What to examine"
    )]
    pub root: Option<PathBuf>,
    /// Read files only, and run no driver
    #[arg(long, global = true, help_heading = "What to examine")]
    pub no_probe: bool,
    /// How long a driver may take for one stage [default: 30]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds, help_heading = "What to examine")]
    pub timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse::<f64>()
        .ok()
        .filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds from 0.01 to 86400")
}

impl Options {
    /// Every format but text and JSON is made to be published.
    pub fn redacts(&self, is_report: bool) -> bool {
        let is_published = !matches!(self.format, None | Some(Format::Text | Format::Json));
        self.redact || (is_report || is_published) && !self.no_redact
    }
}

impl Cli {
    pub fn from_arguments() -> anyhow::Result<Self> {
        let mut arguments: Vec<OsString> = std::env::args_os().collect();
        // clap drops the values that a repeatable option has before a subcommand if it has more
        // after it.
        let definition = Self::command();
        let is_subcommand = |at: &usize| {
            let is_named = arguments
                .get(*at)
                .is_some_and(|word| definition.find_subcommand(word).is_some());
            is_named
                && Self::try_parse_from(arguments.iter().take(*at))
                    .is_ok_and(|before| before.command.is_none())
        };
        if let Some(leading) = (1..arguments.len())
            .find(is_subcommand)
            .and_then(|at| arguments.get_mut(1..=at))
        {
            leading.rotate_right(1);
        }
        let matches = definition.clone().get_matches_from(arguments);
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let names = definition
            .get_arguments()
            .filter(|option| is_given(option.get_id().as_str()));
        let names = names.filter_map(|option| Some(format!("--{}", option.get_long()?)));
        // Every command takes these.
        let given = names
            .filter(|name| name != "--output" && name != "--no-reasons")
            .collect_vec();
        let cli = Self::from_arg_matches(&matches)?;
        cli.refuse_senseless_options(&given.iter().map(String::as_str).collect_vec())?;
        Ok(cli)
    }

    pub fn gates(&self) -> Gates {
        let options = &self.options;
        Gates {
            requirements: options.require.clone(),
            strict: options.strict,
            ignored: options.ignore.clone(),
            device: options.device.clone().map(DeviceChoice),
            scope: match self.command {
                Some(Command::Devices) => Scope::Devices,
                Some(Command::Test) => Scope::Tests,
                _ => Scope::Machine,
            },
        }
    }

    /// What `run` or `report` is to run.
    pub fn watched_command(&self) -> Option<&[OsString]> {
        match self.command.as_ref()? {
            Command::Run(program)
            | Command::Fix {
                of: Some(FixOf::Run(program)),
            }
            | Command::Report {
                of: Some(ReportOf::Run(program)),
                ..
            } => Some(&program.command),
            Command::Report { command, .. } if !command.is_empty() => Some(command),
            _ => None,
        }
    }
}
