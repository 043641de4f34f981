//! The private folder that holds the watcher and what it records.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::fs::{FlockOperation, StatVfsMountFlags};
use tempfile::TempDir;

use super::{records, records::Records, wire};
use crate::facts::os;
use crate::plumbing::temporary_folders;

const WATCHER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/watcher.so"));
/// A script that removes the folder once no process has the watcher loaded.
const SWEEPER: &str = r#"(while sleep 10; ! flock -n "$1" sleep 0 || cat /proc/[0-9]*/maps | grep -qF "$2"; do
    test -e "$1" || exit; done; rm -r "${1%/*}") &"#;

pub struct Folder(TempDir);

impl Folder {
    /// Makes the folder, in the first temporary place where code may run.
    pub fn make(glibc_minor: u32, paths: &[String]) -> Option<Self> {
        temporary_folders().find_map(|folder| Self(folder).filled(glibc_minor, paths))
    }

    fn filled(self, glibc_minor: u32, paths: &[String]) -> Option<Self> {
        let place = self.0.path();
        let mount = rustix::fs::statvfs(place).ok()?;
        // ld.so takes a long name, or one with a colon, for something else.
        let is_plain = place.is_absolute()
            && place.as_os_str().len() < 170
            && !os::text(place).contains([':', '$']);
        if mount.f_flag.contains(StatVfsMountFlags::NOEXEC) || !is_plain {
            return None;
        }
        let ended = |text: &str| [os::bytes(text), vec![0]].concat();
        let head = ended(&os::text(place));
        let mut settings = [head.clone(), ended(&glibc_minor.to_string())].concat();
        for path in paths.iter().map(|path| ended(path)) {
            if settings.len() + path.len() < wire::SETTINGS_BYTES - wire::SETTINGS_MARK.len() {
                settings.extend(path);
            }
        }
        let mut library = WATCHER.to_vec();
        let start = memchr::memmem::find(WATCHER, wire::SETTINGS_MARK)? + wire::SETTINGS_MARK.len();
        library
            .get_mut(start..start + settings.len())?
            .copy_from_slice(&settings);
        fs::write(self.library(), library).ok()?;
        // Another account that inherits the descriptor opens the library through it.
        fs::set_permissions(self.library(), PermissionsExt::from_mode(0o644)).ok()?;
        fs::write(self.path(wire::TRACE_NAME), head).ok()?;
        fs::write(self.path(wire::WAITS_NAME), vec![0; wire::WAITS_BYTES]).ok()?;
        Some(self)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn library(&self) -> PathBuf {
        self.path(wire::LIBRARY_NAME)
    }

    /// A watched process is alive.
    pub fn is_in_use(&self) -> bool {
        self.is_held(wire::LIBRARY_NAME)
    }

    /// Whether a process that has called OpenCL is still running.
    pub fn is_opencl_in_use(&self) -> bool {
        self.is_held(wire::WAITS_NAME)
    }

    /// On overlayfs a mapping keeps no lock, and /proc hides the mappings of other accounts.
    fn is_held(&self, name: &str) -> bool {
        let own = os::text(self.0.path().file_name().unwrap_or_default()) + "/" + name;
        let maps_it = |process: fs::DirEntry| {
            let maps = fs::read(process.path().join("maps")).unwrap_or_default();
            memchr::memmem::find(&maps, &os::bytes(&own)).is_some()
        };
        // An exec trades the mapping for a lock, and then the lock for a mapping.
        let is_mapped = || {
            fs::read_dir("/proc")
                .into_iter()
                .flatten()
                .flatten()
                .any(maps_it)
        };
        self.is_locked(name) || is_mapped() || self.is_locked(name) || is_mapped()
    }

    fn is_locked(&self, name: &str) -> bool {
        File::open(self.path(name)).is_ok_and(|file| {
            rustix::fs::flock(file, FlockOperation::NonBlockingLockExclusive)
                == Err(rustix::io::Errno::WOULDBLOCK)
        })
    }

    pub fn finish(self) -> Records {
        let [records, waits] = [wire::TRACE_NAME, wire::WAITS_NAME].map(|name| {
            let bytes = fs::read(self.path(name)).unwrap_or_default();
            let _ = fs::remove_file(self.path(name));
            bytes
        });
        // A daemon's LD_AUDIT names the library. If the folder went, another account could make it again.
        if self.is_in_use() {
            let mut sweeper = Command::new("/bin/sh");
            sweeper
                .args(["-c", SWEEPER, "sh"])
                .arg(self.library())
                .args(self.0.path().file_name());
            sweeper
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let _ = sweeper.current_dir("/").process_group(0).status();
            drop(self.0.keep());
        }
        records::parse(&records, &waits)
    }
}
