//! Whether a log shows that the driver reset the GPU. Only rules for messages raise it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("log-gpu-reset", Link::Run);
