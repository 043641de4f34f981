//! What `cl-doctor run` saw a program do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Ending, Environment, Log, ProfileLine, Resource, Restrictions, View};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// The program that was run. Its arguments are private, and are not recorded.
    pub program: String,
    /// `None` if a signal to cl-doctor stopped it.
    pub ending: Option<Ending>,
    pub blind_spot: Option<BlindSpot>,
    /// The processes that reached for OpenCL. The last is the one that is diagnosed.
    pub processes: Vec<Process>,
    /// The lines of its output that a rule may match, and the last few of all.
    pub output: Log,
    pub last_lines: Vec<String>,
    /// The program's output has no word of giving OpenCL up, so it may only have listed devices.
    pub looks_like_a_listing: bool,
    /// OpenCL in the shell that started it, if a launcher changed anything on the way.
    pub shell_view: Option<View>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum BlindSpot {
    #[strum(to_string = "it is static, set-uid, or built for another architecture or C library")]
    Refused,
    #[strum(
        to_string = "no temporary folder lets code run, or this build of cl-doctor has no watcher"
    )]
    NoWatcher,
    #[strum(to_string = "it went on in a sandbox or a root that has no /proc")]
    LostSight,
    #[strum(
        to_string = "it has a sanitizer or an allocator that the watcher would upset, so it ran without"
    )]
    Incompatible,
    #[strum(
        to_string = "on aarch64, glibc before 2.35 crashes watched programs, so it ran unwatched"
    )]
    UnsafeLinker,
    #[strum(to_string = "the watcher crashed, which is cl-doctor's fault and not the program's")]
    WatcherCrashed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub executable: String,
    pub script: Option<String>,
    /// The scripts and programs that led to it, the outermost first.
    pub launchers: Vec<String>,
    /// The libraries that the process had mapped and that programs.toml knows.
    pub known_libraries: Vec<String>,
    pub uid: Option<u32>,
    pub variables: BTreeMap<String, String>,
    pub restrictions: Restrictions,
    pub overrides: Vec<Override>,
    /// The launcher that starts it without the shell's variables.
    pub variables_cleared_by: Option<String>,
    /// Paths that OpenCL needs, which the shell sees and the process does not.
    pub missing_paths: Vec<String>,

    pub loader_requests: Vec<Request>,
    pub driver_requests: Vec<Request>,
    /// ld.so got as far as `main`.
    pub started: bool,
    pub has_called: bool,
    /// Each function's failures, its first success, and the success that follows a failure.
    pub calls: Vec<Call>,
    /// The CL_DEVICE_TYPE bits that it asked for.
    pub asked_types: u64,
    pub offered: Vec<DeviceName>,
    pub took: Option<DeviceName>,
    pub failed_build: Option<FailedBuild>,
    pub crash: Option<Crash>,
    /// The platform whose devices it asked for last. Empty for the default one.
    pub last_platform: Option<String>,
    pub refused: Option<Demand>,
    /// The call that it was still inside at the end.
    pub wait: Option<Wait>,
    /// The process's parent had called OpenCL before the fork.
    pub is_forked_after_use: bool,
    pub ignores_sigchld: bool,
}

/// What a program asked of a device.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    Buffer {
        bytes: u64,
    },
    WorkGroup {
        sizes: Vec<u64>,
    },
    Image {
        flags: u64,
        order: u32,
        channel_type: u32,
        width: u64,
        height: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    pub call: String,
    pub seconds: u64,
}

/// A library that was asked of ld.so.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub name: String,
    /// Empty for the executable itself.
    pub asker: String,
    /// The request came before `main`, so the loader is linked and not opened with dlopen.
    pub linked: bool,
    pub tried: Vec<String>,
    pub got: Option<String>,
    /// The library was closed again: it did not load, or had no platform.
    pub dropped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub call: String,
    pub status: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceName {
    pub platform_name: String,
    pub device_name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedBuild {
    pub device: DeviceName,
    pub options: String,
    /// The variables whose values are among those options.
    pub options_from: Vec<String>,
    pub build_log: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Crash {
    pub signal: String,
    /// Where it happened or, for an abort, who called it.
    pub library: Option<String>,
    /// The library that crashed is the loader, or was loaded after the first call of OpenCL.
    pub in_opencl: bool,
}

/// Something that differs between the shell and the process, and who changed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Override {
    pub setting: Overridden,
    pub by: String,
    pub line: Option<ProfileLine>,
    /// The process changed it after it had started, so any of its libraries may have.
    #[serde(default)]
    pub is_from_within: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overridden {
    Variable(String),
    Resource(Resource),
}

/// One exec on the way to a process. It is never saved.
#[derive(Clone, Default)]
pub struct Exec {
    pub executable: String,
    /// A script's own path, where the executable is its interpreter.
    pub executed: String,
    pub first_argument: String,
    pub folder: String,
    pub environment: Environment,
}

/// The text of a process's files in /proc. It is never saved.
#[derive(Clone, Default)]
pub struct ProcFiles {
    pub status: String,
    pub limits: String,
    pub cgroup: String,
}

impl Exec {
    /// Without /proc, only the name that was executed is known.
    pub fn file(&self) -> String {
        match self.executable.as_str() {
            "" => self.executed.clone(),
            path => path.into(),
        }
    }
}

impl ProcFiles {
    pub fn status_field(&self, name: &str) -> Option<&str> {
        let value = self
            .status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.map(str::trim)
    }

    /// A field that is a set of bits, such as `SigIgn` or `CapBnd`.
    pub fn mask(&self, name: &str) -> Option<u64> {
        u64::from_str_radix(self.status_field(name)?, 16).ok()
    }

    /// The effective one, from the field `Uid` or `Gid`.
    pub fn id(&self, field: &str) -> Option<u32> {
        self.status_field(field)?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    }
}

impl Trace {
    pub fn watched_process(&self) -> Option<&Process> {
        self.processes.last()
    }

    pub fn ended_well(&self) -> bool {
        matches!(self.ending, Some(Ending::Exit { code: 0 }))
    }

    /// Whether the program ended with a signal or an exit status other than 0.
    pub fn ended_badly(&self) -> bool {
        !matches!(self.ending, None | Some(Ending::Exit { code: 0 }))
    }
}

impl Process {
    pub fn name(&self) -> &str {
        self.script.as_ref().unwrap_or(&self.executable)
    }

    /// The request that was answered or, if the process then gave up on others, the first of those.
    pub fn loader_request(&self) -> Option<&Request> {
        let mut requests = self.loader_requests.iter();
        let in_vain = requests
            .clone()
            .rev()
            .take_while(|request| request.got.is_none());
        let answered = requests.find(|request| request.got.is_some());
        in_vain
            .last()
            .filter(|_| !self.has_called)
            .or(answered)
            .or(self.loader_requests.first())
    }

    pub fn has_loader(&self) -> bool {
        self.has_called
            || self
                .loader_request()
                .is_some_and(|request| request.got.is_some())
    }

    /// A function whose name starts so has succeeded.
    pub fn has_done(&self, prefix: &str) -> bool {
        self.calls
            .iter()
            .any(|call| call.status == 0 && call.call.starts_with(prefix))
    }

    /// Whether the process would take a CPU device, going by the types that it asked for.
    pub fn accepts_cpus(&self) -> bool {
        const DEFAULT_OR_CPU: u64 = 0b11;
        self.asked_types & DEFAULT_OR_CPU != 0
    }

    pub fn has_run_a_kernel(&self) -> bool {
        self.has_done("clEnqueueNDRangeKernel") || self.has_done("clEnqueueTask")
    }
}
