//! One run: lists a set of drivers, and shares their devices out among children.

use super::Work;
use crate::plumbing::lock;
use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use itertools::Itertools;

use super::protocol::{Listing, Request};
use super::scratch::Scratch;
use super::session::Session;
use super::{Prober, limits};
use crate::facts::ProbeSetup;
use crate::facts::{Ending, Failure, Icd, Outcome, PlatformInfo, Run};
use crate::tables::Runtime;

pub struct Runner<'a> {
    pub prober: &'a Prober,
    pub setup: &'a ProbeSetup,
    pub work: &'a Work,
    pub cut_off: Option<Instant>,
}

impl<'a> Runner<'a> {
    pub fn new(prober: &'a Prober, setup: &'a ProbeSetup, work: &'a Work) -> Self {
        Self {
            prober,
            setup,
            work,
            cut_off: None,
        }
    }

    /// Lists the devices with these drivers loaded, and no others.
    pub fn list(&self, only: &[Icd]) -> io::Result<Run> {
        self.run(Some(only), |_| Vec::new())
    }

    /// Tests every device, and shows `listed` the listing first.
    pub fn test(&self, only: Option<&[Icd]>, listed: impl FnOnce(&Run)) -> io::Result<Run> {
        self.run(only, |run| {
            listed(run);
            slowest_first(run)
        })
    }

    /// The environment of this run's children, and what each is first asked.
    pub fn prepare(&self, only: Option<&[Icd]>) -> io::Result<(Scratch, Listing)> {
        let view = &self.setup.view;
        let icds = only.unwrap_or(&view.icds);
        let scratch = Scratch::new(
            self.setup,
            (only.is_some() || self.setup.needs_private_vendors()).then_some(icds),
        )?;
        let family = view.loader.in_use().map(|(_, traits)| traits.family);
        let listing = Listing {
            loader: self.setup.loader.clone(),
            pinned: self.setup.pinned.clone(),
            driver_pins: icds
                .iter()
                .flat_map(|icd| self.setup.pins_of(icd))
                .unique()
                .cloned()
                .collect(),
            driver: match icds {
                [only] if only.is_well_formed() => only.driver().map(|driver| driver.path.clone()),
                _ => None,
            },
            family: family.unwrap_or_default(),
        };
        Ok((scratch, listing))
    }

    fn run(
        &self,
        only: Option<&[Icd]>,
        to_test: impl FnOnce(&Run) -> Vec<usize>,
    ) -> io::Result<Run> {
        let (scratch, listing) = self.prepare(only)?;
        let mut session = Session::start(self, self.prober.slots().take(), &scratch.environment)?;

        let mut run = session.list(&listing)?;
        let order = to_test(&run);
        if run.failure.is_some() {
            return Ok(run);
        }
        let queue = Queue {
            runner: self,
            scratch: &scratch,
            listing: &listing,
            next: AtomicUsize::new(0),
            results: run.devices().map(|_| OnceLock::new()).collect(),
            order,
            exit_failure: OnceLock::new(),
            output_bytes: AtomicU64::new(run.output_bytes),
        };
        // The first worker must be the one that holds a slot already, or all could wait for one.
        let first = Mutex::new(Some(session));
        let most = if limits::is_memory_tight(&self.setup.view.restrictions) {
            1
        } else {
            self.prober.slots().total
        };
        let workers = vec![(); queue.order.len().clamp(1, most)];
        let take_first = || lock(&first).take();
        let work = |(): &()| queue.work(take_first());
        self.prober
            .slots()
            .map(&workers, work)
            .into_iter()
            .collect::<io::Result<()>>()?;

        let devices = run
            .platforms
            .iter_mut()
            .flat_map(|platform| &mut platform.devices);
        for (device, result) in devices.zip(queue.results) {
            let (test, builds) = result.into_inner().unzip();
            (device.test, device.builds) = (test, builds.unwrap_or_default());
        }
        Ok(Run {
            exit_failure: queue.exit_failure.into_inner(),
            output_bytes: queue.output_bytes.into_inner(),
            ..run
        })
    }
}

/// The outcome of the test kernel, and those of the user's kernels.
type Results = (Outcome, Vec<Outcome>);

/// The positions of the devices that can build. PoCL takes the longest, so it starts first.
fn slowest_first(run: &Run) -> Vec<usize> {
    let is_quick =
        |platform: &PlatformInfo| Runtime::of_platform(&platform.name) != Some(Runtime::Pocl);
    let devices = run.platforms.iter().flat_map(|platform| {
        platform
            .devices
            .iter()
            .map(move |device| (platform, device))
    });
    let testable = devices
        .enumerate()
        .filter(|(_, (_, device))| !device.binaries_only);
    testable
        .sorted_by_key(|(_, (platform, _))| is_quick(platform))
        .map(|(index, _)| index)
        .collect()
}

/// Workers take devices in turn. Each keeps its child until something fails, since loading is
/// costly.
struct Queue<'a> {
    runner: &'a Runner<'a>,
    scratch: &'a Scratch,
    listing: &'a Listing,
    next: AtomicUsize,
    order: Vec<usize>,
    results: Vec<OnceLock<Results>>,
    exit_failure: OnceLock<Failure>,
    output_bytes: AtomicU64,
}

impl<'a> Queue<'a> {
    fn has_work(&self) -> bool {
        self.next.load(Ordering::SeqCst) < self.order.len()
    }

    fn take_device(&self) -> Option<(usize, &OnceLock<Results>)> {
        let index = *self.order.get(self.next.fetch_add(1, Ordering::SeqCst))?;
        Some((index, self.results.get(index)?))
    }

    fn work(&self, mut session: Option<Session<'a>>) -> io::Result<()> {
        let prober = self.runner.prober;
        while self.has_work() {
            let current = match &mut session {
                Some(current) => current,
                None => {
                    let slot = prober.slots().take();
                    if !self.has_work() {
                        break;
                    }
                    let mut fresh = Session::start(self.runner, slot, &self.scratch.environment)?;
                    if let Some(failure) = fresh.list(self.listing)?.failure {
                        self.take_device().map(|(_, result)| {
                            result.get_or_init(|| (Outcome::Failed(failure), Vec::new()))
                        });
                        continue;
                    }
                    session.insert(fresh)
                }
            };
            let Some((index, result)) = self.take_device() else {
                break;
            };
            let test = current.perform(&Request::Test(index))?;
            let mut built: Vec<Outcome> = Vec::new();
            for kernel in self
                .runner
                .work
                .kernels
                .iter()
                .filter(|_| test.failure().is_none())
            {
                if built
                    .last()
                    .and_then(Outcome::failure)
                    .is_some_and(|failure| !matches!(failure.ending, Ending::Status { .. }))
                {
                    break;
                }
                built.push(current.perform(&Request::Build(index, kernel.clone()))?);
            }
            self.output_bytes
                .fetch_max(current.output_bytes, Ordering::SeqCst);
            if test
                .failure()
                .or(built.iter().find_map(Outcome::failure))
                .is_some()
            {
                session = None;
            }
            result.get_or_init(|| (test, built));
        }
        if let Some(failure) = session.map(Session::quit).transpose()?.flatten() {
            self.exit_failure.get_or_init(|| failure);
        }
        Ok(())
    }
}
