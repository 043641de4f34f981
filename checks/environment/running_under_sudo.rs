//! Whether cl-doctor runs under sudo, and so sees less than the user's programs would.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("running-under-sudo", Link::Settings)
    .rule(One(check))
    .prominent();

fn check(machine: &Inventory) -> Option<Finding> {
    machine.system.user.sudo_user.as_ref()?;
    let summary = "Run cl-doctor without sudo to see what your programs see, since sudo hides permission faults and your own variables.";
    Some(Finding::note("sudo", summary))
}
