use std::sync::LazyLock;

use serde::Deserialize;

use super::Component;
use crate::facts::System;

static REPOSITORIES: LazyLock<Vec<Repository>> =
    LazyLock::new(|| super::rows(include_str!("repositories.toml")));

/// The head of repositories.toml describes the fields.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub component: Component,
    pub name: String,
    pub page: String,
    #[serde(default)]
    systems: Vec<String>,
    pub release: String,
    #[serde(default)]
    pub debs: Vec<String>,
    pub ppa: Option<String>,
    pub signed: Option<SignedSource>,
    #[serde(default)]
    pub packages: Vec<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedSource {
    /// The repository's name in the names of its files under /etc/apt.
    pub name: String,
    pub key: String,
    pub source: String,
    pub origin: String,
}

impl Repository {
    pub fn find(component: Component, system: &System) -> Option<&'static Self> {
        let distribution = &system.distribution;
        let release = format!("{} {}", distribution.id, distribution.version);
        let serves = |row: &&Self| {
            row.systems.is_empty()
                || row.systems.contains(&release)
                || row.systems.contains(&distribution.base_codename)
        };
        let mut rows = REPOSITORIES.iter().filter(serves);
        rows.find(|row| row.component == component && system.architecture == "x86_64")
    }
}
