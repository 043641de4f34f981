//! Keeps the words that are known to be public, and gives each other word a placeholder of its own.
//! A word fares the same in every path, so that what the checks derive from a path still matches.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::facts::privacy::Privacy;
use crate::facts::{Placeholder, REDACTED_USER};
use crate::plumbing::regex;
use crate::tables::PUBLIC;

/// A shorter word that is private in a path is too likely to be a plain word in a sentence.
const MIN_RECOGNISABLE: usize = 4;

const IN_PATH: &str = r#"[^\s:;,"'`()<>]"#;

/// A word, or what must be passed over to find the words: an escape, or a file's signature.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let passed_over = r"\\x7[fF]ELF|\\x[fF][fFeE]\\x[fF][fFeE]|\\[\\nrt]";
    let word = r"(?:[\pL\pN\pM]|\\x[0-9A-Fa-f]{2})+";
    regex(&format!(
        "{}|{passed_over}|(?<word>{word})",
        regex::escape(REDACTED_USER)
    ))
});

/// Text whose words are all public: a system's or vendor's path, or the name of a driver's file.
static PUBLIC_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let tree = format!(
        r"(?:^|[^\w/.-])(?:{})(?:/{IN_PATH}*|$|[^\w.-])",
        PUBLIC.trees.join("|")
    );
    let top = format!(r"(?:^|[^\w/.-])(?:{})", PUBLIC.vendor_folders.join("|"));
    regex(&format!(
        r"{tree}|{top}|\blib[\w+.-]*\.so[\d.]*|[\w+-]+\.icd\b"
    ))
});

/// Finds a path, or the value of an assignment, inside a sentence.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    let path =
        format!(r"(?<before>^|[^\w/.~-]|-[IL])(?<path>(?:~|\.\.?|[\w.-]+/[\w.-]+)?/{IN_PATH}+)");
    regex(&format!(
        r#"{path}|(?<name>\w=)(?<value>"[^"\n]*"|'[^'\n]*'|\S+)"#
    ))
});

#[derive(Default)]
pub struct Words {
    public: HashSet<String>,
    placeholders: HashMap<(Placeholder, String), String>,
    last_number: usize,
}

impl Words {
    fn words_of(text: &str) -> Vec<&str> {
        let words = WORD
            .captures_iter(text)
            .filter_map(|found| found.name("word"));
        words.map(|word| word.as_str()).collect()
    }

    pub fn allow(&mut self, text: &str) {
        self.public
            .extend(Self::words_of(text).into_iter().map(String::from));
    }

    /// New placeholders must not be taken for those that the facts already hold.
    pub fn note_placeholders(&mut self, text: &str) {
        let numbers = text
            .split(|c: char| !c.is_alphanumeric())
            .filter_map(|word| Placeholder::of(word)?.1);
        self.last_number = numbers.fold(self.last_number, usize::max);
    }

    pub fn placeholder(&mut self, kind: Placeholder, text: &str) -> String {
        let next = || {
            self.last_number = self.last_number.wrapping_add(1);
            format!("{kind}{}", self.last_number)
        };
        self.placeholders
            .entry((kind, text.into()))
            .or_insert_with(next)
            .clone()
    }

    /// Notes the words that this text shows to be public.
    pub fn learn(&mut self, text: &str, privacy: Privacy) {
        let mut parts: Vec<_> = PUBLIC_TEXT
            .find_iter(text)
            .map(|found| found.as_str())
            .collect();
        if matches!(privacy, Privacy::Identifier | Privacy::Version) {
            parts = vec![text];
        }
        for part in parts.into_iter().filter(|part| !part.contains("/../")) {
            let words = Self::words_of(part)
                .into_iter()
                .filter(|word| !looks_random(word));
            self.public.extend(words.map(String::from));
        }
    }

    fn is_public(&self, word: &str) -> bool {
        PUBLIC.has(word) || self.public.contains(word) || Placeholder::of(word).is_some()
    }

    fn replace(&mut self, text: &str, is_private: impl Fn(&Self, &str) -> bool) -> String {
        let replace = |found: &Captures| match found.name("word") {
            Some(word) if is_private(self, word.as_str()) => {
                self.placeholder(Placeholder::Name, word.as_str())
            }
            _ => found[0].to_owned(),
        };
        WORD.replace_all(text, replace).into_owned()
    }

    pub fn keep_only_public(&mut self, text: &str) -> String {
        self.replace(text, |words, word| !words.is_public(word))
    }

    /// Hides every word of a person's name, even one that is public elsewhere.
    pub fn keep_none(&mut self, text: &str) -> String {
        self.replace(text, |_, word| Placeholder::of(word).is_none())
    }

    pub fn scrub_label(&mut self, text: &str) -> String {
        let replace = |found: &Captures| match found.name("path") {
            Some(path) => format!(
                "{}{}",
                &found["before"],
                self.keep_only_public(path.as_str())
            ),
            None => found[0].to_owned(),
        };
        let text = EMBEDDED.replace_all(text, replace).into_owned();
        self.replace(&text, |_, word| looks_random(word))
    }

    pub fn scrub_prose(&mut self, text: &str) -> String {
        let replace = |found: &Captures| {
            let (kept, private) = if found.name("path").is_some() {
                ("before", "path")
            } else {
                ("name", "value")
            };
            format!("{}{}", &found[kept], self.keep_only_public(&found[private]))
        };
        let text = EMBEDDED.replace_all(text, replace).into_owned();
        self.replace(&text, |words, word| {
            let was_private = word.len() >= MIN_RECOGNISABLE
                && words
                    .placeholders
                    .contains_key(&(Placeholder::Name, word.into()));
            let is_long_number = word.len() >= 9 && word.bytes().all(|byte| byte.is_ascii_digit());
            (was_private || is_long_number) && !words.is_public(word) || looks_random(word)
        })
    }
}

/// Like a token, a key or a serial number, and not like a name in camel case or a symbol.
fn looks_random(word: &str) -> bool {
    let is_symbol = word.strip_prefix("ZN").is_some_and(|rest| {
        rest.trim_start_matches('K')
            .starts_with(|c: char| c.is_ascii_digit() || c == 'S')
    }) || word.starts_with("ZSt")
        || word.starts_with("0x")
        || word.strip_prefix("cl").is_some_and(|rest| {
            rest.starts_with(char::is_uppercase) && rest.matches(char::is_numeric).count() <= 2
        });
    if word.len() < 10 || is_symbol || Placeholder::of(word).is_some() {
        return false;
    }
    let class = |c: &u8| (c.is_ascii_digit(), c.is_ascii_uppercase());
    let is_break = |pair: &&[u8]| {
        class(&pair[0]) != class(&pair[1])
            && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
    };
    let breaks = word.as_bytes().windows(2).filter(is_break).count();
    let has_digit_inside = word
        .trim_end_matches(char::is_numeric)
        .contains(char::is_numeric);
    breaks >= 4 && breaks * 4 >= word.len() || word.len() >= 16 && has_digit_inside && breaks >= 3
}
