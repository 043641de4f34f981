//! Naming and disabling ICD files, and entries of the variables that stand in for them.

use itertools::Itertools;

use crate::checks::data::Runtime;
use crate::checks::vendor::choice;
use crate::diagnosis::{Action, Case, Fix, FixKind, Target};
use crate::facts::{Icd, os};

/// "pocl.icd", or the variable that stands in for a file.
pub fn icd_label(icd: &Icd) -> &str {
    icd.variable.as_deref().unwrap_or(os::file_name(icd.path()))
}

/// "PoCL", or for a driver that we do not know, its file.
pub fn driver_label(icd: &Icd) -> String {
    let by_file = || format!("The driver {}", os::file_name(icd.library_name().unwrap_or(icd.path())));
    Runtime::of_icd(icd).map_or_else(by_file, |runtime| runtime.to_string())
}

/// The variable without some entries of its list. The rest stay, in order.
pub fn without_entries(case: &Case, name: &str, unwanted: &[&str]) -> Action {
    let is_unwanted =
        |entry: &str| unwanted.iter().any(|other| other.trim_end_matches('/') == entry.trim_end_matches('/'));
    let kept = os::entries(name, case.variable(name).unwrap_or_default())
        .filter(|entry| !is_unwanted(entry))
        .join(":");
    if kept.trim_matches(':').is_empty() { Action::Unset(name.into()) } else { Action::set(name, &kept) }
}

pub fn disabling(case: &Case, icd: &Icd) -> Action {
    match &icd.variable {
        Some(name) => without_entries(case, name, &[icd.path()]),
        None => Action::Disable(icd.path().into()),
    }
}

pub fn disable(case: &Case, icd: &Icd, kind: FixKind) -> Fix {
    let title = match &icd.variable {
        Some(name) => format!("Take {} out of {name}", icd.path()),
        None => format!("Disable {}", icd_label(icd)),
    };
    Fix::likely(title, [disabling(case, icd)]).kind(kind)
}

/// The GPUs that would have a runtime, if the loader knew of this driver.
pub fn gpus_wanting(case: &Case, runtime: Option<Runtime>) -> Vec<Target> {
    let wanting = case
        .ailing_cards()
        .filter(|card| runtime.is_some_and(|runtime| choice::is_wanted(case, card, runtime)));
    wanting.flat_map(|card| card.runtime_targets()).collect()
}
