//! Reads what a log shows of its machine: the system and distribution, GPUs, sandbox, and runtimes' versions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::facts::{Clue, Distribution, Facts, GpuInfo, Line, Log, Package, PciId};
use crate::plumbing::regex;
use crate::tables::{FAILURES, GPUS, MODELS, PatternSet, SIGNS, Vendor, version_numbers};

const SYSTEMS: [Clue; 5] = [
    Clue::Android,
    Clue::Bsd,
    Clue::Macos,
    Clue::Linux,
    Clue::Windows,
];
const VENDORS: [(Clue, u16); 3] = [
    (Clue::Nvidia, 0x10de),
    (Clue::Amd, 0x1002),
    (Clue::Intel, 0x8086),
];

static PRINTED: LazyLock<PatternSet> =
    LazyLock::new(|| PatternSet::new(SIGNS.all().map(|row| &row.printed)));
static NAMED: LazyLock<PatternSet> =
    LazyLock::new(|| PatternSet::new(SIGNS.all().map(|row| &row.named)));
static RELEASES: LazyLock<PatternSet> =
    LazyLock::new(|| PatternSet::new(SIGNS.release.iter().map(|row| &row.pattern)));

/// Each map holds the first line that matches a row of its table.
#[derive(Default)]
pub struct Reader {
    printed: BTreeMap<usize, usize>,
    named: BTreeMap<usize, usize>,
    models: BTreeMap<usize, Line>,
    /// The newest that the log names: an older one is a leftover, or what worked before.
    versions: BTreeMap<usize, String>,
    /// The PCI device ids that the log gives, by vendor id.
    pci_ids: BTreeMap<u16, u16>,
}

/// A path, a file's name, an address or an option may be called anything.
fn without_paths(text: &str) -> String {
    let is_path = |word: &&str| {
        let ending = word
            .trim_end_matches(|c: char| !c.is_alphanumeric())
            .rsplit_once('.');
        word.contains(['/', '\\', '@', '='])
            || word.starts_with("--")
            || ending.is_some_and(|(_, end)| end.starts_with(char::is_lowercase))
    };
    text.split(' ').filter(|word| !is_path(word)).join(" ")
}

/// In "22.04 to 24.04", the second version is the one that is installed.
fn without_old_versions(text: &str) -> Cow<'_, str> {
    static CHANGE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"[0-9][0-9.]*( to | ?(→|[-=]+>) ?)(?<new>[0-9])"));
    CHANGE.replace_all(text, "$new")
}

impl Reader {
    pub fn feed(&mut self, number: usize, text: &str) {
        if let Some(id) = text
            .contains(']')
            .then(|| SIGNS.pci_id.values(text))
            .flatten()
        {
            let number = |part| u16::from_str_radix(id.get(part)?, 16).ok();
            self.pci_ids.extend(number("vendor").zip(number("device")));
        }
        let text = &*without_old_versions(text);
        let words = without_paths(text);
        let printed = PRINTED.matches(text, |row| !self.printed.contains_key(row));
        let named = NAMED.matches(&words, |row| !self.named.contains_key(row));
        let models = MODELS.matches(&words, |row| !self.models.contains_key(row));
        let releases = RELEASES.matches(text, |_| true);
        if [&printed, &named, &models, &releases]
            .iter()
            .all(|rows| rows.is_empty())
            || SIGNS.boilerplate.is_match(text)
        {
            return;
        }
        self.printed
            .extend(printed.into_iter().map(|row| (row, number)));
        self.named
            .extend(named.into_iter().map(|row| (row, number)));
        for row in models {
            let model = MODELS
                .get(row)
                .find(&words)
                .and_then(|place| words.get(place));
            let text: String = model
                .unwrap_or_default()
                .trim_matches(|c: char| !c.is_alphanumeric())
                .into();
            // Chips are named after places, which a sentence may mention for any reason.
            if text.contains(char::is_numeric) || !FAILURES.sentence.is_match(&words) {
                self.models.insert(row, Line { number, text });
            }
        }
        for row in releases {
            let newest = RELEASES
                .get(row)
                .each_values(text)
                .filter_map(|mut values| values.remove("version"))
                .chain(self.versions.remove(&row))
                .max_by_key(|version| version_numbers(version));
            self.versions.extend(newest.map(|version| (row, version)));
        }
    }

    /// Gives the facts their system, GPUs and packages, so that a machine's rules can judge them.
    pub fn finish(self, facts: &mut Facts, log: &mut Log) {
        let clues = |rows: &BTreeMap<usize, usize>| {
            rows.iter()
                .filter_map(|(row, line)| Some((SIGNS.clue.get(*row)?.clue?, *line)))
                .collect_vec()
        };
        let (printed, named) = (clues(&self.printed), clues(&self.named));
        let is_system = |(clue, _): &&(Clue, usize)| SYSTEMS.contains(clue);
        let system = printed.iter().find(is_system).or(named
            .iter()
            .filter(is_system)
            .exactly_one()
            .ok());
        let others = printed.iter().chain(&named).filter(|clue| !is_system(clue));
        (log.clues, log.clue_lines) = system
            .into_iter()
            .chain(others)
            .copied()
            .unique_by(|(clue, _)| *clue)
            .unzip();

        let rows = self.printed.keys().merge(self.named.keys());
        let mut distributions =
            rows.filter_map(|row| SIGNS.distribution.get(row.checked_sub(SIGNS.clue.len())?));
        if let Some(row) = distributions.next().filter(|_| !log.is_of_another_system()) {
            let (id, version) = (row.id.clone(), row.version.clone());
            facts.system.distribution = Distribution {
                name: "this distribution".into(),
                id,
                version,
                ..Distribution::default()
            };
        }

        for (row, version) in self.versions {
            match SIGNS.release[row].package.clone() {
                Some(name) => facts.packages.push(Package { name, version }),
                None => facts.hardware.nvidia.version = Some(version),
            }
        }

        // A processor has names that GPUs have too, so a model counts only beside a sign of its vendor's GPU.
        for (clue, vendor) in VENDORS {
            let device = self.pci_ids.get(&vendor).copied();
            if device.is_none() && !log.clues.contains(&clue) {
                continue;
            }
            let is_its = |model: &&Line| {
                GPUS.family_of_model(&model.text)
                    .map(|family| family.vendor)
                    == Vendor::of_pci(vendor)
            };
            let model = self
                .models
                .values()
                .filter(is_its)
                .min_by_key(|model| model.number);
            log.models.extend(model.cloned());
            facts.hardware.gpus.push(GpuInfo {
                slot: format!("{vendor:04x}"),
                pci: Some(PciId {
                    vendor,
                    device: device.unwrap_or(PciId::UNKNOWN_DEVICE),
                    class: 0,
                }),
                name: Some(model.map_or("GPU".into(), |model| model.text.clone())),
                ..GpuInfo::default()
            });
        }
    }
}
