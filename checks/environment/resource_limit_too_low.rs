//! Whether a limit on processes, files, the stack, data or time stops a driver.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("resource-limit-too-low", Link::Limits).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    limits::findings(machine, search, |resource| {
        resource != Resource::AddressSpace
    })
}
