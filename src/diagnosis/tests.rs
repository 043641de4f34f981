//! The tables agree with the checks.

use itertools::Itertools;

use super::{Gates, diagnose_with};
use crate::checks::CHECKS;
use crate::facts::Facts;
use crate::model::Replay;
use crate::model::{Confidence, Fix};
use crate::model::{Severity, messages};
use crate::tables::{GUESSES, Pattern, RULES};

#[test]
fn ids_are_unique() {
    assert!(CHECKS.iter().map(|check| check.id).all_unique());
}

/// A rule's examples go through the whole of `log`, so they test its priority and its conditions too.
#[test]
fn rules_answer_their_examples() {
    assert!(RULES.iter().map(|rule| &rule.id).all_unique());
    let mut faults = Vec::new();
    for rule in RULES.iter() {
        let mut expect = |holds: bool, what: String| {
            faults.extend((!holds).then(|| format!("{}: {what}", rule.id)))
        };
        let is_whole =
            !rule.matches.is_empty() && !rule.misses.is_empty() && !rule.source.is_empty();
        expect(
            is_whole && rule.patterns.compiles(),
            "needs a source, and examples of both kinds".into(),
        );
        for id in rule.with.iter().chain(&rule.without) {
            expect(
                RULES.iter().any(|other| other.id == *id),
                format!("there is no rule {id}"),
            );
        }
        for text in &rule.patterns.texts {
            let (pattern, mut lines) = (
                Pattern::from(text.clone()),
                rule.matches.iter().flat_map(|log| log.lines()),
            );
            expect(
                text.len() <= 140 && lines.any(|line| pattern.is_match(line)),
                format!("/{text}/ is too long, or has no example"),
            );
        }
        let matching = |facts: &Facts| {
            messages(facts.log.as_ref().unwrap())
                .iter()
                .map(|message| &message.rule.id)
                .collect_vec()
        };
        for example in &rule.matches {
            let (facts, gates) = (crate::log::read(example), Gates::default());
            let (ids, diagnosis) = (matching(&facts), diagnose_with(&facts, &gates, &Replay));
            let is_answer = diagnosis.findings.first().is_some_and(|first| {
                first.check.id.as_str() == rule.check && first.severity == Severity::Error
            });
            let is_told = if rule.is_harmless() {
                ids.contains(&&rule.id) && diagnosis.passes()
            } else {
                ids.first() == Some(&&rule.id) && is_answer
            };
            expect(is_told, format!("{example:?} matches {ids:?}"));
        }
        for example in &rule.misses {
            expect(
                !matching(&crate::log::read(example)).contains(&&rule.id),
                format!("{example:?} must not match"),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn rules_and_guesses_have_valid_fixes() {
    let stock = [
        &GUESSES.empty_platform,
        &GUESSES.before_runtime,
        &GUESSES.after_runtime,
        &GUESSES.before_status,
        &GUESSES.after_status,
    ];
    for template in RULES.iter().map(|rule| &rule.fixes).chain(stock).flatten() {
        let fix: Fix = template.fix.clone().try_into().unwrap();
        assert!(!fix.title.is_empty() && fix.confidence != Confidence::Verified);
    }
}
