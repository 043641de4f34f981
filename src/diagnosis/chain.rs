//! The chain from a kernel module to a correct result, link by link, for each GPU and driver.

use schemars::JsonSchema;
use serde::Serialize;

use super::Reported;
use crate::facts::{Call, Icd, Stage, Wait, os};
use crate::model::{Device, Gpu, Inventory, Link, Severity, Stuck, Target};
use crate::tables::Runtime;

pub const LINKS: [&str; 8] = [
    "module", "node", "loader", "ICD", "library", "listed", "build", "run",
];
const LOADER: usize = 2;
const LISTED: usize = 5;
const BUILD: usize = 6;
const RUN: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Sound,
    Broken,
    NotReached,
    NotNeeded,
}

pub struct Chain {
    pub label: String,
    pub marks: [Mark; 8],
}

impl Chain {
    /// The loader is the same for every chain, and is filled in last.
    fn new(label: String, [module, node, file, library, listed, build, run]: [Mark; 7]) -> Self {
        Self {
            label,
            marks: [module, node, Mark::Sound, file, library, listed, build, run],
        }
    }
}

fn mark(sound: bool) -> Mark {
    if sound { Mark::Sound } else { Mark::Broken }
}

pub fn chains(machine: &Inventory, findings: &[Reported]) -> Vec<Chain> {
    let mut chains = of_machine(machine, findings);
    chains.extend(of_program(machine, findings));
    chains
}

fn uses_a_queue(call: &str) -> bool {
    call.starts_with("clEnqueue") || ["clFinish", "clFlush", "clWaitForEvents"].contains(&call)
}

/// How far the user's own program got, or would get.
fn of_program(machine: &Inventory, findings: &[Reported]) -> Option<Chain> {
    let is_stopped = findings.iter().any(|finding| {
        finding.severity == Severity::Error && finding.covers.contains(&Target::Program)
    });
    let process = machine.watched_process();
    let has_built = process.is_some_and(|process| process.has_done("clBuildProgram"));
    let has_run = process.is_some_and(|process| process.has_run_a_kernel());
    let broken = match machine.stuck() {
        Some(Stuck::NoLoader | Stuck::NotLinked) => Some(LOADER),
        Some(Stuck::NoDevice) => Some(LISTED),
        Some(_) if process?.failed_build.is_some() => Some(BUILD),
        Some(Stuck::Hung(Wait { call, .. }) | Stuck::Failed(Call { call, .. }))
            if uses_a_queue(call) =>
        {
            Some(RUN)
        }
        Some(_) if has_built => Some(RUN),
        Some(_) if process?.took.is_some() => Some(BUILD),
        Some(_) => Some(LISTED),
        None if is_stopped => Some(LISTED),
        None => process.map(|_| None)?,
    };
    let mut marks = [Mark::NotNeeded; 8];
    for (link, is_done) in [
        (LOADER, true),
        (LISTED, true),
        (BUILD, has_built),
        (RUN, has_run),
    ] {
        marks[link] = match broken {
            Some(broken) if link == broken => Mark::Broken,
            Some(broken) if link > broken => Mark::NotReached,
            _ if is_done => Mark::Sound,
            _ => Mark::NotReached,
        };
    }
    Some(Chain {
        label: format!(
            "{} (your program)",
            machine.program_file_name().unwrap_or_default()
        ),
        marks,
    })
}

fn of_machine(machine: &Inventory, findings: &[Reported]) -> Vec<Chain> {
    if machine.trace().is_some() && !machine.is_probed() {
        return Vec::new();
    }
    let alarms = || {
        findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note)
    };
    let mut chains = Vec::new();
    for gpu in machine.unlisted_gpus() {
        let faults = || alarms().filter(|finding| finding.covers.contains(&gpu.target()));
        let is_broken = |link| faults().any(|finding| finding.check.link == link);
        let module_fault = is_broken(Link::KernelDriver) || is_broken(Link::KernelInterface);
        chains.push(unlisted_gpu(
            machine,
            gpu,
            module_fault,
            is_broken(Link::DeviceNode),
        ));
    }
    chains.extend(machine.devices.iter().map(|device| listed(machine, device)));
    let is_unexplained = !machine.works() && alarms().all(|finding| finding.covers.is_empty());
    for icd in &machine.view.icds {
        if machine.has_device_from(icd) || machine.gpus_waiting_on(icd).next().is_some() {
            continue;
        }
        let target = Target::of(icd);
        let is_at_fault = alarms()
            .any(|finding| finding.covers.contains(&target) || finding.subject == icd.path());
        if !machine.is_probed() || is_unexplained || is_at_fault {
            chains.push(driver_without_device(machine, icd));
        }
    }
    let is_loader = |link| matches!(link, Link::Loader | Link::BareName | Link::VendorsFolder);
    let stops_all = |finding: &&Reported| finding.covers.contains(&Target::Everything);
    if alarms()
        .filter(stops_all)
        .any(|finding| is_loader(finding.check.link))
    {
        break_at_loader(&mut chains);
    } else if !chains
        .iter()
        .any(|chain| chain.marks.contains(&Mark::Broken))
    {
        // Each driver is sound alone, so what is wrong is that a program cannot use its devices.
        for (chain, device) in chains.iter_mut().zip(&machine.devices) {
            chain.marks[LISTED] = mark(device.ordinary);
            if device.info.binaries_only && !machine.works() {
                chain.marks[BUILD] = Mark::Broken;
            }
        }
    }
    chains
}

fn break_at_loader(chains: &mut Vec<Chain>) {
    if chains.is_empty() {
        let (not_needed, not_reached) = (Mark::NotNeeded, Mark::NotReached);
        let marks = [
            not_needed,
            not_needed,
            not_reached,
            not_reached,
            not_reached,
            not_reached,
            not_reached,
        ];
        chains.push(Chain::new("any device".into(), marks));
    }
    for chain in chains {
        chain.marks[LOADER] = Mark::Broken;
        // A careful probe may get further, and a program does not.
        chain.marks[LISTED..].fill(Mark::NotReached);
    }
}

fn driver_without_device(machine: &Inventory, icd: &Icd) -> Chain {
    let [file, mut library] = driver_marks(Some(icd));
    if machine
        .alone(icd)
        .is_some_and(|run| run.load_error.is_some())
    {
        library = Mark::Broken;
    }
    let reached = machine.is_probed() && [file, library] == [Mark::Sound; 2];
    let listed = if reached {
        Mark::Broken
    } else {
        Mark::NotReached
    };
    let name = os::file_name(icd.path());
    let (not_needed, not_reached) = (Mark::NotNeeded, Mark::NotReached);
    Chain::new(
        Runtime::of_icd(icd).map_or(name.into(), |runtime| format!("{runtime} ({name})")),
        [
            not_needed,
            not_needed,
            file,
            library,
            listed,
            not_reached,
            not_reached,
        ],
    )
}

fn driver_marks(icd: Option<&Icd>) -> [Mark; 2] {
    let library = icd.and_then(|icd| icd.library.as_ref());
    let loads =
        library.map(|linked| mark(linked.lookup.sound().is_some() && linked.unmet.is_empty()));
    [
        mark(icd.is_some_and(Icd::is_well_formed)),
        loads.unwrap_or(Mark::NotReached),
    ]
}

fn unlisted_gpu(machine: &Inventory, gpu: &Gpu, module_fault: bool, node_fault: bool) -> Chain {
    let best = gpu
        .icds
        .iter()
        .map(|icd| driver_marks(Some(icd)))
        .min_by_key(|marks| marks.map(|mark| mark != Mark::Sound));
    let [file, library] = best.unwrap_or(driver_marks(None));
    let module = mark(gpu.driver().is_some() && !module_fault);
    let node = if module == Mark::Sound || node_fault {
        mark(!node_fault)
    } else {
        Mark::NotReached
    };
    let reached = machine.is_probed() && [module, node, file, library] == [Mark::Sound; 4];
    let listed = if reached {
        Mark::Broken
    } else {
        Mark::NotReached
    };
    Chain::new(
        gpu.name.clone(),
        [
            module,
            node,
            file,
            library,
            listed,
            Mark::NotReached,
            Mark::NotReached,
        ],
    )
}

/// The device as its owner would name it, with its runtime.
pub fn label(machine: &Inventory, device: &Device) -> String {
    // ROCm names a device after its instruction set.
    let sold_as = machine
        .gpu_of(device)
        .filter(|gpu| device.info.name.starts_with("gfx") && gpu.info.name.is_some());
    let name = sold_as
        .and_then(|gpu| gpu.name.split(" (").next())
        .map_or(device.short_name(), String::from);
    let namesakes = device
        .platform
        .devices
        .iter()
        .filter(|other| other.name == device.info.name);
    let number = if namesakes.count() > 1 {
        format!(" #{}", device.position)
    } else {
        String::new()
    };
    format!("{name}{number} ({})", device.short_runtime_name())
}

fn listed(machine: &Inventory, device: &Device) -> Chain {
    let kernel = machine
        .gpu_of(device)
        .map_or(Mark::NotNeeded, |_| Mark::Sound);
    let (build, run) = match device.info.failure() {
        None if device.info.test.is_none() => (Mark::NotReached, Mark::NotReached),
        Some(failure) if failure.stage <= Stage::Build => (Mark::Broken, Mark::NotReached),
        failure => (Mark::Sound, mark(failure.is_none())),
    };
    Chain::new(
        label(machine, device),
        [
            kernel,
            kernel,
            Mark::Sound,
            Mark::Sound,
            mark(device.ordinary || device.works),
            build,
            run,
        ],
    )
}
