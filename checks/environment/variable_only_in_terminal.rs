//! Whether a device works only because of a variable that a terminal has, and a desktop's programs do not.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("variable-only-in-terminal", Link::Settings).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let facts = machine.facts;
    let is_about_the_shell =
        facts.program.is_none() && facts.trace.is_none() && facts.context.is_none();
    if !facts.system.desktop || !is_about_the_shell || !machine.works() || machine.is_trial() {
        return None;
    }
    // Most healthy machines have none of these, and so do not wait for the shell.
    let variables = machine.view.variables.iter();
    let suspects = variables
        .filter(|(name, _)| VARIABLES.is_suspect(name) && !VARIABLES.is_secret(name))
        .collect_vec();
    if suspects.is_empty() {
        return None;
    }
    let startup = machine.ask.startup()?;
    let (login, terminal) = (startup.login.as_ref()?, startup.terminal.as_ref()?);
    let mut only_here = suspects;
    only_here.retain(|(name, value)| {
        terminal.variables.contains_key(*name) && login.variables.get(*name) != Some(value)
    });
    let as_at_login = |variables: &[(&String, &String)]| {
        let actions = variables
            .iter()
            .map(|(name, _)| match login.variables.get(*name) {
                Some(value) => Action::set(name, value),
                None => Action::Unset(name.to_string()),
            });
        Some(machine.usable_beyond(&search.after(&actions.collect_vec())?))
    };
    let lost = as_at_login(&only_here).filter(|lost| !lost.is_empty())?;
    let needed = narrow(only_here, |some| {
        Some(as_at_login(some)?.len() >= lost.len())
    });

    let names = needed.iter().map(|(name, _)| name).join(" and ");
    let places = needed
        .iter()
        .filter_map(|(name, _)| terminal.setters.get(*name)?.last());
    let files = match places.map(|line| &line.file).unique().join(" and ") {
        files if files.is_empty() => "a start-up file".into(),
        files => files,
    };
    let summary = format!(
        "{} works in a terminal, but not for programs that you start from the desktop's menu.",
        lost.iter()
            .map(|device| device.to_string())
            .unique()
            .join(" and ")
    );
    let fix = Fix::likely(
        format!("Set {names} at login too"),
        needed.iter().map(|(name, value)| Action::set(name, value)),
    );
    let fix = fix.kind(FixKind::Cleanup).afterwards(Afterwards::LogIn);
    Some(
        Finding::warning(&names, summary)
            .evidence([format!(
                "It needs {names}, which is set in {files}, where only terminals look."
            )])
            .fix(fix),
    )
}
