use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Library, Linked, Lookup, PathInfo, Probe, Restrictions, Unmet};

pub const LOADER_NAME: &str = "libOpenCL.so.1";
pub const LINK_NAME: &str = "libOpenCL.so";
pub const STANDARD_VENDORS: &str = "/etc/OpenCL/vendors";

/// What is recorded in place of the value of a variable that may be secret.
pub const HIDDEN_VALUE: &str = "(hidden)";
/// What a fix adds to the name of a file that it takes out of use, and of one that it replaces.
pub const DISABLED: &str = ".disabled";
pub const BACKUP: &str = ".before-fix";

/// OpenCL as one process meets it. Each trial gives another view of the same machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub variables: BTreeMap<String, String>,
    pub loader: Loader,
    pub vendors: Vendors,
    /// The drivers that this loader will try.
    pub icds: Vec<Icd>,
    /// Files in the vendors folder whose names the loader passes over.
    pub ignored_files: Vec<Icd>,
    /// ICD files in well-known folders that this loader does not read.
    pub icds_elsewhere: Vec<Icd>,
    /// Known drivers in the usual library folders, registered or not.
    pub drivers_on_path: Vec<Library>,
    pub pocl_cache: Option<CacheFolder>,
    pub linker_on_path: bool,
    pub restrictions: Restrictions,
    pub probe: Option<Probe>,
}

impl View {
    /// A well-formed ICD file names it.
    pub fn is_registered(&self, library: &Library) -> bool {
        self.icds
            .iter()
            .any(|icd| icd.is_well_formed() && icd.leads_to(library))
    }

    /// This file, from elsewhere, names a sound driver that this view does not have.
    pub fn lacks_driver_of(&self, other: &Icd) -> bool {
        other
            .driver()
            .is_some_and(|driver| !self.icds.iter().any(|own| own.leads_to(driver)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Loader {
    pub linked: Linked,
    /// The traits of the loader in use and of those that it shadows, by path.
    pub traits: BTreeMap<String, LoaderTraits>,
    /// The bare `libOpenCL.so`.
    pub link: Lookup,
}

impl Loader {
    pub fn in_use(&self) -> Option<(&Library, &LoaderTraits)> {
        let library = self.linked.lookup.sound()?;
        Some((library, self.traits.get(&library.path)?))
    }

    pub fn honours(&self, variable: LoaderVariable) -> bool {
        self.in_use()
            .is_some_and(|(_, traits)| traits.honours.contains(&variable))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoaderTraits {
    pub family: LoaderFamily,
    pub release: Option<String>,
    pub version_tags: Vec<String>,
    /// The loader has a symbol version table, even if it defines no tag.
    pub version_table: bool,
    pub exports: BTreeSet<String>,
    pub default_folder: Option<String>,
    pub honours: BTreeSet<LoaderVariable>,
    /// The loader joins the vendors folder and a file's name with no slash between.
    pub needs_trailing_slash: bool,
    pub scans_subfolders: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum LoaderFamily {
    #[strum(to_string = "ocl-icd")]
    OclIcd,
    #[strum(to_string = "Khronos loader")]
    Khronos,
    #[default]
    #[strum(to_string = "unidentified loader")]
    Unknown,
}

/// A variable that some loaders read.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum LoaderVariable {
    OclIcdDefaultPlatform,
    OclIcdFilenames,
    OclIcdVendors,
    OpenclLayers,
    OpenclLayerPath,
    OpenclVendorPath,
    PyopenclHome,
    /// A variable of a report whose redaction took part of the name for a host's.
    #[serde(other)]
    #[strum(serialize = "(a variable)")]
    Unknown,
}

impl LoaderVariable {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Where the loader looks for ICD files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Vendors {
    pub folder: PathInfo,
    /// The variable that replaced the default folder.
    pub variable: Option<LoaderVariable>,
    /// Files were left unread, past the limit.
    pub overflow: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Icd {
    /// The ICD file. For a library that a variable names, only `path` is set: it is that name.
    pub file: PathInfo,
    pub variable: Option<LoaderVariable>,
    /// The start of the file. `None` if it could not be read.
    pub content: Option<String>,
    /// The name that the loader in use passes to dlopen for this file.
    pub requested: Option<String>,
    /// The library that the file means, stray bytes aside.
    pub library: Option<Linked>,
    /// Libraries that the runtime opens later, such as its compiler.
    pub companions: Vec<Linked>,
}

/// Two ICDs are equal if they are the same file, even in different views.
impl PartialEq for Icd {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

impl Icd {
    pub fn path(&self) -> &str {
        &self.file.path
    }

    /// Someone set it aside on purpose, or a fix kept it as a backup.
    pub fn is_set_aside(&self) -> bool {
        [DISABLED, BACKUP]
            .iter()
            .any(|suffix| self.path().ends_with(suffix))
    }

    pub fn library_name(&self) -> Option<&str> {
        self.library
            .as_ref()
            .map(|linked| linked.lookup.name.as_str())
    }

    pub fn driver(&self) -> Option<&Library> {
        self.library.as_ref()?.lookup.sound()
    }

    fn leads_to(&self, library: &Library) -> bool {
        self.driver()
            .is_some_and(|driver| driver.real_path == library.real_path)
    }

    /// The library that it names is there in some state, or the file cannot tell.
    pub fn is_installed(&self) -> bool {
        self.library.as_ref().is_none_or(|linked| {
            linked.lookup.chosen.is_some() || !linked.lookup.skipped.is_empty()
        })
    }

    pub fn would_load(&self) -> bool {
        self.is_well_formed()
            && self.driver().is_some()
            && self.library.iter().all(|linked| linked.unmet.is_empty())
    }

    pub fn is_well_formed(&self) -> bool {
        self.requested.is_some() && self.requested.as_deref() == self.library_name()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CacheFolder {
    pub path: String,
    /// The variable that the path comes from.
    pub variable: Option<String>,
    /// The deepest part of the path that exists, or the subfolder that has the problem.
    pub nearest: PathInfo,
    pub problem: Option<CacheProblem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum CacheProblem {
    #[strum(to_string = "is not writable by this account")]
    Denied,
    #[strum(to_string = "is not a folder")]
    NotFolder,
    #[strum(to_string = "is on a read-only file system")]
    ReadOnly,
    #[strum(to_string = "is on a file system mounted noexec")]
    NoExec,
    #[strum(to_string = "is on a full file system")]
    Full,
}

/// The subject of `cl-doctor app`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// The program's file or, for a script, its interpreter.
    pub path: String,
    pub script: Option<String>,
    /// The variables that the script sets, of those that bear on OpenCL.
    pub script_sets: Vec<String>,
    pub architecture: String,
    pub usage: Option<Usage>,
    /// Other libraries that the program needs and does not get.
    pub unmet: Vec<Unmet>,
    /// The program's dynamic linker, if that is not the one that probes run under.
    pub own_linker: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The files from the program down to the one that asks for the loader.
    pub chain: Vec<String>,
    /// The names that it asks for: one if linked, any number if opened at run time.
    pub names: Vec<String>,
    pub linked: bool,
    pub version_tags: BTreeSet<String>,
    pub symbols: BTreeSet<String>,
}

impl std::fmt::Display for Icd {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.path())
    }
}
