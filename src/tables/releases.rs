use std::sync::LazyLock;

use serde::Deserialize;

use super::Runtime;

pub static FAULTY_RELEASES: LazyLock<Vec<FaultyRelease>> =
    LazyLock::new(|| super::rows(include_str!("releases.toml")));

/// The head of releases.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FaultyRelease {
    pub runtime: Runtime,
    pub release: String,
    pub beside: Option<(String, String)>,
    pub program: Option<String>,
    pub symptom: ReleaseSymptom,
    pub says: Option<String>,
    pub move_to: String,
    pub source: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum ReleaseSymptom {
    #[strum(to_string = "crashes")]
    Crash,
    #[strum(to_string = "fails to build")]
    Build,
}
