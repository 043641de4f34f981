//! Leaves no process behind, after Ctrl-C too, and never waits long for one that cannot be killed.

use std::io;
use std::process::Child;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::plumbing::ends_within;

const PAUSE: Duration = Duration::from_millis(1);

/// One flag for all supervisors, since the handlers of one outlive it.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn kill_group(child: &mut Child, patience: Duration) {
    // Either fails only when there is nothing left to kill.
    let _ = process::kill_process_group(Pid::from_child(child), Signal::KILL);
    let _ = child.kill();
    // A process that is stuck in a GPU driver ignores even SIGKILL.
    ends_within(child, patience);
}

/// While this lives, a signal to stop is only noted, so that children and scratch folders go first.
pub struct Supervisor {
    caught: Arc<AtomicUsize>,

    /// A shell that execs cl-doctor can leave it children, which are not ours to kill.
    inherited: Vec<Pid>,
}

impl Supervisor {
    pub fn start() -> io::Result<Self> {
        let supervisor = Self {
            caught: Arc::default(),

            inherited: children(),
        };
        keep_descriptors_from_children();
        IS_IDLE.store(false, Ordering::SeqCst);
        for signal in [SIGINT, SIGTERM, SIGQUIT]
            .into_iter()
            .chain((!is_under_nohup()).then_some(SIGHUP))
        {
            signal_hook::flag::register_conditional_default(signal, IS_IDLE.clone())?;
            signal_hook::flag::register_usize(signal, supervisor.caught.clone(), signal as usize)?;
        }
        // A driver's daemon leaves its process group, and then comes to us. Some sandboxes refuse
        // this.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        Ok(supervisor)
    }

    pub fn is_interrupted(&self) -> bool {
        self.caught.load(Ordering::SeqCst) != 0
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(1) {
            let orphans: Vec<_> = children()
                .into_iter()
                .filter(|pid| !self.inherited.contains(pid))
                .collect();
            if orphans.is_empty() {
                break;
            }
            for pid in orphans {
                let _ = process::kill_process(pid, Signal::KILL);
            }
            std::thread::sleep(PAUSE);
        }
        IS_IDLE.store(true, Ordering::SeqCst);
        if let signal @ 1.. = self.caught.load(Ordering::SeqCst) {
            let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
        }
    }
}

/// Marks inherited descriptors close-on-exec: root's must not reach another account's profile or drivers.
#[allow(unsafe_code)]
fn keep_descriptors_from_children() {
    let entries = std::fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // Without /proc, those that a shell can give.
    for descriptor in open.chain(3..256).filter(|descriptor| *descriptor > 2) {
        // SAFETY: it sets a flag, and fails on a number that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Time that is read often, without that for which cl-doctor itself was stopped, as by a scheduler.
pub struct Stopwatch {
    last_read: Instant,
    total: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            last_read: Instant::now(),
            total: Duration::ZERO,
        }
    }

    pub fn elapsed(&mut self) -> Duration {
        const LONGEST_PAUSE: Duration = Duration::from_millis(500);
        let before = std::mem::replace(&mut self.last_read, Instant::now());
        self.total += (self.last_read - before).min(LONGEST_PAUSE);
        self.total
    }
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
}

/// Reaps the dead, and lists the living.
fn children() -> Vec<Pid> {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(_) => return Vec::new(),
        }
    }
    let own_pid = std::process::id().to_string();
    let if_child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        (String::from_utf8_lossy(&stat)
            .rsplit_once(") ")?
            .1
            .split(' ')
            .nth(1)?
            == own_pid)
            .then_some(pid)
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(if_child)
        .collect()
}
