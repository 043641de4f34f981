//! Whether the program, by a rule of its own, wants none of the devices that work.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::symptom("program-refuses-device", Link::ProgramChoice).rule(One(check));

const CL_DEVICE_TYPE_GPU: u64 = 1 << 2;

fn check(machine: &Inventory) -> Option<Finding> {
    if !machine.may_have_declined() || !machine.works() {
        return None;
    }
    let mut finding = by_table(machine).or_else(|| asks_for_gpus_only(machine))?;
    finding
        .evidence
        .push(programs::passing(machine.usable_devices()));
    // If a GPU does not work, the program's refusal folds under that fault.
    finding
        .explained_by
        .extend(machine.gpus_not_working().flat_map(Gpu::targets));
    finding.explained_by.push(Target::Program);
    Some(finding.covers([Target::Program]).informative())
}

fn by_table(machine: &Inventory) -> Option<Finding> {
    for program in machine.known_programs() {
        let refusal_of = |device: &Device| {
            program
                .refuses
                .iter()
                .find(|refusal| applies(machine, refusal, device))
        };
        let refusals: Option<Vec<_>> = machine.usable_devices().map(refusal_of).collect();
        let Some(&refusal) = refusals.iter().flatten().next() else {
            continue;
        };
        let actions = refusal
            .set
            .iter()
            .map(|(name, value)| Action::set(name, value));
        return Some(
            Finding::error(&program.name, &refusal.say)
                .fix(Fix::likely(&refusal.fix, actions).kind(FixKind::Bypass)),
        );
    }
    None
}

fn applies(machine: &Inventory, refusal: &Refusal, device: &Device) -> bool {
    if refusal
        .unless_set
        .as_ref()
        .is_some_and(|name| machine.variable(name).is_some())
    {
        return false;
    }
    if refusal
        .set
        .as_ref()
        .is_some_and(|(name, value)| machine.variable(name) == Some(value))
    {
        return false;
    }
    match (refusal.kind, refusal.runtime, refusal.lacks.as_deref()) {
        (Some(RefusedKind::Cpu), ..) => device.info.kind == DeviceKind::Cpu,
        // A simulator claims to be a GPU too.
        (Some(RefusedKind::NotGpu), ..) => {
            matches!(device.info.kind, DeviceKind::Cpu | DeviceKind::Accelerator)
        }
        (_, Some(runtime), _) => device.runtime == Some(runtime),
        (.., Some("images")) => device.info.images == Some(false),
        (.., Some(extension)) => !device.info.has_extension(extension),
        _ => false,
    }
}

fn asks_for_gpus_only(machine: &Inventory) -> Option<Finding> {
    let process = machine.watched_process()?;
    let is_stuck = matches!(machine.stuck(), Some(Stuck::NoDevice));
    if !is_stuck
        || process.asked_types & CL_DEVICE_TYPE_GPU == 0
        || process.accepts_cpus()
        || process.has_done("clGetDeviceIDs")
        || machine.usable_devices().any(Device::is_gpu)
    {
        return None;
    }
    let name = machine.program_name();
    let summary = format!("{name} asked for GPUs only, and no GPU has OpenCL here.");
    let fix = Fix::advice(format!(
        "Run {name} on a machine with a GPU or, if it has a setting for that, have it accept a CPU device"
    ));
    Some(Finding::error(machine.program_file_name()?, summary).fix(fix))
}
