//! Whether a log shows SELinux or systemd keeping a service from the GPU. Only rules for messages find it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("service-sandbox", Link::DeviceNode);
