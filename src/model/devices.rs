//! Joins the runs of a probe into one list of platforms and devices, each with its ICD file.

use crate::plumbing::regex;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;

use super::loader_fit;
use crate::facts::{DeviceInfo, DeviceKind, Facts, Icd, PlatformInfo, View};
use crate::tables::Runtime;

/// What drivers add to a device's name: PoCL's back end and target, trade marks, a clock, Mesa's details and a PCI id.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?-u)^(pthread|cpu|basic)(-minimal)?-([a-z0-9_]+-)*|\((R|TM|tm)\)|( CPU)? @ [0-9.]+ ?GHz| ([0-9]+-Core )?Processor$| \([A-Za-z0-9_,. -]*(LLVM|DRM) [A-Za-z0-9_,.+ -]*\)$| \[0x[0-9a-f]{4}\]$|^Mesa ",
    )
});

#[derive(Clone)]
pub struct Platform<'a> {
    pub info: &'a PlatformInfo,
    pub icd: Option<&'a Icd>,
    pub runtime: Option<Runtime>,
    /// This platform as it was listed with its driver alone.
    alone: Option<&'a PlatformInfo>,
    /// The platform is listed with every driver loaded, as in an ordinary program.
    pub ordinary: bool,
}

impl<'a> Platform<'a> {
    fn new(info: &'a PlatformInfo, icd: Option<&'a Icd>, alone: Option<&'a PlatformInfo>) -> Self {
        let runtime = icd
            .and_then(Runtime::of_icd)
            .or_else(|| Runtime::of_platform(&info.name));
        Self {
            info,
            icd,
            runtime,
            alone,
            ordinary: true,
        }
    }

    pub fn is_from(&self, icd: &Icd) -> bool {
        self.icd == Some(icd)
    }
}

pub struct Device<'a> {
    pub key: String,
    pub info: &'a DeviceInfo,
    pub platform: &'a PlatformInfo,
    /// The device's position in its platform.
    pub position: usize,
    pub icd: Option<&'a Icd>,
    pub runtime: Option<Runtime>,
    /// It computed the right answer: beside the other drivers or, if they stop every program,
    /// alone.
    pub works: bool,
    pub works_alone: bool,
    /// The device is listed with every driver loaded, as in an ordinary program.
    pub ordinary: bool,
    /// The device works for an ordinary program.
    pub usable: bool,
}

impl Device<'_> {
    pub fn is_gpu(&self) -> bool {
        self.info.kind == DeviceKind::Gpu
    }

    pub fn runtime_name(&self) -> String {
        self.runtime
            .map_or(self.platform.name.clone(), |runtime| runtime.to_string())
    }

    /// Orders the devices that could serve: a GPU first, and a simulator last.
    pub fn preference(&self) -> (bool, bool) {
        (!self.is_gpu(), self.info.kind == DeviceKind::Other)
    }

    pub fn short_runtime_name(&self) -> &str {
        self.runtime
            .map_or(&self.platform.name, |runtime| runtime.short_name())
    }

    /// The device's name as its owner would say it.
    pub fn short_name(&self) -> String {
        let name = DECORATION.replace_all(&self.info.name, "");
        let name = name.split_whitespace().join(" ");
        if name.is_empty() {
            self.info.name.clone()
        } else {
            name
        }
    }
}

/// "PoCL's CPU device", or "Intel Iris Xe Graphics (rusticl)".
impl std::fmt::Display for Device<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.info.kind, self.runtime) {
            (DeviceKind::Cpu, Some(Runtime::Pocl)) => write!(f, "PoCL's CPU device"),
            _ => write!(f, "{} ({})", self.short_name(), self.short_runtime_name()),
        }
    }
}

pub fn platforms<'a>(view: &'a View) -> Vec<Platform<'a>> {
    let Some(probe) = &view.probe else {
        return Vec::new();
    };
    let mut seen_alone = Vec::new();
    for icd in &view.icds {
        for info in probe
            .alone
            .get(icd.path())
            .iter()
            .flat_map(|run| &run.platforms)
        {
            seen_alone.push((icd, info));
        }
    }
    let mut all = Vec::new();
    for info in &probe.together.platforms {
        let same = counterpart(info, &seen_alone, &all);
        let (icd, alone) = same.map(|position| seen_alone.remove(position)).unzip();
        all.push(Platform::new(
            info,
            icd.or_else(|| icd_behind(view, info)),
            alone,
        ));
    }
    for (icd, info) in seen_alone {
        // The Khronos loader lists a library once, however many files name it.
        let library = |icd: &'a Icd| icd.driver().map(|driver| &driver.real_path);
        let is_twin = |other: &Platform<'a>| {
            other.ordinary && !other.is_from(icd) && other.icd.map(library) == Some(library(icd))
        };
        if !all.iter().any(is_twin) {
            all.push(Platform {
                ordinary: false,
                ..Platform::new(info, Some(icd), Some(info))
            });
        }
    }
    // Loaders go by the order of the folder, which differs between machines.
    all.sort_by_key(|platform| (&platform.info.name, platform.icd.map(Icd::path)));
    all
}

fn look_alike(a: &PlatformInfo, b: &PlatformInfo) -> bool {
    let names = |platform: &PlatformInfo| {
        platform
            .devices
            .iter()
            .map(|device| device.name.clone())
            .collect_vec()
    };
    a.name == b.name && a.version == b.version && names(a) == names(b)
}

/// Which of the platforms that were seen alone this one is.
fn counterpart(
    info: &PlatformInfo,
    seen_alone: &[(&Icd, &PlatformInfo)],
    earlier: &[Platform],
) -> Option<usize> {
    let find = |is_it: &dyn Fn(&PlatformInfo) -> bool| {
        seen_alone.iter().position(|(_, other)| is_it(other))
    };
    // A file with a bare name gets the copy that another file has loaded by its path.
    let is_repeat = earlier
        .iter()
        .any(|platform| look_alike(platform.info, info));
    find(&|other| other.is_same_as(info) && look_alike(other, info))
        .or_else(|| {
            find(&|other| other.is_same_as(info) && other.devices.len() <= info.devices.len())
        })
        .or_else(|| find(&|other| is_repeat && look_alike(other, info)))
}

fn icd_behind<'a>(view: &'a View, info: &PlatformInfo) -> Option<&'a Icd> {
    if let [only] = &view.icds[..] {
        return Some(only);
    }
    if let Some(icd) = view
        .icds
        .iter()
        .find(|icd| info.is_from(icd) && icd.is_well_formed())
    {
        return Some(icd);
    }
    let runtime = Runtime::of_platform(&info.name)?;
    view.icds
        .iter()
        .find(|icd| icd.is_of(runtime) && icd.driver().is_some())
}

pub fn devices<'a>(facts: &'a Facts, view: &View, platforms: &[Platform<'a>]) -> Vec<Device<'a>> {
    let logged = facts.log.iter().flat_map(|log| &log.platforms);
    let logged = logged.map(|logged| Platform::new(&logged.platform, None, None));
    let loader_fits = view
        .loader
        .in_use()
        .is_none_or(|(_, traits)| loader_fit::shortfall(facts, traits).is_none());
    let all_were_stopped = view
        .probe
        .as_ref()
        .is_some_and(|probe| probe.together.failure.is_some());
    let mut namesakes: HashMap<String, usize> = HashMap::new();
    let mut devices = Vec::new();
    for platform in platforms.iter().cloned().chain(logged) {
        for (position, info) in platform.info.devices.iter().enumerate() {
            let name = format!("{}/{}", platform.info.name, info.name);
            let number = namesakes
                .entry(name.clone())
                .and_modify(|count| *count += 1)
                .or_insert(0);
            let alone = platform.alone.and_then(|alone| alone.devices.get(position));
            devices.push(Device {
                key: format!("{name}#{number}"),
                info,
                platform: platform.info,
                position,
                icd: platform.icd,
                runtime: platform.runtime,
                works_alone: alone.is_some_and(DeviceInfo::works),
                works: info.works() && (platform.ordinary || all_were_stopped),
                ordinary: platform.ordinary,
                usable: info.works() && platform.ordinary && loader_fits,
            });
        }
    }
    devices
}
