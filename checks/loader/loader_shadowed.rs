//! Whether an unfit loader hides one that would do.

use crate::checks::prelude::*;
use crate::model::loader_fit::Reason;

pub const CHECK: Check = Check::cause("loader-shadowed", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let unfit = machine.unfit_loader()?;
    let Reason::Shadows(spare) = unfit.reason else {
        return None;
    };
    let finding = loaders::unfit_finding(machine, &unfit)
        .evidence([format!(
            "They use it in place of {spare}, which is new enough."
        )])
        .fixes(libraries::bypass(machine, unfit.library, &spare.path));
    Some(finding)
}
