//! Finds who changed a variable or a limit on the way from the shell to a process.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use wildmatch::WildMatch;

use super::{Collector, profiles};
use crate::facts::{Environment, Exec, Kind, Overridden, Override, ProfileLine, Restrictions, os};
use crate::plumbing::regex;
use crate::tables::{LIMITS, VARIABLES};

const INTERPRETERS: [&str; 8] = [
    "sh", "bash", "dash", "zsh", "python", "perl", "ruby", "node",
];

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];

impl Collector {
    /// The script that this exec runs, if it does.
    pub fn script_of(&self, exec: &Exec) -> Option<String> {
        let resolve = |path: &str| {
            let path = if path.starts_with('/') {
                path.into()
            } else {
                os::join(&exec.folder, path)
            };
            let info = self.root.inspect(&path);
            (info.kind == Kind::File).then_some(info.real_path)
        };
        if let Some(executed) = resolve(&exec.executed)
            && (executed.ends_with(".desktop")
                || self
                    .root
                    .head(&executed, 2)
                    .is_some_and(|head| head == b"#!"))
        {
            return Some(executed);
        }
        let name = os::file_name(&exec.executable)
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        INTERPRETERS
            .contains(&name)
            .then(|| resolve(&exec.first_argument))
            .flatten()
    }

    pub fn name_of(&self, exec: &Exec) -> String {
        self.script_of(exec).unwrap_or(exec.executable.clone())
    }

    /// The exec that last changed this variable. Each sets the variables of the next, and the last
    /// may set its own.
    pub fn changer_of(&self, name: &str, execs: &[Exec], at_last: &Environment) -> Option<usize> {
        let values = execs
            .iter()
            .map(|exec| exec.environment.get(name))
            .chain([at_last.get(name)]);
        values
            .tuple_windows()
            .positions(|(before, after)| before != after)
            .last()
    }

    pub fn overrides(
        &self,
        execs: &[Exec],
        at_last: &Environment,
        restrictions: &Restrictions,
    ) -> Vec<Override> {
        let mut overrides = Vec::new();
        let names = self
            .environment
            .0
            .keys()
            .chain(at_last.0.keys())
            .sorted()
            .dedup();
        for name in names.filter(|name| VARIABLES.is_recorded(name)) {
            if self.environment.get(name) == at_last.get(name) {
                continue;
            }
            let Some(changer) = self.changer_of(name, execs, at_last) else {
                continue;
            };
            let find = |file: &str| match at_last.get(name) {
                Some(value) => {
                    let mut lines = profiles::lines_in(self, file, name);
                    if lines.is_empty() {
                        return self.mentions(file, name);
                    }
                    lines.retain(|line| {
                        line.statement
                            .as_ref()
                            .is_none_or(|words| could_give(words, value))
                    });
                    lines
                }
                None => {
                    let unsetting = self.mentions(file, name);
                    if unsetting.is_empty() {
                        self.clearing_lines(file)
                    } else {
                        unsetting
                    }
                }
            };
            // No launcher can change a variable once the process has started.
            let is_from_within = changer + 1 == execs.len();
            let suspects = &execs[if is_from_within { changer } else { 0 }..=changer];
            let found = self.blame(Overridden::Variable(name.clone()), suspects, find);
            overrides.extend(found.map(|found| Override {
                is_from_within,
                ..found
            }));
        }
        for row in &LIMITS.limit {
            if restrictions.limits.get(&row.resource) == self.restrictions.limits.get(&row.resource)
            {
                continue;
            }
            let setting = Overridden::Resource(row.resource);
            // Runtimes raise limits of their own as they start, so only a script's line counts.
            let found = self.blame(setting, execs, |file| self.ulimit_lines(file, row.flag));
            overrides.extend(found.filter(|found| found.line.is_some()));
        }
        overrides
    }

    /// `env` and its like do what a script above them says.
    fn blame(
        &self,
        setting: Overridden,
        execs: &[Exec],
        find: impl Fn(&str) -> Vec<ProfileLine>,
    ) -> Option<Override> {
        for script in execs.iter().rev().filter_map(|exec| self.script_of(exec)) {
            let sourced = self.sourced_by(&script);
            let files = [&script].into_iter().chain(&sourced).unique();
            let mut candidates = files.flat_map(|file| find(file)).collect_vec();
            let is_the_only_one = candidates.len() == 1;
            if let Some(mut line) = candidates.pop() {
                // `env` takes a menu entry's settings as a shell takes those before a command.
                let can_be_edited = match script.ends_with(".desktop") {
                    true => line.as_prefix,
                    false => self.is_shell(&script) && self.is_a_command(&line),
                };
                if !is_the_only_one || !can_be_edited {
                    line.statement = None;
                }
                return Some(Override {
                    setting,
                    by: script,
                    line: Some(line),
                    is_from_within: false,
                });
            }
        }
        Some(Override {
            setting,
            by: self.name_of(execs.last()?),
            line: None,
            is_from_within: false,
        })
    }

    /// A path that starts with a variable is taken to start at the script's own folder.
    fn sourced_by(&self, script: &str) -> Vec<String> {
        let mut files = Vec::new();
        for line in self.root.text(script).lines() {
            let Some(path) = line
                .trim()
                .strip_prefix(". ")
                .or(line.trim().strip_prefix("source "))
            else {
                continue;
            };
            let path = path.replace(['"', '\''], "");
            let path = match path.split_once('/') {
                Some((start, rest)) if start.contains('$') => os::join(os::parent(script), rest),
                _ => path,
            };
            files.extend(self.root.real_path(path.trim()));
        }
        files
    }

    /// Whether a shell runs this script. A script with no #! line is run by the shell that called it.
    fn is_shell(&self, script: &str) -> bool {
        let text = self.root.text(script);
        match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
            Some(line) => line
                .split(['/', ' '])
                .any(|word| SHELLS.contains(&word.trim())),
            None => script.ends_with("sh") && !script.ends_with("csh") && !script.ends_with("fish"),
        }
    }

    /// It is not text in a here-document or a long string, or the rest of an earlier line.
    fn is_a_command(&self, line: &ProfileLine) -> bool {
        let text = self.root.text(&line.file);
        let (mut here_document, mut quotes, mut is_continued) = (None, 0, false);
        for earlier in text
            .lines()
            .take(line.line.saturating_sub(1))
            .map(str::trim)
        {
            if here_document.is_some() || earlier.starts_with('#') {
                here_document.take_if(|end| earlier == *end);
                continue;
            }
            let opened = earlier
                .split_once("<<")
                .filter(|(_, rest)| !rest.starts_with('<'));
            here_document = opened.and_then(|(_, rest)| {
                rest.split(|c: char| !c.is_alphanumeric() && c != '_')
                    .find(|word| !word.is_empty())
            });
            quotes += earlier.matches('"').count();
            is_continued = earlier.ends_with('\\');
        }
        here_document.is_none() && quotes % 2 == 0 && (!is_continued || line.as_prefix)
    }

    /// The lines that are no comment, with the statement that `find` makes of each.
    fn lines_where(
        &self,
        file: &str,
        find: impl Fn(&str) -> Option<Option<String>>,
    ) -> Vec<ProfileLine> {
        let text = self.root.text(file);
        let lines = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, text)| !text.starts_with('#'));
        let found = lines.filter_map(|(line, text)| {
            let statement = find(text)?;
            Some(ProfileLine {
                file: file.into(),
                line,
                alone: statement.is_some(),
                statement,
                ..ProfileLine::default()
            })
        });
        found.collect()
    }

    /// The lines that name the variable, for a script in another language or a form that is not understood.
    fn mentions(&self, file: &str, name: &str) -> Vec<ProfileLine> {
        let mut lines = self.lines_where(file, |text| {
            let is_alone = text.split_whitespace().eq(["unset", name]);
            text.contains(name).then(|| is_alone.then(|| text.into()))
        });
        // A line that only reads the variable did not drop it.
        if lines.iter().any(|line| line.alone) {
            lines.retain(|line| line.alone);
        }
        lines
    }

    fn clearing_lines(&self, file: &str) -> Vec<ProfileLine> {
        let clearing = |text: &str| {
            let (program, _) = text
                .split_whitespace()
                .tuple_windows()
                .find(|(program, option)| os::file_name(program) == "env" && *option == "-i")?;
            Some(Some(format!("{program} -i")))
        };
        let lines = self.lines_where(file, clearing).into_iter();
        lines
            .map(|line| ProfileLine {
                alone: false,
                clears: true,
                ..line
            })
            .collect()
    }

    fn ulimit_lines(&self, file: &str, flag: char) -> Vec<ProfileLine> {
        self.lines_where(file, |text| {
            let words = text.split_whitespace().collect_vec();
            let has_flag = words
                .iter()
                .any(|word| word.starts_with('-') && word.contains(flag));
            let is_alone = words.len() <= 4 && !text.contains([';', '&', '|', '\\']);
            (words.first() == Some(&"ulimit") && has_flag).then(|| is_alone.then(|| text.into()))
        })
    }
}

/// Whether an assignment fits the value that the process got. What the shell expands fits anything.
fn could_give(statement: &str, value: &str) -> bool {
    static EXPANDED: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{.*\}|\$\w+|~"));
    let (_, assigned) = statement.split_once('=').unwrap_or_default();
    WildMatch::new(&EXPANDED.replace_all(&assigned.replace(['"', '\''], ""), "*")).matches(value)
}
