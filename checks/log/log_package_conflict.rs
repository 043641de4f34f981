//! Whether a log shows that a package of OpenCL's cannot be installed. Only rules for messages raise it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("log-package-conflict", Link::Loader);
