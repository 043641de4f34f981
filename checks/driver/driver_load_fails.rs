//! Whether dlopen refuses a driver whose files look sound.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::symptom("driver-load-fails", Link::Dependencies).rule(EachSilentIcd(check));

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let alone = machine.alone(icd).filter(|_| icd.would_load())?;
    let error = alone.load_error.as_ref()?;
    let summary = format!("{} does not load: {error}", icds::driver_label(icd));
    let mut finding = Finding::warning(icd.path(), summary);
    let reinstall = packages::reinstall_owner(machine, &[&icd.driver()?.real_path]);
    if reinstall.is_some() || !machine.may_work() {
        finding.covers.push(Target::of(icd));
    }
    let finding = finding
        .fixes(reinstall)
        .fix(icds::disable(icd, FixKind::Cleanup))
        .fixes(packages::cpu_fallback(machine));
    Some(finding.explained_by([Target::of(icd)]).informative())
}
