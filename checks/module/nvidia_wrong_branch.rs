use super::nvidia::misfit;
use super::state;
use crate::checks::vendor::choice;
use crate::diagnosis::{Card, Case, Finding, Fix, Severity};

pub fn run(case: &Case) -> Vec<Finding> {
    let findings = case.ailing_cards().filter_map(|card| {
        let summary = format!("{} {}.", card.name, misfit(case, card)?);
        let finding = card.finding(&card.gpu.slot, summary).covers(card.runtime_targets());
        let is_served = |other: &&Card| other.driver() == Some("nvidia") && misfit(case, other).is_none();
        Some(match case.cards.iter().find(is_served) {
            Some(other) => {
                let title = format!(
                    "Do without this card, or find one branch for it and {}: only one can be installed",
                    other.name
                );
                Finding { severity: Severity::Warning, ..finding }.fix(Fix::advice(title))
            }
            None if state::is_on_host(case) => finding.fixes(choice::install_all(case, card)),
            None => finding.fix(Fix::advice("Install that driver on the host")),
        })
    });
    findings.collect()
}
