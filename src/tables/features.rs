use std::sync::LazyLock;

use serde::Deserialize;

use super::{Pattern, Runtime};

pub static FEATURES: LazyLock<Vec<Feature>> =
    LazyLock::new(|| super::rows(include_str!("features.toml")));

/// The head of features.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    pub extension: String,
    pub pattern: Pattern,
    pub switch: Option<(Runtime, String, String)>,
}
