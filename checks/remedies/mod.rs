//! Fixes and evidence that several checks share.

mod icds;
mod libraries;
mod packages;
mod permissions;

pub use {icds::*, libraries::*, packages::*, permissions::*};
