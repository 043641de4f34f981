//! Steps that make a change to the shell last. They touch only the user's own start-up files. A line
//! is edited only if the shell was seen to run it. Otherwise a line is added after it.

use itertools::Itertools;

use super::session::Setting;
use super::step::FileEnding;
use super::{Operation, Rights, Role, Writer};
use crate::facts::{Profile, ProfileLine, Session, Shell, Source, os};
use crate::model::Reach;

/// Ends a line that was added.
pub(super) const ADDED: &str = "# cl-doctor";
const MAX_PLACES_NAMED: usize = 4;

/// A stranger's report can name any file.
fn is_shell_file(path: &str) -> bool {
    let name = os::file_name(path).trim_start_matches('.');
    let endings = [
        "profile", "rc", "login", "zshenv", ".sh", ".bash", ".zsh", ".fish",
    ];
    endings.iter().any(|ending| name.ends_with(ending)) && !os::is_within(path, "/etc")
}

impl Writer<'_> {
    pub(super) fn keep(&mut self, setting: &Setting) {
        if self.is_for_trial {
            return;
        }
        let facts = self.machine.facts;
        let what = setting.variable().unwrap_or("it");
        let mentions = setting
            .variable()
            .and_then(|name| self.machine.ask.profile_lines(name));
        let mentions = mentions
            .into_iter()
            .flatten()
            .filter(|line| concerns(line, setting))
            .collect_vec();
        let profile = facts.system.user.profile.as_ref();
        let Some(profile) = profile.filter(|_| !facts.system.service) else {
            self.name_places(what, &mentions);
            return self.note(match facts.source {
                Source::Image => format!("Set {what} in the image's own environment."),
                _ => format!("To make it last, change {what} in the script, service or container that starts your program."),
            });
        };
        let first_step = self.steps.len();
        match self
            .machine
            .ask
            .startup()
            .filter(|startup| startup.login.is_some())
        {
            Some(startup) => {
                let sessions = [(&startup.login, true), (&startup.terminal, false)];
                let sessions = sessions
                    .into_iter()
                    .filter_map(|(session, is_login)| Some((session.as_ref()?, is_login)));
                let (other, same): (Vec<_>, Vec<_>) = sessions.partition(|(session, is_login)| {
                    self.has_another_value(session, setting, *is_login)
                });
                let wrong = same
                    .into_iter()
                    .filter(|(session, is_login)| lacks(session, setting, *is_login))
                    .map(|(session, _)| session)
                    .collect_vec();
                if wrong.is_empty()
                    && !other.is_empty()
                    && other
                        .iter()
                        .all(|(session, is_login)| !lacks(session, setting, *is_login))
                {
                    return self.note(format!("{what} is wrong only in this terminal: it will be right at your next login."));
                }
                if wrong.is_empty() && !other.is_empty() {
                    return self.note(format!(
                        "Your start-up files give {what} another value, and stay as they are."
                    ));
                }
                let setters = wrong
                    .iter()
                    .flat_map(|session| setters(session, setting))
                    .collect_vec();
                self.name_places(
                    what,
                    if setters.is_empty() {
                        &mentions
                    } else {
                        &setters
                    },
                );
                wrong.iter().for_each(|session| self.mend(session, setting));
                // A desktop reads files that no shell does.
                let login_file = startup.login.as_ref().and_then(|login| login.file.as_ref());
                match (wrong.is_empty(), mentions.is_empty(), login_file) {
                    (true, false, Some(file)) if is_removal(setting) => {
                        self.add_line(file, setting)
                    }
                    (true, true, _) if is_removal(setting) => self.note(format!(
                        "No start-up file sets {what}, so the fault will not come back at your next login."
                    )),
                    _ => {}
                }
            }
            None => {
                self.name_places(what, &mentions);
                // A start-up file runs again in each new terminal, after the profile.
                let own = mentions.iter().filter(|line| is_start_up_file(line));
                for file in own
                    .filter_map(|line| line.own_file.as_ref())
                    .chain([profile])
                {
                    self.add_line(file, setting);
                }
            }
        }
        for step in &mut self.steps[first_step..] {
            (step.role, step.reach) = (Role::Keep, Some(Reach::Account));
        }
    }

    /// Then this shell got its value some other way, and the profile's may be sound.
    fn has_another_value(&self, session: &Session, setting: &Setting, is_login: bool) -> bool {
        let (Setting::Set(name, _) | Setting::Unset(name)) = setting else {
            return false;
        };
        let here = self.machine.variable(name).unwrap_or_default();
        // A terminal may add to the value of the login.
        let is_the_same = |value: &String| value == here || !is_login && here.contains(value);
        !session.variables.get(*name).is_none_or(is_the_same)
    }

    fn name_places(&mut self, what: &str, lines: &[&ProfileLine]) {
        let places = lines
            .iter()
            .map(|line| format!("{} line {}", line.file, line.line));
        let places = places.unique().take(MAX_PLACES_NAMED).join(" and ");
        if !places.is_empty() {
            self.note(format!("{what} is set in {places}."));
        }
    }

    fn mend(&mut self, session: &Session, setting: &Setting) {
        let lines = setters(session, setting);
        // Without its first entry, a later `$LIST:/more` would begin with the current folder.
        let builds_on_it = matches!(setting, Setting::Remove(..))
            && setting.variable().is_some_and(|name| {
                let traced = session.setters.get(name).into_iter().flatten();
                let all = traced.chain(self.machine.ask.profile_lines(name).into_iter().flatten());
                all.unique_by(|line| (&line.file, line.line)).count() > lines.len()
            });
        let is_edited = !lines.is_empty()
            && !builds_on_it
            && lines.iter().all(|line| can_replace(line, setting))
            && lines
                .iter()
                .all(|line| self.replace_line(line, setting).is_some());
        match &session.file {
            _ if is_edited => {}
            Some(file) => self.add_line(file, setting),
            None => self
                .note("Your shell's start-up file cannot be written, so change it there by hand."),
        }
    }

    /// The setting as a line, in the syntax of the shell that reads the file.
    fn spell_for(&self, file: &Profile, setting: &Setting) -> String {
        let shell = match os::file_name(&file.path) {
            name if name.ends_with(".fish") => Shell::Fish,
            name if name.starts_with(".z") => Shell::Zsh,
            _ => Shell::Bash,
        };
        match setting {
            // Without -g, fish would erase a universal variable, which is stored.
            Setting::Unset(name) if shell == Shell::Fish => format!("set -eg {name}"),
            _ => setting.spell(shell, self.machine.facts.redacted),
        }
    }

    fn replace_line(&mut self, line: &ProfileLine, setting: &Setting) -> Option<()> {
        let (file, old) = (line.own_file.as_ref()?, line.statement.as_ref()?);

        // A command stays before the comment, since a block may not be empty.
        let command = match setting {
            Setting::Remove(..) => "true".into(),
            _ => self.spell_for(file, setting),
        };
        // A login and a terminal can both run it. If an earlier step has made it another command, this one must be added.
        let place = format!("{}:{}", file.path, line.line);
        let edit = format!("{place}:{command}");
        if !self.made.insert(place) {
            return self.made.contains(&edit).then_some(());
        }
        self.made.insert(edit);
        let new = Self::replacing(&command, line.line, old);
        self.edit(Rights::Own, &file.path, line.line, old, &new)
            .map(drop)
    }

    fn add_line(&mut self, file: &Profile, setting: &Setting) {
        // A profile may be a link to a file of any name, and a line can be added through the link.
        let path = file.link.clone().filter(|_| !is_shell_file(&file.path));
        let file = &Profile {
            path: path.unwrap_or(file.path.clone()),
            ..file.clone()
        };
        let text = format!("{} {ADDED}", self.spell_for(file, setting));
        if !is_shell_file(&file.path) || !self.made.insert(format!("{}:{text}", file.path)) {
            return;
        }
        let ending = if !self.is_taken(&file.path) && self.machine.ask.path(&file.path).is_some() {
            self.make_folder_for(&file.path);
            FileEnding::NoFile
        } else if file.lacks_final_newline && !self.made.contains(&file.path) {
            FileEnding::NoNewline
        } else {
            FileEnding::Newline
        };
        self.made.insert(file.path.clone());
        let path = self.locate(&file.path);
        let adding = Operation::AddLine {
            path: path.clone(),
            text: text.clone(),
            ending,
        };
        self.add(Rights::Own, adding)
            .undone_by(Operation::RemoveLine { path, text, ending });
    }
}

fn is_removal(setting: &Setting) -> bool {
    matches!(setting, Setting::Unset(_) | Setting::Remove(..))
}

/// An addition to a list disturbs no line. A removal concerns only those that may add the entry.
fn concerns(line: &ProfileLine, setting: &Setting) -> bool {
    match setting {
        Setting::Append(..) => false,
        Setting::Remove(_, unwanted) => {
            !line.alone
                || line
                    .entries
                    .iter()
                    .any(|entry| entry.contains('$') || unwanted.contains(entry))
        }
        _ => true,
    }
}

/// A terminal is started with what the login has, so it is wrong only where it changes that.
fn lacks(session: &Session, setting: &Setting, is_login: bool) -> bool {
    let Some(name) = setting.variable() else {
        return is_login || session.changes_limits;
    };
    let Some(value) = session.variables.get(name) else {
        return is_login && !is_removal(setting);
    };
    match setting {
        Setting::Set(_, wanted) => value != wanted,
        Setting::Append(_, entry) => !os::entries(name, value).contains(entry),
        Setting::Remove(_, unwanted) => {
            os::without_entries(name, value, unwanted).as_ref() != Some(value)
        }
        _ => true,
    }
}

/// The lines that gave the variable what is wrong with it.
fn setters<'s>(session: &'s Session, setting: &Setting) -> Vec<&'s ProfileLine> {
    let lines = setting
        .variable()
        .and_then(|name| session.setters.get(name));
    let lines = lines.map_or(&[][..], Vec::as_slice);
    match setting {
        Setting::Append(..) => Vec::new(),
        Setting::Remove(_, unwanted) => {
            let adds_it =
                |line: &&ProfileLine| line.entries.iter().any(|entry| unwanted.contains(entry));
            lines.iter().filter(adds_it).collect()
        }
        _ => Vec::from_iter(lines.last()),
    }
}

/// A vendor's script in the home folder is not: other things source it too.
fn is_start_up_file(line: &ProfileLine) -> bool {
    let is_hidden = os::file_name(&line.file).starts_with('.')
        || ["/.bashrc.d/", "/.config/"]
            .iter()
            .any(|folder| line.file.contains(folder));
    is_hidden
        && line
            .own_file
            .as_ref()
            .is_some_and(|file| is_shell_file(&file.path))
}

fn can_replace(line: &ProfileLine, setting: &Setting) -> bool {
    let adds_nothing_else = match setting {
        Setting::Remove(_, unwanted) => line.entries.iter().all(|entry| unwanted.contains(entry)),
        _ => true,
    };
    line.alone && line.statement.is_some() && is_start_up_file(line) && adds_nothing_else
}
