//! Whether the program asks for a buffer, a work-group or an image that its device does not allow.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("device-refuses-request", Link::ProgramChoice).rule(SearchOne(check));

/// The names of the image channel orders from 0x10B0 on, and below of the channel types from 0x10D0.
const ORDERS: &str = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR";
const TYPES: &str = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 \
                     SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT";

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let (process, Stuck::Failed(_)) = (machine.watched_process()?, machine.stuck()?) else {
        return None;
    };
    let (demand, device) = (process.refused.as_ref()?, machine.taken_device()?);
    // If the probe gets it, the program's own kernel or its other buffers are what is in the way.
    let is_refused_again = matches!(device.info.builds.first(), Some(Outcome::Failed(_)));
    let is_explained = !search.is_unexplained(&Target::Program);
    if is_explained || !device.usable || process.failed_build.is_some() || !is_refused_again {
        return None;
    }
    let name = machine.program_name();
    let summary = format!(
        "{name} asks for {}, but {device} {}.",
        asked(demand),
        allowed(demand, device)
    );
    let fix = match other_devices::that_takes_it(machine, 0) {
        Some(other) => other_devices::choose(machine, other, device, "took the same request"),
        None => Fix::advice(format!(
            "Have {name} ask for less or for something else, or tell its makers"
        ))
        .note("No device here takes that request."),
    };
    Some(
        Finding::error(&device.key, summary)
            .fix(fix)
            .covers([Target::Program]),
    )
}

fn bytes(count: u64) -> String {
    format!("{count} bytes ({} MiB)", count >> 20)
}

fn asked(demand: &Demand) -> String {
    let name = |names: &str, first: u32, value: u32| {
        let name = names.split(' ').nth(value.wrapping_sub(first) as usize);
        name.map_or(format!("{value:#x}"), |name| format!("CL_{name}"))
    };
    match demand {
        Demand::Buffer { bytes: count } => format!("a buffer of {}", bytes(*count)),
        Demand::WorkGroup { sizes } => format!("work-groups of {} items", sizes.iter().join(" x ")),
        Demand::Image {
            order,
            channel_type,
            width,
            height,
            ..
        } => format!(
            "an image of {width} x {height} in the format {} with {}",
            name(ORDERS, 0x10b0, *order),
            name(TYPES, 0x10d0, *channel_type)
        ),
    }
}

fn allowed(demand: &Demand, device: &Device) -> String {
    let info = device.info;
    match demand {
        Demand::Buffer { .. } => format!("allows 1 to {}", bytes(info.largest_buffer)),
        Demand::WorkGroup { .. } => format!(
            "refuses that shape, with a limit of {} items in all",
            info.largest_work_group
        ),
        Demand::Image { .. } if info.images == Some(false) => "has no images".into(),
        Demand::Image { .. } => "has no such format, or none so large".into(),
    }
}
