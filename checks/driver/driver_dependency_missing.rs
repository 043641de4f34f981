//! Whether a driver needs a library that ld.so does not find, or finds damaged.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("driver-dependency-missing", Link::Dependencies).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (icd, unmet) in machine.unmet_dependencies() {
        if !unmet.versions.is_empty() {
            continue;
        }
        let lookup = &unmet.lookup;
        let (label, name, condition) = (
            icds::driver_label(icd),
            &lookup.name,
            libraries::condition(lookup),
        );
        let summary = format!("{label} cannot load: it needs {name}, which is {condition}.");
        let driver = icd.driver().map_or("", |driver| &driver.real_path);
        let kind = if machine.is_stopped_by(icd) {
            FixKind::Workaround
        } else {
            FixKind::Cleanup
        };
        let finding = Finding::warning(name, summary)
            .evidence(libraries::chain(unmet))
            .evidence(libraries::search_evidence(lookup))
            .fixes(libraries::provide(machine, lookup, driver))
            .fix(icds::disable(icd, kind));
        findings.push(finding.covers([Target::of(icd)]));
    }
    findings
}
