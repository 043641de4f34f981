//! Whether `ulimit -v` leaves a driver too little address space.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::searched_cause("memory-limit-too-low", Link::Limits).rule(SearchMany(check));

fn check(machine: &Inventory, search: &Search) -> Vec<Finding> {
    limits::findings(machine, search, |resource| {
        resource == Resource::AddressSpace
    })
}
