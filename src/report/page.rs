//! Lays text out for a terminal: width, colour and locale.

use owo_colors::OwoColorize;
use textwrap::core::{Word, break_words, display_width};

use super::inert;

const MIN_ROOM: usize = 15;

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

    pub fn finish(self) -> String {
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
        let command = self.paint(&self.printable(command), Tone::Command);
        self.line(&format!("{:indent$}{command}", ""));
    }

    /// Wraps at spaces, so that a path can be copied, unless the path is wider than the terminal.
    pub fn hanging(&mut self, lead: &str, text: &str, tone: Tone) {
        let indent = display_width(lead);
        let room = |width: usize| width.saturating_sub(indent).max(MIN_ROOM);
        let options = textwrap::Options::new(room(self.style.width))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let limit = self.style.columns.map_or(usize::MAX, room);
        let mut lead = lead.to_owned();
        for line in textwrap::wrap(&self.printable(text), options) {
            for part in break_words([Word::from(&line)], limit) {
                self.line(&format!("{lead}{}", self.paint(&part, tone)));
                lead = " ".repeat(indent);
            }
        }
    }
}
