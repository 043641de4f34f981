//! Whether `--require` asks for what no repair would bring. The gates judge that, and no rule.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("requirement-unmet", Link::Outcome).judges_requirements();
