//! Whether drivers do better without some variables, and which are the fewest that matter.

use crate::checks::prelude::*;
use crate::facts::LoaderVariable::{OclIcdFilenames, OclIcdVendors, OpenclVendorPath};

pub const CHECK: Check =
    Check::searched_cause("environment-breaks-driver", Link::Settings).rule(SearchOne(check));

const LISTS: [&str; 3] = ["LD_LIBRARY_PATH", "LD_PRELOAD", "OPENCL_LAYERS"];
/// These choose the drivers. Without them a trial would just try other drivers.
const SELECTORS: [LoaderVariable; 3] = [OclIcdVendors, OclIcdFilenames, OpenclVendorPath];
const MAX_TRIED_SINGLY: usize = 24;

#[derive(Clone, Copy)]
struct Suspect<'a> {
    variable: &'a str,
    /// The suspect entry, where the variable is a list and the rest of it may be sound.
    entry: Option<&'a str>,
}

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let culprits = culprits(machine, search, suspects(machine, search));
    let actions = removal(&culprits);
    let after = search.after(&actions)?;

    let settings = culprits
        .iter()
        .map(|culprit| culprit.setting(machine))
        .join(", with ");
    let effect = if machine.failure_count() > after.failure_count() {
        "makes a driver fail"
    } else {
        "hides a device"
    };
    let subject = culprits
        .iter()
        .map(|culprit| culprit.variable)
        .unique()
        .join("+");
    let fix = Fix::likely(
        culprits.iter().map(Suspect::instruction).join("; "),
        actions,
    );
    let finding = Finding::warning(subject, format!("The setting {settings} {effect}."));
    Some(finding.fix(fix).covers(after.improvements(machine)).local())
}

fn suspects<'a>(machine: &Inventory<'a>, search: &Search) -> Vec<Suspect<'a>> {
    let is_selector = |name: &str| SELECTORS.iter().any(|selector| selector.name() == name);
    let mut names = machine.view.variables.keys().collect_vec();
    names.retain(|name| VARIABLES.is_suspect(name) && !is_selector(name));
    for driver in search.suspect_icds().filter_map(Icd::driver) {
        names.extend(
            machine
                .ask
                .variables_read_by(&driver.real_path)
                .into_iter()
                .flatten(),
        );
    }
    let mut suspects = Vec::new();
    for variable in names.into_iter().unique() {
        if let Some(list) = machine.variable(variable)
            && LISTS.contains(&variable.as_str())
        {
            let entries = os::entries(variable, list).unique();
            suspects.extend(entries.map(|entry| Suspect {
                variable,
                entry: Some(entry),
            }));
        } else {
            suspects.push(Suspect {
                variable,
                entry: None,
            });
        }
    }
    suspects
}

fn culprits<'a>(
    machine: &Inventory,
    search: &Search,
    suspects: Vec<Suspect<'a>>,
) -> Vec<Suspect<'a>> {
    let score_without = |gone: &[Suspect]| Some(search.after(&removal(gone))?.score());
    let Some(best) = score_without(&suspects) else {
        return Vec::new();
    };
    if best > machine.score() {
        return narrow(suspects, |gone| Some(score_without(gone)? >= best));
    }
    // One of them may be needed, so that taking all away hides the gain.
    let mut helpful = Vec::new();
    for suspect in suspects.into_iter().take(MAX_TRIED_SINGLY) {
        if let Some(score) = score_without(&[suspect])
            && score > machine.score()
        {
            helpful.push((score, suspect));
        }
    }
    Vec::from_iter(
        helpful
            .into_iter()
            .max_by_key(|(score, _)| *score)
            .map(|(_, suspect)| suspect),
    )
}

fn removal(suspects: &[Suspect]) -> Vec<Action> {
    let mut actions = Vec::new();
    for variable in suspects.iter().map(|suspect| suspect.variable).unique() {
        let of_it = suspects
            .iter()
            .filter(|suspect| suspect.variable == variable);
        let entries = of_it.filter_map(|suspect| suspect.entry).collect_vec();
        if entries.is_empty() {
            actions.push(Action::Unset(variable.into()));
        } else {
            actions.push(Action::remove(variable, &entries));
        }
    }
    actions
}

impl Suspect<'_> {
    fn setting(&self, machine: &Inventory) -> String {
        let variable = self.variable;
        match (self.entry, machine.variable(variable)) {
            (Some(""), _) => format!("the empty entry in {variable}"),
            (Some(entry), _) => format!("{entry} in {variable}"),
            (None, Some(value)) => format!("{variable}={value}"),
            (None, None) => variable.into(),
        }
    }

    fn instruction(&self) -> String {
        match self.entry {
            Some(entry) => format!("Take {entry} out of {}", self.variable),
            None => format!("Unset {}", self.variable),
        }
    }
}
