//! Turns the messages that match a signature into findings, from a pasted log or from a probe.

pub mod in_log;
pub mod in_probe;
mod templates;

use itertools::Itertools;
pub use templates::guesses;
use templates::{fill, fix};

use super::data::{Pattern, Runtime, SIGNATURES, Signature, Values};
use crate::diagnosis::{Case, Finding};
use crate::facts::Excerpt;

#[derive(Clone, Copy)]
enum Origin {
    Log,
    Probe,
}

struct Match<'a> {
    signature: &'static Signature,
    excerpt: &'a Excerpt,
    values: Values,
}

/// In the order of the table, which puts causes before their symptoms.
fn matches<'a>(
    origin: Origin,
    excerpts: &'a [Excerpt],
    runtime_of: impl Fn(&Excerpt) -> Option<Runtime>,
) -> Vec<Match<'a>> {
    let anywhere = |pattern: &Pattern| excerpts.iter().any(|excerpt| pattern.is_match(&excerpt.line.text));
    let rows = |excerpt: &'a Excerpt| {
        SIGNATURES.patterns.matches(&excerpt.line.text, |_| true).into_iter().map(move |row| (row, excerpt))
    };
    let mut by_row = excerpts.iter().flat_map(rows).into_group_map();
    let mut found = Vec::new();
    for (row, signature) in SIGNATURES.rows.iter().enumerate() {
        let is_allowed = |_: &Vec<_>| {
            let is_in_context = match origin {
                Origin::Log => signature.when.iter().all(anywhere),
                Origin::Probe => signature.live,
            };
            is_in_context && !signature.unless.iter().any(anywhere)
        };
        for excerpt in by_row.remove(&row).filter(is_allowed).unwrap_or_default() {
            let window = [&excerpt.line.text].into_iter().chain(&excerpt.following).join(" ");
            let applies = signature.platform.is_none_or(|runtime| runtime_of(excerpt) == Some(runtime))
                && signature.context.iter().all(|context| context.is_match(&window));
            let values = signature.pattern.values(&excerpt.line.text).filter(|_| applies);
            found.extend(values.map(|values| Match { signature, excerpt, values }));
        }
    }
    found
}

impl Match<'_> {
    fn finding(&self, case: &Case) -> Option<Finding> {
        let (signature, values) = (self.signature, &self.values);
        let subject =
            signature.subject.as_ref().and_then(|subject| fill(subject, values)).unwrap_or("message".into());
        let finding = Finding {
            id: &signature.check,
            ..Finding::new(signature.severity, subject, fill(&signature.summary, values)?)
        };
        let mut fixes =
            signature.fixes.iter().filter_map(|template| fix(case, template, values)).collect_vec();
        if signature.ambiguous {
            fixes.extend(guesses(case, None));
        }
        Some(finding.fixes(fixes))
    }
}
