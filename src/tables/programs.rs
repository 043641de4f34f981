use std::sync::LazyLock;

use serde::Deserialize;

use super::{Pattern, Runtime, Wildcards};
use crate::facts::os;

pub static PROGRAMS: LazyLock<Vec<KnownProgram>> =
    LazyLock::new(|| super::rows(include_str!("programs.toml")));

/// The head of programs.toml describes the fields. Each fact there has its `source`, for people.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KnownProgram {
    pub name: String,
    files: Wildcards,
    libraries: Wildcards,
    pub opens: Vec<String>,
    pub list: Option<String>,
    pub only_lists: bool,
    pub choose: Option<String>,
    pub units: Vec<String>,
    pub cache: Option<String>,
    pub variables: Vec<ProgramVariable>,
    pub settings: Vec<ProgramSetting>,
    pub refuses: Vec<Refusal>,
}

#[derive(Deserialize)]
pub struct ProgramVariable {
    pub name: String,
    pub does: Effect,
    pub value: Option<Pattern>,
    pub for_cpu: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Chooses,
    Disables,
}

#[derive(Deserialize)]
pub struct ProgramSetting {
    pub file: String,
    pub line: Pattern,
    pub runtime: Option<Runtime>,
    pub on: Option<String>,
    pub fix: String,
}

#[derive(Deserialize)]
pub struct Refusal {
    pub kind: Option<RefusedKind>,
    pub runtime: Option<Runtime>,
    pub lacks: Option<String>,
    pub unless_set: Option<String>,
    pub set: Option<(String, String)>,
    pub say: String,
    pub fix: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefusedKind {
    Cpu,
    NotGpu,
}

impl ProgramSetting {
    pub fn path(&self, home: Option<&str>) -> Option<String> {
        os::in_home(home, &self.file)
    }
}

impl KnownProgram {
    pub fn has_file(&self, path: &str) -> bool {
        self.files.matches(os::file_name(path))
    }

    pub fn has_library(&self, path: &str) -> bool {
        self.libraries.matches(os::file_name(path))
    }
}
