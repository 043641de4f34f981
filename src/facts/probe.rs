use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Icd;

/// More output than this is worth tracing to its driver.
pub const FLOOD_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Probe {
    /// Every driver loaded, as in an ordinary program.
    pub together: Run,
    /// By ICD path, for the drivers that `together` did not list clearly. Devices are tested here
    /// only when it went wrong.
    pub alone: BTreeMap<String, Run>,
    /// The files given to `--kernel`.
    pub kernels: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub platforms: Vec<PlatformInfo>,
    /// What stopped the listing of platforms and devices.
    pub failure: Option<Failure>,
    /// What went wrong as the process ended.
    pub exit_failure: Option<Failure>,
    /// Why the driver does not load, from dlerror.
    pub load_error: Option<String>,
    /// The start and the end of what the drivers printed while they were listed.
    pub output: String,
    pub output_bytes: u64,
}

impl Run {
    /// While listing, or else as the process ended.
    pub fn any_failure(&self) -> Option<&Failure> {
        self.failure.as_ref().or(self.exit_failure.as_ref())
    }
    pub fn devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.platforms.iter().flat_map(|platform| &platform.devices)
    }

    pub fn platforms_of(&self, icd: &Icd) -> impl Iterator<Item = &PlatformInfo> {
        self.platforms
            .iter()
            .filter(|platform| platform.is_from(icd))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlatformInfo {
    pub name: String,
    pub version: String,
    pub devices: Vec<DeviceInfo>,
    /// The error of clGetDeviceIDs, unless it was success or "not found".
    pub status: Option<i32>,
    /// The real path of the driver behind it, where that could be told.
    pub library: Option<String>,
}

impl PlatformInfo {
    /// Whether `other`, of another run, is this platform. Two drivers can give their platforms one name.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.library == other.library
    }

    pub fn is_from(&self, icd: &Icd) -> bool {
        icd.driver()
            .is_some_and(|driver| self.library.as_ref() == Some(&driver.real_path))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceInfo {
    pub name: String,
    pub kind: DeviceKind,
    pub vendor: String,
    pub vendor_id: u32,
    pub version: String,
    pub driver_version: String,
    pub memory: u64,
    pub largest_buffer: u64,
    pub largest_work_group: usize,
    pub images: Option<bool>,
    /// The device has no compiler, where the specification allows that.
    pub binaries_only: bool,
    pub extensions: String,
    /// Its PCI address, with no domain if the driver tells none.
    pub slot: Option<String>,
    pub test: Option<Outcome>,
    /// One for each of [`Probe::kernels`]. The list ends early if one crashes the compiler.
    pub builds: Vec<Outcome>,
    /// `None` in a log, and in a report from before release 0.2.
    pub claims: Option<Claims>,
    /// By name, the feature tests that were run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_tests: BTreeMap<String, Outcome>,
}

/// What else a device says of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// Every version, the oldest first. OpenCL C 3.0 does not imply 2.0.
    pub opencl_c: Vec<String>,
    pub spir_v: Vec<String>,
    pub compute_units: u32,
    pub local_memory: u64,
    pub embedded: bool,
    pub linker: bool,
    pub svm: bool,
    pub subgroups: bool,
}

/// `--device`: a device's number such as 0.1, a platform's number, a type, or a part of a name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceChoice(pub String);

impl DeviceChoice {
    pub fn matches(
        &self,
        index: Option<(usize, usize)>,
        platform: &PlatformInfo,
        device: &DeviceInfo,
    ) -> bool {
        let text = self.0.trim().to_lowercase();
        // A longer number is a model's, as in 4090.
        let number = |text: &str| text.parse::<usize>().ok().filter(|_| text.len() <= 2);
        match text
            .split_once(['.', ':'])
            .and_then(|(platform, device)| number(platform).zip(number(device)))
        {
            Some(both) => index == Some(both),
            None if number(&text).is_some() => index.map(|(platform, _)| platform) == number(&text),
            None if ["gpu", "cpu", "accelerator"].contains(&text.as_str()) => {
                device.kind.to_string() == text
            }
            None => {
                // A runtime's usual name, such as pocl, is often only in its library's.
                let library = super::os::file_name(platform.library.as_deref().unwrap_or_default());
                [&device.name, &platform.name, library]
                    .iter()
                    .any(|name| name.to_lowercase().contains(&text))
            }
        }
    }
}

impl DeviceInfo {
    /// Where they are unknown, nothing is claimed.
    pub fn claims(&self) -> Claims {
        self.claims.clone().unwrap_or_default()
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions
            .split(' ')
            .any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Major and minor, from "OpenCL 3.0 CUDA".
    pub fn opencl(&self) -> (u32, u32) {
        self.version
            .split(' ')
            .nth(1)
            .and_then(major_and_minor)
            .unwrap_or_default()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.test.as_ref()?.failure()
    }

    /// Many listings give no types, so in a log a CPU is also known by its name.
    pub fn looks_like_a_cpu(&self) -> bool {
        let words = [
            "pthread",
            "cpu",
            "llvmpipe",
            "oclgrind",
            "processor",
            "emulation",
        ];
        let name = self.name.to_lowercase();
        // Beignet's GPUs are named as in "HD Graphics 5500 BroadWell U-Processor GT2".
        let is_named_so =
            words.iter().any(|word| name.contains(word)) && !name.contains("hd graphics");
        self.kind == DeviceKind::Cpu || is_named_so
    }

    /// Whether the device computed the right answer, whatever happened afterwards.
    pub fn works(&self) -> bool {
        self.test.is_some()
            && self
                .failure()
                .is_none_or(|failure| failure.stage >= Stage::Release)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeviceKind {
    Gpu,
    Cpu,
    Accelerator,
    #[default]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed(Failure),
}

impl Outcome {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Passed => None,
            Self::Failed(failure) => Some(failure),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub stage: Stage,
    pub ending: Ending,
    #[serde(default)]
    pub build_log: String,
    #[serde(default)]
    pub output: String,
}

impl Failure {
    pub fn new(stage: Stage, ending: Ending) -> Self {
        Self {
            stage,
            ending,
            build_log: String::new(),
            output: String::new(),
        }
    }

    pub fn message(stage: Stage, text: String) -> Self {
        Self::new(stage, Ending::Message { text })
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.build_log
            .lines()
            .chain(self.output.lines())
            .map(str::trim)
            .filter(|line| !line.is_empty())
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[strum(to_string = "starting the process")]
    Start,
    #[strum(to_string = "loading libOpenCL")]
    Load,
    #[strum(to_string = "listing platforms")]
    Platforms,
    #[strum(to_string = "listing devices")]
    Devices,
    #[strum(to_string = "creating a context")]
    Context,
    #[strum(to_string = "creating a queue")]
    Queue,
    #[strum(to_string = "building the kernel")]
    Build,
    #[strum(to_string = "launching the kernel")]
    Launch,
    #[strum(to_string = "reading the result")]
    Read,
    #[strum(to_string = "releasing its objects")]
    Release,
    #[strum(to_string = "exiting")]
    Exit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Status {
        call: String,
        code: i32,
    },
    Signal {
        name: String,
    },
    Exit {
        code: i32,
    },
    Hang {
        seconds: f64,
    },
    WrongResult {
        wrong: usize,
        of: usize,
        /// The first difference, in words.
        #[serde(default)]
        example: String,
    },
    Message {
        text: String,
    },
}

impl Ending {
    pub fn of(status: ExitStatus) -> Self {
        match status.signal() {
            Some(signal) => Self::Signal {
                name: signal_name(signal),
            },
            None => Self::Exit {
                code: status.code().unwrap_or_default(),
            },
        }
    }
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), String::from)
}

/// `(1, 2)` for "1.2", and `(3, 0)` for "3".
pub fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    major.parse().ok().zip(minor.parse().ok())
}
