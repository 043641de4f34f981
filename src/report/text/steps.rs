//! Steps on the terminal: a change to a file's text as a diff, and any other as its command.

use itertools::Itertools;

use crate::repair::journal::Entry;
use crate::repair::{Speller, Step};
use crate::report::{Page, Style, Tone, wording};

const INDENT: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Every step as its command, for a machine that `fix` cannot reach.
    Commands,
    EditsAsDiffs,
    /// Nothing is to be pasted, so every file is a diff.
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

pub fn steps<'s>(
    page: &mut Page,
    steps: impl IntoIterator<Item = &'s Step>,
    speller: &Speller,
    detail: Detail,
) {
    let diff = |step: &Step| match detail {
        Detail::Plan => step.operation.diff(),
        Detail::EditsAsDiffs if step.operation.is_edit() => step.operation.diff(),
        _ => None,
    };
    for (is_diff, group) in &steps.into_iter().chunk_by(|step| diff(step).is_some()) {
        if !is_diff {
            code(page, &speller.all(group));
            continue;
        }
        for (place, lines) in group.filter_map(diff) {
            page.blank();
            page.paragraph(5, &format!("In {place}:"), Tone::Plain);
            for line in lines {
                let tone = if line.starts_with('+') {
                    Tone::Good
                } else {
                    Tone::Bad
                };
                page.unwrapped(&" ".repeat(INDENT), &line, tone);
            }
            page.blank();
        }
    }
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
        steps(
            &mut page,
            &Step::reversed(&fix.steps),
            speller,
            Detail::Plan,
        );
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
