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
    let functions = shortfall.symbols.iter().take(2).join(" and ");
    let lacking = match (shortfall.tags.last(), functions.is_empty()) {
        (Some(tag), false) => Some(format!(
            "It lacks the {tag} functions, such as {functions}."
        )),
        (Some(tag), true) => Some(format!("It lacks the version tag {tag}.")),
        (None, false) => Some(format!("It lacks functions such as {functions}.")),
        (None, true) => None,
    };
    let path = &library.path;
    let summary = format!("{path} is {what}, and {who} cannot run with it.");
    let mut finding = Finding::error(path, summary).covers([Target::Everything]);
    finding.evidence.extend(lacking);
    if is_untagged {
        let line = "It is also why programs print \"no version information available\".";
        finding.evidence.push(line.into());
    }
    finding.evidence([format!("Programs find it through {}.", library.via)])
}
