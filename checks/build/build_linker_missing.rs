//! Whether PoCL fails only because PATH does not lead to ld. If ld is gone, a rule for its message tells.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("build-linker-missing", Link::Build).rule(SearchOne(check));

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let is_pocl = |icd: &&Icd| icd.is_of(Runtime::Pocl) && machine.has_device_from(icd);
    let icd = search.suspect_icds().find(is_pocl)?;
    if machine.view.linker_on_path || !machine.ask.has_path("/usr/bin/ld") {
        return None;
    }
    let actions = [Action::append("PATH", "/usr/bin")];
    search.improved_by(&actions)?;
    let summary = "PoCL needs the linker `ld` to build kernels, but cannot find it on PATH.";
    let fix = Fix::likely("Add /usr/bin to PATH", actions);
    Some(
        Finding::warning("PATH", summary)
            .fix(fix)
            .covers([Target::of(icd)]),
    )
}
