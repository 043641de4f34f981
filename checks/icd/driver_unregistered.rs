use itertools::Itertools;

use super::naming;
use crate::checks::data::Runtime;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Confidence, Finding, Fix, Target};
use crate::facts::{Icd, Kind, Library, Role, os};

pub fn run(case: &Case) -> Vec<Finding> {
    let view = case.view;
    if view.vendors.folder.is_denied()
        || view.vendors.variable.is_some() && view.vendors.folder.kind != Kind::Folder
    {
        return Vec::new();
    }
    // A trial that disables a driver is not to be told to bring it back.
    let files = [view, &case.facts.view]
        .into_iter()
        .flat_map(|view| [&view.icds, &view.ignored_files, &view.icds_elsewhere])
        .flatten()
        .collect_vec();
    let is_named = |library: &&Library| {
        let (runtime, stem) = (Runtime::of_library(&library.path), os::library_stem(&library.path));
        let by_runtime = |file: &&Icd| {
            runtime.is_some()
                && (Runtime::of_icd(file) == runtime || Runtime::of_icd_file(file.path()) == runtime)
        };
        files.iter().any(|file| by_runtime(file) || file.library_name().map(os::library_stem) == Some(stem))
    };
    let may_serve = |file: &&Icd| {
        !Runtime::of_icd(file).is_some_and(Runtime::needs_gpu)
            && (file.driver().is_some() || Runtime::of_icd(file).is_some() || file.file.is_denied())
    };
    let mut wants_any = !case.has_prospect() && !files.iter().any(may_serve);
    let searches_disk = wants_any || case.ailing_cards().any(|card| card.icds.is_empty());
    let on_disk = if searches_disk { case.libraries("lib*cl*.so*") } else { &[] };
    let on_disk = on_disk.iter().map(|found| &found.library).filter(|library| library.role == Role::Driver);
    let drivers = view.drivers_on_path.iter().chain(on_disk).filter(|library| !is_named(library));

    let mut findings = Vec::new();
    for library in drivers.unique_by(|library| os::library_stem(&library.path)) {
        let runtime = Runtime::of_library(&library.path);
        let mut targets = remedies::gpus_wanting(case, runtime);
        // Sandboxes can pass NVIDIA's nodes and hide the bus.
        let has_unseen_gpu = runtime == Some(Runtime::Nvidia)
            && case.cards.is_empty()
            && case.facts.hardware.nodes.contains_key("/dev/nvidiactl");
        let is_last_hope =
            wants_any && !runtime.is_some_and(|runtime| runtime.needs_gpu() || runtime == Runtime::Oclgrind);
        wants_any &= !(is_last_hope && runtime.is_some());
        targets.extend((has_unseen_gpu || is_last_hope).then_some(Target::Anything));
        let summary = format!("{} is installed, and no ICD file names it.", library.path);
        if !targets.is_empty() {
            findings.push(
                Finding::warning(&library.path, summary)
                    .evidence(no_folder(case))
                    .fix(register(case, library, runtime))
                    .covers(targets),
            );
        } else if view.drivers_on_path.contains(library) {
            findings.push(Finding::note(&library.path, summary));
        }
    }
    findings
}

fn no_folder(case: &Case) -> Option<String> {
    let nearest = case.nearest(&case.view.vendors.folder.path)?;
    matches!(nearest.kind, Kind::File | Kind::Dangling)
        .then(|| format!("{} is {}, where the loader needs a folder.", nearest.path, nearest.kind))
}

fn register(case: &Case, library: &Library, runtime: Option<Runtime>) -> Fix {
    let stem = os::library_stem(&library.path);
    let name = runtime
        .map_or(format!("{}.icd", stem.trim_start_matches("lib")), |runtime| runtime.row().icd_file.clone());
    let action =
        Action::write(&os::join(&case.view.vendors.folder.path, &name), naming::line_for(case, library));
    let fix = Fix::likely(format!("Register {stem} in {name}"), [action]);
    let fix = fix.confidence(if runtime.is_some() { Confidence::Likely } else { Confidence::Possible });
    match case.facts.system.container {
        Some(crate::facts::Container::Apptainer) => {
            Fix::advice("Start the container with --bind /etc/OpenCL, which brings in the host's ICD files")
        }
        Some(_) => fix.note("To make it last, run the same in the image's build file."),
        None => fix,
    }
}
