use crate::checks::data::Runtime;
use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, Fix, Target};
use crate::facts::{Container, Icd, Linked, Source};

pub fn run(case: &Case) -> Vec<Finding> {
    let is_in_trouble = |icd: &&Icd| {
        let has_ailing_card = case.ailing_cards().any(|card| card.icds.contains(icd));
        let is_needed =
            has_ailing_card || case.devices_of(icd).next().is_some() || case.facts.source == Source::Image;
        is_needed && !case.devices_of(icd).any(|tested| tested.device.works())
    };
    let icds = case.view.icds.iter().filter(is_in_trouble);
    icds.flat_map(|icd| icd.companions.iter().filter_map(move |companion| finding(case, icd, companion)))
        .collect()
}

fn finding(case: &Case, icd: &Icd, companion: &Linked) -> Option<Finding> {
    let unmet = companion.unmet.first();
    let lookup = unmet.map(|unmet| &unmet.lookup).or(companion
        .lookup
        .sound()
        .is_none()
        .then_some(&companion.lookup))?;
    let (name, driver) = (&companion.lookup.name, icd.driver()?);
    let problem = match (unmet, lookup.sound()) {
        (Some(_), Some(old)) => format!("needs a newer {}", old.path),
        (Some(_), None) => format!("needs {}, which is {}", lookup.name, remedies::condition(lookup)),
        (None, _) => format!("is {}", remedies::condition(lookup)),
    };
    let fixes = match (Runtime::of_icd(icd), case.facts.system.container, unmet) {
        (_, _, Some(unmet)) => {
            remedies::satisfy(case, unmet, companion.lookup.sound().map_or(name, |file| &file.real_path))
        }
        (Some(Runtime::Nvidia), Some(Container::Apptainer), _) => {
            vec![Fix::advice(format!("Add {name} to Apptainer's nvliblist.conf on the host"))]
        }
        (Some(Runtime::Nvidia), Some(_), _) if case.owners(&driver.real_path).is_empty() => {
            vec![Fix::advice(format!(
                "Update NVIDIA's container toolkit on the host, to 1.12 or later, so that it passes {name} in"
            ))]
        }
        _ => {
            let reinstall = remedies::reinstall_owner(case, &[&driver.real_path]);
            remedies::provide(case, lookup, &driver.real_path).into_iter().chain(reinstall).collect()
        }
    };
    let summary = format!(
        "{} cannot compile kernels: its compiler library {name} {problem}.",
        remedies::driver_label(icd)
    );
    let target = Target::of(icd);
    let severity =
        case.ailing_cards().filter(|card| card.icds.contains(&icd)).map(|card| card.severity).max();
    let finding =
        Finding::new(severity.unwrap_or(crate::diagnosis::Severity::Warning), &lookup.name, summary);
    Some(finding.evidence(unmet.map(remedies::chain)).fixes(fixes).covers([target]))
}
