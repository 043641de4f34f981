//! Whether an unfit loader sits where the distribution's package put its own.

use crate::checks::prelude::*;
use crate::model::loader_fit::Reason;

pub const CHECK: Check = Check::cause("loader-overwritten", Link::Loader).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let unfit = machine.unfit_loader()?;
    let Reason::Overwrote(owner) = unfit.reason else {
        return None;
    };
    let (package, file) = (&owner.package, &unfit.library.real_path);
    let mut actions = Vec::new();
    // A reinstall runs ldconfig, which would link to a stray file beside the packaged one again.
    if machine.ask.is_unpackaged(file) {
        actions.push(Action::MoveAside(vec![file.clone()]));
    }
    actions.push(Action::reinstall(package));
    let evidence =
        format!("Most likely, a vendor's installer overwrote the loader of the package {package}.");
    let fix = Fix::likely(format!("Reinstall the loader, {package}"), actions);
    Some(
        loaders::unfit_finding(machine, &unfit)
            .evidence([evidence])
            .fix(fix),
    )
}
