//! Refuses an option that makes no sense with its command, where clap would pass over it.

use anyhow::bail;

use super::{Cli, Command, Format};

impl Cli {
    /// `given` are the long names of the options on the command line.
    pub(super) fn refuse_senseless_options(&self, given: &[&str]) -> anyhow::Result<()> {
        let options = &self.options;
        let only = |allowed: &[&str]| given.iter().copied().find(|name| !allowed.contains(name));
        let none_of = |refused: &[&str]| given.iter().copied().find(|name| refused.contains(name));
        let (command, senseless) = match &self.command {
            None => ("a diagnosis", None),
            Some(Command::Fix { .. }) => (
                "`fix`, which acts only on what it finds on this machine",
                only(&[
                    "--yes",
                    "--dry-run",
                    "--verbose",
                    "--color",
                    "--require",
                    "--strict",
                    "--ignore",
                    "--user",
                    "--unit",
                    "--timeout",
                ]),
            ),
            Some(Command::Undo) => ("`undo`", only(&["--yes", "--dry-run", "--list", "--color"])),
            Some(Command::Devices | Command::Test) => (
                "`devices` or `test`",
                none_of(&[
                    "--require",
                    "--strict",
                    "--ignore",
                    "--kernel",
                    "--root",
                    "--no-probe",
                ]),
            ),
            Some(Command::App { .. }) => ("`app`", none_of(&["--from", "--pid"])),
            Some(Command::Run(_)) => ("`run`", None),
            Some(Command::Report { .. }) => ("`report`", none_of(&["--require", "--strict"])),
            Some(Command::Log { .. }) => (
                "`log`",
                only(&[
                    "--format",
                    "--verbose",
                    "--quiet",
                    "--color",
                    "--strict",
                    "--ignore",
                    "--redact",
                    "--no-redact",
                ]),
            ),
            Some(Command::Diff { .. }) => ("`diff`", only(&["--format", "--quiet", "--color"])),
            Some(Command::Fleet { .. }) => (
                "`fleet`",
                only(&[
                    "--format",
                    "--verbose",
                    "--quiet",
                    "--color",
                    "--require",
                    "--strict",
                    "--no-redact",
                    "--ignore",
                ]),
            ),
            Some(Command::Explain { .. }) => ("`explain`", only(&["--color"])),
            Some(Command::Completions { .. } | Command::Generate { .. }) => {
                ("this command", only(&[]))
            }
        };
        let misplaced = match self.command {
            Some(Command::Fix { .. } | Command::Undo) => {
                options.output.as_ref().map(|_| "--output")
            }
            Some(Command::Devices | Command::Test) => none_of(&["--yes", "--dry-run", "--list"]),
            _ => none_of(&["--yes", "--dry-run", "--list", "--device"]),
        };
        if let Some(option) = senseless.or(misplaced) {
            bail!("{option} makes no sense with {command}");
        }
        if self.watched_command().is_some()
            && let Some(option) = none_of(&[
                "--from",
                "--root",
                "--no-probe",
                "--kernel",
                "--user",
                "--pid",
                "--unit",
            ])
        {
            bail!("{option} makes no sense when a program is run");
        }
        let places = ["--user", "--pid", "--unit", "--from", "--root"];
        if let [one, other, ..] = given
            .iter()
            .filter(|name| places.contains(name))
            .collect::<Vec<_>>()[..]
        {
            bail!("{other} makes no sense with {one}: each says what to examine");
        }
        let conflicts: [(&str, &[&str]); 3] = [
            ("--from", &["--root", "--no-probe", "--kernel", "--timeout"]),
            ("--root", &["--require", "--kernel", "--timeout"]),
            ("--no-probe", &["--require", "--kernel", "--timeout"]),
        ];
        for (option, others) in conflicts
            .into_iter()
            .filter(|(option, _)| given.contains(option))
        {
            if let Some(other) = none_of(others) {
                bail!("{other} makes no sense with {option}, which runs no driver");
            }
        }
        match (&self.command, options.format) {
            _ if options.build_options.is_some() && options.kernel.is_empty() => {
                bail!("--build-options needs --kernel")
            }
            (
                Some(Command::Fleet { .. }),
                Some(Format::Bbcode | Format::Github | Format::Prometheus),
            ) => {
                bail!("a fleet's --format is text, json, markdown or junit")
            }
            (
                Some(Command::Report { .. }),
                Some(Format::Junit | Format::Github | Format::Prometheus),
            ) => {
                bail!("a report's --format is markdown, bbcode, text or json")
            }
            (Some(Command::Diff { .. }), Some(format))
                if format != Format::Text && format != Format::Json =>
            {
                bail!("a diff's --format is text or json")
            }
            _ => Ok(()),
        }
    }
}
