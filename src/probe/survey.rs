//! Probes one view: all drivers together, as a program loads them, and alone each driver that this
//! leaves in doubt.

use std::io;
use std::slice::from_ref;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;

use super::bench::Bench;
use super::doubt::{Doubt, Joint};
use crate::facts::{Icd, Probe, Run};

/// If listing all drivers takes longer, one of them may be hung, and the search for it starts meanwhile.
const HEAD_START: Duration = Duration::from_secs(1);
/// Far above any real machine. More idle drivers than this are first listed in one child.
const MAX_IDLE_LISTED_SINGLY: usize = 16;

type Runs<'a> = Vec<(&'a Icd, io::Result<Run>)>;

pub fn survey(bench: &Bench) -> io::Result<Probe> {
    let view = &bench.scene.view;
    let user_kernel = bench.user_kernel.map(|kernel| kernel.path.clone());
    if view.icds.len() < 2 || view.loader.in_use().is_none() {
        return Ok(Probe { together: bench.test(None, |_| {})?, user_kernel, ..Probe::default() });
    }
    let (sender, receiver) = mpsc::channel();
    let (together, listings) = std::thread::scope(|scope| {
        let list = move || list_alone(bench, receiver.recv_timeout(HEAD_START).ok().as_ref());
        let helper = std::thread::Builder::new().spawn_scoped(scope, list);
        let together = bench.test(None, move |listing| drop(sender.send(listing.clone())));
        (together, helper.ok().and_then(|helper| helper.join().ok()))
    });
    let together = together?;
    let listings = listings.unwrap_or_else(|| list_alone(bench, Some(&together)));
    let joint = joint(bench, &together);
    // What only a slow start caused to be listed is dropped, so that timing cannot change a report.
    let listings = listings.into_iter().filter(|(icd, _)| joint.doubt(icd) != Doubt::None);
    let mut probe = Probe { user_kernel, ..Probe::default() };
    record(&mut probe, listings.collect())?;

    let again =
        view.icds.iter().filter(|icd| joint.needs_test(icd, probe.alone.get(icd.path()))).collect_vec();
    record(
        &mut probe,
        bench.prober.slots.map(&again, |icd| (*icd, bench.test(Some(from_ref(*icd)), |_| {}))),
    )?;
    Ok(Probe { together, ..probe })
}

fn joint<'a>(bench: &Bench<'a>, run: &'a Run) -> Joint<'a> {
    Joint { run, icds: &bench.scene.view.icds, gpus_on_the_bus: bench.prober.gpus_on_the_bus }
}

/// Without the joint listing, every driver is in doubt.
fn list_alone<'a>(bench: &Bench<'a>, together: Option<&Run>) -> Runs<'a> {
    let doubt = |icd: &Icd| together.map_or(Doubt::Unclear, |run| joint(bench, run).doubt(icd));
    let icds = &bench.scene.view.icds;
    let idle = icds.iter().filter(|icd| doubt(icd) == Doubt::Idle).cloned().collect_vec();
    let all_stay_idle = idle.len() > MAX_IDLE_LISTED_SINGLY
        && bench.list(&idle).is_ok_and(|run| run.failure.is_none() && run.devices().next().is_none());
    let is_in_doubt = |icd: &&Icd| match doubt(icd) {
        Doubt::None => false,
        Doubt::Idle => !all_stay_idle,
        Doubt::Unclear => true,
    };
    let wanted = icds.iter().filter(is_in_doubt).collect_vec();
    bench.prober.slots.map(&wanted, |icd| (*icd, bench.list(from_ref(*icd))))
}

/// A driver that cannot be isolated, for want of a temporary folder say, just has no run of its own.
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
