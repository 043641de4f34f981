use std::sync::LazyLock;

use serde::Deserialize;

use super::{Component, Vendor, Wildcards, version_numbers};
use crate::facts::{Icd, VendorApi, os};

pub static RUNTIMES: LazyLock<Vec<RuntimeRow>> =
    LazyLock::new(|| super::rows(include_str!("runtimes.toml")));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    Nvidia,
    Rocm,
    AmdLegacy,
    Intel,
    IntelLegacy,
    Beignet,
    Rusticl,
    Clover,
    Mali,
    Pocl,
    IntelCpu,
    Oclgrind,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeRow {
    id: Runtime,
    pub name: String,
    short: Option<String>,
    /// Whose GPUs it drives. Empty for a runtime that needs no GPU.
    #[serde(default)]
    pub vendors: Vec<Vendor>,
    libraries: Wildcards,
    #[serde(default)]
    pub usual_names: Vec<String>,
    #[serde(default)]
    platforms: Wildcards,
    #[serde(default)]
    pub packages: Wildcards,
    pub icd_file: String,
    pub component: Option<Component>,
    pub source: Option<String>,
    #[serde(default)]
    pub hidden_by: Vec<String>,
    #[serde(default)]
    pub apis: Vec<VendorApi>,
    #[serde(default)]
    companions: Vec<Companion>,
}

#[derive(Deserialize)]
struct Companion {
    names: Vec<String>,
    /// Compared with the version that ends the driver's file name.
    #[serde(default)]
    from_version: u32,
}

impl Runtime {
    pub fn row(self) -> &'static RuntimeRow {
        RUNTIMES
            .iter()
            .find(|row| row.id == self)
            .expect("a test checks that every runtime has a row")
    }

    pub fn of_library(path: &str) -> Option<Self> {
        RUNTIMES
            .iter()
            .find(|row| row.libraries.matches(os::library_stem(path)))
            .map(|row| row.id)
    }

    pub fn of_platform(name: &str) -> Option<Self> {
        RUNTIMES
            .iter()
            .find(|row| row.platforms.matches(name))
            .map(|row| row.id)
    }

    /// The runtime of an ICD file, by its library or, if it names none, by the file's own name.
    pub fn of_icd(icd: &Icd) -> Option<Self> {
        match icd.library_name() {
            Some(name) => {
                Self::of_library(name).or_else(|| Self::of_library(&icd.driver()?.real_path))
            }
            None => Self::of_icd_file(icd.path()),
        }
    }

    pub fn of_icd_file(path: &str) -> Option<Self> {
        RUNTIMES
            .iter()
            .find(|row| row.icd_file == os::file_name(path))
            .map(|row| row.id)
    }

    pub fn short_name(self) -> &'static str {
        self.row().short.as_ref().unwrap_or(&self.row().name)
    }

    pub fn is_mesa(self) -> bool {
        matches!(self, Self::Rusticl | Self::Clover)
    }

    pub fn needs_gpu(self) -> bool {
        !self.row().vendors.is_empty()
    }

    pub fn companions(self, driver_path: &str) -> impl Iterator<Item = &'static Vec<String>> {
        let suffix = driver_path
            .rsplit_once(".so.")
            .map_or("", |(_, suffix)| suffix);
        let version = version_numbers(suffix).first().copied().unwrap_or(0);
        self.row()
            .companions
            .iter()
            .filter(move |row| version >= row.from_version)
            .map(|row| &row.names)
    }
}

impl Icd {
    pub fn is_of(&self, runtime: Runtime) -> bool {
        Runtime::of_icd(self) == Some(runtime)
    }

    /// False for a driver that we do not know.
    pub fn needs_gpu(&self) -> bool {
        Runtime::of_icd(self).is_some_and(Runtime::needs_gpu)
    }
}

impl std::fmt::Display for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.row().name)
    }
}
