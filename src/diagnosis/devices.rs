//! Joins the runs of a probe into one list of platforms and devices, each with its ICD file.

use std::collections::HashMap;

use itertools::Itertools;

use super::loader_fit;
use crate::checks::data::Runtime;
use crate::facts::{Device, DeviceKind, Facts, Icd, Platform, View};

#[derive(Clone)]
pub struct Listed<'a> {
    pub platform: &'a Platform,
    pub icd: Option<&'a Icd>,
    pub runtime: Option<Runtime>,
    /// The same platform with its driver alone.
    alone: Option<&'a Platform>,
    /// It is listed with every driver loaded.
    pub ordinary: bool,
}

impl Listed<'_> {
    pub fn is_from(&self, icd: &Icd) -> bool {
        self.icd == Some(icd)
    }
}

#[derive(Clone)]
pub struct Tested<'a> {
    pub key: String,
    pub platform: &'a Platform,
    /// Its position in the platform.
    pub position: usize,
    pub device: &'a Device,
    pub icd: Option<&'a Icd>,
    pub runtime: Option<Runtime>,
    /// It computed the right answer: beside the other drivers or, if they stop every program, alone.
    pub works: bool,
    pub works_alone: bool,
    pub ordinary: bool,
    /// It works for an ordinary program.
    pub usable: bool,
}

impl Tested<'_> {
    pub fn runtime_name(&self) -> String {
        self.runtime.map_or(self.platform.name.clone(), |runtime| runtime.to_string())
    }

    /// "PoCL's CPU device"
    pub fn description(&self) -> String {
        match (self.device.kind, self.runtime) {
            (DeviceKind::Cpu, Some(Runtime::Pocl)) => "PoCL's CPU device".into(),
            _ => format!("{} ({})", self.device.name, self.platform.name),
        }
    }
}

fn identity(platform: &Platform) -> (&str, &str, Vec<&str>) {
    (&platform.name, &platform.version, platform.devices.iter().map(|device| device.name.as_str()).collect())
}

pub fn platforms<'a>(view: &'a View) -> Vec<Listed<'a>> {
    let Some(probe) = &view.probe else { return Vec::new() };
    let listed = |platform: &'a Platform, icd: Option<&'a Icd>, alone, ordinary| Listed {
        runtime: icd.and_then(Runtime::of_icd).or_else(|| Runtime::of_platform(&platform.name)),
        platform,
        icd,
        alone,
        ordinary,
    };
    let alone = view.icds.iter().filter_map(|icd| Some((icd, probe.alone.get(icd.path())?)));
    let mut unclaimed =
        alone.flat_map(|(icd, run)| run.platforms.iter().map(move |platform| (icd, platform))).collect_vec();
    let mut all = Vec::new();
    for platform in &probe.together.platforms {
        let is_identical =
            |other: &Platform| other.is_same_as(platform) && identity(other) == identity(platform);
        let loses_nothing =
            |other: &Platform| other.is_same_as(platform) && other.devices.len() <= platform.devices.len();
        let same = unclaimed.iter().position(|(_, other)| is_identical(other));
        let same = same.or_else(|| unclaimed.iter().position(|(_, other)| loses_nothing(other)));
        // A file with a bare name gets the copy that another file has loaded by its path.
        let is_repeat = all.iter().any(|earlier: &Listed| identity(earlier.platform) == identity(platform));
        let by_identity =
            || unclaimed.iter().position(|(_, other)| is_repeat && identity(other) == identity(platform));
        let same = same.or_else(by_identity);
        let (icd, alone) = same.map(|index| unclaimed.remove(index)).unzip();
        let by_name = || {
            let runtime = Runtime::of_platform(&platform.name)?;
            view.icds.iter().find(|icd| Runtime::of_icd(icd) == Some(runtime) && icd.driver().is_some())
        };
        let by_library = || view.icds.iter().find(|icd| platform.is_from(icd) && icd.is_well_formed());
        let icd = icd.or(view.icds.iter().exactly_one().ok()).or_else(by_library).or_else(by_name);
        all.push(listed(platform, icd, alone, true));
    }
    for (icd, platform) in unclaimed {
        // The Khronos loader lists a library once, however many files name it.
        let library = |icd: &Icd| icd.driver().map(|driver| driver.real_path.clone());
        let is_twin = |other: &Listed| {
            other.ordinary && !other.is_from(icd) && other.icd.map(library) == Some(library(icd))
        };
        if !all.iter().any(is_twin) {
            all.push(listed(platform, Some(icd), Some(platform), false));
        }
    }
    // Loaders go by the order of the folder, which differs between machines.
    all.sort_by_key(|listed| (&listed.platform.name, listed.icd.map(Icd::path)));
    all
}

pub fn tested<'a>(facts: &'a Facts, view: &View, platforms: &[Listed<'a>]) -> Vec<Tested<'a>> {
    let logged = facts.log.iter().flat_map(|log| &log.platforms).map(|logged| Listed {
        platform: &logged.platform,
        icd: None,
        runtime: Runtime::of_platform(&logged.platform.name),
        alone: None,
        ordinary: true,
    });
    let loader_fits =
        view.loader.in_use().is_none_or(|(_, traits)| loader_fit::shortfall(facts, traits).is_none());
    let all_were_stopped = view.probe.as_ref().is_some_and(|probe| probe.together.failure.is_some());
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut devices = Vec::new();
    for listed in platforms.iter().cloned().chain(logged) {
        for (position, device) in listed.platform.devices.iter().enumerate() {
            let name = format!("{}/{}", listed.platform.name, device.name);
            let count = seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
            devices.push(Tested {
                key: format!("{name}#{count}"),
                platform: listed.platform,
                position,
                device,
                icd: listed.icd,
                runtime: listed.runtime,
                works_alone: listed
                    .alone
                    .and_then(|alone| alone.devices.get(position))
                    .is_some_and(Device::works),
                works: device.works() && (listed.ordinary || all_were_stopped),
                ordinary: listed.ordinary,
                usable: device.works() && listed.ordinary && loader_fits,
            });
        }
    }
    devices
}
