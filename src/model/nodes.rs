//! The device nodes through which a GPU is reached.

use super::{Gpu, Inventory};
use crate::facts::{Module, PathInfo};
use crate::tables::{Runtime, Vendor};

pub const KFD_NODE: &str = "/dev/kfd";
pub const NVIDIA_CONTROL_NODE: &str = "/dev/nvidiactl";
pub const UVM_NODE: &str = "/dev/nvidia-uvm";

impl<'a> Gpu<'a> {
    /// The GPU's device node. Where sysfs does not say, any that no other GPU claims.
    fn node(&self) -> &'a str {
        if let Some(node) = &self.info.node {
            return node;
        }
        if self.vendor == Vendor::Nvidia && !self.is_held_by(Module::Nouveau) {
            return NVIDIA_CONTROL_NODE;
        }
        let hardware = &self.facts.hardware;
        let is_claimed = |node: &str| {
            hardware
                .gpus
                .iter()
                .any(|gpu| gpu.node.as_deref() == Some(node))
        };
        let mut nodes = hardware.nodes.keys().map(String::as_str);
        nodes
            .find(|node| node.contains("renderD") && !is_claimed(node))
            .unwrap_or("/dev/dri")
    }

    /// `None` if it does not exist here.
    pub(super) fn own_node(&self) -> Option<&'a PathInfo> {
        self.facts.hardware.nodes.get(self.node())
    }

    /// All the device nodes that the GPU's runtime opens.
    pub fn needed_nodes(&self) -> Vec<&'a str> {
        let is_free_or_held_by = |module| self.driver().is_none() || self.is_held_by(module);
        let mut nodes = vec![self.node()];
        if self.vendor == Vendor::Nvidia && is_free_or_held_by(Module::Nvidia) {
            nodes = vec![NVIDIA_CONTROL_NODE, self.node(), UVM_NODE];
        } else if self.serving.contains(&Runtime::Rocm) && is_free_or_held_by(Module::Amdgpu) {
            nodes = vec![KFD_NODE, self.node()];
        }
        nodes.dedup();
        nodes
    }

    pub fn missing_nodes(&self) -> Vec<&'a str> {
        if self.is_listed() {
            return Vec::new();
        }
        let mut nodes = self.needed_nodes();
        nodes.retain(|node| !self.facts.hardware.nodes.contains_key(*node));
        nodes
    }
}

impl Inventory<'_> {
    /// NVIDIA's libraries can load modules and create nodes by themselves, for any user.
    pub fn nvidia_modprobe_works(&self) -> bool {
        let Some(helper) = &self.hardware.nvidia.helper else {
            return false;
        };
        let is_setuid_root = helper.mode & 0o4000 != 0 && helper.uid == 0;
        is_setuid_root && !self.system.no_new_privileges
    }
}
