use crate::checks::data::{SIGNATURES, STATUS_LINE, Status};
use crate::checks::messages::in_log;
use crate::diagnosis::{Action, Case, Finding, Fix, FixKind, Target};

/// Error codes that no signature accounts for.
pub fn on_log(case: &Case) -> Vec<Finding> {
    let findings = case.facts.log.iter().flat_map(|log| &log.excerpts).filter_map(|excerpt| {
        // hashcat warns of codes that it has not met.
        (!excerpt.line.text.contains("may cause")).then_some(())?;
        let status = Status::find(STATUS_LINE.values(&excerpt.line.text)?.get("status")?)
            .filter(|status| status.code != 0)?;
        // A signature knows when its message is harmless.
        SIGNATURES.patterns.matches(&excerpt.line.text, |_| true).is_empty().then_some(())?;
        let summary = format!("The program got {}. {}", Status::describe(status.code), status.meaning);
        let evidence = [excerpt.line.to_string()].into_iter().chain(in_log::attribution(case, excerpt));
        if !status.install {
            return Some(
                Finding::note(
                    &status.name,
                    format!("{summary} That is the program's doing, not the install's."),
                )
                .evidence(evidence),
            );
        }
        let next = Fix::possible(
            "Run cl-doctor on that machine, to tell the install from the program",
            [Action::MakeReport],
        )
        .kind(FixKind::Fallback);
        let advice = status
            .advice
            .split_inclusive(". ")
            .map(|step| Fix::possible(step.trim().trim_end_matches('.'), []));
        Some(
            Finding::error(&status.name, summary)
                .evidence(evidence)
                .fixes(advice)
                .fix(next)
                .explained_by([Target::Anything]),
        )
    });
    findings.collect()
}
