//! The chain from a kernel module to a correct result, link by link, for each GPU and driver.

use schemars::JsonSchema;
use serde::Serialize;

use super::devices::Tested;
use super::{Card, Case, Finding, Severity, Target};
use crate::checks::data::Runtime;
use crate::checks::{self, Layer};
use crate::facts::{Icd, Stage, os};

pub const LINKS: [&str; 7] = ["module", "node", "ICD", "library", "listed", "build", "run"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Sound,
    Broken,
    NotReached,
    NotNeeded,
}

pub struct Chain {
    pub label: String,
    pub marks: [Mark; 7],
}

fn mark(sound: bool) -> Mark {
    if sound { Mark::Sound } else { Mark::Broken }
}

pub fn chains(case: &Case, findings: &[Finding]) -> Vec<Chain> {
    if case.facts.log.is_some() {
        return Vec::new();
    }
    let alarms = || findings.iter().filter(|finding| finding.severity > Severity::Note);
    let mut chains = Vec::new();
    for card in case.ailing_cards().filter(|card| !card.is_listed()) {
        let is_broken = |layer| {
            alarms().any(|finding| {
                finding.covers.contains(&card.target()) && checks::layer_of(finding.id) == Some(layer)
            })
        };
        chains.push(unlisted_card(case, card, is_broken(Layer::Module), is_broken(Layer::Node)));
    }
    for (index, tested) in case.devices.iter().enumerate() {
        chains.push(listed_device(tested, case.cards.iter().any(|card| card.devices.contains(&index))));
    }
    let is_shown = |icd: &Icd| {
        case.devices_of(icd).next().is_some() || case.ailing_cards().any(|card| card.icds.contains(&icd))
    };
    for icd in case.view.icds.iter().filter(|icd| !is_shown(icd)) {
        let target = Target::of(icd);
        let is_only_hope = !case.works() && alarms().all(|finding| finding.covers.is_empty());
        if !case.is_probed()
            || is_only_hope
            || alarms().any(|finding| finding.covers.contains(&target) || finding.subject == icd.path())
        {
            let [file, library] = driver_marks(Some(icd));
            let library = if case.alone(icd).is_some_and(|run| run.load_error.is_some()) {
                Mark::Broken
            } else {
                library
            };
            let listed = if case.is_probed() && [file, library] == [Mark::Sound; 2] {
                Mark::Broken
            } else {
                Mark::NotReached
            };
            let name = os::file_name(icd.path());
            chains.push(Chain {
                label: Runtime::of_icd(icd).map_or(name.into(), |runtime| format!("{runtime} ({name})")),
                marks: [
                    Mark::NotNeeded,
                    Mark::NotNeeded,
                    file,
                    library,
                    listed,
                    Mark::NotReached,
                    Mark::NotReached,
                ],
            });
        }
    }
    chains
}

fn driver_marks(icd: Option<&Icd>) -> [Mark; 2] {
    let library = icd.and_then(|icd| icd.library.as_ref());
    let loads = library.map(|linked| mark(linked.lookup.sound().is_some() && linked.unmet.is_empty()));
    [mark(icd.is_some_and(Icd::is_well_formed)), loads.unwrap_or(Mark::NotReached)]
}

fn unlisted_card(case: &Case, card: &Card, module_fault: bool, node_fault: bool) -> Chain {
    let best = card
        .icds
        .iter()
        .map(|icd| driver_marks(Some(icd)))
        .min_by_key(|marks| marks.map(|mark| mark != Mark::Sound));
    let [file, library] = best.unwrap_or(driver_marks(None));
    let module = mark(card.driver().is_some() && !module_fault);
    let node = if module == Mark::Sound || node_fault { mark(!node_fault) } else { Mark::NotReached };
    let reached = case.is_probed() && [module, node, file, library] == [Mark::Sound; 4];
    let listed = if reached { Mark::Broken } else { Mark::NotReached };
    Chain {
        label: card.name.clone(),
        marks: [module, node, file, library, listed, Mark::NotReached, Mark::NotReached],
    }
}

fn listed_device(tested: &Tested, has_card: bool) -> Chain {
    let kernel = if has_card { Mark::Sound } else { Mark::NotNeeded };
    let (build, run) = match tested.device.failure() {
        None if tested.device.test.is_none() => (Mark::NotReached, Mark::NotReached),
        Some(failure) if failure.stage <= Stage::Build => (Mark::Broken, Mark::NotReached),
        failure => (Mark::Sound, mark(failure.is_none())),
    };
    let runtime = match tested.runtime {
        Some(Runtime::Pocl | Runtime::Rocm) => tested.runtime_name(),
        _ => tested.platform.name.clone(),
    };
    let has_namesake =
        tested.platform.devices.iter().filter(|other| other.name == tested.device.name).count() > 1;
    let number = if has_namesake { format!(" #{}", tested.position) } else { String::new() };
    Chain {
        label: format!("{}{number} ({runtime})", tested.device.name),
        marks: [kernel, kernel, Mark::Sound, Mark::Sound, mark(tested.ordinary || tested.works), build, run],
    }
}
