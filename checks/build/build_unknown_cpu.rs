//! Whether a build says that LLVM does not know this processor. Only rules for messages find it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::suspected_cause("build-unknown-cpu", Link::Build);
