//! Diagnoses a live machine in rounds. Cheap lookups are answered within a round. Trials and other
//! slow questions are run between rounds, several at once.

use std::cell::RefCell;
use std::collections::BTreeSet;

use elsa::FrozenBTreeMap;
use itertools::{Either, Itertools};

use super::Site;
use crate::diagnosis::{Gates, diagnose_with};
use crate::facts::{Answers, Change, Facts, Question, View};
use crate::model::{AnswerSource, Inventory, Replay};

/// A search narrows down in a handful, and a chain of faults takes a few for each.
const MAX_ROUNDS: usize = 60;
const MAX_TRIALS: usize = 96;

/// Answers cheap questions from a live machine, and keeps the answers for the report.
pub struct Recorder<F> {
    answer: RefCell<F>,
    recorded: FrozenBTreeMap<Question, Box<Answers>>,
    slow: RefCell<BTreeSet<Question>>,
}

impl<F: FnMut(Question) -> Answers> Recorder<F> {
    pub fn new(answer: F) -> Self {
        Self {
            answer: answer.into(),
            recorded: FrozenBTreeMap::new(),
            slow: RefCell::default(),
        }
    }
}

impl<F: FnMut(Question) -> Answers> AnswerSource for Recorder<F> {
    fn ask(&self, question: Question) -> Option<&Answers> {
        use Question::{Audit, Opinion, Transaction, Trial};
        if matches!(question, Trial(_) | Audit(_) | Opinion(_) | Transaction(..)) {
            self.slow.borrow_mut().insert(question);
            return None;
        }
        self.recorded.get(&question).or_else(|| {
            let answers = self.answer.borrow_mut()(question.clone());
            Some(self.recorded.insert(question, Box::new(answers)))
        })
    }
}

/// A change is the cure only if the fault comes back without it. So the trials end with a control, and
/// if that does better than the first probe, it takes that probe's place.
pub fn answer_questions(site: &mut dyn Site, facts: &mut Facts, gates: &Gates) {
    run_rounds(site, facts, gates);
    let machine = Inventory::new(facts, &facts.view, &Replay);
    let is_better = |view: &View| Inventory::new(facts, view, &Replay).score() > machine.score();
    let mut tried = facts
        .answers
        .trials
        .iter()
        .filter_map(|trial| trial.view.as_ref());
    if machine.failure_count() == 0 && !tried.any(is_better) {
        return;
    }
    let control = site
        .try_out(&[Vec::new()])
        .pop()
        .and_then(|trial| trial.view);
    if let Some(control) = control.filter(is_better) {
        facts.answers.first_try = Some(std::mem::replace(&mut facts.view, control));
        run_rounds(site, facts, gates);
    }
}

fn run_rounds(site: &mut dyn Site, facts: &mut Facts, gates: &Gates) {
    // An agent that has died answers nothing, and must not be asked for ever.
    let mut asked = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let slow = diagnose_once(site, facts, gates).into_iter();
        let (mut trials, mut others): (Vec<_>, Vec<_>) =
            slow.partition_map(|question| match question {
                Question::Trial(changes) => Either::Left(changes),
                other => Either::Right(other),
            });
        let first = trials.iter().map(|changes| urgency(changes)).min();
        trials.retain(|changes| Some(urgency(changes)) == first);
        trials.truncate(MAX_TRIALS.saturating_sub(facts.answers.trials.len()));
        // A trial that finds the cause spares an audit of packages.
        if !trials.is_empty() {
            facts.answers.trials.extend(site.try_out(&trials));
            continue;
        }
        others.retain(|question| asked.insert(question.clone()));
        if others.is_empty() {
            return;
        }
        for question in others {
            facts.answers.extend(site.answer(question));
        }
    }
}

/// Adds the cheap answers to the facts, and returns the slow questions.
fn diagnose_once(site: &mut dyn Site, facts: &mut Facts, gates: &Gates) -> BTreeSet<Question> {
    let recorder = Recorder::new(|question| site.answer(question));
    // The report must also replay without --ignore.
    diagnose_with(facts, &Gates::default(), &recorder);
    if !gates.ignored.is_empty() || !gates.requirements.is_empty() {
        diagnose_with(facts, gates, &recorder);
    }
    for answers in recorder.recorded.into_map().into_values() {
        facts.answers.extend(*answers);
    }
    recorder.slow.into_inner()
}

/// If a unit's settings or a limit are at fault, no other trial matters, and any may hang.
fn urgency(changes: &[Change]) -> u8 {
    if changes.iter().any(Change::is_of_unit) {
        return 0;
    }
    let is_limit = |change: &Change| matches!(change, Change::SetLimit { .. });
    if changes.iter().all(is_limit) { 1 } else { 2 }
}
