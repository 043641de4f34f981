//! Prints a diagnosis, with one file for each format. Nothing here judges.

pub mod device_facts;
pub mod diff;
pub mod github;
pub mod json;
pub mod junit;
mod markup;
mod migrate;
mod overview;
mod page;
pub mod paste;
mod program_rows;
pub mod prometheus;
pub mod redact;
pub mod text;
mod verdict;
pub mod wording;

pub use markup::{Block, Markup};
pub use page::{Page, Style, Tone, Verbosity};

/// What could move the cursor, end a line, reorder text, or be refused by XML.
fn is_active(c: char) -> bool {
    let reorders =
        matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Text from outside, made safe to print on one line. Every format but JSON passes its text through
/// this.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => safe.push(' '),
            _ if is_active(c) => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    // CI runners take this for a command anywhere in a line.
    safe.replace("##[", "## [").replace("##vso[", "## vso[")
}

pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", text.split_at(end).0),
        None => text.into(),
    }
}
