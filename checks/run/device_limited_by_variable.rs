//! Whether a variable shrinks a device below what the program asks of it.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("device-limited-by-variable", Link::ProgramChoice).rule(SearchOne(check));

/// CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE and
/// CL_INVALID_BUFFER_SIZE.
const TOO_LARGE: [(i32, Measure); 4] = [
    (-4, Measure::Buffer),
    (-54, Measure::WorkGroup),
    (-55, Measure::WorkGroup),
    (-61, Measure::Buffer),
];

#[derive(Clone, Copy)]
enum Measure {
    Buffer,
    WorkGroup,
}

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let Stuck::Failed(call) = machine.stuck()? else {
        return None;
    };
    let (_, measure) = TOO_LARGE
        .into_iter()
        .find(|(status, _)| *status == call.status)?;
    let device = machine.watched_process()?.took.as_ref()?;
    let largest = |machine: &Inventory| {
        let info = machine.device_named(device)?.info;
        Some(match measure {
            Measure::Buffer => info.largest_buffer,
            Measure::WorkGroup => info.largest_work_group as u64,
        })
    };
    let now = largest(machine)?;
    let suspects = machine
        .view
        .variables
        .keys()
        .filter(|name| VARIABLES.is_suspect(name));
    // One at a time, since the device may need another of them to be there at all.
    let without = |name: &String| largest(&search.after(&[Action::Unset(name.clone())])?);
    let sizes = suspects
        .filter_map(|name| Some((without(name)?, name)))
        .collect_vec();
    let (then, name) = sizes
        .into_iter()
        .max()
        .filter(|(then, _)| *then > now + now / 4)?;

    let sizes = match measure {
        Measure::Buffer => format!("buffers to {}, from {}", size(now), size(then)),
        Measure::WorkGroup => format!("work groups to {now}, from {then}"),
    };
    let summary = format!(
        "{name} limits the device's {sizes}, but {} asks for more.",
        machine.program_name()
    );
    let evidence = format!("{} returned {}.", call.call, Status::describe(call.status));
    Some(
        Finding::error(name, summary)
            .evidence([evidence])
            .fix(Fix::unset(name))
            .covers([Target::Program]),
    )
}
