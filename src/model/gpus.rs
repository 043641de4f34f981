//! Matches the GPUs that the kernel sees with the devices that OpenCL lists, and decides how much
//! it matters if one is unusable.

use itertools::Itertools;

use super::{Device, Gpu, SecondOpinion, SetAside, Severity, opinions};
use crate::facts::PciId;
use crate::facts::{Facts, GpuInfo, Icd, Module, PathInfo, Source, View};
use crate::tables::{Family, GPUS, Runtime, Vendor, VendorCause};

pub fn all<'a>(facts: &'a Facts, view: &'a View, devices: &[Device]) -> Vec<Gpu<'a>> {
    let mut gpus = facts
        .hardware
        .gpus
        .iter()
        .filter_map(|info| gpu(facts, view, info))
        .collect_vec();
    for gpu in &mut gpus {
        let installed = gpu.installed.iter().copied();
        gpu.serving = installed
            .filter(|runtime| gpu.objection(*runtime).is_none())
            .collect();
    }
    assign(&mut gpus, devices);
    for gpu in &mut gpus {
        gpu.nvidia_misfit = gpu.find_nvidia_misfit();
        gpu.severity = severity(gpu, devices);
    }
    for index in 0..gpus.len() {
        gpus[index].set_aside = set_aside(view, &gpus[index], &gpus, devices);
    }
    gpus
}

fn gpu<'a>(facts: &'a Facts, view: &'a View, info: &'a GpuInfo) -> Option<Gpu<'a>> {
    let vendor = info
        .pci
        .map_or(Some(Vendor::Board), |id| Vendor::of_pci(id.vendor))?;
    let family = match (info.pci, &info.name) {
        (Some(id), Some(model)) if id.device == PciId::UNKNOWN_DEVICE => {
            GPUS.family_of_model(model)
        }
        _ => GPUS.family_of(info),
    };
    let mesa_reaches_it =
        vendor != Vendor::Nvidia || info.driver.as_deref() == Some(Module::Nouveau.name());
    let is_meant = |runtime: Runtime| {
        runtime.row().vendors.contains(&vendor) && (mesa_reaches_it || !runtime.is_mesa())
    };
    let icds = view
        .icds
        .iter()
        .filter(|icd| Runtime::of_icd(icd).is_some_and(is_meant))
        .collect_vec();
    let installed = icds.iter().filter(|icd| icd.is_installed());
    Some(Gpu {
        name: name(info, vendor, family),
        installed: installed
            .filter_map(|icd| Runtime::of_icd(icd))
            .unique()
            .collect(),
        icds,
        facts,
        info,
        vendor,
        family,
        devices: Vec::new(),
        works: false,
        serving: Vec::new(),
        nvidia_misfit: None,
        severity: Severity::Warning,
        set_aside: None,
    })
}

fn name(info: &GpuInfo, vendor: Vendor, family: Option<&Family>) -> String {
    // pci.ids has "GA102 [GeForce RTX 3090]".
    let sold_as = info
        .name
        .as_deref()
        .map(|name| name.split(['[', ']']).nth(1).unwrap_or(name));
    match (info.pci, sold_as, family) {
        (Some(_), Some(name), Some(family)) if !name.contains(&family.name) => {
            format!("{vendor} {name} ({})", family.name)
        }
        (Some(_), Some(name), _) => format!("{vendor} {name}"),
        (Some(id), None, Some(family)) => {
            format!("{vendor} GPU {:04x} ({})", id.device, family.name)
        }
        (Some(id), None, None) => format!("{vendor} GPU {:04x}", id.device),
        (None, _, family) => family.map_or(info.slot.clone(), |family| family.name.clone()),
    }
}

/// By as much of its PCI address as the driver gives, and then in order within each platform.
fn assign(gpus: &mut [Gpu], devices: &[Device]) {
    for (index, device) in devices
        .iter()
        .enumerate()
        .filter(|(_, device)| device.is_gpu())
    {
        // The partitions of one GPU differ in their function, so a repeated address is another GPU.
        let is_twin = |other: &usize| {
            std::ptr::eq(devices[*other].platform, device.platform)
                && devices[*other].info.slot == device.info.slot
        };
        let is_neighbour = |other: &usize| std::ptr::eq(devices[*other].platform, device.platform);
        let unlikeliness = |gpu: &&mut Gpu| {
            let is_there = device.info.slot.iter().any(|slot| gpu.info.is_at(slot));
            let is_taken = if is_there {
                gpu.devices.iter().any(is_twin)
            } else {
                gpu.devices.iter().any(is_neighbour)
            };
            let is_out_of_reach = gpu.driver().is_none()
                || gpu.own_node().is_none_or(|node| !node.writable)
                || gpu.is_missing_from_kfd() && device.runtime == Some(Runtime::Rocm);
            (
                !is_there,
                is_there && is_out_of_reach,
                is_taken,
                is_out_of_reach,
                gpu.is_listed(),
            )
        };
        let candidates = gpus
            .iter_mut()
            .filter(|gpu| gpu.vendor == vendor_of(device));
        if let Some(gpu) = candidates.min_by_key(unlikeliness) {
            gpu.devices.push(index);
            gpu.works |= device.works;
        }
    }
}

fn vendor_of(device: &Device) -> Vendor {
    if let Some(vendor) = u16::try_from(device.info.vendor_id)
        .ok()
        .and_then(Vendor::of_pci)
    {
        return vendor;
    }
    match device.runtime.map(|runtime| &runtime.row().vendors[..]) {
        Some([only]) => *only,
        _ => Vendor::Board,
    }
}

fn is_vendors_own(icd: &Icd) -> bool {
    Runtime::of_icd(icd).is_some_and(|runtime| !runtime.is_mesa())
}

/// That of a fault which keeps it from working: an error if it was meant to work.
fn severity(gpu: &Gpu, devices: &[Device]) -> Severity {
    let a_gpu_works = devices
        .iter()
        .any(|device| device.is_gpu() && device.info.works());
    // Desktops get Mesa unasked, and a runtime that cannot drive this GPU is there for the other.
    let is_wanted = if a_gpu_works {
        gpu.serving.iter().any(|runtime| !runtime.is_mesa())
    } else {
        !gpu.installed.is_empty()
    };
    if is_wanted {
        Severity::Error
    } else {
        Severity::Warning
    }
}

/// An image for NVIDIA's toolkit, seen from outside or during its build. It has the ICD file, and gets
/// the library and the GPUs only as a container starts.
pub fn gets_driver_at_start(facts: &Facts, view: &View) -> bool {
    let Some(icd) = view.icds.iter().find(|icd| icd.is_of(Runtime::Nvidia)) else {
        return false;
    };
    let is_for_toolkit = view.variables.contains_key("NVIDIA_VISIBLE_DEVICES");
    facts.source == Source::Image
        || !facts.runs_drivers
            && is_for_toolkit
            && icd.driver().is_none()
            && !facts.hardware.nodes.contains_key("/dev/nvidiactl")
}

fn set_aside(view: &View, gpu: &Gpu, gpus: &[Gpu], devices: &[Device]) -> Option<SetAside> {
    if gpu.is_listed() {
        return None;
    }
    let is_spare = gpu.info.is_virtual_function && gpu.driver().is_none();
    if is_spare || matches!(gpu.driver(), Some("vfio-pci" | "pci-stub" | "pciback")) {
        return Some(SetAside::ForGuest);
    }
    // During an image's build, /sys shows the host's GPUs.
    if gpu.facts.source == Source::Machine
        && gets_driver_at_start(gpu.facts, view)
        && gpu.own_node().is_none()
    {
        return Some(SetAside::NotPassed);
    }
    if gpu.family.is_some_and(|family| family.runtimes.is_empty()) {
        return Some(SetAside::Unsupported);
    }
    let working = || gpus.iter().filter(|other| other.works);
    let is_shut_out = is_closed(view, gpu) && gpu.serving.iter().any(|runtime| !runtime.is_mesa());
    if gpu.is_integrated() && !is_shut_out && working().any(|other| !other.is_integrated()) {
        return Some(SetAside::Unused);
    }
    // A container sees all the host's GPUs in /sys, whichever it was given.
    let in_container = gpu.facts.system.container.is_some();
    let has_node = |gpu: &Gpu| gpu.own_node().is_some();
    if in_container && !has_node(gpu) {
        let has_cpu_device = devices.iter().any(|device| device.usable) || view.probe.is_none();
        let is_wanted = gpu.icds.iter().any(|icd| is_vendors_own(icd));
        if gpus.iter().any(has_node) || has_cpu_device && !is_wanted {
            return Some(SetAside::NotPassed);
        }
    }
    let would_serve_it = |index: &usize| {
        let runtime = devices[*index].runtime;
        runtime.is_none_or(|runtime| gpu.serving.contains(&runtime))
    };
    let sibling_works = working()
        .any(|other| other.vendor == gpu.vendor && other.devices.iter().any(would_serve_it));
    (sibling_works && !shows_a_fault(view, gpu, gpus)).then_some(SetAside::NotAllotted)
}

/// Something is wrong with it that no scheduler or container does on purpose.
fn shows_a_fault(view: &View, gpu: &Gpu, gpus: &[Gpu]) -> bool {
    let has_proven_driver = gpus
        .iter()
        .any(|other| other.works && other.driver() == gpu.driver());
    let is_missed = |opinion: &SecondOpinion| {
        opinion.clears_the_kernel()
            || matches!(
                opinion.cause(),
                Some(VendorCause::Lost | VendorCause::Power)
            )
    };
    !has_proven_driver
        || is_closed(view, gpu)
        || gpu.nvidia_misfit.is_some()
        || gpu.is_missing_from_kfd()
        || opinions::of(view, gpu, gpus).iter().any(is_missed)
}

/// By its node's mode. A device cgroup refuses a node whose mode allows it, and a scheduler with no
/// cgroups gives each node to its job's account and names the job's GPUs in a variable.
fn is_closed(view: &View, gpu: &Gpu) -> bool {
    let user = &gpu.facts.system.user;
    let is_filtered = gpu
        .hiding_variables()
        .any(|name| view.variables.contains_key(name));
    let is_closed = |node: &PathInfo| {
        let is_a_jobs = node.uid != 0 && Some(node.uid) != user.uid;
        !(node.writable || is_a_jobs || user.is_root() || user.is_permitted(node))
    };
    !is_filtered && gpu.own_node().is_some_and(is_closed)
}
