//! The search: takes the suspects away, and narrows down to the fewest that matter.

use itertools::Itertools;

use crate::checks::data::VARIABLES;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, narrow};
use crate::facts::os;

const LISTS: [&str; 3] = ["LD_LIBRARY_PATH", "LD_PRELOAD", "OPENCL_LAYERS"];
/// These choose the drivers, and have checks of their own. Without them a trial would just try other drivers.
const SELECTORS: [&str; 3] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"];
const MAX_TRIED_SINGLY: usize = 24;

#[derive(Clone, Copy)]
struct Suspect<'a> {
    variable: &'a str,
    /// One entry of a list, and not the whole variable.
    entry: Option<&'a str>,
}

pub fn run(case: &Case) -> Vec<Finding> {
    let suspects = suspects(case);
    let (before, score_without) =
        (case.score(), |gone: &[Suspect]| Some(case.after(&removal(case, gone))?.score()));
    let Some(best) = score_without(&suspects) else { return Vec::new() };
    let culprits = if best > before {
        narrow(suspects, |gone| Some(score_without(gone)? >= best))
    } else {
        // One of them may be needed, so that taking all away hides the gain.
        let singly = suspects.iter().filter(|_| suspects.len() > 1).take(MAX_TRIED_SINGLY);
        let scored = singly.filter_map(|suspect| Some((*suspect, score_without(&[*suspect])?)));
        scored
            .filter(|(_, score)| *score > before)
            .max_by_key(|(_, score)| *score)
            .map(|(suspect, _)| suspect)
            .into_iter()
            .collect()
    };
    let actions = removal(case, &culprits);
    let Some(after) = case.after(&actions) else { return Vec::new() };

    let describe = |suspect: &Suspect| match (suspect.entry, case.variable(suspect.variable)) {
        (Some(""), _) => format!("the empty entry in {}", suspect.variable),
        (Some(entry), _) => format!("{entry} in {}", suspect.variable),
        (None, Some(value)) => format!("{}={value}", suspect.variable),
        (None, None) => suspect.variable.into(),
    };
    let effect = if case.troubles() > after.troubles() { "makes a driver fail" } else { "hides a device" };
    let summary = format!("The setting {} {effect}.", culprits.iter().map(describe).join(", with "));
    let step = |suspect: &Suspect| {
        suspect.entry.map_or(format!("Unset {}", suspect.variable), |entry| {
            format!("Take {entry} out of {}", suspect.variable)
        })
    };
    let fix = Fix::likely(culprits.iter().map(step).join("; "), actions);
    let subject = culprits.iter().map(|suspect| suspect.variable).unique().join("+");
    vec![Finding::warning(subject, summary).fix(fix).covers(after.improvements(case))]
}

fn suspects<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let known = case
        .view
        .variables
        .keys()
        .filter(|name| VARIABLES.is_suspect(name) && !SELECTORS.contains(&name.as_str()));
    let mentioned = case
        .suspect_icds()
        .filter_map(|icd| icd.driver())
        .flat_map(|driver| case.variables_read_by(&driver.real_path));
    let split =
        |variable: &'a String| match case.variable(variable).filter(|_| LISTS.contains(&variable.as_str())) {
            Some(list) => {
                let entries = os::entries(variable, list);
                entries.unique().map(|entry| Suspect { variable, entry: Some(entry) }).collect()
            }
            None => vec![Suspect { variable, entry: None }],
        };
    known.chain(mentioned).unique().flat_map(split).collect()
}

fn removal(case: &Case, suspects: &[Suspect]) -> Vec<Action> {
    let action = |variable: &str| {
        let entries = suspects
            .iter()
            .filter(|suspect| suspect.variable == variable)
            .filter_map(|suspect| suspect.entry)
            .collect_vec();
        if entries.is_empty() {
            Action::Unset(variable.into())
        } else {
            remedies::without_entries(case, variable, &entries)
        }
    };
    suspects.iter().map(|suspect| suspect.variable).unique().map(action).collect()
}
