//! Shares the feature tests out among children. A crash or a hang costs only its own test, since the
//! next one gets a new child.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;

use super::protocol::{Listing, Request};
use super::runner::Runner;
use super::scratch::Scratch;
use super::session::Session;
use crate::facts::{Controller, DeviceInfo, DeviceKind, Ending, Outcome, Resource, Run};
use crate::tables::feature_tests::{FEATURE_TESTS, FeatureTest};

const MAX_LARGE_BYTES: u64 = 256 << 20;
/// The large buffer takes at most this part of the device's memory, and of what the process may use.
const SHARE_OF_MEMORY: u64 = 8;
/// More children gain little, since each has to load the drivers and their compilers first.
const MAX_CHILDREN_A_DEVICE: usize = 4;

#[derive(Clone)]
struct Job {
    device: usize,
    test: &'static FeatureTest,
    large_bytes: usize,
}

struct Tester<'a> {
    runner: &'a Runner<'a>,
    scratch: Scratch,
    listing: Listing,
    done: AtomicUsize,
    total: usize,
}

/// Adds the results to the devices of the run with every driver.
pub fn run(runner: &Runner, together: &mut Run) -> io::Result<()> {
    let batches = batches(runner, together);
    if batches.is_empty() {
        return Ok(());
    }
    let (scratch, listing) = runner.prepare(None)?;
    let tester = Tester {
        runner,
        scratch,
        listing,
        done: AtomicUsize::new(0),
        total: batches.iter().map(Vec::len).sum(),
    };
    let outcomes = runner.prober.map(&batches, |jobs| tester.work(jobs));
    let outcomes: Vec<_> = outcomes.into_iter().flatten_ok().try_collect()?;
    let mut devices = together
        .platforms
        .iter_mut()
        .flat_map(|platform| &mut platform.devices)
        .collect_vec();
    for (job, mut outcome) in batches.into_iter().flatten().zip(outcomes) {
        // Our other children may have taken the memory, or a GPU that serves one process at a time.
        if lacked_resources(&outcome) {
            outcome = tester
                .work(std::slice::from_ref(&job))?
                .pop()
                .unwrap_or(outcome);
        }
        devices[job.device]
            .feature_tests
            .insert(job.test.name.into(), outcome);
    }
    Ok(())
}

/// The jobs of each child. A GPU gets one child, and a CPU, whose time goes to compiling, several.
fn batches(runner: &Runner, together: &Run) -> Vec<Vec<Job>> {
    let (work, platforms) = (runner.work, together.platforms.iter().enumerate());
    let devices = platforms.flat_map(|(number, platform)| {
        platform
            .devices
            .iter()
            .enumerate()
            .map(move |(position, device)| ((number, position), platform, device))
    });
    let mut batches = Vec::new();
    for (device, (index, platform, info)) in devices.enumerate() {
        if !info.works()
            || work
                .device
                .iter()
                .any(|choice| !choice.matches(Some(index), platform, info))
        {
            continue;
        }
        let wanted = FEATURE_TESTS.iter().filter(|test| {
            work.tests.iter().any(|name| name == test.name) && test.unclaimed(info).is_none()
        });
        let jobs = wanted
            .map(|test| Job {
                device,
                test,
                large_bytes: large_bytes(runner, info),
            })
            .collect_vec();
        let children = if info.kind == DeviceKind::Gpu {
            1
        } else {
            runner.prober.slots().cores.min(MAX_CHILDREN_A_DEVICE)
        };
        // The tests that share a kernel stay together, and the others are dealt out in turn.
        let by_kernel = jobs
            .chunk_by(|one, next| one.test.source == next.test.source)
            .collect_vec();
        let dealt = (0..children).map(|child| {
            by_kernel
                .iter()
                .skip(child)
                .step_by(children)
                .flat_map(|jobs| jobs.to_vec())
                .collect_vec()
        });
        batches.extend(dealt.filter(|jobs| !jobs.is_empty()));
    }
    batches
}

fn large_bytes(runner: &Runner, device: &DeviceInfo) -> usize {
    let restrictions = &runner.setup.view.restrictions;
    let of_cgroup = restrictions
        .cgroup_limits
        .get(&Controller::Memory)
        .map(|limit| limit.max);
    let of_process = restrictions
        .limits
        .get(&Resource::AddressSpace)
        .and_then(|limit| limit.soft);
    let shares = [Some(device.memory), of_cgroup, of_process]
        .into_iter()
        .flatten()
        .map(|bytes| bytes / SHARE_OF_MEMORY);
    shares
        .chain([device.largest_buffer])
        .fold(MAX_LARGE_BYTES, u64::min) as usize
}

fn lacked_resources(outcome: &Outcome) -> bool {
    outcome
        .failure()
        .is_some_and(|failure| match &failure.ending {
            Ending::Status { code, .. } => {
                (-6..=-2).contains(code) || failure.stage < crate::facts::Stage::Build
            }
            Ending::Signal { name } => name == "SIGKILL",
            _ => false,
        })
}

impl Tester<'_> {
    fn work(&self, jobs: &[Job]) -> io::Result<Vec<Outcome>> {
        let (prober, mut kept, mut outcomes) = (self.runner.prober, None, Vec::new());
        for Job {
            device,
            test,
            large_bytes,
        } in jobs.iter().cloned()
        {
            let mut session = match kept.take() {
                Some(session) => session,
                None => {
                    let mut fresh = Session::start(
                        self.runner,
                        prober.slots().take(),
                        &self.scratch.environment,
                    )?;
                    if let Some(failure) = fresh.list(&self.listing)?.failure {
                        outcomes.push(Outcome::Failed(failure));
                        continue;
                    }
                    fresh
                }
            };
            let number = self.total.min(self.done.fetch_add(1, Ordering::SeqCst) + 1);
            prober
                .progress
                .set_message(format!("Test {number} of {}: {}", self.total, test.name));
            let outcome = session.perform(&Request::TestFeature {
                device,
                name: test.name.into(),
                large_bytes,
            })?;
            kept = outcome.failure().is_none().then_some(session);
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }
}
