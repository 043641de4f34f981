//! The regular expressions of the tables. They ignore case, and work on bytes: messages are ASCII,
//! and Unicode classes are several times slower to compile.
//!
//! Compiling hundreds of them would take longer than all the rest. So each is compiled only
//! once a line holds the words that it needs.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{Ast, RepetitionKind, RepetitionRange};
use serde::Deserialize;

const INVALID: &str = "embedded patterns are compiled by the tests";

/// Many patterns, tried on a line in one pass.
pub struct PatternSet {
    patterns: Vec<&'static Pattern>,
    words: AhoCorasick,
    /// For each word, its pattern and the branch of that.
    owners: Vec<(usize, usize)>,
}

impl PatternSet {
    pub fn new(patterns: impl Iterator<Item = &'static Pattern>) -> Self {
        let patterns: Vec<_> = patterns.collect();
        let (mut words, mut owners) = (Vec::new(), Vec::new());
        for (owner, pattern) in patterns.iter().enumerate() {
            for (position, branch) in pattern.branches().iter().enumerate() {
                for word in rarest(&branch.needs) {
                    words.push(word);
                    owners.push((owner, position));
                }
            }
        }
        let words = AhoCorasick::builder().prefilter(false).build(words);
        Self {
            patterns,
            words: words.expect(INVALID),
            owners,
        }
    }

    pub fn get(&self, position: usize) -> &Pattern {
        self.patterns[position]
    }

    /// The positions of the patterns that match, among those that are still wanted.
    pub fn matches(&self, line: &str, is_wanted: impl Fn(&usize) -> bool) -> Vec<usize> {
        let lower = line.to_ascii_lowercase();
        let mut candidates: Vec<_> = self
            .words
            .find_overlapping_iter(&lower)
            .map(|word| self.owners[word.pattern()])
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        let mut found = Vec::new();
        for (owner, branch) in candidates {
            if found.last() != Some(&owner)
                && is_wanted(&owner)
                && self.patterns[owner].branches()[branch].is_match(line, &lower)
            {
                found.push(owner);
            }
        }
        found
    }
}

/// Words in lower case, of which a line must hold one.
type Need = Vec<String>;

struct Branch {
    text: String,
    needs: Vec<Need>,
    compiled: OnceLock<Regex>,
}

impl Branch {
    fn is_match(&self, line: &str, lower: &str) -> bool {
        let is_met = |need: &Need| need.iter().any(|word| lower.contains(word));
        self.needs.iter().all(is_met)
            && self
                .compiled
                .get_or_init(|| compile(&self.text))
                .is_match(line)
    }
}

/// The words that a line must hold for this expression to match it.
fn needs(syntax: &Ast) -> Vec<Need> {
    match syntax {
        Ast::Literal(literal) => vec![vec![literal.c.to_ascii_lowercase().into()]],
        Ast::Group(group) => needs(&group.ast),
        Ast::Repetition(repeated) if is_at_least_once(&repeated.op.kind) => needs(&repeated.ast),
        Ast::Alternation(choice) => {
            vec![
                choice
                    .asts
                    .iter()
                    .flat_map(|ast| rarest(&needs(ast)))
                    .collect(),
            ]
        }
        Ast::Concat(concat) => {
            let letter = |ast: &Ast| match ast {
                Ast::Literal(literal) => Some(literal.c.to_ascii_lowercase()),
                _ => None,
            };
            let runs = concat
                .asts
                .chunk_by(|one, next| letter(one).and(letter(next)).is_some());
            runs.flat_map(|run| match run {
                [part] => needs(part),
                letters => vec![vec![letters.iter().filter_map(letter).collect()]],
            })
            .collect()
        }
        _ => Vec::new(),
    }
}

fn is_at_least_once(kind: &RepetitionKind) -> bool {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    matches!(
        kind,
        RepetitionKind::OneOrMore
            | RepetitionKind::Range(Exactly(1..) | AtLeast(1..) | Bounded(1.., _))
    )
}

/// The one whose shortest word is longest. Every line holds the empty word.
fn rarest(needs: &[Need]) -> Need {
    let best = needs
        .iter()
        .max_by_key(|need| need.iter().map(String::len).min());
    best.cloned().unwrap_or(vec![String::new()])
}

fn compile(text: &str) -> Regex {
    let syntax = syntax::Config::new()
        .unicode(false)
        .utf8(false)
        .case_insensitive(true);
    // On the few short lines that get here, these would cost more to build than they save.
    let engines = Regex::config()
        .utf8_empty(false)
        .auto_prefilter(false)
        .onepass(false)
        .dfa(false);
    Regex::builder()
        .syntax(syntax)
        .configure(engines)
        .build(text)
        .expect(INVALID)
}

/// One regular expression, or a list of which one must match.
#[derive(Default, Deserialize)]
#[serde(from = "Texts")]
pub struct Pattern {
    pub texts: Vec<String>,
    branches: OnceLock<Vec<Branch>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl From<Texts> for Pattern {
    fn from(texts: Texts) -> Self {
        let texts = match texts {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        };
        Self {
            texts,
            branches: OnceLock::new(),
        }
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Texts::One(text).into()
    }
}

/// What the named groups captured.
pub type Values = std::collections::HashMap<String, String>;

impl Pattern {
    /// Each expression is split at its outermost `|`, so that a line compiles only the part that it may match.
    fn branches(&self) -> &[Branch] {
        let split = |text: &String| {
            let branch = |ast: &Ast| Branch {
                text: text[ast.span().start.offset..ast.span().end.offset].into(),
                needs: needs(ast),
                compiled: OnceLock::new(),
            };
            match &Parser::new().parse(text).expect(INVALID) {
                Ast::Alternation(choice) => choice.asts.iter().map(branch).collect(),
                whole => vec![branch(whole)],
            }
        };
        self.branches
            .get_or_init(|| self.texts.iter().flat_map(split).collect())
    }

    /// Every branch compiles, and none matches an empty line.
    #[cfg(test)]
    pub fn compiles(&self) -> bool {
        self.branches()
            .iter()
            .all(|branch| !compile(&branch.text).is_match(""))
    }

    /// The first branch that matches.
    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let lower = text.to_ascii_lowercase();
        self.branches()
            .iter()
            .find(|branch| branch.is_match(text, &lower))?
            .compiled
            .get()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex_for(text).is_some()
    }

    /// Where it matches.
    pub fn find(&self, text: &str) -> Option<std::ops::Range<usize>> {
        Some(self.regex_for(text)?.find(text)?.range())
    }

    pub fn values(&self, text: &str) -> Option<Values> {
        self.each_values(text).next()
    }

    /// The named groups of each match.
    pub fn each_values(&self, text: &str) -> impl Iterator<Item = Values> {
        let regex = self.regex_for(text).into_iter();
        regex
            .flat_map(move |regex| regex.captures_iter(text))
            .map(move |captures| {
                let value = |name: &str| {
                    let captured = &text.as_bytes()[captures.get_group_by_name(name)?];
                    Some((
                        name.to_owned(),
                        String::from_utf8_lossy(captured).into_owned(),
                    ))
                };
                let names = captures
                    .group_info()
                    .all_names()
                    .filter_map(|(_, _, name)| name);
                names.filter_map(value).collect()
            })
    }
}
