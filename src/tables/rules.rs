//! The rules for messages, and the guesses for a log that shows no cause.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{FAILURES, Pattern, PatternSet, Runtime};
use crate::facts::{Clue, Stage};

pub static RULES: LazyLock<Vec<MessageRule>> = LazyLock::new(|| {
    let tables = [
        include_str!("rules/loader.toml"),
        include_str!("rules/kernel.toml"),
        include_str!("rules/nodes.toml"),
        include_str!("rules/drivers.toml"),
        include_str!("rules/compilers.toml"),
        include_str!("rules/programs.toml"),
        include_str!("rules/kernels.toml"),
        include_str!("rules/known_programs.toml"),
        include_str!("rules/symptoms.toml"),
    ];
    let named = tables
        .into_iter()
        .flat_map(super::table::<BTreeMap<String, MessageRule>>);
    named.map(|(id, rule)| MessageRule { id, ..rule }).collect()
});

/// The patterns of the lines that a log keeps: those of the rules first, each at its rule's position.
pub static MESSAGES: LazyLock<PatternSet> = LazyLock::new(|| {
    PatternSet::new(
        RULES
            .iter()
            .map(|rule| &rule.patterns)
            .chain(FAILURES.kept()),
    )
});

pub static GUESSES: LazyLock<Guesses> =
    LazyLock::new(|| super::table(include_str!("guesses.toml")));

/// rules/README.md describes the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MessageRule {
    #[serde(skip)]
    pub id: String,
    pub check: String,
    pub priority: u8,
    pub source: String,
    pub patterns: Pattern,
    pub given: Vec<Given>,
    pub not_given: Vec<Given>,
    pub with: Vec<String>,
    pub without: Vec<String>,
    pub platform: Option<Runtime>,
    pub runtime: Option<Runtime>,
    pub program: Option<String>,
    pub live: bool,
    pub files: bool,
    pub building: bool,
    pub subject: String,
    pub summary: String,
    pub detail: Option<String>,
    pub fixes: Vec<Template>,
    pub guesses: Vec<String>,
    pub then: Option<Situation>,
    pub matches: Vec<String>,
    pub misses: Vec<String>,
}

impl MessageRule {
    pub fn is_harmless(&self) -> bool {
        self.priority == 0
    }

    pub fn names_a_cause(&self) -> bool {
        self.priority >= 50
    }
}

/// Something that a log may show.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Given {
    /// Windows, macOS, Android or BSD.
    NotLinux,
    /// The log shows that the program uses OpenCL at all.
    Opencl,
    DeviceListed,
    GpuListed,
    #[serde(untagged)]
    Clue(Clue),
}

/// Which stock guesses follow a rule's own fixes.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Situation {
    NoDevice,
    Failure,
}

/// A fix with `{name}` placeholders, and the conditions under which it is offered.
#[derive(Deserialize)]
pub struct Template {
    #[serde(default)]
    pub given: Vec<Given>,
    #[serde(default)]
    pub not_given: Vec<Given>,
    pub platform: Option<Runtime>,
    #[serde(default)]
    pub stages: Vec<Stage>,
    #[serde(flatten)]
    pub fix: toml::Table,
}

/// guesses.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guesses {
    pub empty_platform: Vec<Template>,
    pub before_runtime: Vec<Template>,
    pub after_runtime: Vec<Template>,
    pub before_status: Vec<Template>,
    pub after_status: Vec<Template>,
}
