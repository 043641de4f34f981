//! Whether a driver is on disk with no ICD file that names it.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("driver-unregistered", Link::Registration).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let vendors = &machine.view.vendors;
    if vendors.folder.is_denied()
        || vendors.variable.is_some() && vendors.folder.kind != Kind::Folder
    {
        return Vec::new();
    }
    let files = icd_files(machine);
    // A driver that a trial has disabled serves nobody.
    let is_disabled =
        |file: &Icd| machine.facts.view.icds.contains(file) && !machine.view.icds.contains(file);
    let mut wants_any = !machine.may_work()
        && !files
            .iter()
            .any(|file| may_serve_without_gpu(file) && !is_disabled(file));
    let mut drivers = drivers(machine, wants_any);
    drivers.retain(|driver| !files.iter().any(|file| is_meant_by(driver, file)));

    let mut findings = Vec::new();
    for driver in drivers
        .into_iter()
        .unique_by(|driver| os::library_stem(&driver.path))
    {
        let runtime = Runtime::of_library(&driver.path);
        let mut targets = machine.gpus_wanting(runtime);
        // Sandboxes can pass NVIDIA's nodes and hide the bus.
        let has_unseen_gpu = runtime == Some(Runtime::Nvidia)
            && machine.gpus.is_empty()
            && machine.hardware.nodes.contains_key(NVIDIA_CONTROL_NODE);
        let is_no_cpu_runtime =
            runtime.is_some_and(|runtime| runtime.needs_gpu() || runtime == Runtime::Oclgrind);
        // The fix for a missing loader installs PoCL's package too, which has the ICD file.
        let comes_with_loader = runtime == Some(Runtime::Pocl)
            && files.is_empty()
            && machine.view.loader.in_use().is_none();
        let is_last_hope = wants_any && !is_no_cpu_runtime && !comes_with_loader;
        if has_unseen_gpu || is_last_hope {
            targets.push(Target::Anything);
        }
        // One known runtime for the CPU is enough.
        if is_last_hope && runtime.is_some() {
            wants_any = false;
        }
        let summary = format!("{driver} is installed, but no ICD file points to it.");
        if !targets.is_empty() {
            let finding = Finding::warning(&driver.path, summary).evidence(no_folder(machine));
            findings.push(
                finding
                    .fix(register(machine, driver, runtime))
                    .covers(targets),
            );
        } else if machine.view.drivers_on_path.contains(driver) {
            findings.push(Finding::note(&driver.path, summary));
        }
    }
    findings
}

/// With those of the machine as found: a trial that disables one is not to be told to bring it
/// back.
fn icd_files<'a>(machine: &Inventory<'a>) -> Vec<&'a Icd> {
    let mut files = Vec::new();
    for view in [machine.view, &machine.facts.view] {
        files.extend(
            view.icds
                .iter()
                .chain(&view.ignored_files)
                .chain(&view.icds_elsewhere),
        );
    }
    let is_anothers = |file: &Icd| {
        file.library
            .iter()
            .filter_map(|linked| linked.lookup.obstacle())
            .any(|library| machine.is_anothers(library))
    };
    files.retain(|file| !is_anothers(file));
    files
}

fn may_serve_without_gpu(file: &Icd) -> bool {
    if file.is_set_aside() {
        return false;
    }
    match Runtime::of_icd(file) {
        Some(runtime) => !runtime.needs_gpu(),
        None => file.driver().is_some() || file.file.is_denied(),
    }
}

/// The disk is searched only if a driver is wanted.
fn drivers<'a>(machine: &Inventory<'a>, wants_any: bool) -> Vec<&'a Library> {
    let mut drivers = machine.view.drivers_on_path.iter().collect_vec();
    if wants_any || machine.gpus_not_working().any(|gpu| gpu.icds.is_empty()) {
        drivers.extend(machine.ask.drivers_on_disk("lib*cl*.so*"));
    }
    drivers
}

fn is_meant_by(driver: &Library, file: &Icd) -> bool {
    // A backup says what a file once held, and nothing of what is wanted.
    if file.path().ends_with(BACKUP) {
        return false;
    }
    if file.library_name().map(os::library_stem) == Some(os::library_stem(&driver.path)) {
        return true;
    }
    let Some(runtime) = Runtime::of_library(&driver.path) else {
        return false;
    };
    file.is_of(runtime) || Runtime::of_icd_file(file.path()) == Some(runtime)
}

fn no_folder(machine: &Inventory) -> Option<String> {
    let nearest = machine.ask.nearest(&machine.view.vendors.folder.path)?;
    if !matches!(nearest.kind, Kind::File | Kind::Dangling) {
        return None;
    }
    Some(format!(
        "{} is {}, where the loader needs a folder.",
        nearest.path, nearest.kind
    ))
}

fn register(machine: &Inventory, driver: &Library, runtime: Option<Runtime>) -> Fix {
    let container = machine.system.container;
    if container == Some(Container::Bubblewrap) && machine.view.icds.is_empty() {
        return Fix::advice(
            "Add --ro-bind /etc/OpenCL /etc/OpenCL to bwrap's arguments, which brings in the host's ICD files",
        );
    }
    if container == Some(Container::Apptainer) {
        return Fix::advice(
            "Start the container with --bind /etc/OpenCL, which brings in the host's ICD files",
        );
    }
    let stem = os::library_stem(&driver.path);
    let (name, confidence) = match runtime {
        Some(runtime) => (runtime.row().icd_file.clone(), Confidence::Likely),
        None => (
            format!("{}.icd", stem.trim_start_matches("lib")),
            Confidence::Possible,
        ),
    };
    let is_taken = machine
        .view
        .icds
        .iter()
        .any(|icd| os::file_name(icd.path()) == name);
    let name = if is_taken {
        format!("system-{name}")
    } else {
        name
    };
    let path = os::join(&machine.view.vendors.folder.path, &name);
    let write = Action::write(&path, icds::line_for(machine, driver));
    let fix = Fix::likely(format!("Create the ICD file {name} for {stem}"), [write])
        .confidence(confidence);
    if container.is_some() {
        return fix
            .note("A new container starts without this file, unless you add it to the image.");
    }
    fix
}
