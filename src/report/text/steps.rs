//! Steps on the terminal: as commands to paste, or in words where cl-doctor carries them out.

use itertools::Itertools;

use crate::facts::{BACKUP, os};
use crate::repair::journal::Entry;
use crate::repair::{Operation, Rights, Role, Speller, Step};
use crate::report::{Page, Style, Tone, wording};

const INDENT: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Every step as its command, for a machine that `fix` cannot reach.
    Commands,
    EditsAsDiffs,
    /// Nothing is to be pasted, so each step is told in words.
    Plan,
}

pub fn code(page: &mut Page, commands: &[String]) {
    if commands.is_empty() {
        return;
    }
    page.blank();
    for command in commands {
        page.command(INDENT, command);
    }
    page.blank();
}

/// What the operation does, and the lines of its diff. `None` for a command, which speaks for itself.
fn in_words(operation: &Operation) -> Option<(String, Vec<String>)> {
    use Operation::*;
    let (added, removed) = (|text| format!("+ {text}"), |text| format!("- {text}"));
    let sentence = match operation {
        MakeFolder { path, .. } => format!("Create the folder {path}"),
        RemoveFolder { path } => format!("Remove the folder {path}, if it is empty"),
        Write { path, .. } => format!("Create the file {path}, with this text:"),
        Delete { path, .. } => format!("Delete the file {path} that the fix created"),
        Link { path, target } => format!("Create {path} as a link to {target}"),
        Unlink { path, .. } => format!("Delete the link {path} that the fix created"),
        Move { from, to, .. } if to.ends_with(BACKUP) => {
            format!("Keep the old {from} under the name {}", os::file_name(to))
        }
        Move { from, to, .. } if os::parent(from) == os::parent(to) => {
            format!("Rename {from} to {}", os::file_name(to))
        }
        Move { from, to, .. } => format!("Move {from} to {to}"),
        Edit { path, line, .. } => format!("Change line {line} of {path}:"),
        Restore { path, .. } => format!("Change this line of {path} back:"),
        AddLine { path, .. } => format!("Add this line to the end of {path}:"),
        RemoveLine { path, .. } => format!("Take this line out of {path}:"),
        Run { .. } => return None,
    };
    let diff = match operation {
        Write { lines, .. } => lines.iter().map(added).collect(),
        Edit { old, new, .. } => vec![removed(old), added(new)],
        Restore { new, old, .. } => vec![removed(new), added(old)],
        AddLine { text, .. } => vec![added(text)],
        RemoveLine { text, .. } => vec![removed(text)],
        _ => Vec::new(),
    };
    Some((sentence, diff))
}

fn tell(page: &mut Page, (sentence, diff): (String, Vec<String>)) {
    page.hanging("   * ", &sentence, Tone::Plain);
    for line in diff {
        let tone = if line.starts_with('+') {
            Tone::Good
        } else {
            Tone::Bad
        };
        page.verbatim(INDENT, &line, tone);
    }
}

/// Steps for the user to carry out.
pub fn steps(page: &mut Page, steps: Vec<&Step>, speller: &Speller, detail: Detail) {
    let is_diff = |step: &&Step| detail == Detail::EditsAsDiffs && step.operation.is_edit();
    for (is_diff, group) in &steps.into_iter().chunk_by(is_diff) {
        if !is_diff {
            code(page, &speller.all(group));
            continue;
        }
        page.blank();
        for words in group.filter_map(|step| in_words(&step.operation)) {
            tell(page, words);
        }
        page.blank();
    }
}

/// Steps that cl-doctor is about to carry out. What the user has to type is said afterwards.
pub fn plan(page: &mut Page, steps: &[Step], speller: &Speller) {
    let mut steps = steps.to_vec();
    steps.retain(|step| step.role != Role::Session);
    if steps.is_empty() {
        return;
    }
    page.blank();
    let needs_root = steps.iter().any(|step| step.rights != Rights::Own);
    let lead = match speller.sudo.trim() {
        sudo if needs_root && !sudo.is_empty() => {
            format!("cl-doctor will do this with {sudo}, which may ask for your password:")
        }
        _ => "cl-doctor will do this:".into(),
    };
    page.paragraph(3, &lead, Tone::Plain);
    let mut is_among_commands = false;
    for mut step in steps {
        if let Some(words) = in_words(&step.operation) {
            tell(page, words);
            is_among_commands = false;
            continue;
        }
        if !std::mem::replace(&mut is_among_commands, true) {
            page.line("   * Run:");
        }
        // A guard can only keep its command from running, and would double the line.
        step.operation = Operation::run(step.operation.subject());
        for command in speller.commands(&step) {
            page.command(INDENT, &command);
        }
    }
    page.blank();
}

fn age(entry: &Entry) -> String {
    let seconds = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
        .saturating_sub(entry.time);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => {
            format!("{} ago", wording::count((seconds / length) as usize, unit))
        }
        None => "a moment ago".into(),
    }
}

/// The runs of `fix`, the newest first.
pub fn journal(entries: &[Entry], style: &Style) -> String {
    let mut page = Page::new(style);
    for (number, entry) in (1..).zip(entries) {
        page.hanging(&format!("{number}. "), &age(entry), Tone::Strong);
        for fix in entry.fixes.iter().filter(|fix| !fix.steps.is_empty()) {
            page.paragraph(3, &fix.title, Tone::Plain);
        }
    }
    page.finish()
}

/// What `undo` is about to do.
pub fn undoing(entry: &Entry, speller: &Speller, style: &Style) -> String {
    let mut page = Page::new(style);
    page.say(&format!("Your last fix was {}.", age(entry)));
    for fix in entry.fixes.iter().rev().filter(|fix| !fix.steps.is_empty()) {
        page.blank();
        page.hanging(
            "-- ",
            &format!("Undo the fix \"{}\"", fix.title),
            Tone::Strong,
        );
        plan(&mut page, &Step::reversed(&fix.steps), speller);
        for sentence in fix
            .steps
            .iter()
            .filter_map(|step| step.lasting.as_ref())
            .unique()
        {
            page.paragraph(3, sentence, Tone::Plain);
        }
    }
    page.finish()
}
