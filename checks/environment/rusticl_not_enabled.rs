use itertools::Itertools;

use crate::checks::data::Runtime;
use crate::checks::vendor::choice;
use crate::checks::vendor::rusticl::{self, RUSTICL_ENABLE};
use crate::diagnosis::{Card, Case, Finding, Fix, Target};

const CPU_DRIVER: &str = "llvmpipe";

pub fn run(case: &Case) -> Vec<Finding> {
    if !case.platforms.iter().any(|listed| listed.runtime == Some(Runtime::Rusticl)) {
        return Vec::new();
    }
    for_gpus(case).into_iter().chain(for_cpu(case)).collect()
}

/// One finding for them all, since one value must name all their drivers.
fn for_gpus(case: &Case) -> Option<Finding> {
    let counts_on_rusticl = |card: &&Card| {
        let serving = choice::serving(case, card);
        !card.is_listed()
            && card.driver().is_some()
            && serving.contains(&Runtime::Rusticl)
            && serving.iter().all(|runtime| runtime.is_mesa())
    };
    let cards = case.ailing_cards().filter(counts_on_rusticl);
    let (cards, drivers): (Vec<_>, Vec<_>) = cards
        .filter_map(|card| Some((card, rusticl::mesa_driver(card)?)))
        .filter(|(_, driver)| !rusticl::is_enabled(case, driver))
        .unzip();
    let severity = cards.iter().map(|card| card.severity).max()?;
    let names = cards.iter().map(|card| &card.name).unique().join(" and ");
    let finding = Finding::new(severity, RUSTICL_ENABLE, summary(case, &names, &drivers));
    Some(finding.fix(enable(case, &drivers)).covers(cards.iter().map(|card| card.target())))
}

fn for_cpu(case: &Case) -> Option<Finding> {
    let is_the_only_hope =
        case.devices.is_empty() && case.ailing_cards().next().is_none() && !case.has_runtime(Runtime::Pocl);
    (is_the_only_hope && !rusticl::is_enabled(case, CPU_DRIVER)).then_some(())?;
    let fix = enable(case, &[CPU_DRIVER]);
    case.after(&fix.actions).filter(|after| !after.devices.is_empty())?;
    let finding = Finding::error(RUSTICL_ENABLE, summary(case, "the CPU", &[CPU_DRIVER]));
    Some(finding.fix(fix).covers([Target::Anything]))
}

fn summary(case: &Case, what: &str, drivers: &[&str]) -> String {
    let state = case.variable(RUSTICL_ENABLE).map_or("is not set".into(), |value| format!("is \"{value}\""));
    let drivers = drivers.iter().unique().join(" and ");
    format!(
        "Mesa's rusticl shows {what} only if {RUSTICL_ENABLE} names the driver {drivers}, and it {state}."
    )
}

fn enable(case: &Case, drivers: &[&str]) -> Fix {
    let title = format!("Enable rusticl's {} driver", drivers.iter().unique().join(" and "));
    Fix::likely(title, [rusticl::enabling(case, drivers)])
}
