use crate::diagnosis::requirements::gibibytes;
use crate::diagnosis::{Action, Case, Finding, Fix, Target};

const SUBJECT: &str = "ulimit -v";
/// What ld.so, libc and libstdc++ say when the address space runs out.
const SIGNS: [&str; 4] =
    ["failed to map segment", "cannot map zero-fill", "Cannot allocate memory", "bad_alloc"];

pub fn run(case: &Case) -> Vec<Finding> {
    let Some(limit) = case.facts.system.memory_limit.filter(|_| !case.is_trial()) else { return Vec::new() };
    let summary = format!(
        "The address space is limited to {} by ulimit -v, and a driver needs more.",
        gibibytes(limit.soft)
    );
    let finding = Finding::warning(SUBJECT, summary);
    let raise = [Action::RaiseMemoryLimit];
    let after = (limit.hard != Some(limit.soft)).then(|| case.after(&raise)).flatten();
    if let Some(after) = after.filter(|after| after.score() > case.score()) {
        let fix = Fix::likely("Raise the limit on the address space", raise)
            .note("To make it last, take the limit out of your profile or /etc/security/limits.conf.");
        return vec![finding.fix(fix).covers(after.improvements(case))];
    }
    let shows_it = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
    let starved = case.suspect_icds().filter(|icd| {
        case.alone(icd).is_some_and(|run| {
            run.load_error.as_deref().is_some_and(shows_it)
                || run.failure.iter().any(|failure| shows_it(&failure.output))
        })
    });
    let targets: Vec<_> = starved.filter(|_| limit.hard.is_some()).map(Target::of).collect();
    let fix =
        Fix::advice("Ask the scheduler or the administrator for a higher hard limit, or use a compute node");
    (!targets.is_empty()).then(|| finding.fix(fix).covers(targets)).into_iter().collect()
}
