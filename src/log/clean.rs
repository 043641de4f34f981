//! Takes off what terminals, forums, CI systems and the journal add to a line.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::Line;
use crate::plumbing::regex;

const PIECE_BYTES: usize = 2000;
const OVERLAP_BYTES: usize = 300;

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let time = "[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,]-?[0-9]+)?";
    let unit = r"(?: [\w.-]+ [\w@.()/-]+(?:\[[0-9]+\])?:)?";
    let prefixes = [
        ">".into(),
        "`{3,}[a-z]*|~{3,}".into(),
        format!(
            r"\[?[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{time}(?:Z|[+-][0-9:]{{4,5}}{unit})?\]?:?"
        ),
        format!("[A-Z][a-z]{{2}} [0-9]{{1,2}} {time}{unit}"),
        format!(r"\[[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [0-9]{{1,2}} {time} [0-9]{{4}}\]"),
        format!(r"\[?{time}\]?:?"),
        r"\[ ?[0-9]+\.[0-9]+\]".into(),
        // docker build, docker compose, GitLab's stream marks and GitHub's annotations
        r"#[0-9]+ [0-9]+\.[0-9]+ |[\w.-]+[_-][0-9]+ \||0[01][OE]\+? |##\[\w+\]|kernel: ".into(),
    ];
    regex(&format!("(?-u)^(?:(?:{}) ?)+", prefixes.join("|")))
});

/// After a word, `[i]` is a subscript in a kernel.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i-u)\[/?(?:code|quote|spoiler|pre|tt)(?:=[\w =.,;:'\x22-]*)?\]|\B\[[bi]\]|\[/[bi]\]|</?(?:pre|code)>|`{3,}$",
    )
});

/// The lines that have text, under the numbers that an editor would show.
/// Each comes with its text as it was pasted.
pub fn lines(text: &str) -> impl Iterator<Item = (Line, &str)> {
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    let numbered = (1..)
        .zip(text.split(separator))
        .flat_map(|(number, line)| line.split('\r').map(move |part| (number, part)));
    numbered
        .map(|(number, line)| {
            (
                Line {
                    number,
                    text: clean(line),
                },
                line,
            )
        })
        .filter(|(line, _)| !line.text.is_empty())
}

fn clean(line: &str) -> String {
    let mut plain = String::with_capacity(line.len());
    for c in
        anstream::adapter::strip_str(&html_escape::decode_html_entities(line)).flat_map(str::chars)
    {
        match c {
            '\u{feff}' | '\u{200b}' => {}
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            '−' => plain.push('-'),
            _ if !c.is_whitespace() => plain.push(c),
            _ if !plain.ends_with(' ') => plain.push(' '),
            _ => {}
        }
    }
    let bare = MARKUP.replace_all(&plain, "");
    let bare = bare.trim();
    let start = PREFIX.find(bare).map_or(0, |prefix| prefix.end());
    without_emphasis(bare.get(start..).unwrap_or(bare).trim()).into()
}

/// Markdown's marks around a line, or at one end of it where they span several.
fn without_emphasis(line: &str) -> &str {
    // clinfo --list draws its tree with a backtick, ld.so quotes `so', and glibc frames a message
    // in three stars.
    let is_quote = line.starts_with('`')
        && line
            .split(' ')
            .next()
            .is_some_and(|word| word.contains('\''));
    if line.starts_with("`--") || is_quote || line.contains("***") {
        return line;
    }
    let line = line.trim_start_matches("**").trim_end_matches("**");
    // A leading underscore may be part of a symbol.
    line.trim_matches('`').trim_end_matches('_').trim()
}

/// A very long line in overlapping pieces, so that an excerpt stays small.
pub fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let boundary = |at: usize| {
        (0..=at.min(line.len()))
            .rev()
            .find(|at| line.is_char_boundary(*at))
            .unwrap_or(0)
    };
    let starts =
        (0..line.len().saturating_sub(OVERLAP_BYTES).max(1)).step_by(PIECE_BYTES - OVERLAP_BYTES);
    starts.filter_map(move |start| line.get(boundary(start)..boundary(start + PIECE_BYTES)))
}
