//! Whether the program gives up at a platform that has no device, while another has one that works.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::symptom("program-meets-empty-platform", Link::ProgramChoice).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let (process, Stuck::NoDevice) = (machine.watched_process()?, machine.stuck()?) else {
        return None;
    };
    let last = process.calls.last().filter(|call| call.status == -1)?;
    let platforms = &machine.view.probe.as_ref()?.together.platforms;
    let empty = match process
        .last_platform
        .as_deref()
        .filter(|name| !name.is_empty())
    {
        Some(name) => platforms.iter().find(|platform| platform.name == name)?,
        None => platforms.first()?,
    };
    let would_do =
        |device: &&Device| device.is_gpu() || process.asked_types == 0 || process.accepts_cpus();
    let working = machine.usable_devices().filter(would_do).collect_vec();
    if working.is_empty() || !empty.devices.is_empty() {
        return None;
    }
    let name = machine.program_name();
    // If it had seen devices, and no platform was left to ask, it may have turned those down instead.
    let is_sure =
        process.offered.is_empty() || platforms.last().is_some_and(|last| last.name != empty.name);
    let summary = match is_sure {
        true => format!(
            "{name} tried the platform {}, which has no device, and looked no further.",
            empty.name
        ),
        false => format!(
            "{name} used no device: it may have given up at the empty platform {}, or it may skip CPUs.",
            empty.name
        ),
    };
    let evidence = [
        format!(
            "Its last call was {}, which gave CL_DEVICE_NOT_FOUND (-1).",
            last.call
        ),
        programs::passing(working.iter().copied()),
    ];
    let idle = machine
        .view
        .icds
        .iter()
        .filter(|icd| machine.devices_of(icd).next().is_none());
    let hiding = idle
        .map(|icd| Action::Disable(icd.path().into()))
        .collect_vec();
    // With fewer platforms, a number or a name that chose this one would lead nowhere.
    let was_chosen = !process.has_done("clGetDeviceIDs") && platforms.first()?.name != empty.name;
    let fix = match private::vendors_after(machine, &hiding)
        .filter(|_| !hiding.is_empty() && !was_chosen)
    {
        Some(actions) => Fix::likely("Hide the empty platforms, for your account only", actions)
            .note(private::OWN_VENDORS),
        None => {
            let place =
                programs::with_indexes(machine, "platform {platform}", working.first().copied());
            Fix::advice(format!(
                "Change the option or setting with which {name} chooses its platform, to {place}"
            ))
        }
    };
    let fix = if is_sure { fix } else { fix.guess() };
    let finding = Finding::error(&empty.name, summary)
        .evidence(evidence)
        .fix(fix.kind(FixKind::Bypass));
    // If that platform ought to have a GPU, that is what to mend.
    let gpus = machine.gpus_not_working().flat_map(|gpu| gpu.targets());
    let finding = finding
        .explained_by(gpus.chain([Target::Program]))
        .covers([Target::Program]);
    // Under a cause that is known, a guess at another only misleads.
    Some(if is_sure {
        finding.informative()
    } else {
        finding
    })
}
