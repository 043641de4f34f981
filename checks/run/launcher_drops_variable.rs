//! Whether OpenCL works again once the variables that a launcher drops are back.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::premise("launcher-drops-variable", Link::Program).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let (run, process) = (machine.trace()?, machine.watched_process()?);
    if machine.stuck().is_none() || !machine.works_in_the_shell() {
        return None;
    }
    let of_shell = run.shell_view.iter().flat_map(|view| &view.variables);
    let dropped = of_shell
        .filter(|(name, value)| !process.variables.contains_key(*name) && *value != HIDDEN_VALUE)
        .collect_vec();
    let restoring = |some: &[(&String, &String)]| {
        some.iter()
            .map(|(name, value)| Action::set(name, value))
            .collect_vec()
    };
    let best = search
        .improved_by(&restoring(&dropped))
        .filter(Inventory::works)?;
    let needed = narrow(dropped, |some| {
        Some(search.after(&restoring(some))?.score() >= best.score())
    });

    let names = needed.iter().map(|(name, _)| name).join(" and ");
    let summary = format!(
        "OpenCL needs {names}, which is set in this terminal but does not reach {}.",
        machine.program_name()
    );
    let fix = Fix::likely(format!("Pass {names} on"), restoring(&needed));
    Some(
        Finding::error(names, summary)
            .fix(fix)
            .covers([Target::Everything])
            .local(),
    )
}
