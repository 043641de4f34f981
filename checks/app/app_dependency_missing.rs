//! Whether the program gets the other libraries that it needs to start.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("app-dependency-missing", Link::ProgramLibraries).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let Some(program) = &machine.facts.program else {
        return Vec::new();
    };
    if machine.is_trial() {
        return Vec::new();
    }
    // A plug-in may count on libraries that its host brings along.
    let severity = if program.path.contains(".so") {
        Severity::Warning
    } else {
        Severity::Error
    };
    let mut findings = Vec::new();
    for unmet in &program.unmet {
        let name = &unmet.lookup.name;
        let problem = match unmet.lookup.sound() {
            Some(old) => format!("{old} lacks {}", unmet.versions.join(", ")),
            None => format!("{name} is {}", libraries::condition(&unmet.lookup)),
        };
        let finding = Finding::new(
            severity,
            name,
            format!("The program cannot start: {problem}."),
        )
        .evidence(libraries::chain(unmet))
        .evidence(libraries::search_evidence(&unmet.lookup))
        .fixes(libraries::satisfy(machine, unmet, &program.path));
        findings.push(finding);
    }
    findings
}
