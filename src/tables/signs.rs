//! The signs by which a log shows its system, vendors, sandbox and releases.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Pattern;
use crate::facts::Clue;

pub static SIGNS: LazyLock<Signs> = LazyLock::new(|| super::table(include_str!("signs.toml")));

/// signs.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signs {
    pub prompt: Pattern,
    pub quiet_lister: Pattern,
    pub boilerplate: Pattern,
    pub went_on: Pattern,
    pub clue: Vec<Sign>,
    pub distribution: Vec<Sign>,
    pub release: Vec<ReleaseRow>,
    pub pci_id: Pattern,
    pub listing: Vec<ListingRow>,
}

/// A row of `clue` has a clue, and one of `distribution` an id.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sign {
    pub printed: Pattern,
    pub named: Pattern,
    pub clue: Option<Clue>,
    pub id: String,
    pub version: String,
}

impl Signs {
    /// The clues, and then the distributions.
    pub fn all(&self) -> impl Iterator<Item = &Sign> {
        self.clue.iter().chain(&self.distribution)
    }
}

#[derive(Deserialize)]
pub struct ReleaseRow {
    pub package: Option<String>,
    pub pattern: Pattern,
}

#[derive(Deserialize)]
pub struct ListingRow {
    pub is: Listed,
    pub pattern: Pattern,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listed {
    Platform,
    /// A platform, which the lines that follow are about.
    Section,
    Device,
    PlatformHeading,
    DeviceHeading,
    Name,
}
