//! Probes one view: all drivers together, as a program loads them, and alone each driver that this
//! leaves in doubt.

use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::bench::Bench;
use super::slots::wait_until;
use crate::facts::{Icd, Platform, Probe, Run};

/// If listing all drivers takes longer, one of them may be hung, and the search for it starts meanwhile.
const HEAD_START: Duration = Duration::from_secs(1);

pub fn survey(bench: &Bench) -> io::Result<Probe> {
    let view = &bench.scene.view;
    let separable = view.icds.len() > 1 && view.loader.in_use().is_some();
    let icds = view.icds.iter().filter(|_| separable).collect_vec();
    let listed = OnceLock::new();
    let test_together = || {
        let run = bench.test(None, |run| drop(listed.set(Some(run.clone()))));
        listed.get_or_init(|| None);
        run
    };
    let list_the_unclear = || {
        let started = Instant::now();
        wait_until(|| listed.get().is_some() || started.elapsed() > HEAD_START);
        unclear(bench, &icds, listed.get().and_then(Option::as_ref))
    };
    let (together, (cleared, listings)) = std::thread::scope(|scope| {
        let helper = separable.then(|| std::thread::Builder::new().spawn_scoped(scope, list_the_unclear));
        let together = test_together();
        (together, helper.and_then(|helper| helper.ok()?.join().ok()).unwrap_or_else(list_the_unclear))
    });
    let user_kernel = bench.user_kernel.map(|kernel| kernel.path.clone());
    let mut probe = Probe { together: together?, user_kernel, ..Probe::default() };
    record(&mut probe, listings)?;

    // A second test, alone, tells a bad driver from a clash, and gives the others their results.
    let together = &probe.together;
    let all_in_doubt = together.failure.is_some() || together.exit_failure.is_some();
    let passed = |platform: &Platform| {
        let namesakes = || together.platforms.iter().filter(|other| other.name == platform.name);
        let is_whole = namesakes().any(|other| other.devices.len() >= platform.devices.len());
        is_whole && namesakes().flat_map(|other| &other.devices).all(|device| device.failure().is_none())
    };
    let fails = |platform: &Platform| !platform.devices.is_empty() && (all_in_doubt || !passed(platform));
    let in_doubt = |icd: &&Icd| match probe.alone.get(icd.path()) {
        Some(run) => run.platforms.iter().any(fails),
        None if !cleared.iter().any(|other| other.path() == icd.path()) => false,
        None => all_in_doubt || together.output_bytes > 0 || together.platforms_of(icd).any(fails),
    };
    let again = icds.iter().copied().filter(in_doubt).collect_vec();
    let runs =
        bench.prober.slots.map(&again, |icd| (*icd, bench.test(Some(std::slice::from_ref(*icd)), |_| {})));
    record(&mut probe, runs)?;
    Ok(probe)
}

type Runs<'a> = Vec<(&'a Icd, io::Result<Run>)>;

/// The drivers that `together` accounts for, and a listing of each of the others alone. Starting a
/// driver can cost more than testing it.
fn unclear<'a>(bench: &Bench, icds: &[&'a Icd], together: Option<&Run>) -> (Vec<&'a Icd>, Runs<'a>) {
    let quiet = together.filter(|run| run.output_bytes == 0);
    let files_per_library = icds.iter().counts_by(|icd| icd.driver().map(|driver| &driver.real_path));
    let (mut cleared, mut idle, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for &icd in icds {
        let library = icd.driver().map(|driver| &driver.real_path);
        let is_only_file = icd.is_well_formed() && files_per_library.get(&library) == Some(&1);
        let own = quiet.iter().filter(|_| is_only_file).flat_map(|run| run.platforms_of(icd)).collect_vec();
        match own.iter().all(|platform| !platform.devices.is_empty()) {
            _ if own.is_empty() => rest.push(icd),
            true => cleared.push(icd),
            false => idle.push(icd),
        }
    }
    // An empty platform may have lost its devices to another driver. One child can clear a crowd of them.
    let stay_idle = || {
        let run = bench.list(&idle.iter().copied().cloned().collect_vec());
        run.is_ok_and(|run| run.failure.is_none() && run.devices().next().is_none())
    };
    if idle.len() > bench.prober.slots.total && stay_idle() { &mut cleared } else { &mut rest }
        .append(&mut idle);
    (cleared, bench.prober.slots.map(&rest, |icd| (*icd, bench.list(std::slice::from_ref(*icd)))))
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
