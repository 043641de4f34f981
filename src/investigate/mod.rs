//! Gathers the facts of a machine: collects, probes, and then answers the checks' questions until
//! they have no more.

mod rounds;
pub mod trials;

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

use crate::collect::{Collector, Subject};
use crate::diagnosis::Gates;
use crate::facts::{Answers, Change, Facts, Package, Question, Trial, View};

use crate::probe::{Prober, Work};
#[cfg(test)]
pub use rounds::Recorder;
pub use rounds::answer_questions;

const MIN_TIME_FOR_TRIALS: Duration = Duration::from_secs(15);
pub const PROBING: &str = "Running a kernel on each device";
pub const SEARCHING: &str = "Looking for the cause, and trying fixes";

#[derive(Clone, Serialize, Deserialize)]
pub struct Probing {
    pub timeout: Duration,
    pub work: Work,
    pub show_progress: bool,
}

/// Where questions are answered: here, or in the place of another account, process or service.
pub trait Site {
    fn answer(&mut self, question: Question) -> Answers;
    /// Returns one trial for each set of changes. One that could not be run has no view.
    fn try_out(&mut self, wanted: &[Vec<Change>]) -> Vec<Trial>;
}

pub struct Here<'a> {
    collector: &'a Collector,

    prober: Option<Prober>,
    work: Work,
    is_of_a_run: bool,
    time_for_trials: Duration,
    deadline: Option<Instant>,
}

/// `facts` holds what was read before any driver ran.
pub fn investigate(
    collector: &Collector,
    mut facts: Facts,
    probing: Option<&Probing>,
    gates: &Gates,
) -> anyhow::Result<Facts> {
    let mut here = Here::look(collector, &mut facts, probing)?;
    // A report may name a program that a package has brought. Those in /usr are public anyway.
    let program = collector.subject.as_ref().map(|subject| &subject.real_path);
    if let Some(path) = program.filter(|path| !path.starts_with("/usr/")) {
        collector.answer(Question::Owners(path.clone()), &mut facts.answers);
    }
    answer_questions(&mut here, &mut facts, gates);
    Ok(facts)
}

impl Probing {
    pub fn time_for_trials(&self) -> Duration {
        MIN_TIME_FOR_TRIALS.max(self.timeout * 3 / 2)
    }
}

impl<'a> Here<'a> {
    /// Adds the views to the facts.
    pub fn look(
        collector: &'a Collector,
        facts: &mut Facts,
        probing: Option<&Probing>,
    ) -> anyhow::Result<Self> {
        let mut here = Self {
            collector,

            prober: None,
            work: Work::default(),
            is_of_a_run: facts.trace.is_some(),
            time_for_trials: Duration::ZERO,
            deadline: None,
        };
        facts.runs_drivers = probing.is_some();
        let setup = collector.probe_setup(collector.subject.as_ref(), &[]);
        let uses_opencl = match &facts.trace {
            Some(trace) if trace.watched_process().is_some() => true,
            Some(trace) if trace.blind_spot.is_none() => false,
            _ => setup
                .program
                .as_ref()
                .is_none_or(|program| program.usage.is_some()),
        };
        let Some(probing) = probing.filter(|_| setup.native && uses_opencl) else {
            (facts.packages, facts.environment_view) = read_the_rest(collector, facts);
            (facts.view, facts.program) = (setup.view, setup.program);
            return Ok(here);
        };
        let mut prober = Prober::new(
            probing.timeout,
            facts.hardware.gpus.len(),
            &collector.restrictions,
        )?;
        let may_start_threads = !prober.is_cramped();
        prober.progress = spinner(may_start_threads && probing.show_progress);

        prober.progress.set_message(PROBING);
        let (probe, rest) = std::thread::scope(|scope| {
            let read = || read_the_rest(collector, facts);
            let spawn = || std::thread::Builder::new().spawn_scoped(scope, read).ok();
            let reader = if may_start_threads { spawn() } else { None };
            let probe = prober.probe(&setup, &probing.work);
            (
                probe,
                reader
                    .and_then(|reader| reader.join().ok())
                    .unwrap_or_else(read),
            )
        });
        (facts.packages, facts.environment_view) = rest;
        (facts.view, facts.program) = (setup.view, setup.program);
        facts.view.probe = Some(probe?);

        prober.progress.set_message(SEARCHING);
        here.work.clone_from(&probing.work);
        (here.prober, here.time_for_trials) = (Some(prober), probing.time_for_trials());
        Ok(here)
    }
}

impl Site for Here<'_> {
    fn answer(&mut self, question: Question) -> Answers {
        let mut answers = Answers::default();

        match (question, &self.prober) {
            (Question::Opinion(api), Some(prober)) => {
                let setup = self
                    .collector
                    .probe_setup(self.collector.subject.as_ref(), &[]);
                answers.opinions.insert(api, prober.ask_vendor(&setup, api));
            }
            // The prober's supervisor ends whatever a profile leaves running.
            (Question::Startup, Some(_)) => answers.startup = Some(self.collector.startup()),
            (question, _) => self.collector.answer(question, &mut answers),
        }
        answers
    }

    fn try_out(&mut self, wanted: &[Vec<Change>]) -> Vec<Trial> {
        let Some(prober) = &self.prober else {
            return trials::not_run(wanted);
        };
        // The control may replace the first probe, so it gets a deadline of its own.
        let is_control = wanted.iter().all(Vec::is_empty);
        self.deadline.take_if(|_| is_control);
        let mut work = self.work.clone();
        // A trial is about a watched program's failed kernel, or a required feature. The rest costs too much.
        work.kernels.retain(|_| is_control || self.is_of_a_run);
        work.tests.retain(|_| is_control || self.work.are_required);
        let deadline = *self
            .deadline
            .get_or_insert(Instant::now() + self.time_for_trials);
        trials::run(self.collector, prober, &work, wanted, deadline)
    }
}

fn read_the_rest(collector: &Collector, facts: &Facts) -> (Vec<Package>, Option<View>) {
    let is_about_the_shell = collector.subject.is_none() && facts.trace.is_none();
    let environment = Subject::of_active_environment(collector).filter(|_| is_about_the_shell);
    (
        collector.package_versions(),
        environment.map(|subject| collector.probe_setup(Some(&subject), &[]).view),
    )
}

/// A progress line, which draws on a terminal only, and clears itself when dropped.
pub fn spinner(shown: bool) -> ProgressBar {
    let bar = if shown {
        ProgressBar::new_spinner()
    } else {
        ProgressBar::hidden()
    };
    if !bar.is_hidden() {
        bar.set_style(ProgressStyle::default_spinner().tick_chars("|/-\\ "));
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}
