//! Carries out a command line. Each subcommand returns its text, and whether all is well.

mod diagnose;
mod diff;
pub mod explain;
mod fleet;
mod generate;
mod kernels;
pub mod style;

use std::path::Path;

use anyhow::{Context, ensure};

use self::style::style;
use crate::cli::{Cli, Command, Format};
use crate::facts::Facts;
use crate::files;
use crate::fix;
use crate::report;

/// Says whether all is well.
pub fn run(cli: Cli) -> anyhow::Result<bool> {
    let options = &cli.options;
    protect_inputs(&cli)?;
    // As with time(1), the program's output stays its own.
    let follows_on_stderr = matches!(cli.command, Some(Command::Run(_)))
        && options.output.is_none()
        && options.format.is_none_or(|format| format == Format::Text);
    let style = match follows_on_stderr {
        true => style(options, std::io::stderr()),
        false => style(options, std::io::stdout()),
    };
    let (text, passed) = match &cli.command {
        Some(Command::Fix { .. }) => return fix::fix(&cli, &cli.gates(), &style),
        Some(Command::Undo) => return fix::undo::undo(options, &style),
        None
        | Some(
            Command::Devices
            | Command::Test
            | Command::App { .. }
            | Command::Run(_)
            | Command::Log { .. }
            | Command::Report { .. },
        ) => diagnose::run(&cli, &style, follows_on_stderr)?,
        Some(Command::Explain { topic }) => (explain::explain(topic.as_deref(), &style)?, true),
        Some(Command::Diff { old, new }) => diff::run(old, new, options, &style)?,
        Some(Command::Fleet { reports }) => fleet::run(reports, &cli, &style)?,
        Some(Command::Completions { shell }) => (generate::completions(*shell)?, true),
        Some(Command::Generate { what }) => (generate::run(*what)?, true),
    };
    match follows_on_stderr {
        true => files::print(std::io::stderr(), &text)?,
        false => files::write(options.output.as_deref(), &text)?,
    }
    Ok(passed)
}

fn protect_inputs(cli: &Cli) -> anyhow::Result<()> {
    let Some(output) = &cli.options.output else {
        return Ok(());
    };
    let named: Vec<&Path> = match &cli.command {
        Some(Command::Log { file }) => vec![file],
        Some(Command::Diff { old, new }) => vec![old, new],
        Some(Command::Fleet { reports }) => reports.iter().map(AsRef::as_ref).collect(),
        Some(Command::App { program }) => vec![Path::new(program)],
        _ => cli
            .watched_command()
            .into_iter()
            .flatten()
            .take(1)
            .map(Path::new)
            .collect(),
    };
    let kernels = kernels::files(&cli.options.kernel)?;
    let mut inputs = named
        .into_iter()
        .chain(cli.options.from.as_deref())
        .chain(kernels.iter().map(AsRef::as_ref));
    ensure!(
        !inputs.any(|input| files::would_overwrite(output, input)),
        "the output would overwrite the input, {}",
        output.display()
    );
    // A program may take hours, and must not have run in vain.
    files::check_writable(output)
}

fn open_report(path: &Path) -> anyhow::Result<Facts> {
    report::json::open(&files::read_text(path)?)
        .with_context(|| format!("cannot open the report {}", path.display()))
}
