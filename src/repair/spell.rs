//! Spells steps as shell commands, each with its precondition.

use itertools::Itertools;

use super::shell::{quote, quote_code};
use super::step::FileEnding;
use super::{Operation, Rights, Step};
use crate::facts::{Shell, Tool, os};
use crate::model::Inventory;

pub struct Speller {
    pub shell: Shell,
    pub redacted: bool,
    /// The prefix of a command that needs root. It is empty for root itself.
    pub sudo: &'static str,
}

impl Speller {
    /// A speller of commands for the person at the keyboard.
    pub fn of(machine: &Inventory, shell: Shell) -> Self {
        let has = |tool| machine.system.tools.contains(&tool);
        Self {
            shell,
            redacted: machine.facts.redacted,
            ..Self::for_bash(machine.caller().is_root, has)
        }
    }

    pub fn for_bash(is_root: bool, has: impl Fn(Tool) -> bool) -> Self {
        let sudo = match (is_root, has(Tool::Doas) && !has(Tool::Sudo)) {
            (true, _) => "",
            (_, true) => "doas ",
            _ => "sudo ",
        };
        Self {
            shell: Shell::Bash,
            redacted: false,
            sudo,
        }
    }

    pub fn commands(&self, step: &Step) -> Vec<String> {
        let Rights::Account(account) = &step.rights else {
            let sudo = if step.rights == Rights::Root {
                self.sudo
            } else {
                ""
            };
            return self.operation(&step.operation, sudo);
        };
        let prefix = match self.sudo {
            "" => format!("runuser -u {} -- ", self.quote(account)),
            sudo => format!("{sudo}-u {} ", self.quote(account)),
        };
        // The tests run as the account too, so that its links mislead nobody else.
        let as_account = |command: String| {
            if command.contains(['|', '>', '$']) {
                return format!("{prefix}bash -c {}", quote_code(&command, self.shell));
            }
            format!("{prefix}{command}")
        };
        let in_bash = Self {
            shell: Shell::Bash,
            ..*self
        };
        let commands = in_bash.operation(&step.operation, "");
        commands.into_iter().map(as_account).collect()
    }

    pub fn all<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Vec<String> {
        let commands = steps.into_iter().flat_map(|step| self.commands(step));
        commands.dedup().collect()
    }

    fn quote(&self, word: &str) -> String {
        quote(word, self.shell, self.redacted)
    }

    fn operation(&self, operation: &Operation, sudo: &str) -> Vec<String> {
        let word = |text: &String| self.quote(text);
        let code = |text: &str| quote_code(text, self.shell);
        let unless_gone = |backup: &Option<String>| match backup.as_ref().map(word) {
            Some(backup) => format!("test ! -e {backup} -a ! -L {backup} || "),
            None => String::new(),
        };
        let command = match operation {
            Operation::MakeFolder { path, mode } => {
                format!("{sudo}mkdir -p -m {mode:o} {}", word(path))
            }
            Operation::RemoveFolder { path } => {
                let folder = word(path);
                format!("test ! -d {folder} || {sudo}rmdir --ignore-fail-on-non-empty {folder}")
            }
            Operation::Write { path, lines } => {
                let (file, text) = (word(path), self.print(lines));
                let into = if sudo.is_empty() {
                    ">".into()
                } else {
                    format!("| {sudo}tee")
                };
                return vec![
                    format!("test -e {file} || {text} {into} {file}"),
                    format!("{sudo}chmod 644 {file}"),
                ];
            }
            // An empty file is one whose writing was cut short.
            Operation::Delete {
                path,
                lines,
                backup,
            } => {
                let (file, text, guard) = (word(path), self.print(lines), unless_gone(backup));
                return vec![
                    format!("{guard}test -s {file} -o -L {file} || {sudo}rm -f {file}"),
                    format!(
                        "{guard}test -L {file} || ! {text} | cmp -s - {file} || {sudo}rm {file}"
                    ),
                ];
            }
            Operation::Link { path, target } => {
                format!("{sudo}ln -s -- {} {}", word(target), word(path))
            }
            Operation::Unlink {
                path,
                target,
                backup,
            } => {
                let (link, guard) = (word(path), unless_gone(backup));
                format!(
                    "{guard}test \"$(readlink {link})\" != {} || {sudo}rm {link}",
                    word(target)
                )
            }
            Operation::Move {
                from,
                to,
                is_folder,
            } => {
                let options = if *is_folder { "-nT" } else { "-n" };
                format!("{sudo}mv {options} {} {}", word(from), word(to))
            }
            Operation::Edit {
                path,
                line,
                old,
                new,
            } => {
                let mark = new.strip_suffix(old).map_or(new.as_str(), |start| {
                    start.rsplit('#').next().unwrap_or(start)
                });
                let script = format!(
                    "{line}{{/{}/!{}}}",
                    as_pattern(mark),
                    substitution(old, new)
                );
                format!("{sudo}sed -i {} {}", code(&script), word(path))
            }
            // sed -i would replace a link that has been put there since.
            Operation::Restore { path, new, old } => {
                let file = word(path);
                format!(
                    "test ! -e {file} || {sudo}sed -i {} \"$(realpath {file})\"",
                    code(&substitution(new, old))
                )
            }
            Operation::AddLine { path, text, ending } => {
                let (file, text) = (word(path), code(text));
                let format = if *ending == FileEnding::NoNewline {
                    r"\n%s\n"
                } else {
                    r"%s\n"
                };
                format!("grep -qsxF {text} {file} || printf '{format}' {text} >> {file}")
            }
            Operation::RemoveLine { path, text, ending } => {
                return self.remove_line(&word(path), text, *ending);
            }
            Operation::Run {
                command,
                unless: Some(test),
                ..
            } => format!("{test} || {sudo}{command}"),
            Operation::Run {
                command,
                rehearsal: Some(rehearsal),
                ..
            } => format!("{sudo}{rehearsal} && {sudo}{command}"),
            Operation::Run { command, .. } => format!("{sudo}{command}"),
        };
        vec![command]
    }

    fn print(&self, lines: &[String]) -> String {
        // Our own lines are plain, and read better in plain quotes.
        let word = |line: &String| {
            let is_own = lines.len() > 1 || line.contains(' ') && is_plain(line);
            if is_own {
                quote_code(line, self.shell)
            } else {
                self.quote(line)
            }
        };
        match lines {
            [line] if !line.starts_with('-') && !os::bytes(line).contains(&b'\\') => {
                format!("echo {}", word(line))
            }
            _ => format!(r"printf '%s\n' {}", lines.iter().map(word).join(" ")),
        }
    }

    fn remove_line(&self, file: &str, text: &str, ending: FileEnding) -> Vec<String> {
        let quoted = quote_code(text, self.shell);
        let delete = quote_code(&format!("/^{}$/d", as_pattern(text)), self.shell);
        // Cutting the last line off needs no room on the disk, and keeps hard links.
        let (last, length) = (quote_code(&format!("{text}|"), self.shell), text.len() + 1);
        let length = length + usize::from(ending == FileEnding::NoNewline);
        let mut commands = vec![
            format!(
                "test \"$(tail -n 1 {file} 2>/dev/null | tr '\\n' '|')\" != {last} || truncate -s -{length} {file}"
            ),
            format!("! grep -qsxF {quoted} {file} || sed -i {delete} \"$(realpath {file})\""),
        ];
        if ending == FileEnding::NoFile {
            commands.push(format!("test -s {file} || rm -f {file}"));
        }
        commands
    }
}

/// Whether the text can stand in quotes in a terminal and on a forum, as it is.
pub(super) fn is_plain(text: &str) -> bool {
    let is_inert = |c: char| (c.is_ascii_graphic() || c == ' ' || c == '\t') && c != '`';
    text.chars().all(is_inert) && !text.contains("[/")
}

/// A sed command that replaces whole words.
fn substitution(old: &str, new: &str) -> String {
    let replacement = new
        .replace('\\', r"\\")
        .replace('&', r"\&")
        .replace('/', r"\/")
        .replace('\t', r"\t");
    format!(
        r"s/\(^\|\s\){}\(\s\|$\)/\1{replacement}\2/",
        as_pattern(old)
    )
}

/// A basic regular expression for this very text.
fn as_pattern(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        if r"\.*^$/[".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern.replace('\t', r"\t")
}
