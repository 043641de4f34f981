//! Whether the only loader lacks functions or version tags that programs need.

use crate::checks::prelude::*;
use crate::model::loader_fit::Reason;

pub const CHECK: Check = Check::cause("loader-too-old", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let unfit = machine.unfit_loader()?;
    let Reason::Old = unfit.reason else {
        return None;
    };
    Some(loaders::unfit_finding(machine, &unfit).fix(fix(machine, unfit.library)))
}

fn fix(machine: &Inventory, old: &Library) -> Fix {
    let install = Action::install(Component::Loader);
    if let Some(owner) = machine.ask.owner(&old.path) {
        let title = format!(
            "Replace the loader from {} with a current one",
            owner.package
        );
        let note = "If the distribution has none that is newer, the program must be built for an \
                    older OpenCL.";
        return Fix::likely(title, [install]).note(note);
    }
    let mut actions = libraries::moving_aside(machine, old);
    actions.push(install);
    Fix::likely(
        "Move the old loader away and install a current one",
        actions,
    )
}
