//! Why no kernel driver holds a GPU. Each reason is a check, and exactly one applies.

use itertools::Itertools;

use super::nvidia;
use crate::checks::data::{Component, Vendor};
use crate::diagnosis::{Action, Afterwards, Card, Case, Finding, Fix, Need};
use crate::facts::{ModuleBlock, ModuleFile};

pub enum State<'a> {
    Blocked(&'a ModuleBlock),
    /// Loaded or built in, and it has not taken this GPU.
    Unbound,
    Rejected(&'a ModuleFile),
    NotLoaded(&'a ModuleFile),
    KernelGone,
    NotBuilt,
    NotInstalled,
}

/// Modules are the host's business, in a container and under WSL.
pub fn is_on_host(case: &Case) -> bool {
    case.facts.system.container.is_none() && !case.facts.system.wsl
}

pub fn findings<'a>(
    case: &Case<'a>,
    judge: impl Fn(&Card, &str, State<'a>) -> Option<Finding>,
) -> Vec<Finding> {
    let is_unbound =
        |card: &&Card| card.driver().is_none() && !card.is_listed() && nvidia::misfit(case, card).is_none();
    let cards = case.ailing_cards().filter(|_| is_on_host(case)).filter(is_unbound);
    cards
        .filter_map(|card| {
            module_of(case, card).and_then(|module| judge(card, module, of(case, module, card.vendor)))
        })
        .collect()
}

/// The module that it should have. Either of AMD's can be meant for the cards that both drive.
fn module_of(case: &Case, card: &Card) -> Option<&'static str> {
    let is_blocked = |module: &&String| {
        card.vendor == Vendor::Amd && matches!(of(case, module, card.vendor), State::Blocked(_))
    };
    card.kin()?.modules.iter().find_or_first(is_blocked).map(String::as_str)
}

pub fn of<'a>(case: &Case<'a>, module: &str, vendor: Vendor) -> State<'a> {
    let (modules, kernel) = (&case.facts.hardware.modules, &case.facts.system.kernel);
    let is_present = modules.loaded.contains(module) || modules.built_in.contains(module);
    // NVIDIA's module is no display driver to the kernel, so nomodeset leaves it alone.
    let applies = |block: &&ModuleBlock| {
        block.module.as_deref().map_or(vendor != Vendor::Nvidia, |name| name == module)
    };
    // nvidia_uvm is always asked for by name, which a blacklist line does not stop.
    let gets_past = |block: &&ModuleBlock| block.automatic_only && (is_present || module == "nvidia_uvm");
    let block = modules.blocks.iter().filter(applies).find(|block| !gets_past(block));
    let is_built_elsewhere =
        modules.files.iter().any(|file| file.module == module) || modules.dkms.contains_key(module);
    match (block, file(case, module)) {
        (Some(block), file)
            if file.is_some() || is_present || !is_built_elsewhere && vendor != Vendor::Nvidia =>
        {
            State::Blocked(block)
        }
        _ if is_present => State::Unbound,
        (_, Some(file)) if modules.signatures_enforced && !file.path.starts_with("kernel/") => {
            State::Rejected(file)
        }
        (_, Some(file)) => State::NotLoaded(file),
        _ if !modules.kernels.is_empty() && !modules.kernels.contains(kernel) => State::KernelGone,
        _ if is_built_elsewhere => State::NotBuilt,
        _ => State::NotInstalled,
    }
}

/// For the running kernel.
pub fn file<'a>(case: &Case<'a>, module: &str) -> Option<&'a ModuleFile> {
    case.facts
        .hardware
        .modules
        .files
        .iter()
        .find(|file| file.module == module && file.kernel == case.facts.system.kernel)
}

/// By the name of its file, which works whether or not the distribution's alias is in place.
pub fn loading(file: &ModuleFile) -> Action {
    Action::LoadModule(crate::facts::os::file_name(&file.path).split(".ko").next().unwrap_or_default().into())
}

pub fn unblock(block: &ModuleBlock, module: &str) -> Fix {
    let fix = match &block.place {
        Some(place) => Fix::likely(
            format!("Stop {} from blocking {module}", place.file),
            [Action::CommentOut(place.clone()), Action::RebuildInitramfs],
        ),
        None => Fix::advice(format!("Remove {} from the kernel's boot parameters", block.text))
            .note("With GRUB they are in /etc/default/grub, and its configuration must then be regenerated."),
    };
    fix.afterwards(Afterwards::Reboot)
}

pub fn headers(case: &Case) -> Option<Action> {
    let flavour =
        ["lts", "zen", "hardened"].into_iter().find(|flavour| case.facts.system.kernel.ends_with(flavour));
    let need = Need::of(Component::KernelHeaders, flavour);
    (!case.facts.hardware.modules.headers && case.is_packaged(&need)).then_some(Action::Install(need))
}

pub fn build(case: &Case, module: &str) -> Fix {
    let title = match headers(case) {
        Some(_) => format!("Install the kernel's headers and build {module} with DKMS"),
        None => format!("Build {module} for the running kernel with DKMS"),
    };
    Fix::likely(title, headers(case).into_iter().chain([Action::BuildModules]))
        .note("If the build fails, make.log under /var/lib/dkms says why. The driver may be too old for this kernel.")
        .afterwards(Afterwards::Reboot)
}
