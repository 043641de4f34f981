//! Asks the package manager what an install would do, with no network and no change.

use std::process::Command;
use std::time::Duration;

use itertools::Itertools;
use quick_xml::events::Event;

use super::{dpkg, query};
use crate::collect::Collector;
use crate::facts::{Package, Tool, Transaction, os};
use crate::plumbing::temporary_folders;

const DEADLINE: Duration = Duration::from_secs(15);

/// `None` if it cannot be asked, has no index to go by, or does not know a name.
pub fn run(collector: &Collector, tool: Tool, names: &str) -> Option<Transaction> {
    let root = &collector.root;
    let program = collector.environment.which(root, &tool.to_string());
    let program = program.filter(|_| root.is_live())?;
    // An image ships without apt's lists, and apt then takes what is installed for the newest.
    if tool == Tool::AptGet && dpkg::lists(root).is_empty() {
        return None;
    }
    let scratch = temporary_folders().next()?;
    let mut command = command(tool, &program, &os::text(scratch.path()))?;
    command.args(names.split(' ').map(os::native));
    let (succeeded, output) = query::output(command, DEADLINE)?;
    let mut transaction = parse(tool, succeeded, &output)?;
    if tool == Tool::Pacman {
        // The package manager names whatever a package conflicts with, installed or not.
        let installed = collector.packages.installed(root);
        let is_installed = |name: &String| installed.iter().any(|package| package.name == *name);
        transaction.removes.retain(is_installed);
    }
    Some(transaction)
}

/// Logs and caches go to `scratch`.
fn command(tool: Tool, program: &str, scratch: &str) -> Option<Command> {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = query::command(program);
    match tool {
        Tool::AptGet => {
            command.args(["--simulate", "-o", "Dir::Log::Planner=", "install"]);
            if is_root {
                command.args([
                    "-o",
                    "Dir::Cache::pkgcache=",
                    "-o",
                    "Dir::Cache::srcpkgcache=",
                ]);
            }
        }
        // dnf 4 answers only root, and dnf5 anyone.
        Tool::Dnf => {
            command.args(["install", "--assumeno", "--cacheonly"]);
            command.args(["logdir", "persistdir"].map(|name| format!("--setopt={name}={scratch}")));
        }
        Tool::Pacman => {
            command.args(["-S", "--needed", "--print", "--print-format", "%n|%v|%H"]);
        }
        // These two fetch an index that they lack, whatever they are told, so they get no network.
        Tool::Zypper if is_root => {
            command = query::command("unshare");
            command.args([
                "-n",
                program,
                "--non-interactive",
                "--no-refresh",
                "--xmlout",
            ]);
            command.args(["install", "--dry-run"]);
            command.envs([("ZYPP_LOGFILE", "/dev/null"), ("ZYPP_READONLY_HACK", "1")]);
        }
        Tool::Apk => {
            command = query::command("unshare");
            command.args(["-r", "-n", program, "add", "--simulate"]);
        }
        _ => return None,
    }
    command.env("HOME", scratch);
    Some(command)
}

pub fn parse(tool: Tool, succeeded: bool, output: &str) -> Option<Transaction> {
    let lacks_an_index = ["no cache for", "Skipping repository", "No such file"];
    let refusals = [
        " Depends: ",
        " Conflicts: ",
        " Breaks: ",
        " conflicts with ",
        "nothing provides ",
        "breaks dependency",
        "breaks: ",
    ];
    if lacks_an_index.iter().any(|sign| output.contains(sign)) {
        return None;
    }
    let transaction = match tool {
        Tool::AptGet => of_apt(output),
        Tool::Dnf => of_dnf(output),
        Tool::Pacman => of_pacman(output),
        Tool::Zypper => of_zypper(output),
        _ => of_apk(output),
    };
    // dnf counts its own "no" as a failure.
    if succeeded || tool == Tool::Dnf && output.contains("Operation aborted") {
        return Some(transaction);
    }
    let is_reason = |line: &&str| refusals.iter().any(|sign| line.contains(sign));
    let reason = output.lines().find(is_reason)?;
    let reason = reason
        .trim_start_matches("<description>")
        .trim_matches([' ', '-', ':']);
    Some(Transaction {
        refusal: Some(html_escape::decode_html_entities(reason).into()),
        ..Transaction::default()
    })
}

fn package(name: &str, version: &str) -> Package {
    Package {
        name: name.into(),
        version: version.into(),
    }
}

/// `Inst NAME [OLD] (NEW ORIGIN [ARCHITECTURE])` and `Remv NAME [OLD]`
fn of_apt(output: &str) -> Transaction {
    let mut transaction = Transaction::default();
    for line in output.lines() {
        match line.split(' ').collect_vec()[..] {
            ["Inst", name, ref rest @ ..] => {
                let version = rest.iter().find_map(|word| word.strip_prefix('('));
                transaction
                    .installs
                    .push(package(name, version.unwrap_or_default()));
            }
            ["Remv" | "Purg", name, ..] => transaction.removes.push(name.into()),
            _ => {}
        }
    }
    transaction
}

/// A table of ` NAME ARCHITECTURE VERSION ...`, under headings such as `Installing dependencies:`.
fn of_dnf(output: &str) -> Transaction {
    let (mut transaction, mut heading) = (Transaction::default(), "");
    for line in output.lines() {
        if !line.starts_with(' ') {
            heading = line.split([' ', ':']).next().unwrap_or_default();
            continue;
        }
        match (heading, &line.split_whitespace().collect_vec()[..]) {
            // dnf 4 adds the architecture, and dnf5 says this of the old version in an upgrade too.
            ("Installing", ["replacing", name, ..]) => {
                let architectures = [".noarch", ".x86_64", ".aarch64"];
                let bare = architectures.iter().find_map(|end| name.strip_suffix(end));
                transaction.removes.push(bare.unwrap_or(name).into());
            }
            (_, ["replacing", ..]) => {}
            ("Installing" | "Upgrading" | "Downgrading", [name, _, version, ..]) => {
                transaction.installs.push(package(name, version));
            }
            ("Removing", [name, _, _, ..]) => transaction.removes.push(name.to_string()),
            _ => {}
        }
    }
    transaction
}

/// `NAME|VERSION|CONFLICTS`, as asked for.
fn of_pacman(output: &str) -> Transaction {
    let mut transaction = Transaction::default();
    for (name, version, conflicts) in output
        .lines()
        .filter_map(|line| line.split('|').collect_tuple())
    {
        transaction.installs.push(package(name, version));
        let others = conflicts.split_whitespace().filter(|other| *other != name);
        transaction.removes.extend(others.map(String::from));
    }
    transaction
}

/// `<solvable name= edition=>`, inside `<to-install>`, `<to-upgrade>` or `<to-remove>`.
fn of_zypper(output: &str) -> Transaction {
    let (mut transaction, mut is_removal) = (Transaction::default(), false);
    let mut reader = quick_xml::Reader::from_str(output);
    let events = std::iter::from_fn(|| {
        reader
            .read_event()
            .ok()
            .filter(|event| *event != Event::Eof)
    });
    for event in events {
        let (Event::Start(tag) | Event::Empty(tag)) = event else {
            continue;
        };
        let value = |key| {
            Some(String::from_utf8_lossy(&tag.try_get_attribute(key).ok()??.value).into_owned())
        };
        match (value("name"), value("edition")) {
            (Some(name), Some(_)) if is_removal => transaction.removes.push(name),
            (Some(name), Some(version)) => transaction.installs.push(Package { name, version }),
            _ if tag.starts_with(b"to-") => is_removal = tag.starts_with(b"to-remove"),
            _ => {}
        }
    }
    transaction
}

/// `(1/3) Installing NAME (NEW)`, `(2/3) Upgrading NAME (OLD -> NEW)` and `(3/3) Purging NAME (OLD)`
fn of_apk(output: &str) -> Transaction {
    let mut transaction = Transaction::default();
    for (_, step) in output.lines().filter_map(|line| line.split_once(") ")) {
        match step.split(' ').collect_vec()[..] {
            ["Purging", name, ..] => transaction.removes.push(name.into()),
            [_, name, .., version] => {
                let version = version.trim_matches(['(', ')']);
                transaction.installs.push(package(name, version));
            }
            _ => {}
        }
    }
    transaction
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is what the real program printed, for packages made for the purpose.
    fn read(tool: Tool, succeeded: bool, name: &str) -> Option<String> {
        let path = format!(
            "{}/tests/fixtures/dry-runs/{name}.txt",
            env!("CARGO_MANIFEST_DIR")
        );
        let transaction = parse(tool, succeeded, &std::fs::read_to_string(path).unwrap())?;
        let installs = transaction
            .installs
            .iter()
            .map(|new| format!("+{} {}", new.name, new.version));
        let removes = transaction.removes.iter().map(|name| format!("-{name}"));
        Some(
            installs
                .chain(removes)
                .chain(transaction.refusal.clone())
                .join(", "),
        )
    }

    #[test]
    fn each_managers_dry_run_is_read() {
        use Tool::*;
        for (tool, succeeded, name, expected) in [
            (
                AptGet,
                true,
                "apt-conflict",
                Some("+pocl-opencl-icd 6.0-6, -rocm-opencl-icd"),
            ),
            (AptGet, true, "apt-newest", Some("")),
            (
                AptGet,
                false,
                "apt-refused",
                Some(
                    "rocm-opencl-icd : Breaks: mesa-opencl-icd but 25.0.7-2+deb13u1 is to be installed",
                ),
            ),
            (AptGet, false, "apt-unknown", None),
            (
                Dnf,
                false,
                "dnf-fresh",
                Some("+mesa-libOpenCL 25.0-1, +libclc 18.0-1"),
            ),
            (
                Dnf,
                false,
                "dnf-obsoletes",
                Some("+rocm-opencl-next 7.0-1, -mesa-libOpenCL"),
            ),
            (Dnf, true, "dnf-newest", Some("")),
            (
                Dnf,
                false,
                "dnf-conflict",
                Some(
                    "package rocm-opencl-6.0-1.x86_64 from lab conflicts with mesa-libOpenCL provided by mesa-libOpenCL-25.0-1.x86_64 from @System",
                ),
            ),
            (Dnf, false, "dnf-no-cache", None),
            (Dnf, false, "dnf-not-root", None),
            (
                Pacman,
                true,
                "pacman-conflict",
                Some("+rocm-opencl 6.0-1, -mesa-libOpenCL"),
            ),
            (
                Pacman,
                false,
                "pacman-pinned",
                Some(
                    "installing mesa-libOpenCL (25.0-1) breaks dependency 'mesa-libOpenCL=24.0-1' required by pinner",
                ),
            ),
            (
                Zypper,
                true,
                "zypper-obsoletes",
                Some("+rocm-opencl-next 7.0-1, -mesa-libOpenCL"),
            ),
            (
                Zypper,
                true,
                "zypper-upgrade",
                Some("+mesa-libOpenCL 25.0-1"),
            ),
            (
                Zypper,
                false,
                "zypper-conflict",
                Some(
                    "Problem: 1: the to be installed rocm-opencl-6.0-1.x86_64 conflicts with 'mesa-libOpenCL' provided by the installed mesa-libOpenCL-25.0-1.x86_64",
                ),
            ),
            (
                Apk,
                true,
                "apk-upgrade",
                Some("+libclc 18-r0, +mesa-rusticl 25.0-r0, +pocl 7-r0, -old-clc"),
            ),
            (
                Apk,
                false,
                "apk-conflict",
                Some("breaks: rocm-6-r0[!mesa-rusticl]"),
            ),
        ] {
            assert_eq!(read(tool, succeeded, name).as_deref(), expected, "{name}");
        }
    }
}
