//! What several checks need to know about NVIDIA's driver.

use super::state;
use crate::checks::data::{Component, Runtime, Vendor, version_numbers};
use crate::diagnosis::{Action, Card, Case, Fix, Need};

pub const UVM: &str = "nvidia_uvm";
pub const UVM_NODE: &str = "/dev/nvidia-uvm";

/// The libraries can load modules and create nodes by themselves, on first use, for any user.
pub fn helper_works(case: &Case) -> bool {
    let is_setuid = case
        .facts
        .hardware
        .nvidia
        .helper
        .as_ref()
        .is_some_and(|helper| helper.mode & 0o4000 != 0 && helper.uid == 0);
    is_setuid && !case.facts.system.no_new_privileges
}

pub fn load_uvm(case: &Case, is_loaded: bool) -> Fix {
    let need = Need::Component(Component::NvidiaModprobe);
    let has_helper = case.facts.hardware.nvidia.helper.is_some();
    let install = (!has_helper && case.is_packaged(&need)).then_some(Action::Install(need));
    let create = (has_helper || install.is_some()).then_some(Action::CreateNvidiaNodes);
    let modprobe =
        (!is_loaded).then(|| state::file(case, UVM).map_or(Action::LoadModule(UVM.into()), state::loading));
    let lasts = install.is_some() && !case.facts.system.no_new_privileges;
    let fix = Fix::likely(
        format!("Load {UVM} and create its node with nvidia-modprobe"),
        install.into_iter().chain(modprobe).chain(create),
    );
    fix.note(if lasts {
        "From then on, nvidia-modprobe does this whenever a program needs it."
    } else {
        "To make it last, run `nvidia-modprobe -u -c 0` as root at each boot."
    })
}

pub fn reload_after_suspend(case: &Case) -> Option<Fix> {
    let may_be_stale = case.facts.hardware.suspends > 0
        && case.facts.hardware.modules.loaded.contains(UVM)
        && state::is_on_host(case);
    let actions = [Action::UnloadModule(UVM.into()), Action::LoadModule(UVM.into())];
    may_be_stale.then(|| {
        Fix::possible(format!("Reload {UVM}, which a suspend can leave broken"), actions)
            .note("Close the programs that use the GPU first.")
    })
}

/// The version that ends the file name of the OpenCL library.
pub fn library_version<'a>(card: &'a Card) -> Option<&'a str> {
    let (_, suffix) = card.icd_of(Runtime::Nvidia)?.driver()?.real_path.rsplit_once(".so.")?;
    suffix.contains('.').then_some(suffix)
}

/// How the installed driver and this card are wrong for each other.
pub fn misfit(case: &Case, card: &Card) -> Option<String> {
    let (hardware, family) =
        (&case.facts.hardware, card.family.filter(|_| card.vendor == Vendor::Nvidia && !card.is_listed())?);
    let registered = hardware.modules.dkms.get("nvidia").and_then(|versions| versions.last());
    let version =
        hardware.nvidia.version.as_deref().or(library_version(card)).or(registered.map(String::as_str))?;
    let branch = version_numbers(version).first().copied()?;
    let number = |limit: &Option<String>| limit.as_ref()?.parse::<u32>().ok();
    let is_open = match hardware.nvidia.version {
        Some(_) => Some(hardware.nvidia.open_module),
        None => state::file(case, "nvidia").is_some_and(|file| file.path.contains("open")).then_some(true),
    };
    if let Some(last) = number(&family.last).filter(|last| branch > *last) {
        Some(format!("is too old for driver {version}: the last branch that drives it is {last}"))
    } else if let Some(first) =
        number(&family.first).filter(|first| branch < *first && card.driver() != Some("nvidia"))
    {
        Some(format!("is newer than driver {version}: it needs branch {first} or so, at the least"))
    } else if is_open == Some(true) && family.last.is_some() {
        Some("needs NVIDIA's proprietary kernel module, and the open one is installed".into())
    } else {
        (is_open == Some(false) && family.open_only)
            .then(|| "needs NVIDIA's open kernel module, and the proprietary one is loaded".into())
    }
}
