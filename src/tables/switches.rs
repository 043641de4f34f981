use std::sync::LazyLock;

use serde::Deserialize;

use super::Runtime;

pub static SWITCHES: LazyLock<Vec<Switch>> =
    LazyLock::new(|| super::rows(include_str!("switches.toml")));

/// The head of switches.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub runtime: Runtime,
    pub settings: Vec<(String, String)>,
    pub listed: bool,
    pub gfx: Option<String>,
    #[serde(default)]
    pub from_kernel: Vec<u32>,
    pub before_kernel: Option<Vec<u32>>,
    #[serde(default)]
    pub certain: bool,
    pub reason: String,
}
