//! Whether a log shows that sharing with a graphics API fails. Only rules for messages raise it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("log-sharing-fails", Link::ProgramChoice);
