use serde::{Deserialize, Serialize};

pub const PRELOAD_FILE: &str = "/etc/ld.so.preload";

/// What is at a path, with links followed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathInfo {
    pub path: String,
    /// For a [`Kind::Blocked`] path, this and the ownership describe the folder that blocks it.
    pub real_path: String,
    pub kind: Kind,
    /// The path itself is a symbolic link.
    pub link: bool,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub group: Option<String>,
    /// Readable and writable are the kernel's own answers, which take ACLs and mount flags into account.
    pub readable: bool,
    pub writable: bool,
    /// Why the path cannot be changed. It is read only when a check asks about the path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Lock>,
}

/// What keeps even root from replacing a file, or from changing what a folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Lock {
    #[strum(to_string = "is on a read-only file system")]
    ReadOnly,
    #[strum(to_string = "is mounted from elsewhere")]
    MountPoint,
    #[strum(to_string = "has the immutable attribute")]
    Immutable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    #[strum(to_string = "missing")]
    Absent,
    #[strum(to_string = "a link that leads nowhere")]
    Dangling,
    #[strum(to_string = "inside a folder that is closed to this account")]
    Blocked,
    #[strum(to_string = "a file")]
    File,
    #[strum(to_string = "a folder")]
    Folder,
    #[strum(to_string = "a named pipe")]
    Pipe,
    #[strum(to_string = "a device or socket")]
    Special,
}

impl PathInfo {
    pub fn exists(&self) -> bool {
        !matches!(self.kind, Kind::Absent | Kind::Dangling)
    }

    pub fn is_denied(&self) -> bool {
        self.exists() && !self.readable
    }
}

/// A file that the dynamic linker meets when it looks for a library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    pub path: String,
    pub real_path: String,
    pub via: Via,
    pub state: LibraryState,
    pub soname: Option<String>,
    pub architecture: Option<String>,
    pub role: LibraryRole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum LibraryState {
    #[default]
    #[strum(to_string = "sound")]
    Sound,
    #[strum(to_string = "a link that leads nowhere")]
    Dangling,
    #[strum(to_string = "not readable by this account")]
    Denied,
    #[strum(to_string = "built for another architecture")]
    WrongArchitecture,
    #[strum(to_string = "on a file system mounted noexec")]
    NoExec,
    #[strum(to_string = "incomplete")]
    Truncated,
    #[strum(to_string = "not a valid shared library")]
    Corrupt,
}

/// Whether a library is a loader or a driver, going by its exports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LibraryRole {
    #[default]
    Other,
    Driver,
    Loader,
}

/// The step of the dynamic linker's search that found a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    #[default]
    Path,
    Preload,
    /// Holds the line of [`PRELOAD_FILE`].
    PreloadFile(usize),
    /// Holds the file whose RPATH it is.
    Rpath(String),
    /// Holds the entry as the variable spells it.
    LibraryPath(String),
    Runpath(String),
    Cache,
    DefaultFolder,
}

impl Via {
    /// The file whose RPATH or RUNPATH it is.
    pub fn owner(&self) -> Option<&str> {
        if let Self::Rpath(owner) | Self::Runpath(owner) = self {
            Some(owner)
        } else {
            None
        }
    }
}

impl std::fmt::Display for Via {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Path => write!(f, "its path"),
            Self::Preload => write!(f, "LD_PRELOAD"),
            Self::PreloadFile(_) => write!(f, "{PRELOAD_FILE}"),
            Self::Rpath(owner) => write!(f, "the RPATH of {owner}"),
            Self::LibraryPath(_) => write!(f, "LD_LIBRARY_PATH"),
            Self::Runpath(owner) => write!(f, "the RUNPATH of {owner}"),
            Self::Cache => write!(f, "the system's list of libraries (ld.so.cache)"),
            Self::DefaultFolder => write!(f, "the default library folders"),
        }
    }
}

/// The dynamic linker's search for one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lookup {
    pub name: String,
    /// The file where the search stops, sound or not.
    pub chosen: Option<Library>,
    pub skipped: Vec<Library>,
    /// Sound copies later in the search order.
    pub shadowed: Vec<Library>,
    /// The places tried in vain, when nothing was chosen.
    pub searched: Vec<String>,
}

impl Lookup {
    pub fn sound(&self) -> Option<&Library> {
        self.chosen
            .as_ref()
            .filter(|library| library.state == LibraryState::Sound)
    }

    /// The file that stands in the way, when there is no sound one.
    pub fn obstacle(&self) -> Option<&Library> {
        let same_architecture = self
            .skipped
            .iter()
            .find(|file| file.state != LibraryState::WrongArchitecture);
        self.chosen
            .as_ref()
            .or(same_architecture)
            .or(self.skipped.first())
            .filter(|_| self.sound().is_none())
    }

    /// A copy that ld.so could not use, unless it is merely built for another architecture.
    pub fn damaged(&self) -> Option<&Library> {
        self.obstacle()
            .filter(|file| file.state != LibraryState::WrongArchitecture)
    }
}

/// A library and what it needs, at any depth.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Linked {
    pub lookup: Lookup,
    pub unmet: Vec<Unmet>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unmet {
    /// The libraries from the top one down to the one that needs the missing library.
    pub chain: Vec<String>,
    pub lookup: Lookup,
    /// Version tags that the chosen file lacks. Empty when there is no sound file at all.
    pub versions: Vec<String>,
    /// A shadowed copy that has them.
    pub spare: Option<String>,
}

impl std::fmt::Display for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.path)
    }
}
