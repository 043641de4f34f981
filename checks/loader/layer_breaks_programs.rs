//! Whether programs do better without the layers that the system registers.

use crate::checks::prelude::*;
use crate::facts::LoaderVariable::OpenclLayerPath;

pub const CHECK: Check =
    Check::searched_cause("layer-breaks-programs", Link::Settings).rule(SearchOne(check));

const FOLDER: &str = "/etc/OpenCL/layers";

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let reads_the_folder = machine.view.loader.honours(OpenclLayerPath)
        && machine.variable(OpenclLayerPath.name()).is_none();
    if !reads_the_folder || !machine.ask.has_path(FOLDER) {
        return None;
    }
    let actions = [Action::set(OpenclLayerPath.name(), "/nonexistent")];
    let after = search.improved_by(&actions)?;
    let summary = format!("A layer that is registered in {FOLDER} makes programs fail.");
    let note =
        format!("Better still, rename the .lay file at fault in {FOLDER} to end in .disabled.");
    let fix = Fix::likely("Turn the system's OpenCL layers off", actions).note(note);
    Some(
        Finding::warning(FOLDER, summary)
            .fix(fix)
            .covers(after.improvements(machine)),
    )
}
