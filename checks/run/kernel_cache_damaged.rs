//! Whether the program fails on a cached kernel, where a fresh one builds and runs.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::suspected_cause("kernel-cache-damaged", Link::DriverParts).rule(SearchOne(check));

/// The drivers' own, apart from PoCL's, which the view knows.
const CACHES: [(Runtime, &str); 3] = [
    (Runtime::Nvidia, "~/.nv/ComputeCache"),
    (Runtime::Intel, "~/.cache/neo_compiler_cache"),
    (Runtime::Rusticl, "~/.cache/mesa_shader_cache"),
];

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let process = machine.watched_process()?;
    let device = machine.taken_device()?;
    let has_own_error = matches!(device.info.builds.first(), Some(Outcome::Failed(_)));
    if !search.is_unexplained(&Target::Program) || !device.usable || has_own_error {
        return None;
    }
    let (drivers, programs) = caches(machine, device);
    for folder in drivers.iter().chain(&programs) {
        let Some(damaged) = machine.ask.damaged_kernels(folder) else {
            continue;
        };
        if !damaged.is_empty() {
            let evidence = damaged
                .iter()
                .map(|file| format!("{file} is empty or incomplete."));
            return Some(finding(machine, folder).evidence(evidence));
        }
    }
    // Nothing looks damaged, but what failed in the program works without the caches.
    let is_stale_binary = matches!(machine.stuck(), Some(Stuck::Failed(call)) if call.call == "clCreateProgramWithBinary");
    let (suspects, why) = match device.info.builds.first() {
        _ if is_stale_binary => (
            programs,
            "The driver refused a binary that the program had kept.",
        ),
        Some(Outcome::Passed) if process.failed_build.is_some() => {
            (drivers, "The same source builds with the caches off.")
        }
        _ => return None,
    };
    let folder = suspects.iter().find(|folder| machine.ask.has_path(folder));
    folder.map(|folder| finding(machine, folder).evidence([why.into()]))
}

fn caches(machine: &Inventory, device: &Device) -> (Vec<String>, Vec<String>) {
    let of_runtime = CACHES
        .iter()
        .filter(|(runtime, _)| device.runtime == Some(*runtime));
    let mut drivers = of_runtime
        .filter_map(|(_, path)| machine.in_home(path))
        .collect_vec();
    if let Some(cache) = &machine.view.pocl_cache
        && device.runtime == Some(Runtime::Pocl)
    {
        drivers.push(cache.path.clone());
    }
    let programs = machine
        .known_programs()
        .into_iter()
        .filter_map(|program| machine.in_home(program.cache.as_ref()?));
    (drivers, programs.collect())
}

fn finding(machine: &Inventory, folder: &str) -> Finding {
    let summary = format!(
        "The kernel cache {folder} is damaged, so {} fails.",
        machine.program_name()
    );
    let fix = Fix::likely(
        "Set the cache aside, so that kernels are built again",
        [Action::Disable(folder.into())],
    );
    Finding::error(folder, summary)
        .fix(fix)
        .covers([Target::Program])
        .local()
}
