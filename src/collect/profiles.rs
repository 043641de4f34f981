//! Finds the lines of shell profiles and scripts that set a variable.

use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Collector, Root};
use crate::facts::{Kind, Profile, ProfileLine, User, os};
use crate::plumbing::regex;
use crate::tables::VARIABLES;

const FISH_CONFIG: &str = ".config/fish/config.fish";
/// A login bash reads the first of these that exists.
const BASH_LOGIN: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];
const ALSO_IN_HOME: [&str; 7] = [
    ".bashrc",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
    ".xsessionrc",
    FISH_CONFIG,
];
const SYSTEM_WIDE: [&str; 4] = [
    "/etc/environment",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/bashrc",
];

/// One assignment that starts no other command and ends on its line, with a comment at most.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?:"[^"`\\(]*"|'[^']*'|[^\s"'`\\(;&|<>])"#;
    let pattern = format!(
        r"^\s*(?<statement>(?:export\s+)?\w+=(?<value>{word}*)|set(?:\s+-\w+)+\s+\w+(?<words>(?:\s+{word}+?)*?))(?:\s+#.*|\s*)$"
    );
    regex(&pattern)
});

/// `None` for a shell whose files cl-doctor does not know, and if the file cannot be written.
pub fn login_profile(collector: &Collector, user: &User, shell: &str) -> Option<Profile> {
    let (root, home) = (&collector.root, user.own_home()?);
    let path = match shell {
        "bash" => {
            let candidates = BASH_LOGIN.map(|name| os::join(home, name));
            candidates
                .into_iter()
                .find_or_last(|path| root.exists(path))?
        }
        "sh" | "dash" | "ash" | "ksh" => os::join(home, ".profile"),
        "zsh" => os::join(
            collector.environment.non_empty("ZDOTDIR").unwrap_or(home),
            ".zprofile",
        ),
        "fish" => os::join(home, FISH_CONFIG),
        _ => return None,
    };
    writable(root, user, &path)
}

/// A start-up file of the user's own, or one that they can make.
pub fn writable(root: &Root, user: &User, path: &str) -> Option<Profile> {
    if root.inspect(path).kind != Kind::Absent {
        return own_file(root, user, path);
    }
    let can_create = root.exists(user.own_home()?) && user.can_write(&root.nearest(path));
    can_create.then(|| Profile {
        path: path.into(),
        lacks_final_newline: false,
        link: None,
    })
}

fn own_file(root: &Root, user: &User, path: &str) -> Option<Profile> {
    let info = root.inspect(path);
    if info.kind != Kind::File || Some(info.uid) != user.own_uid() || !user.can_write(&info) {
        return None;
    }
    // A line that is added must not continue the last.
    let text = root.bytes(path).filter(|text| !text.ends_with(b"\\"))?;
    let is_complete = text.is_empty() || text.ends_with(b"\n") && !text.ends_with(b"\\\n");
    Some(Profile {
        link: info.link.then(|| info.path.clone()),
        // sed -i would replace a link with a copy.
        path: if info.link { info.real_path } else { info.path },
        lacks_final_newline: !is_complete,
    })
}

pub fn lines_that_set(collector: &Collector, variable: &str) -> Vec<ProfileLine> {
    let files = files(collector, collector.user());
    files
        .iter()
        .flat_map(|file| lines_in(collector, file, variable))
        // Nothing shows that these ran.
        .update(|line| line.statement = None)
        .collect()
}

pub fn lines_in(collector: &Collector, file: &str, variable: &str) -> Vec<ProfileLine> {
    let (root, user) = (&collector.root, collector.user());
    // /etc/environment and environment.d hold plain assignments, which no shell reads.
    let is_shell_file = !file.contains("/environment");
    // sed -i would part a file from its other names.
    let metadata = std::fs::metadata(root.outside(&root.inspect(file).real_path));
    let has_one_name = metadata.is_ok_and(|metadata| metadata.nlink() == 1);
    let mut found = Vec::new();
    for (line, text) in (1..).zip(root.text(file).lines()) {
        if !sets(text, variable) {
            continue;
        }
        let assignment = ASSIGNMENT.captures(text);
        let value = assignment
            .as_ref()
            .and_then(|found| found.name("value").or(found.name("words")));
        let is_plain_prefix = |word: &str| {
            word.starts_with(&format!("{variable}=")) && !word.contains(['"', '\'', '(', '`', '\\'])
        };
        let prefix = text
            .split_whitespace()
            .dropping_back(1)
            .find(|word| is_plain_prefix(word));
        let prefix = prefix.filter(|_| assignment.is_none() && !text.contains([';', '&']));
        let whole = assignment
            .as_ref()
            .and_then(|found| found.name("statement"));
        found.push(ProfileLine {
            own_file: own_file(root, user, file).filter(|_| is_shell_file),
            alone: assignment.is_some(),
            clears: false,
            as_prefix: prefix.is_some(),
            statement: whole
                .map(|found| found.as_str())
                .or(prefix)
                .filter(|_| has_one_name && !VARIABLES.is_secret(variable))
                .map(String::from),
            entries: value
                .map(|value| entries(user, variable, value.as_str()))
                .unwrap_or_default(),
            file: file.into(),
            line,
        });
    }
    found
}

fn files(collector: &Collector, user: &User) -> Vec<String> {
    let in_home = |path: &str| user.own_home().map(|home| os::join(home, path));
    let below = |base: &str, path: &str| {
        collector
            .environment
            .non_empty(base)
            .map(|base| os::join(base, path))
    };
    let mut files = BASH_LOGIN
        .into_iter()
        .chain(ALSO_IN_HOME)
        .filter_map(in_home)
        .collect_vec();
    files.extend(below("VIRTUAL_ENV", "bin/activate"));
    files.extend(SYSTEM_WIDE.map(String::from));
    let folders = [
        in_home(".config/environment.d"),
        in_home(".config/fish/conf.d"),
        in_home(".bashrc.d"),
        below("CONDA_PREFIX", "etc/conda/activate.d"),
        Some("/etc/profile.d".into()),
        Some("/etc/environment.d".into()),
    ];
    for folder in folders.iter().flatten() {
        files.extend(collector.root.children(folder));
    }
    files
}

/// What a line adds to ld.so's lists, without its mention of the list itself.
fn entries(user: &User, variable: &str, value: &str) -> Vec<String> {
    if !variable.starts_with("LD_") {
        return Vec::new();
    }
    let home = user.own_home().unwrap_or_default();
    let value = value
        .replace(['"', '\''], "")
        .replace("${HOME}", home)
        .replace("$HOME", home)
        .replace('~', home);
    let entries = value
        .split([':', ' '])
        .filter(|entry| !entry.is_empty() && !entry.contains(variable));
    entries.map(os::text).collect()
}

/// The variables that a script sets, of those that can change what OpenCL does.
pub fn suspects_set_in(root: &Root, script: &str) -> Vec<String> {
    let text = root.text(script);
    let names = text
        .lines()
        .flat_map(words)
        .filter_map(|word| Some(word.split_once('=')?.0));
    names
        .filter(|name| VARIABLES.is_suspect(name))
        .unique()
        .map(String::from)
        .collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ';'])
        .take_while(|word| !word.starts_with('#'))
}

fn sets(line: &str, variable: &str) -> bool {
    let is_fish = line.trim_start().starts_with("set ") && !words(line).any(|word| word == "-e");
    // An alias or a prefix sets it for one command, and not for the shell.
    if line.trim_start().starts_with("alias ") {
        return false;
    }
    words(line).any(|word| {
        word.strip_prefix(variable)
            .is_some_and(|rest| rest.starts_with('=') || is_fish && rest.is_empty())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_assignment_can_be_replaced() {
        for line in [
            "export A=1",
            "  A=\"x y:$A\" # why",
            "export A=",
            "set -gx A /x $A",
            "A='a;b'",
        ] {
            assert!(super::ASSIGNMENT.is_match(line), "{line}");
        }
        for line in [
            "export A=1 B=2",
            "A=1; b",
            "A=1 program",
            "A=\"open",
            "A=1 \\",
            "A=$(x",
            "[ -d x ] && A=1",
        ] {
            assert!(!super::ASSIGNMENT.is_match(line), "{line}");
        }
    }
}
