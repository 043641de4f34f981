//! Whether a GPU is held by a kernel driver that its runtime cannot work with.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("gpu-wrong-driver", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let driver = gpu.driver().filter(|_| !machine.has_fallen_back(gpu))?;
    let is_on_mainline_mali = gpu.is_held_by(Module::Panfrost) || gpu.is_held_by(Module::Panthor);
    if is_on_mainline_mali && gpu.has(Runtime::Mali) && !gpu.has(Runtime::Rusticl) {
        let summary = format!(
            "{gpu} is driven by {driver}, and Arm's Mali runtime needs the vendor's kernel with \
             /dev/mali0."
        );
        let fixes = runtimes::install_with_fallback(machine, gpu);
        return Some(
            gpu.finding(gpu.slot(), summary)
                .fixes(fixes)
                .covers(gpu.runtime_targets()),
        );
    }
    let (runtime, fix) = if gpu.has(Runtime::Nvidia)
        && !gpu.is_held_by(Module::Nvidia)
        && gpu.nvidia_misfit.is_none()
    {
        (Runtime::Nvidia, hand_to_nvidia(machine, gpu, driver))
    } else if gpu.is_held_by(Module::Radeon) && gpu.serving == [Runtime::AmdLegacy] {
        // Mesa works on either module, and ROCm on neither, for the GPUs that can have both.
        (Runtime::AmdLegacy, hand_to_amdgpu(gpu)?)
    } else {
        return None;
    };
    let summary =
        format!("{gpu} uses the kernel driver {driver}, which {runtime} cannot work with.");
    let finding = gpu.finding(gpu.slot(), summary);
    if !machine.is_host() {
        let title = format!("On the host, replace {driver} with the driver that {runtime} needs");
        return Some(finding.fix(Fix::advice(title)));
    }
    Some(finding.fix(fix.afterwards(Afterwards::Reboot)))
}

fn hand_to_amdgpu(gpu: &Gpu) -> Option<Fix> {
    let switch = gpu.family?.amdgpu_switch.as_ref()?;
    let title = format!("Add radeon.{switch}=0 amdgpu.{switch}=1 to the kernel's boot parameters");
    Some(Fix::advice(title).note("The card then loses its analogue outputs."))
}

fn hand_to_nvidia(machine: &Inventory, gpu: &Gpu, intruder: &str) -> Fix {
    let known = &machine.hardware.modules;
    if let Some(fix) = modules::switch_on(machine) {
        return fix;
    }
    let mut actions = match machine.module_file(Module::Nvidia) {
        Some(_) => Vec::new(),
        None if known.is_installed(Module::Nvidia) => {
            modules::build(machine, Module::Nvidia).actions
        }
        None => runtimes::installing_nvidia_driver(machine, gpu),
    };
    let block_on = |name| {
        known
            .blocks
            .iter()
            .find(|block| block.module.map(Module::name) == Some(name))
    };
    actions.extend(block_on(Module::Nvidia.name()).and_then(modules::unblocking));
    if block_on(intruder).is_none() {
        let file = format!("/etc/modprobe.d/no-{intruder}-for-opencl.conf");
        actions.push(Action::write(&file, &format!("blacklist {intruder}")));
    }
    actions.push(Action::RebuildInitramfs);
    Fix::likely(
        format!("Switch the GPU from {intruder} to NVIDIA's driver"),
        actions,
    )
}
