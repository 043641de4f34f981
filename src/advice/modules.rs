//! Unblocking, building and loading kernel modules.

use itertools::Itertools;

use crate::facts::Module::NvidiaUvm;
use crate::facts::{Module, ModuleBlock, ModuleFile, Tool, os};
use crate::model::{Action, Afterwards, Fix, Gpu, Inventory, Need, Origin, UVM_NODE};
use crate::tables::Component;

pub const SECURE_BOOT: &str = "Secure Boot loads a module only once its key is enrolled. If you are \
    asked for a password, choose one, and give it to the blue \"Enroll MOK\" screen at the next boot.";

/// By the name of its file, which works whether or not the distribution's alias is in place.
pub fn loading(file: &ModuleFile) -> Action {
    Action::LoadModule(
        os::file_name(&file.path)
            .split(".ko")
            .next()
            .unwrap_or_default()
            .into(),
    )
}

/// `None` for a boot parameter.
pub fn unblocking(block: &ModuleBlock) -> Option<Action> {
    Some(Action::CommentOut {
        place: block.place.clone()?,
        text: block.text.clone(),
    })
}

pub fn unblock(block: &ModuleBlock, module: Module) -> Fix {
    let fix = match &block.place {
        Some(place) => Fix::likely(
            format!("Stop {} from blocking {module}", place.file),
            unblocking(block)
                .into_iter()
                .chain([Action::RebuildInitramfs]),
        ),
        None => Fix::advice(format!(
            "Remove {} from the kernel's boot parameters",
            block.text
        ))
        .note(
            "With GRUB they are in /etc/default/grub, and its configuration must then be \
             regenerated.",
        ),
    };
    fix.afterwards(Afterwards::Reboot)
}

/// `None` if they are there, or no package is known.
pub fn installing_headers(machine: &Inventory) -> Option<Action> {
    let need = Need::Component(Component::KernelHeaders);
    if machine.hardware.modules.headers || !machine.packages.offers(&need) {
        return None;
    }
    Some(Action::Install(need))
}

/// Undoing a laptop's switch by hand is not enough: its service would unload the module again.
pub fn switch_on(machine: &Inventory) -> Option<Fix> {
    let hardware = &machine.hardware;
    let has_written = |name: &str| {
        hardware
            .modules
            .blocks
            .iter()
            .filter_map(|block| block.place.as_ref())
            .any(|place| os::file_name(&place.file) == name)
    };
    let signs = [
        (Tool::System76Power, has_written("system76-power.conf")),
        (
            Tool::PrimeSelect,
            hardware.nvidia.switched_off
                || has_written("blacklist-nvidia.conf")
                || has_written("09-nvidia-modprobe-bbswitch-G04.conf"),
        ),
        (Tool::Envycontrol, has_written("blacklist-nvidia.conf")),
    ];
    let (tool, _) = signs
        .into_iter()
        .find(|(tool, is_seen)| *is_seen && machine.system.tools.contains(tool))?;
    Some(
        Fix::likely(
            format!("Turn the GPU back on with {tool}, which turned it off"),
            [Action::SwitchGpuOn(tool)],
        )
        .afterwards(Afterwards::Reboot),
    )
}

/// Fits a fix to how the driver was installed: packages must not be mixed into one from elsewhere.
pub fn fit_to_origin(machine: &Inventory, fix: Fix) -> Fix {
    let is_driver_part = |part: Component| {
        part.as_ref().starts_with("nvidia") && part != Component::NvidiaFabricManager
    };
    let is_nvidias = |action: &Action| match action {
        Action::InstallFromVendor(repository) => is_driver_part(repository.component),
        Action::BuildModules => machine.hardware.modules.dkms.is_empty(),
        _ => action
            .need()
            .and_then(Need::component)
            .is_some_and(is_driver_part),
    };
    match machine.packages.nvidia.origin {
        Some(Origin::RunInstaller) if fix.actions.iter().any(is_nvidias) => run_installer_again(),
        Some(Origin::Image) if fix.actions.iter().any(is_nvidias) => {
            Fix::advice("Update the system's image, or rebase to one with the right NVIDIA driver: it comes with the image").afterwards(Afterwards::Reboot)
        }
        _ => fix,
    }
}

pub fn run_installer_again() -> Fix {
    Fix::advice("Run NVIDIA's .run installer again, with --dkms, or remove its files with `nvidia-uninstall` and use the distribution's driver")
        .note("This driver came from that installer. Never mix it with NVIDIA packages, which overwrite some of its files.")
        .afterwards(Afterwards::Reboot)
}

/// Builds the module for the running kernel, by the means that installed the driver.
pub fn build(machine: &Inventory, module: Module) -> Fix {
    let nvidia = &machine.packages.nvidia;
    if nvidia.origin == Some(Origin::Prebuilt) && module.name().starts_with("nvidia") {
        let need = Need::of(
            Component::NvidiaPrebuilt,
            nvidia.branch.map(|branch| branch.to_string()).as_deref(),
        );
        return Fix::likely(
            "Install NVIDIA's prebuilt module for the running kernel",
            [Action::Install(need)],
        )
        .afterwards(Afterwards::Reboot);
    }
    let headers = installing_headers(machine);
    let title = match headers {
        Some(_) => format!("Install the kernel's headers and build {module}"),
        None => format!("Build {module} for the running kernel"),
    };
    let note = "If the build fails, its log says why. The driver may be too \
                old for this kernel.";
    Fix::likely(title, headers.into_iter().chain([Action::BuildModules]))
        .note(note)
        .afterwards(Afterwards::Reboot)
}

/// Loads nvidia_uvm if need be, and makes whichever of NVIDIA's nodes are missing.
pub fn set_up_nvidia_nodes(machine: &Inventory) -> Fix {
    let helper = Need::Component(Component::NvidiaModprobe);
    let has_helper = machine.hardware.nvidia.helper.is_some();
    let installs_helper = !has_helper && machine.packages.offers(&helper);
    let mut actions = Vec::from_iter(installs_helper.then_some(Action::Install(helper)));
    let mut title = "Create NVIDIA's device nodes with nvidia-modprobe".to_owned();
    if !machine.is_loaded(NvidiaUvm) {
        let by_name = Action::LoadModule(NvidiaUvm.to_string());
        actions.push(machine.module_file(NvidiaUvm).map_or(by_name, loading));
        title = format!("Load {NvidiaUvm}, and create its node with nvidia-modprobe");
    }
    if has_helper || installs_helper {
        // `nvidia-modprobe -u` makes only the nodes of nvidia_uvm.
        let held = machine
            .gpus
            .iter()
            .filter(|gpu| gpu.is_held_by(Module::Nvidia));
        let mut missing = held.flat_map(Gpu::missing_nodes).collect_vec();
        missing.retain(|node| *node != UVM_NODE);
        if !missing.is_empty() {
            let minor = |node: &&str| node.strip_prefix("/dev/nvidia")?.parse().ok();
            actions.push(Action::CreateNvidiaNodes(
                missing.iter().filter_map(minor).collect(),
            ));
        }
        if !machine.hardware.nodes.contains_key(UVM_NODE) {
            actions.push(Action::CreateUvmNodes);
        }
    }
    let note = if installs_helper && !machine.system.no_new_privileges {
        "The fix lasts, since programs then call nvidia-modprobe by themselves."
    } else {
        "The fix lasts until the next boot, and must then be repeated."
    };
    Fix::likely(title, actions).note(note)
}

pub fn reload_uvm_after_suspend(machine: &Inventory) -> Option<Fix> {
    if machine.hardware.suspends == 0 || !machine.is_loaded(NvidiaUvm) || !machine.is_host() {
        return None;
    }
    Some(reload_uvm(machine).note("A suspend can leave it broken."))
}

pub fn reload_uvm(machine: &Inventory) -> Fix {
    let unloading = machine
        .is_loaded(NvidiaUvm)
        .then(|| Action::UnloadModule(NvidiaUvm.to_string()));
    let actions = unloading
        .into_iter()
        .chain([Action::LoadModule(NvidiaUvm.to_string())]);
    Fix::possible(format!("Reload {NvidiaUvm}"), actions)
        .note("Close the programs that use the GPU first.")
}
