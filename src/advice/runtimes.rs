//! Which runtime to install for a GPU. One that cannot serve it is never offered.

use itertools::Itertools;

use super::{dry_run, icds, modules, packages, rusticl};
use crate::facts::{Icd, Module};
use crate::model::{Action, Afterwards, Fix, FixKind, Gpu, Inventory, Need};
use crate::tables::{Component, Manager, Repository, Runtime, Vendor, version_numbers};

/// The ways to give it a runtime, best first.
pub fn install(machine: &Inventory, gpu: &Gpu) -> Vec<Fix> {
    install_except(machine, gpu, None)
}

pub fn install_except(machine: &Inventory, gpu: &Gpu, unwanted: Option<Runtime>) -> Vec<Fix> {
    let Some(family) = gpu.family_or_usual() else {
        return Vec::new();
    };
    if gpu.vendor == Vendor::Nvidia {
        return vec![install_nvidia(machine, gpu)];
    }
    // Clover fails on most of what it lists, so it is only for GPUs that have nothing else.
    let is_candidate = |runtime: &Runtime| {
        Some(*runtime) != unwanted && (*runtime != Runtime::Clover || family.mesa.is_none())
    };
    let (mut fixes, mut elsewhere, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
    if gpu.serving.contains(&Runtime::Rusticl) && is_candidate(&Runtime::Rusticl) {
        let title = format!("Enable {} for {gpu}", Runtime::Rusticl);
        fixes.push(Fix::likely(title, enabling(machine, gpu, Runtime::Rusticl)));
    }
    let mut packaged = None;
    for runtime in family.runtimes.iter().copied().filter(is_candidate) {
        if gpu.serving.contains(&runtime) || packaged.is_some() {
            continue;
        }
        match from_distribution(machine, gpu, runtime) {
            Ok(fix) => packaged = Some(fix),
            Err(reason) => {
                reasons.extend(reason);
                elsewhere.extend(from_elsewhere(machine, gpu, runtime));
            }
        }
    }
    let mut others = match packaged {
        // Whoever installed the vendor's runtime wants that one, in a release that fits.
        Some(fix)
            if machine.facts.log.is_some()
                && family
                    .runtimes
                    .iter()
                    .any(|runtime| !runtime.is_mesa() && gpu.version_of(*runtime).is_some()) =>
        {
            elsewhere.into_iter().chain([fix]).collect()
        }
        Some(fix)
            if gpu.installed.iter().any(|runtime| !runtime.is_mesa())
                && !gpu.has(Runtime::Beignet) =>
        {
            elsewhere.retain(|fix| !fix.actions.is_empty());
            let fix = if elsewhere.is_empty() {
                fix
            } else {
                fix.guess()
            };
            elsewhere.into_iter().chain([fix]).collect()
        }
        Some(fix) => vec![fix],
        None => {
            let distribution = &machine.system.distribution.name;
            reasons.insert(0, format!("{distribution} has no package that can help."));
            elsewhere
        }
    };
    if let Some(first) = others.first_mut() {
        first.notes.splice(..0, reasons);
    }
    fixes.extend(others);
    fixes
}

/// The error says why the distribution's package cannot serve, if there is something to say.
fn from_distribution(
    machine: &Inventory,
    gpu: &Gpu,
    runtime: Runtime,
) -> Result<Fix, Option<String>> {
    let component = runtime.row().component.ok_or(None)?;
    let variant = if runtime == Runtime::Rusticl {
        gpu.mesa_driver()
    } else {
        gpu.family_name()
    };
    let need = Need::of(component, variant);
    let packages = &machine.packages;
    // Where packages have no commands, the table's sentence or the component's name is the fix.
    if !packages.offers(&need) && packages.catalogue.manager().is_some() {
        return Err(packages
            .listed_note(&need)
            .filter(|_| repository(machine, gpu, runtime).is_none()));
    }
    let actions = [Action::Install(need)];
    match on_offer(machine, component, &actions) {
        // No package manager puts an older release over the one that is installed.
        Some(release)
            if gpu
                .version_of(runtime)
                .is_some_and(|own| version_numbers(own).get(..2) > release.get(..2)) =>
        {
            return Err(None);
        }
        Some(release) => {
            if let Some(objection) = gpu.objection_to_release(runtime, &release) {
                return Err(Some(format!(
                    "The distribution's package of {runtime} is not offered: {}.",
                    objection.reason
                )));
            }
            if !spares_working_gpus(machine, runtime, &release) {
                return Err(Some(format!(
                    "The distribution's {runtime} would drop a GPU that works now."
                )));
            }
        }
        // The current release has dropped it, or is the one that is installed.
        None if gpu.has(runtime) || has_dropped(gpu, runtime) => return Err(None),
        None => {}
    }
    if let Some(install) = machine.simulate(&actions) {
        if install.changes_nothing && gpu.has(runtime) {
            return Err(Some(format!(
                "{} is installed already.",
                install.names.join(" and ")
            )));
        }
        if let Some(harm) = dry_run::harm(machine, &install) {
            return Err(Some(format!("{runtime} is not offered: {harm}.")));
        }
    }
    let actions = actions.into_iter().chain(enabling(machine, gpu, runtime));
    Ok(Fix::likely(format!("Install {runtime} for {gpu}"), actions))
}

fn has_dropped(gpu: &Gpu, runtime: Runtime) -> bool {
    matches!(runtime, Runtime::Rocm | Runtime::Intel)
        && gpu.family.is_some_and(|family| family.last.is_some())
}

/// Another release of a runtime takes the place of the one that other GPUs work with.
fn spares_working_gpus(machine: &Inventory, runtime: Runtime, release: &[u32]) -> bool {
    let mut served = machine
        .gpus
        .iter()
        .filter(|gpu| gpu.works && gpu.serving.contains(&runtime));
    served.all(|gpu| gpu.objection_to_release(runtime, release).is_none())
}

fn enabling(machine: &Inventory, gpu: &Gpu, runtime: Runtime) -> Option<Action> {
    let driver = gpu.mesa_driver().filter(|_| runtime == Runtime::Rusticl)?;
    Some(rusticl::enabling(machine, &[driver]))
}

/// The release that an install would bring: by a dry run, by the machine's index, or by the table.
fn on_offer(machine: &Inventory, component: Component, actions: &[Action]) -> Option<Vec<u32>> {
    let by_table = machine
        .packages
        .catalogue
        .release(component)
        .map(version_numbers);
    let Some(install) = machine.simulate(actions) else {
        return by_table;
    };
    let name = install.names.first()?;
    let mut planned = install.dry_run.iter().flat_map(|dry_run| &dry_run.installs);
    if let Some(package) = planned.find(|package| package.name == *name) {
        return Some(version_numbers(&package.version));
    }
    // apt takes a backport only when it is told to.
    let in_index = machine
        .ask
        .offer(name)
        .into_iter()
        .flat_map(|offer| &offer.versions);
    let in_index = in_index.filter(|version| !version.contains("~bpo"));
    in_index
        .map(|version| version_numbers(version))
        .max()
        .or(by_table)
}

/// Nobody has tried these, so they are guesses.
fn from_elsewhere(machine: &Inventory, gpu: &Gpu, runtime: Runtime) -> Option<Fix> {
    if let Some(repository) = repository(machine, gpu, runtime) {
        let mut fix = from_vendor(repository, &runtime.to_string(), gpu);
        if gpu.has(runtime) && repository.signed.is_some() {
            fix.notes.push(format!(
                "It goes beside the {runtime} that you have. Once it works, remove the old one."
            ));
        }
        return Some(fix);
    }
    if has_dropped(gpu, runtime) {
        return None;
    }
    let from_its_makers = || {
        let source = runtime.row().source.as_ref()?;
        Some(format!(
            "Install a release of {runtime} that drives {gpu}, from {source}"
        ))
    };
    let title = from_its_makers().or_else(|| in_next_release(machine, gpu, runtime))?;
    Some(Fix::advice(title).guess())
}

fn repository(machine: &Inventory, gpu: &Gpu, runtime: Runtime) -> Option<&'static Repository> {
    let repository = find_repository(machine, runtime.row().component?)?;
    let release = version_numbers(&repository.release);
    let fits = gpu.objection_to_release(runtime, &release).is_none();
    (fits && spares_working_gpus(machine, runtime, &release)).then_some(repository)
}

fn find_repository(machine: &Inventory, component: Component) -> Option<&'static Repository> {
    Repository::find(component, machine.system)
        .filter(|_| machine.packages.catalogue.manager() == Some(Manager::Apt))
}

fn from_vendor(repository: &'static Repository, what: &str, gpu: &Gpu) -> Fix {
    let Repository { name, page, .. } = repository;
    let title = format!("Install {what} for {gpu}, from {name}");
    Fix::possible(title, [Action::InstallFromVendor(repository)]).note(format!(
        "These steps follow {page} and could not be tried first. If apt asks to remove a package, \
         read which before you agree."
    ))
}

fn in_next_release(machine: &Inventory, gpu: &Gpu, runtime: Runtime) -> Option<String> {
    let (id, version, next) = machine.packages.catalogue.successor()?;
    let distribution = &machine.system.distribution;
    let release = next.release(runtime.row().component?)?;
    if gpu
        .objection_to_release(runtime, &version_numbers(release))
        .is_some()
    {
        return None;
    }
    let (name, installed) = (&distribution.name, &distribution.version);
    let system = match (distribution.id == id, name.contains(installed)) {
        (true, true) => name.replace(installed, version),
        (true, false) => format!("release {version} of {name}"),
        (false, _) => format!("a release that is based on {id} {version}"),
    };
    Some(format!(
        "Upgrade to {system}, which has {runtime} {release} for {gpu}"
    ))
}

/// Clover is no longer kept up, so a GPU that fails under it needs another runtime.
pub fn leave_clover(machine: &Inventory, gpu: &Gpu, clover: &Icd) -> Vec<Fix> {
    if gpu.works {
        return vec![
            icds::disable(clover, FixKind::Repair).note("Another runtime drives this GPU."),
        ];
    }
    in_place_of_clover(machine, gpu, clover)
}

pub fn in_place_of_clover(machine: &Inventory, gpu: &Gpu, clover: &Icd) -> Vec<Fix> {
    let mut fixes = install_except(machine, gpu, Some(Runtime::Clover));
    for fix in fixes.iter_mut().filter(|fix| !fix.actions.is_empty()) {
        // Clover is disabled after the installs, since an upgrade would bring its ICD file back.
        let after_installs = fix
            .actions
            .iter()
            .take_while(|action| !action.is_of_session())
            .count();
        fix.actions.insert(after_installs, icds::disabling(clover));
        fix.title += ", in place of Clover";
        fix.notes.push(
            "Programs that take the first platform would still get Clover, so it is disabled."
                .into(),
        );
    }
    fixes
}

/// The ways to give it a runtime, and one for the CPU to go on with.
pub fn install_with_fallback(machine: &Inventory, gpu: &Gpu) -> Vec<Fix> {
    let mut fixes = install(machine, gpu);
    if fixes.is_empty() {
        let title = format!(
            "cl-doctor knows no runtime for {gpu} on this system: use another GPU, or the CPU"
        );
        fixes.push(Fix::advice(title).kind(FixKind::Workaround));
    }
    fixes.extend(packages::cpu_fallback(machine));
    fixes
}

/// The kernel module and the OpenCL library, from the branch that drives this GPU.
pub fn installing_nvidia_driver(machine: &Inventory, gpu: &Gpu) -> Vec<Action> {
    let branch = gpu.family.and_then(|family| family.last.as_deref());
    let is_open = gpu.family.is_some_and(|family| family.open_only);
    let driver = if is_open {
        Component::NvidiaOpenDriver
    } else {
        Component::NvidiaDriver
    };
    let mut actions = Vec::from_iter(modules::installing_headers(machine));
    match find_repository(machine, driver) {
        Some(repository) => actions.push(Action::InstallFromVendor(repository)),
        None => actions.extend(
            [driver, Component::NvidiaOpencl].map(|part| Action::Install(Need::of(part, branch))),
        ),
    }
    let key = machine.packages.catalogue.signing_key();
    let key = key.filter(|_| machine.hardware.modules.signatures_enforced);
    actions.extend(key.map(|key| Action::EnrolKey(key.into())));
    actions
}

fn install_nvidia(machine: &Inventory, gpu: &Gpu) -> Fix {
    if gpu.is_held_by(Module::Nvidia) && gpu.nvidia_misfit.is_none() {
        let version = machine.hardware.nvidia.version.as_deref();
        let branch = version.and_then(|version| version.split('.').next());
        let action = Action::Install(Need::of(Component::NvidiaOpencl, branch));
        return Fix::likely("Install the OpenCL part of NVIDIA's driver", [action]);
    }
    let which = match gpu.family {
        Some(family) if family.open_only => " with the open kernel module".into(),
        Some(family) => family.last.iter().map(|last| format!(" {last}")).join(""),
        None => String::new(),
    };
    let (what, actions) = (
        format!("NVIDIA's driver{which}"),
        installing_nvidia_driver(machine, gpu),
    );
    let of_vendor = actions.iter().find_map(|action| match action {
        Action::InstallFromVendor(repository) => Some(from_vendor(repository, &what, gpu)),
        _ => None,
    });
    let mut fix = of_vendor.unwrap_or(Fix::advice(format!("Install {what} for {gpu}")));
    fix.actions = actions;
    if machine.hardware.modules.signatures_enforced {
        fix.notes.push(modules::SECURE_BOOT.into());
    }
    fix.afterwards(Afterwards::Reboot)
}
