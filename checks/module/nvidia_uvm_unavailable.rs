//! Whether NVIDIA's compute module and its node are there, or would come on demand.

use crate::checks::prelude::*;
use crate::facts::Module::NvidiaUvm;

pub const CHECK: Check =
    Check::cause("nvidia-uvm-unavailable", Link::KernelInterface).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let is_loaded = machine.is_loaded(NvidiaUvm);
    if !machine.is_host() || is_loaded && machine.hardware.nodes.contains_key(UVM_NODE) {
        return Vec::new();
    }
    let state = machine.module_state(NvidiaUvm, Vendor::Nvidia);
    let can_be_loaded = matches!(
        state,
        ModuleState::NotLoaded(_) | ModuleState::Rejected(_) | ModuleState::Unbound
    );
    if can_be_loaded && machine.nvidia_modprobe_works() {
        return Vec::new();
    }
    let problem = if is_loaded {
        format!("{UVM_NODE} does not exist")
    } else {
        format!("the {NvidiaUvm} module is not loaded")
    };
    let mut findings = Vec::new();
    for gpu in &machine.gpus {
        if !gpu.is_held_by(Module::Nvidia) || gpu.set_aside.is_some() || !gpu.has(Runtime::Nvidia) {
            continue;
        }
        if !gpu.works {
            let summary = format!("OpenCL cannot use {gpu}, because {problem}.");
            findings.push(
                gpu.finding(NvidiaUvm.name(), summary)
                    .fix(fix(machine, &state)),
            );
        } else if machine.system.user.is_root() {
            // Root's probe loaded it, and so hid the fault until the next boot.
            let summary =
                format!("Until root ran OpenCL just now, {problem}, and only root can mend that.");
            findings.push(Finding::warning(NvidiaUvm.name(), summary).fix(fix(machine, &state)));
        }
    }
    findings
}

fn fix(machine: &Inventory, state: &ModuleState) -> Fix {
    match state {
        ModuleState::Blocked(block) => modules::unblock(block, NvidiaUvm),
        ModuleState::KernelGone => Fix::likely(
            "Reboot into the new kernel: the modules of the running one are gone",
            [Action::Reboot],
        ),
        ModuleState::NotBuilt => modules::build(machine, NvidiaUvm),
        ModuleState::NotInstalled if machine.module_file(Module::Nvidia).is_some() => Fix::likely(
            format!("Reinstall NVIDIA's driver, which lacks {NvidiaUvm} for this kernel"),
            [Action::Reinstall(Need::Component(Component::NvidiaDriver))],
        ),
        _ => modules::set_up_nvidia_nodes(machine),
    }
}
