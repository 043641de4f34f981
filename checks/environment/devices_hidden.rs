use crate::diagnosis::{Action, Card, Case, Finding, Fix};

pub fn run(case: &Case) -> Vec<Finding> {
    let cards = case.ailing_cards().filter(|card| !card.is_listed() && !card.icds.is_empty());
    cards.flat_map(|card| card.hiding_variables().filter_map(move |name| finding(case, card, name))).collect()
}

fn finding(case: &Case, card: &Card, name: &str) -> Option<Finding> {
    let value = case.variable(name)?;
    let count = case.cards.iter().filter(|other| other.vendor == card.vendor).count();
    // Runtimes stop reading the list at the first entry that they cannot use.
    let first = value.split([',', '.']).next()?.trim();
    let hides_all = match first.parse::<usize>() {
        Ok(index) => index >= count,
        Err(_) if first.is_empty() => matches!(name, "CUDA_VISIBLE_DEVICES" | "ROCR_VISIBLE_DEVICES"),
        Err(_) => !first.starts_with("GPU-") && !first.starts_with("MIG-"),
    };
    let summary = format!("{name} is set to \"{value}\", which hides every {} GPU.", card.vendor);
    let fix = Fix::likely(format!("Unset {name}"), [Action::Unset(name.into())])
        .note("If a scheduler set it, ask the scheduler for a GPU.");
    hides_all.then(|| card.finding(name, summary).fix(fix))
}
