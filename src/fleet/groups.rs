//! Groups many diagnoses by cause, and finds the passing nodes that differ from their like.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::diagnosis::{Diagnosis, RankedFix, Verdict};
use crate::facts::{REDACTED_HOME, REDACTED_USER};
use crate::model::{CheckId, Inventory, Severity};
use crate::plumbing::regex;
use crate::report::device_facts;

/// The fewest like nodes among which one can be called the odd one.
const MIN_ALIKE: usize = 3;

/// PCI addresses, the numbers of nodes and accounts, and a redacted report's own numbering.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|(renderD|/dev/nvidia|NAME|HOST|UUID|pocl-cache-|/opencl-)[0-9]+",
    )
});

#[derive(Default)]
pub struct Fleet {
    groups: HashMap<Key, Group>,
    /// The nodes whose reports cannot be read, each with the reason.
    pub unreadable: Vec<(String, String)>,
    /// Of the nodes that pass, by their hardware: who has which value of each trait.
    traits: BTreeMap<(String, Trait), BTreeMap<String, Vec<String>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key(bool, Verdict, Option<CheckId>, Vec<String>);

pub struct Group {
    pub passed: bool,
    pub verdict: Verdict,
    pub cause: Option<CheckId>,
    pub nodes: Vec<String>,
    /// The summary and the fixes are those of the group's first node.
    pub summary: String,
    pub fixes: Vec<RankedFix>,
}

/// The most telling comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Trait {
    Devices,
    Driver,
    Runtimes,
    Features,
    /// The memory of each GPU, to the nearest GiB.
    Memory,
    Kernel,
}

pub struct Drift<'a> {
    pub of: Trait,
    pub value: &'a str,
    pub nodes: Vec<String>,
    pub usual: &'a str,
    pub usual_count: usize,
}

impl Fleet {
    /// Adds a node, and keeps only what its group and the search for drift need.
    pub fn add(&mut self, name: String, mut diagnosis: Diagnosis) {
        let passed = diagnosis.passes();
        let mut fixes = std::mem::take(&mut diagnosis.fixes);
        fixes.retain(|fix| fix.severity > Severity::Note);
        let of_fixes = fixes.iter().flat_map(|fix| diagnosis.findings_of(fix));
        let alarms = diagnosis
            .heeded()
            .filter(|finding| finding.severity > Severity::Note);
        let (unmet, faults): (Vec<_>, Vec<_>) = of_fixes
            .chain(alarms)
            .partition(|finding| finding.check.judges_requirements);
        // Every failing node misses the requirement, so a fault tells more.
        let cause = faults.first().or(unmet.first()).map(|cause| cause.check.id);
        let told = unmet.first().into_iter().chain(faults.first());
        let summary = told.map(|finding| &finding.summary).join(" ");

        let machine = &diagnosis.machine;
        for (of, value) in traits(machine)
            .into_iter()
            .filter(|(_, value)| passed && machine.is_probed() && !value.is_empty())
        {
            self.traits
                .entry((hardware(machine), of))
                .or_default()
                .entry(value)
                .or_default()
                .push(name.clone());
        }
        let key = Key(
            passed,
            diagnosis.verdict,
            cause,
            fixes.iter().map(|fix| essence(machine, fix)).collect(),
        );
        self.join(
            key,
            Group {
                passed,
                verdict: diagnosis.verdict,
                cause,
                nodes: vec![name],
                summary,
                fixes,
            },
        );
    }

    /// `other` holds later nodes.
    pub fn merge(mut self, other: Self) -> Self {
        other
            .groups
            .into_iter()
            .for_each(|(key, group)| self.join(key, group));
        self.unreadable.extend(other.unreadable);
        for (key, values) in other.traits {
            for (value, nodes) in values {
                self.traits
                    .entry(key.clone())
                    .or_default()
                    .entry(value)
                    .or_default()
                    .extend(nodes);
            }
        }
        self
    }

    fn join(&mut self, key: Key, group: Group) {
        let Some(known) = self.groups.get_mut(&key) else {
            return drop(self.groups.insert(key, group));
        };
        known.nodes.extend(group.nodes);
        // A redacted report may have lost the commands that another has.
        let commands = |fixes: &[RankedFix]| {
            fixes
                .iter()
                .filter(|fix| !fix.bash.commands.is_empty())
                .count()
        };
        if commands(&group.fixes) > commands(&known.fixes) {
            (known.summary, known.fixes) = (group.summary, group.fixes);
        }
    }

    /// The worst first.
    pub fn groups(&self) -> Vec<&Group> {
        let badness = |group: &Group| {
            [Verdict::Broken, Verdict::Degraded, Verdict::Unknown]
                .iter()
                .position(|verdict| *verdict == group.verdict)
                .unwrap_or(3)
        };
        self.groups
            .values()
            .sorted_by_key(|group| {
                (
                    group.passed,
                    badness(group),
                    group.cause.is_none(),
                    Reverse(group.nodes.len()),
                    &group.nodes,
                )
            })
            .collect()
    }

    pub fn passes(&self) -> bool {
        self.unreadable.is_empty() && self.groups.values().all(|group| group.passed)
    }

    pub fn drift(&self) -> Vec<Drift<'_>> {
        let mut found = Vec::new();
        for ((_, of), values) in &self.traits {
            let total: usize = values.values().map(Vec::len).sum();
            let Some((usual, most)) = values
                .iter()
                .find(|(_, nodes)| nodes.len() * 2 > total && total >= MIN_ALIKE)
            else {
                continue;
            };
            for (value, nodes) in values.iter().filter(|(value, _)| *value != usual) {
                found.push(Drift {
                    of: *of,
                    value,
                    nodes: nodes.clone(),
                    usual,
                    usual_count: most.len(),
                });
            }
        }
        found.sort_by_key(|drift| (drift.of, drift.nodes.len()));
        found
    }
}

/// What a fix does, without what differs from one host to the next.
fn essence(machine: &Inventory, fix: &RankedFix) -> String {
    let system = &machine.system;
    let mut text = if fix.actions.is_empty() {
        fix.title.clone()
    } else {
        format!("{:?}", fix.actions)
    };
    let own = [
        (system.user.own_home().unwrap_or_default(), REDACTED_HOME),
        (&system.host_name, "HOST"),
        (&system.user.name, REDACTED_USER),
    ];
    // A short name turns up inside other words.
    for (name, stand_in) in own.into_iter().filter(|(name, _)| name.len() > 4) {
        text = text.replace(name, stand_in);
    }
    INCIDENTAL.replace_all(&text, "$1").into_owned()
}

/// The models, and not how many: a node that has lost a GPU is still like the others.
fn hardware(machine: &Inventory) -> String {
    let on_bus = machine
        .gpus
        .iter()
        .filter_map(|gpu| gpu.info.pci)
        .map(|id| format!("{:x}:{:x}", id.vendor, id.device));
    let listed = machine
        .devices
        .iter()
        .filter(|device| device.is_gpu() && machine.gpus.is_empty())
        .map(|device| device.info.name.clone());
    on_bus
        .chain(listed)
        .chain([machine.system.architecture.clone()])
        .sorted()
        .dedup()
        .join(" ")
}

fn traits(machine: &Inventory) -> [(Trait, String); 6] {
    let runtimes = machine
        .usable_devices()
        .map(|device| format!("{} {}", device.runtime_name(), device.info.driver_version));
    let features = machine
        .usable_devices()
        .filter_map(|device| device_facts::features(device.info));
    let memory = machine
        .usable_devices()
        .filter(|device| device.is_gpu())
        .map(|device| device.info.memory.saturating_add(1 << 29) >> 30);
    let modules = machine
        .gpus
        .iter()
        .filter_map(|gpu| gpu.driver())
        .sorted()
        .dedup();
    let driver = modules
        .chain(machine.hardware.nvidia.version.as_deref())
        .join(" ");
    [
        (Trait::Devices, machine.usable_devices().count().to_string()),
        (
            Trait::Driver,
            if driver.is_empty() {
                "none".into()
            } else {
                driver
            },
        ),
        (Trait::Runtimes, runtimes.sorted().dedup().join(", ")),
        (Trait::Features, features.sorted().dedup().join("; ")),
        (
            Trait::Memory,
            memory
                .sorted()
                .dedup()
                .map(|size| format!("{size} GiB"))
                .join(", "),
        ),
        (Trait::Kernel, machine.system.kernel.clone()),
    ]
}
