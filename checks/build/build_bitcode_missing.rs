//! Whether a build says that libclc's bitcode is missing. Only rules for messages find it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::suspected_cause("build-bitcode-missing", Link::Build);
