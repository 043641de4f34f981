//! Whether OCL_ICD_DEFAULT_PLATFORM names a platform that exists.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("default-platform-invalid", Link::Settings).rule(One(check));

const VARIABLE: LoaderVariable = LoaderVariable::OclIcdDefaultPlatform;

fn check(machine: &Inventory) -> Option<Finding> {
    let value = machine.variable(VARIABLE.name())?;
    let count = machine
        .platforms
        .iter()
        .filter(|platform| platform.ordinary)
        .count();
    let is_valid = value
        .trim_start()
        .parse()
        .is_ok_and(|index: usize| index < count);
    if is_valid || count == 0 || !machine.view.loader.honours(VARIABLE) {
        return None;
    }
    let summary = format!(
        "{VARIABLE} is \"{value}\", but the last platform is number {}, so programs that ask for the default one fail.",
        count - 1
    );
    let fix = Fix::unset(VARIABLE.name()).kind(FixKind::Cleanup);
    Some(Finding::warning(VARIABLE.name(), summary).fix(fix))
}
