//! Runs drivers in child processes. The main process never loads OpenCL, and nothing here judges.

pub mod child;
mod cleanup;
mod feature_tests;
mod isolation;
pub mod limits;
mod opencl;
mod protocol;
mod runner;
mod scratch;
mod session;
mod slots;
mod survey;
mod vendor;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use std::sync::OnceLock;

use anyhow::Context;
pub use cleanup::{Stopwatch, Supervisor, kill_group};
use indicatif::ProgressBar;
pub use protocol::{Code, UserKernel, Work};
use runner::Runner;
use scratch::Scratch;
use session::Session;
use slots::Slots;

use crate::facts::{Opinion, Probe, ProbeSetup, Restrictions, Stage, VendorApi, View};
use crate::tables::Runtime;

const MIN_TRIAL_PATIENCE: Duration = Duration::from_secs(3);

pub struct Prober {
    /// How long a driver may take for one stage.
    timeout: Duration,
    gpus_on_the_bus: usize,
    executable: PathBuf,
    many: Slots,
    one: Slots,
    /// Children get in each other's way here, so only one runs at a time.
    is_cramped: AtomicBool,
    /// Where a driver has used up its whole deadline.
    hung_at: OnceLock<Stage>,
    /// The progress line. It is dropped before the supervisor, so it is cleared before a signal is passed on.
    pub progress: ProgressBar,
    supervisor: cleanup::Supervisor,
}

impl Prober {
    pub fn new(
        timeout: Duration,
        gpus_on_the_bus: usize,
        restrictions: &Restrictions,
    ) -> anyhow::Result<Self> {
        let called_as = || std::env::args_os().next().map(PathBuf::from);
        Ok(Self {
            timeout,
            gpus_on_the_bus,
            executable: std::env::current_exe()
                // In a sandbox, or after an upgrade, no path leads to our own file.
                .map(|path| {
                    if path.exists() {
                        path
                    } else {
                        "/proc/self/exe".into()
                    }
                })
                .ok()
                .or_else(called_as)
                .context("cannot find its own file")?,
            many: Slots::for_this_machine(),
            one: Slots::single(),
            is_cramped: limits::are_shared_and_tight(restrictions).into(),
            hung_at: OnceLock::new(),
            progress: ProgressBar::hidden(),
            supervisor: cleanup::Supervisor::start().context("cannot watch for Ctrl-C")?,
        })
    }

    /// Whether limits are so tight that even a thread of cl-doctor's own could be one too many.
    pub fn is_cramped(&self) -> bool {
        self.is_cramped.load(Ordering::SeqCst)
    }

    /// A trial that stalls where a driver has hung is not waited for in full again.
    fn patience(&self, stage: Stage, is_trial: bool) -> Duration {
        if is_trial && self.hung_at.get() == Some(&stage) {
            return self.timeout.min(MIN_TRIAL_PATIENCE.max(self.timeout / 6));
        }
        self.timeout
    }

    fn slots(&self) -> &Slots {
        if self.is_cramped() {
            &self.one
        } else {
            &self.many
        }
    }

    pub fn probe(&self, setup: &ProbeSetup, work: &Work) -> anyhow::Result<Probe> {
        let runner = Runner::new(self, setup, work);
        let mut probe = self.confirmed_survey(&runner)?;
        feature_tests::run(&runner, &mut probe.together).context("cannot start a test")?;
        Ok(probe)
    }

    /// A failure among several children counts only if it happens again with one at a time.
    fn confirmed_survey(&self, runner: &Runner) -> anyhow::Result<Probe> {
        let first = survey::survey(runner);
        let faults = first
            .as_ref()
            .map_or(usize::MAX, isolation::faults_to_confirm);
        if faults == 0 || self.is_cramped() || first.is_ok() && !self.many.were_shared() {
            return first.context("cannot start a probe");
        }
        self.is_cramped.store(true, Ordering::SeqCst);
        let second = survey::survey(runner).context("cannot start a probe")?;
        let was_our_doing = isolation::faults_to_confirm(&second) < faults;
        self.is_cramped.store(was_our_doing, Ordering::SeqCst);
        Ok(second)
    }

    /// A trial is cut off at `deadline`, and then counts as not tried.
    pub fn trial(
        &self,
        deadline: Instant,
        work: &Work,
        set_up: impl FnOnce() -> ProbeSetup,
    ) -> Option<View> {
        if Instant::now() >= deadline || self.supervisor.is_interrupted() {
            return None;
        }
        let mut setup = set_up();
        if !setup.native {
            return None;
        }
        let runner = Runner {
            cut_off: Some(deadline),
            ..Runner::new(self, &setup, work)
        };
        let mut probe = survey::survey(&runner).ok()?;
        feature_tests::run(&runner, &mut probe.together).ok()?;
        setup.view.probe = Some(probe);
        Some(setup.view)
    }

    /// `None` if the library is not installed, or no child could ask it.
    pub fn ask_vendor(&self, setup: &ProbeSetup, api: VendorApi) -> Option<Opinion> {
        let work = Work::default();
        let runner = Runner::new(self, setup, &work);
        let icds = setup.view.icds.iter();
        let own = icds.filter(|icd| {
            Runtime::of_icd(icd).is_some_and(|runtime| runtime.row().apis.contains(&api))
        });
        let drivers = own.filter_map(|icd| Some(icd.driver()?.path.clone()));
        let scratch = Scratch::new(setup, None).ok()?;
        let mut session =
            Session::start(&runner, self.slots().take(), &scratch.environment).ok()?;
        session.ask(api, drivers.collect()).ok()?
    }

    /// Does the work for each item, with as many at once as is safe.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        self.slots().map(items, work)
    }
}
