//! Runs drivers in child processes. The main process never loads OpenCL, and nothing here judges.

mod bench;
pub mod child;
mod cleanup;
mod doubt;
mod opencl;
mod protocol;
mod scratch;
mod session;
mod slots;
mod survey;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use bench::Bench;
pub use protocol::UserKernel;

use crate::collect::{Machine, Scene};
use crate::facts::{Change, Probe, Trial};

pub struct Prober {
    /// For each stage.
    timeout: Duration,
    gpus_on_the_bus: usize,
    executable: PathBuf,
    slots: slots::Slots,
    supervisor: cleanup::Supervisor,
}

impl Prober {
    pub fn new(timeout: Duration, gpus_on_the_bus: usize) -> anyhow::Result<Self> {
        let called_as = || std::env::args_os().next().map(PathBuf::from);
        Ok(Self {
            timeout,
            gpus_on_the_bus,
            executable: std::env::current_exe()
                .ok()
                .or_else(called_as)
                .context("cannot find its own file")?,
            slots: slots::Slots::for_this_machine(),
            supervisor: cleanup::Supervisor::start().context("cannot watch for Ctrl-C")?,
        })
    }

    pub fn probe(&self, scene: &Scene, user_kernel: Option<&UserKernel>) -> anyhow::Result<Probe> {
        survey::survey(&Bench { prober: self, scene, user_kernel, cut_off: None })
            .context("cannot start a probe")
    }

    /// Trials are cut off at `deadline`, and then count as not tried.
    pub fn trials(&self, machine: &Machine, wanted: Vec<Vec<Change>>, deadline: Instant) -> Vec<Trial> {
        let attempt = |changes: &[Change]| {
            (Instant::now() < deadline && !self.supervisor.is_interrupted()).then_some(())?;
            let mut scene = machine.scene(machine.subject.as_ref(), changes);
            scene.native.then_some(())?;
            let bench = Bench { prober: self, scene: &scene, user_kernel: None, cut_off: Some(deadline) };
            scene.view.probe = Some(survey::survey(&bench).ok()?);
            Some(scene.view)
        };
        self.slots.map(&wanted, |changes| Trial { view: attempt(changes), changes: changes.clone() })
    }
}
