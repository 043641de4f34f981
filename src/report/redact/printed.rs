//! Cuts down what a program printed, and what a compiler quoted of its kernel. Neither has a shape
//! by which a secret could be told, so only the words that a rule needs stay.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::facts::{Excerpt, Log};
use crate::plumbing::regex;
use crate::tables::{FEATURES, MESSAGES, PUBLIC};

/// A longer line would take a match for each of its words.
const MAX_WORDS: usize = 200;

static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\pL\pN\pM]+"));
static LIBRARY: LazyLock<Regex> = LazyLock::new(|| regex(r"\blib[\w+-]*\.so"));
static DIAGNOSTIC: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)(^|: )(fatal )?error( #?\d+)?: "));

/// Blanks each word without which `meaning` stays the same. Words of the trade stay too.
fn needed<T: PartialEq>(text: &str, is_a_diagnostic: bool, meaning: impl Fn(&str) -> T) -> String {
    let (wanted, mut kept) = (meaning(text), text.to_owned());
    let libraries = LIBRARY
        .find_iter(text)
        .map(|found| found.range())
        .collect_vec();
    let words = WORD.find_iter(text).collect_vec();
    for (position, word) in words.iter().enumerate().rev() {
        let is_a_line_number =
            text[..word.start()].ends_with(':') && word.as_str().parse::<u16>().is_ok();
        let is_of_the_trade = is_a_diagnostic
            && (is_a_line_number || PUBLIC.is_a_compilers(word.as_str()))
            || PUBLIC.is_in_vocabulary(word.as_str())
            || libraries
                .iter()
                .any(|library| library.contains(&word.start()));
        // A rule may need some letter or some digit there, and not this word.
        let mut blanked = ["_", "x", "0", "hidden", "HIDDEN", "00000000"]
            .into_iter()
            .map(|blank| format!("{}{blank}{}", &kept[..word.start()], &kept[word.end()..]));
        let will_do =
            |text: &String| position >= MAX_WORDS || !is_of_the_trade && meaning(text) == wanted;
        kept = blanked.find(will_do).unwrap_or(kept);
    }
    kept
}

fn rules(line: &str) -> Vec<usize> {
    MESSAGES.matches(line, |_| true)
}

pub fn of_program(output: Log) -> Log {
    let cut_down = |mut excerpt: Excerpt| {
        excerpt.line.text = needed(&excerpt.line.text, false, rules);
        excerpt
    };
    Log {
        excerpts: output.excerpts.into_iter().map(cut_down).collect(),
        clues: output.clues,
        clue_lines: output.clue_lines,
        ..Log::default()
    }
}

/// The compiler's errors, in its own words: without the lines, names and `#error` texts that it quotes.
pub fn of_compiler(log: &str) -> String {
    let meaning = |line: &str| {
        let features = FEATURES
            .iter()
            .map(|feature| feature.pattern.is_match(line));
        (
            rules(line),
            features.collect_vec(),
            line.to_lowercase().contains("error"),
        )
    };
    let cut_down = |line: &str| {
        let is_a_diagnostic = DIAGNOSTIC.is_match(line);
        (is_a_diagnostic || !rules(line).is_empty()).then(|| needed(line, is_a_diagnostic, meaning))
    };
    log.lines().filter_map(cut_down).join("\n")
}
