//! Whether a GPU can be had for OpenCL under WSL2.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("wsl-gpu-unavailable", Link::DeviceNode).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let system = &machine.system;
    if !system.wsl || machine.devices.iter().any(Device::is_gpu) {
        return None;
    }
    let has_bridge =
        machine.hardware.nodes.contains_key("/dev/dxg") && machine.ask.has_path("/usr/lib/wsl");
    if system.container.is_some() && !has_bridge && machine.has_runtime(Runtime::Intel) {
        let summary = "Under WSL2 a GPU is reached through /dev/dxg and /usr/lib/wsl, and this \
                       container lacks them.";
        let title = "Start the container with --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl";
        let finding = Finding::error("/dev/dxg", summary).fix(Fix::advice(title));
        return Some(finding.covers([Target::Anything]));
    }
    if machine.hardware.wsl_has_intel && !machine.has_runtime(Runtime::Intel) {
        let summary = "Under WSL2, Intel's GPU is reached through /dev/dxg by Intel's compute runtime, which is not installed.";
        let fix = Fix::likely(
            "Install Intel's compute runtime",
            [Action::install(Component::Intel)],
        );
        let finding = Finding::warning("wsl", summary)
            .fix(fix)
            .fixes(packages::cpu_fallback(machine));
        return Some(finding.covers([Target::Anything]));
    }
    if !machine.hardware.wsl_has_nvidia && !machine.ask.has_path("/usr/lib/wsl/lib/libcuda.so.1") {
        return None;
    }
    let summary = "NVIDIA offers CUDA under WSL2, and no OpenCL. Installing a Linux NVIDIA driver \
                   there does not help.";
    if machine.may_work() || machine.has_runtime(Runtime::Pocl) {
        return Some(Finding::note("wsl", summary));
    }
    let note = "For the GPU, build PoCL with its CUDA back end, or run the program on Windows \
                itself.";
    let fix = packages::install_cpu_runtime().note(note);
    Some(
        Finding::warning("wsl", summary)
            .fix(fix)
            .covers([Target::Anything]),
    )
}
