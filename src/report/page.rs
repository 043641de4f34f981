//! Lays text out for a terminal: width, colour and locale.

use std::borrow::Cow;
use std::sync::LazyLock;

use owo_colors::OwoColorize;
use regex::Regex;
use textwrap::core::{Word, break_words, display_width};

use super::inert;
use crate::plumbing::regex;

const MIN_ROOM: usize = 15;

fn room(width: usize, indent: usize) -> usize {
    width.saturating_sub(indent).max(MIN_ROOM)
}

/// A short command in backticks, or a count in brackets, is one word: it is not split over lines.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(`[^`]{1,28}`|\([0-9]+ [a-z]+\)|[^ ])* *"));
    Box::new(WORD.find_iter(line).map(|word| Word::from(word.as_str())))
}

/// Wraps at spaces, so that a path can be copied.
fn wrap(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::Custom(words))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options)
}

pub struct Style {
    pub colour: bool,
    pub unicode: bool,
    /// Where prose wraps.
    pub width: usize,
    /// The terminal's own width, which may be greater. `None` in a pipe or a file.
    pub columns: Option<usize>,
    pub verbosity: Verbosity,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Caution,
    Bad,
    Command,
}

pub struct Page<'a> {
    pub style: &'a Style,
    text: String,
}

impl<'a> Page<'a> {
    pub fn new(style: &'a Style) -> Self {
        Self {
            style,
            text: String::new(),
        }
    }

    pub fn finish(mut self) -> String {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.text
    }

    pub fn symbol(&self, unicode: &'static str, ascii: &'static str) -> &'static str {
        if self.style.unicode { unicode } else { ascii }
    }

    pub fn printable(&self, text: &str) -> String {
        inert(text)
            .chars()
            .map(|c| {
                if self.style.unicode || c.is_ascii() {
                    c
                } else {
                    '?'
                }
            })
            .collect()
    }

    pub fn paint(&self, text: &str, tone: Tone) -> String {
        match tone {
            _ if !self.style.colour => text.into(),
            Tone::Plain => text.into(),
            Tone::Strong => text.bold().to_string(),
            Tone::Faint => text.dimmed().to_string(),
            Tone::Good => text.green().bold().to_string(),
            Tone::Caution => text.yellow().bold().to_string(),
            Tone::Bad => text.red().bold().to_string(),
            Tone::Command => text.cyan().to_string(),
        }
    }

    /// Adds a line whose parts have been made printable and painted already.
    pub fn line(&mut self, line: &str) {
        // A line that starts with two colons is a command to GitHub's runner.
        let line = if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.into()
        };
        self.text.extend([line.trim_end(), "\n"]);
    }

    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn paragraph(&mut self, indent: usize, text: &str, tone: Tone) {
        self.hanging(&" ".repeat(indent), text, tone);
    }

    pub fn say(&mut self, text: &str) {
        self.paragraph(0, text, Tone::Plain);
    }

    pub fn aside(&mut self, indent: usize, text: &str) {
        self.paragraph(indent, text, Tone::Faint);
    }

    /// Never wrapped, so that it pastes as printed.
    pub fn command(&mut self, indent: usize, command: &str) {
        self.verbatim(indent, command, Tone::Command);
    }

    /// For a line of code, in which the backslash of a cut would mean something.
    pub fn verbatim(&mut self, indent: usize, code: &str, tone: Tone) {
        let code = self.paint(&self.printable(code), tone);
        self.line(&format!("{:indent$}{code}", ""));
    }

    pub fn hanging(&mut self, lead: &str, text: &str, tone: Tone) {
        let indent = display_width(lead);
        let mut lead = lead.to_owned();
        for line in wrap(&self.printable(text), room(self.style.width, indent)) {
            self.unwrapped(&lead, &line, tone);
            lead = " ".repeat(indent);
        }
    }

    /// One line, unless the terminal is too narrow for it. A backslash then marks each cut.
    fn unwrapped(&mut self, lead: &str, text: &str, tone: Tone) {
        let (indent, text) = (display_width(lead), self.printable(text));
        let limit = match self.style.columns.map(|columns| room(columns, indent)) {
            Some(room) if display_width(&text) > room => room - 1,
            _ => usize::MAX,
        };
        let parts = break_words([Word::from(&text)], limit);
        let mut lead = lead.to_owned();
        for (number, part) in (1..).zip(&parts) {
            let cut = if number < parts.len() { "\\" } else { "" };
            self.line(&format!("{lead}{}{cut}", self.paint(part, tone)));
            lead = " ".repeat(indent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_that_is_wider_than_the_terminal_is_broken() {
        let lines = |columns, text: &str| {
            let style = Style {
                colour: false,
                unicode: true,
                width: 30,
                columns,
                verbosity: Verbosity::Normal,
            };
            let mut page = Page::new(&style);
            page.hanging("1. ", text, Tone::Plain);
            page.finish().lines().map(str::len).collect::<Vec<_>>()
        };
        let path = format!("See {}", "/folder".repeat(6));
        assert_eq!(lines(None, &path), [6, 45]);
        assert_eq!(lines(Some(120), &path), [6, 45]);
        assert_eq!(lines(Some(30), &path), [6, 30, 19]);
        assert_eq!(
            lines(Some(30), "If so, then type `sudo cl-doctor undo`."),
            [19, 25]
        );
    }
}
