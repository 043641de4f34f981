//! Small things that several modules need, and that know nothing of OpenCL.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// For a pattern that is written in the source.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the tests compile it")
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder in `place` that only its owner can enter.
pub fn private_folder(place: impl AsRef<Path>) -> Option<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(PermissionsExt::from_mode(0o700));
    builder.prefix("cl-doctor-").tempdir_in(place).ok()
}

/// One in each temporary place in turn, since the usual place may be the very fault.
pub fn temporary_folders() -> impl Iterator<Item = TempDir> {
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    let places = [std::env::temp_dir()].into_iter().chain(usual);
    places.filter_map(private_folder)
}

/// Waits until the child has ended, or the time is up. Says whether it has ended.
pub fn ends_within(child: &mut Child, time: Duration) -> bool {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() >= time {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}
