//! Whether a build says that the compiler's own headers are missing. Only rules for messages find it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::suspected_cause("build-headers-missing", Link::Build);
