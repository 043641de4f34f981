//! What `fix` has done, for `undo`: one file for each run, replaced whole before each step.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Step;

const VERSION: u32 = 1;
pub const ROOTS_FOLDER: &str = "/var/lib/cl-doctor";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    version: u32,
    /// When `fix` ran, in seconds since 1970.
    pub time: u64,
    /// The person at the keyboard, and their current folder.
    pub account: String,
    pub folder: String,
    pub fixes: Vec<AppliedFix>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppliedFix {
    pub title: String,
    /// The last may not have been carried out.
    pub steps: Vec<Step>,
}

impl Entry {
    pub fn new(account: String, folder: String) -> Self {
        let time = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs();
        Self {
            version: VERSION,
            time,
            account,
            folder,
            fixes: Vec::new(),
        }
    }

    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let Head { version } = serde_json::from_slice(bytes).context("it is damaged")?;
        ensure!(
            version <= VERSION,
            "it is of version {version}: upgrade cl-doctor"
        );
        serde_json::from_slice(bytes).context("it is damaged")
    }

    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            ensure_own(file)?;
            Self::parse(&fs::read(file)?)
        };
        read().with_context(|| {
            format!(
                "cannot use the journal {} (move it away to reach the runs before it)",
                file.display()
            )
        })
    }

    /// Whole or not at all, and on the disk before it returns. With no step left, the file goes.
    pub fn save(&self, file: &Path) -> anyhow::Result<()> {
        let folder = file.parent().context("the journal has no folder")?;
        let save = || -> anyhow::Result<()> {
            if self.fixes.iter().all(|fix| fix.steps.is_empty()) {
                fs::remove_file(file).or_else(|error| {
                    if error.kind() == ErrorKind::NotFound {
                        Ok(())
                    } else {
                        Err(error)
                    }
                })?;
            } else {
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                draft.write_all(&serde_json::to_vec_pretty(self)?)?;
                draft.as_file().sync_all()?;
                draft.persist(file)?;
            }
            Ok(File::open(folder)?.sync_all()?)
        };
        save().with_context(|| format!("cannot write the journal {}", file.display()))
    }
}

/// Where this account's journal may be. Root has one place, whatever its variables say.
fn folders() -> Vec<PathBuf> {
    let uid = rustix::process::geteuid();
    if uid.is_root() {
        return vec![ROOTS_FOLDER.into()];
    }
    let below = |variable, rest| Some(PathBuf::from(std::env::var_os(variable)?).join(rest));
    let places = [
        below("XDG_STATE_HOME", "cl-doctor"),
        below("HOME", ".local/state/cl-doctor"),
    ];
    // For a home that is full or cannot be written, which may be the fault to mend.
    let spare = PathBuf::from(format!("/var/tmp/cl-doctor-journal-{}", uid.as_raw()));
    let spare = (!spare.exists() || ensure_own(&spare).is_ok()).then_some(spare);
    places
        .into_iter()
        .flatten()
        .filter(|path| path.is_absolute())
        .chain(spare)
        .unique()
        .collect()
}

/// No other account can write it or, for root, put something else in its place.
fn ensure_own(path: &Path) -> anyhow::Result<()> {
    let uid = rustix::process::geteuid();
    let depth = if uid.is_root() { usize::MAX } else { 1 };
    ensure!(!path.is_symlink(), "{} is a link", path.display());
    for part in path.ancestors().take(depth) {
        let metadata = fs::metadata(part)?;
        let is_own = metadata.uid() == uid.as_raw() && metadata.mode() & 0o022 == 0;
        ensure!(is_own, "another account can write {}", part.display());
    }
    Ok(())
}

fn number(file: &Path) -> Option<u64> {
    file.file_name()?
        .to_str()?
        .strip_suffix(".json")?
        .parse()
        .ok()
}

/// The oldest first.
pub fn files() -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in folders() {
        let Ok(entries) = fs::read_dir(&folder) else {
            continue;
        };
        ensure_own(&folder).context("cannot trust the journal")?;
        files.extend(
            entries
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| number(path).is_some()),
        );
    }
    files.sort_by_key(|file| number(file));
    Ok(files)
}

/// While this lives, no other `fix` or `undo` of this account changes anything.
pub struct Lock {
    _folder: File,
    /// The file that a new entry is written to.
    pub next_file: PathBuf,
}

/// `seen` is what [`files`] gave before the plan was made.
pub fn lock(seen: &[PathBuf]) -> anyhow::Result<Lock> {
    let has_room = |folder: &PathBuf| {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let written = made.and_then(|()| tempfile::tempfile_in(folder)?.write_all(&[0; 1 << 16]));
        written.is_ok()
    };
    // Only `fix` needs free space here: `undo` must work on a full disk.
    let folder = folders()
        .into_iter()
        .find(has_room)
        .or_else(|| Some(seen.last()?.parent()?.into()));
    let folder =
        folder.context("there is no room for the journal, without which nothing is changed")?;
    ensure_own(&folder).context("cannot trust the journal")?;
    let handle = File::open(&folder)?;
    let is_held = rustix::fs::flock(
        &handle,
        rustix::fs::FlockOperation::NonBlockingLockExclusive,
    )
    .is_err_and(|error| error == rustix::io::Errno::WOULDBLOCK);
    if is_held || files()? != seen {
        bail!(
            "another cl-doctor is changing this machine, or just has. Run this again when it has finished"
        );
    }
    let next = seen
        .last()
        .and_then(|file| number(file))
        .unwrap_or(0)
        .saturating_add(1);
    Ok(Lock {
        _folder: handle,
        next_file: folder.join(format!("{next:06}.json")),
    })
}
