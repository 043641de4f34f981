use crate::checks::data::{SWITCHES, Switch, version_numbers};
use crate::checks::vendor::choice;
use crate::diagnosis::{Action, Card, Case, Finding, Fix};

pub fn run(case: &Case) -> Vec<Finding> {
    case.ailing_cards()
        .flat_map(|card| SWITCHES.iter().filter_map(move |switch| finding(case, card, switch)))
        .collect()
}

fn applies(case: &Case, card: &Card, switch: &Switch) -> bool {
    let kernel = version_numbers(&case.facts.system.kernel);
    card.is_listed() == switch.listed
        && (switch.gfx.is_none() || card.family.is_some_and(|family| family.gfx == switch.gfx))
        && kernel >= switch.from_kernel
        && switch.before_kernel.as_ref().is_none_or(|end| kernel < *end)
        && choice::serving(case, card).contains(&switch.runtime)
}

fn finding(case: &Case, card: &Card, switch: &Switch) -> Option<Finding> {
    let (name, _) = switch.settings.last()?;
    let is_open = case.unexplained.contains(&card.target()) && case.variable(name).is_none();
    (is_open && applies(case, card, switch)).then_some(())?;
    let actions: Vec<_> = switch.settings.iter().map(|(name, value)| Action::set(name, value)).collect();
    let helps = case.after(&actions).is_some_and(|after| after.score() > case.score());
    let summary = format!("{} needs {name} for {}. {}.", switch.runtime, card.name, switch.reason);
    (helps || switch.certain)
        .then(|| card.finding(name, summary).fix(Fix::likely(format!("Set {name}"), actions)))
}
