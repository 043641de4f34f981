//! Probes one view: all drivers together, as a program loads them, and alone each driver that
//! this does not list clearly.

use std::io;
use std::slice::from_ref;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;

use super::isolation::{JointRun, Listed};
use super::runner::Runner;
use crate::facts::{Icd, Probe, Run};

/// If listing all drivers takes longer, one of them may be hung, and the search for it starts
/// meanwhile.
const HEAD_START: Duration = Duration::from_secs(1);
/// Far above any real machine. More idle drivers than this are first listed in one child.
const MAX_IDLE_LISTED_SINGLY: usize = 16;

type Runs<'a> = Vec<(&'a Icd, io::Result<Run>)>;

pub fn survey(runner: &Runner) -> io::Result<Probe> {
    let view = &runner.setup.view;
    let mut probe = Probe {
        kernels: runner
            .work
            .kernels
            .iter()
            .map(|kernel| kernel.path.clone())
            .collect(),
        ..Probe::default()
    };
    if view.icds.len() < 2 || view.loader.in_use().is_none() {
        return Ok(Probe {
            together: runner.test(None, |_| {})?,
            ..probe
        });
    }
    let (sender, receiver) = mpsc::channel();
    let (together, listings) = std::thread::scope(|scope| {
        let list = move || list_alone(runner, receiver.recv_timeout(HEAD_START).ok().as_ref());
        let spawn = || std::thread::Builder::new().spawn_scoped(scope, list).ok();
        let helper = if runner.prober.is_cramped() {
            None
        } else {
            spawn()
        };
        let together = runner.test(None, move |listing| drop(sender.send(listing.clone())));
        (together, helper.and_then(|helper| helper.join().ok()))
    });
    let together = together?;
    let listings = listings.unwrap_or_else(|| list_alone(runner, Some(&together)));
    let joint = joint(runner, &together);
    // What only a slow start caused to be listed is dropped, so that timing cannot change a report.
    let listings = listings
        .into_iter()
        .filter(|(icd, _)| joint.listed(icd) != Listed::Clearly);

    record(&mut probe, listings.collect())?;

    let again = view
        .icds
        .iter()
        .filter(|icd| joint.needs_test(icd, probe.alone.get(icd.path())))
        .collect_vec();
    record(
        &mut probe,
        runner.prober.slots().map(&again, |icd| {
            (*icd, runner.test(Some(from_ref(*icd)), |_| {}))
        }),
    )?;
    Ok(Probe { together, ..probe })
}

fn joint<'a>(runner: &Runner<'a>, run: &'a Run) -> JointRun<'a> {
    JointRun {
        run,
        icds: &runner.setup.view.icds,
        gpus_on_the_bus: runner.prober.gpus_on_the_bus,
    }
}

/// Without the joint listing, every driver is listed alone.
fn list_alone<'a>(runner: &Runner<'a>, together: Option<&Run>) -> Runs<'a> {
    let listed =
        |icd: &Icd| together.map_or(Listed::Unclearly, |run| joint(runner, run).listed(icd));
    let icds = &runner.setup.view.icds;
    let idle = icds
        .iter()
        .filter(|icd| listed(icd) == Listed::Empty)
        .cloned()
        .collect_vec();
    let all_stay_idle = idle.len() > MAX_IDLE_LISTED_SINGLY
        && runner
            .list(&idle)
            .is_ok_and(|run| run.failure.is_none() && run.devices().next().is_none());
    let needs_own_run = |icd: &&Icd| match listed(icd) {
        Listed::Clearly => false,
        Listed::Empty => !all_stay_idle,
        Listed::Unclearly => true,
    };
    let wanted = icds.iter().filter(needs_own_run).collect_vec();
    runner
        .prober
        .slots()
        .map(&wanted, |icd| (*icd, runner.list(from_ref(*icd))))
}

/// A driver that cannot be isolated, for want of a temporary folder say, just has no run of its
/// own.
fn record(probe: &mut Probe, runs: Runs) -> io::Result<()> {
    for (icd, run) in runs {
        match run {
            Ok(run) => drop(probe.alone.insert(icd.path().into(), run)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
            Err(_) => {}
        }
    }
    Ok(())
}
