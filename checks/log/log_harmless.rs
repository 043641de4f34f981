//! Whether a line of a log only looks like a fault. Only rules for messages raise it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("log-harmless", Link::Outcome);
