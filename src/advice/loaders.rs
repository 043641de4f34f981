//! Words for a loader that programs cannot run with.

use itertools::Itertools;

use crate::model::loader_fit::{UnfitLoader, opencl_version};
use crate::model::{Finding, Inventory, Target};

/// The finding for a loader that does not fit. The caller adds the fix.
pub fn unfit_finding(machine: &Inventory, unfit: &UnfitLoader) -> Finding {
    let UnfitLoader {
        library,
        traits,
        shortfall,
        ..
    } = unfit;
    let is_untagged = traits.version_tags.is_empty();
    let what = match opencl_version(traits) {
        Some(version) if shortfall.symbols.is_empty() && is_untagged => {
            format!("an OpenCL {version} loader with no version table")
        }
        Some(version) => format!("an OpenCL {version} loader"),
        None => "not an OpenCL loader".into(),
    };
    let who = if machine.facts.program.is_some() {
        "the program"
    } else {
        "programs built for OpenCL 1.2"
    };
    let lacking = shortfall
        .tags
        .last()
        .into_iter()
        .chain(shortfall.symbols.iter().take(3))
        .join(", ");
    let path = &library.path;
    let summary = format!("{path} is {what}, and {who} cannot run with it.");
    let mut finding = Finding::error(path, summary).covers([Target::Everything]);
    finding
        .evidence
        .push(format!("It lacks these parts of OpenCL: {lacking}."));
    if is_untagged {
        let line = "It has no version tags, so programs also print \
                    \"no version information available\".";
        finding.evidence.push(line.into());
    }
    finding.evidence([format!("Programs find it through {}.", library.via)])
}
