//! Whether NVIDIA's loaded module and its libraries are of one version.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("nvidia-version-mismatch", Link::KernelInterface).rule(EachFailingGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let module = machine.hardware.nvidia.version.as_deref()?;
    let library = gpu.nvidia_library_version()?;
    if library == module || gpu.nvidia_misfit.is_some() {
        return None;
    }
    let lookup = &gpu.icd_of(Runtime::Nvidia)?.library.as_ref()?.lookup;
    let chosen = lookup.sound()?;
    let summary = format!(
        "NVIDIA's kernel module is version {module} and its libraries are {library}, but the two must match."
    );
    let finding = gpu
        .finding(Module::Nvidia.name(), summary)
        .evidence([format!("The library is {}.", chosen.real_path)]);
    if let Some(spare) = lookup
        .shadowed
        .iter()
        .find(|copy| copy.real_path.ends_with(module))
    {
        return Some(finding.fixes(libraries::bypass(machine, chosen, &spare.path)));
    }
    Some(finding.fix(match machine.system.container {
        Some(container) => in_container(machine, container, chosen),
        None => on_host(machine, module, library),
    }))
}

fn in_container(machine: &Inventory, container: Container, library: &Library) -> Fix {
    if matches!(container, Container::Flatpak | Container::Lxc) {
        return containers::pass_nvidia_libraries(container);
    }
    let owner = machine.ask.owner(&library.real_path);
    let example = owner
        .map(|owner| format!(", such as {},", owner.package))
        .unwrap_or_default();
    Fix::advice(format!(
        "Remove NVIDIA's driver libraries{example} from the image, and let the container toolkit \
         pass in the host's"
    ))
}

fn on_host(machine: &Inventory, module: &str, library: &str) -> Fix {
    let is_packaged = machine
        .facts
        .packages
        .iter()
        .any(|package| package.name.contains("nvidia"));
    if machine.packages.nvidia.origin == Some(Origin::RunInstaller) && is_packaged {
        return modules::run_installer_again();
    }
    // Newer libraries mean an upgrade, unless DKMS knows of no module to go with them.
    let was_upgraded = match machine.hardware.modules.dkms.get(&Module::Nvidia) {
        Some(versions) => versions.iter().any(|version| version == library),
        None => version_numbers(library) > version_numbers(module),
    };
    if was_upgraded {
        let note = "If the versions still differ afterwards, two driver installs are mixed: run cl-doctor again.";
        let title = format!("Reboot, so that module {library} is loaded");
        return Fix::likely(title, [Action::Reboot]).note(note);
    }
    let need = Need::of(Component::NvidiaOpencl, module.split('.').next());
    let title = format!(
        "Install NVIDIA's libraries in version {module}, or reboot if the driver was just changed"
    );
    Fix::likely(title, [Action::Install(need)])
        .note("If the driver was just changed, a reboot is all that is needed.")
}
