//! `cl-doctor run`: watches the program, and then diagnoses OpenCL in the place of its process.

mod folder;
mod launch;
pub mod menu_entry;
mod process;
mod records;
mod signals;
#[allow(dead_code)]
#[path = "watcher/wire.rs"]
mod wire;
// Only so that `cargo fmt` finds the watcher, which build.rs compiles.
#[cfg(any())]
#[path = "watcher/lib.rs"]
mod watcher;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Context, bail};
use itertools::Itertools;

use crate::collect::{Collector, Subject};
use crate::diagnosis::Gates;
use crate::facts::{Exec, Facts, KernelMount, Kind, Question, STANDARD_VENDORS, Trace, os};
use crate::files;
use crate::investigate::{Probing, investigate};
use crate::log;
use crate::model;
use crate::probe::{Code, Prober, UserKernel, Work, limits};
use crate::tables::feature_tests::FEATURE_TESTS;
use crate::tables::{PROGRAMS, PUBLIC};
use menu_entry::MenuEntry;
#[cfg(any(test, fuzzing))]
pub use records::parse;
use {launch::MARKER_VARIABLE, process::TracedProcess};

const MAX_PROCESSES: usize = 16;
const LAST_LINES: usize = 5;
const GIVING_UP: [&str; 10] = [
    "skip",
    "fall",
    "suitable",
    "unsupported",
    "not support",
    "disabl",
    "ignor",
    "reject",
    "without",
    "no gpu",
];
const OF_OPENCL: [&str; 5] = ["opencl", "gpu", "device", "accel", "cpu"];

pub fn examine(
    mut collector: Collector,
    command: &[OsString],
    report_takes_stdout: bool,
    mut probing: Probing,
    gates: &Gates,
) -> anyhow::Result<Facts> {
    let Some((program, arguments)) = command.split_first() else {
        bail!("name the program to run")
    };
    // The program may load modules and make nodes, as a probe may.
    let mut facts = collector.facts();
    read_settings(&collector, &mut facts);
    let entry = read_menu_entry(Path::new(program))?;
    let mut process = Command::new(
        entry
            .as_ref()
            .map_or(program.as_os_str(), |entry| entry.program.as_ref()),
    );
    if let Some(entry) = &entry {
        process.args(&entry.arguments);
        entry
            .folder
            .as_ref()
            .map(|folder| process.current_dir(folder));
    }
    process.args(arguments);
    if report_takes_stdout {
        process.stdout(std::io::stderr());
    }
    let (paths, program) = (needed_paths(&collector, &facts), os::text(program));
    let (ending, records) = launch::watch(process, &facts.system, &paths).map_err(|error| {
        // The kernel says "no such file" of a script whose interpreter is missing, too.
        let is_script = collector.root.inspect(&program).kind == Kind::File
            && collector
                .root
                .head(&program, 2)
                .is_some_and(|head| head == b"#!");
        let why = Subject::find(&collector, &program).err();
        why.filter(|_| is_script && entry.is_none())
            .unwrap_or(error)
    })?;
    let output = without_arguments(&records.output, arguments);
    limits::lift_own(&collector.restrictions);

    let lines = output
        .lines()
        .flat_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty()));
    let mut trace = Trace {
        program,
        ending,
        blind_spot: records.blind_spot,
        output: log::read(&output).log.unwrap_or_default(),
        last_lines: lines
            .tail(LAST_LINES)
            .map(|line| line.trim().chars().take(300).collect())
            .collect(),
        looks_like_a_listing: !gives_up(&output),
        ..Trace::default()
    };
    let mut traced = records.processes;
    for own in &mut traced {
        own.process.executable = own.execs.last().map(Exec::file).unwrap_or_default();
    }
    let processes = traced.iter().map(|own| &own.process).collect_vec();
    if let Some(position) = model::process_to_diagnose(&trace, &processes) {
        traced[position..].rotate_left(1);
    }
    traced.drain(..traced.len().saturating_sub(MAX_PROCESSES));
    for own in &mut traced {
        if entry.is_some() {
            own.execs.insert(0, as_launcher(&collector, &trace.program));
        }
        describe_origin(&collector, own);
    }
    trace.processes = traced.iter().map(|own| own.process.clone()).collect();

    let own_folder = std::env::current_dir();
    match traced.pop() {
        Some(watched) => {
            if !watched.process.overrides.is_empty() && watched.process.missing_paths.is_empty() {
                let prober = Prober::new(
                    probing.timeout,
                    facts.hardware.gpus.len(),
                    &collector.restrictions,
                )?;
                let mut setup = collector.probe_setup(None, &[]);
                setup.view.probe = Some(prober.probe(&setup, &Work::default())?);
                trace.shell_view = Some(setup.view);
            }
            adopt_settings_of(&mut collector, &mut probing, watched);
        }
        None => collector.subject = Subject::find(&collector, &trace.program).ok(),
    }
    facts.trace = Some(trace);
    let facts = investigate(&collector, facts, Some(&probing), gates);
    // The output may be named by a relative path.
    own_folder.and_then(std::env::set_current_dir).ok();
    facts
}

/// Programs repeat their arguments, which are private. Options and the words of the trade stay,
/// since messages are known by them.
fn without_arguments(output: &str, arguments: &[OsString]) -> String {
    let arguments = arguments
        .iter()
        .map(|argument| argument.to_string_lossy())
        .collect_vec();
    let values = arguments
        .iter()
        .filter_map(|argument| match argument.split_once('=') {
            Some((_, value)) => Some(value),
            None => Some(&**argument).filter(|argument| !argument.starts_with('-')),
        });
    let is_private = |value: &&str| {
        value.len() > 3
            && !value
                .split(|c: char| !c.is_alphanumeric())
                .all(|word| PUBLIC.has(word))
    };
    let private = values.filter(is_private).collect_vec();
    match AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(&private)
    {
        Ok(finder) => finder.replace_all(output, &vec!["(argument)"; private.len()]),
        Err(_) => String::new(),
    }
}

/// `None` for any other file.
pub fn read_menu_entry(path: &Path) -> anyhow::Result<Option<MenuEntry>> {
    if path.extension().is_none_or(|ending| ending != "desktop") || !path.is_file() {
        return Ok(None);
    }
    let entry = menu_entry::parse(&files::read_text(path)?);
    let problem = || format!("{} has no Exec line that can be read", path.display());
    entry.with_context(problem).map(Some)
}

/// darktable and LibreOffice turn their own setting off when they find no device.
fn read_settings(collector: &Collector, facts: &mut Facts) {
    let settings = PROGRAMS.iter().flat_map(|program| &program.settings);
    for file in settings.filter_map(|setting| setting.path(facts.system.user.home.as_deref())) {
        collector.answer(Question::SwitchedOff(file), &mut facts.answers);
    }
}

fn as_launcher(collector: &Collector, menu_entry: &str) -> Exec {
    Exec {
        executed: menu_entry.into(),
        folder: std::env::current_dir().map(os::text).unwrap_or_default(),
        environment: collector.environment.clone(),
        ..Exec::default()
    }
}

/// The paths that a sandbox must let in for OpenCL to work.
fn needed_paths(collector: &Collector, facts: &Facts) -> Vec<String> {
    let view = collector.probe_setup(None, &[]).view;
    let mut paths = vec![STANDARD_VENDORS.into(), view.vendors.folder.path.clone()];
    paths.extend(
        view.loader
            .in_use()
            .map(|(loader, _)| loader.real_path.clone()),
    );
    for icd in &view.icds {
        paths.push(icd.path().into());
        paths.extend(icd.driver().map(|driver| driver.real_path.clone()));
    }
    paths.extend(facts.hardware.nodes.keys().cloned());
    paths.extend(
        [KernelMount::Sys, KernelMount::Proc, KernelMount::Dev].map(|mount| mount.sign().into()),
    );
    paths.extend(["/etc/ld.so.cache", "/etc/alternatives"].map(String::from));
    paths
        .into_iter()
        .unique()
        .filter(|path| collector.root.exists(path))
        .collect()
}

/// Names the process's script and launchers, and finds who changed its variables and limits.
fn describe_origin(collector: &Collector, traced: &mut TracedProcess) {
    let TracedProcess {
        process,
        execs,
        environment,
        files,
        ..
    } = traced;
    if let Some((own, launchers)) = execs.split_last() {
        process.script = collector.script_of(own);
        let names = launchers.iter().map(|exec| collector.name_of(exec));
        process.launchers = names
            .dedup()
            .filter(|name| name != process.name())
            .collect();
    }
    if let Some(build) = &mut process.failed_build {
        let is_among_them = |value: &String| {
            value.trim().len() > 2
                && value.trim().starts_with('-')
                && build.options.contains(value.trim())
        };
        build.options_from = environment
            .0
            .iter()
            .filter(|(_, value)| is_among_them(value))
            .map(|(name, _)| name.clone())
            .collect();
    }
    process.uid = files.id("Uid");
    let ignored = files.mask("SigIgn");
    process.ignores_sigchld = ignored.is_some_and(|mask| mask >> (libc::SIGCHLD - 1) & 1 == 1);
    process.variables = environment.recorded();
    process.restrictions = collector.restrictions_of(files);
    process.overrides = collector.overrides(execs, environment, &process.restrictions);
    if environment.get(MARKER_VARIABLE).is_none()
        && let Some(changer) = collector.changer_of(MARKER_VARIABLE, execs, environment)
    {
        let script = execs[..=changer]
            .iter()
            .rev()
            .find_map(|exec| collector.script_of(exec));
        process.variables_cleared_by = Some(script.unwrap_or(execs[changer].executable.clone()));
    }
}

fn gives_up(output: &str) -> bool {
    let has = |line: &str, words: &[&str]| words.iter().any(|word| line.contains(word));
    let lower = output.to_lowercase();
    lower
        .lines()
        .any(|line| has(line, &GIVING_UP) && has(line, &OF_OPENCL))
}

/// From here on, probes and trials have the process's variables, limits and folder.
fn adopt_settings_of(collector: &mut Collector, probing: &mut Probing, watched: TracedProcess) {
    let process = watched.process;
    // The process's variables may name paths that mean something else outside its sandbox.
    if !process.missing_paths.is_empty() {
        return;
    }
    let kernel = |source, options, demand| UserKernel {
        path: "kernel".into(),
        code: Code::Source(source),
        folder: None,
        options,
        demand,
    };
    if let Some(build) = &process.failed_build
        && !watched.source.is_empty()
    {
        let options = String::from_utf8_lossy(&os::bytes(&build.options)).into_owned();
        probing.work.kernels = vec![kernel(watched.source, options, None)];
    } else if process.refused.is_some() {
        let source = "__kernel void k(__global int *unused) {}".into();
        probing.work.kernels = vec![kernel(source, String::new(), process.refused.clone())];
    }
    // Whether a crash in the driver is the driver's fault shows in whether it crashes on our kernels too.
    if process.took.is_some() && process.crash.as_ref().is_some_and(|crash| crash.in_opencl) {
        probing.work.tests = FEATURE_TESTS.iter().map(|test| test.name.into()).collect();
        probing.work.are_required = false;
    }
    // A folder that is gone or closed leaves ours, which is as near as can be had.
    std::env::set_current_dir(os::native(&watched.folder)).ok();
    collector.subject = Subject::find(collector, &process.executable).ok();
    if let Some(subject) = &mut collector.subject {
        subject.seen = process.loader_request().cloned();
    }
    collector.environment = watched.environment;
    collector.restrictions = process.restrictions;
}
