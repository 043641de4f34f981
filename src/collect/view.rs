//! Puts a view together: the loader that a process gets, and the drivers that this loader will try.

use std::collections::HashMap;

use super::drivers::Drivers;
use super::linker::Linker;
use super::loading::Entry;
use super::vendors::{self, Overlay};
use super::{Collector, Subject, cache_folder, disk_search, loader, system};
use crate::facts::Environment;
use crate::facts::{
    Change, LINK_NAME, LOADER_NAME, Loader, LoaderFamily, LoaderTraits, LoaderVariable, ProbeSetup,
    View, os,
};
use crate::tables::Runtime;

const NIXOS_VENDORS: &str = "/run/opengl-driver/etc/OpenCL/vendors";

impl Collector {
    /// The machine as found or, with `changes`, as it would be after them.
    pub fn probe_setup(&self, subject: Option<&Subject>, changes: &[Change]) -> ProbeSetup {
        let (environment, overlay) = self.with_changes(changes);
        let mut restrictions = self.restrictions.clone();
        changes.iter().for_each(|change| restrictions.apply(change));
        let architecture = subject.map_or(self.linker_config.architecture, |subject| {
            subject.architecture
        });
        let mut linker = Linker::new(self, &environment, architecture, &overlay.hidden);
        let process = subject.map(|subject| subject.load(&mut linker));
        let (name, caller) = process
            .as_ref()
            .and_then(|process| process.request.clone())
            .unzip();

        let program = process.as_ref().map(|process| &process.program);
        let is_linked = program
            .and_then(|program| program.usage.as_ref())
            .is_none_or(|usage| usage.linked);
        let entry = if is_linked {
            Entry::Linked
        } else {
            Entry::Dlopen
        };
        // On NixOS no loader is on the path, by design: each program has one in the store.
        let is_in_store = subject.is_none()
            && linker.lookup(LOADER_NAME, None).chosen.is_none()
            && system::is_nixos(&self.root);
        let name = if is_in_store {
            loader::in_nix_store(&linker)
        } else {
            name
        };
        let (linked, files) = linker.open(
            name.as_deref().unwrap_or(LOADER_NAME),
            caller.clone(),
            entry,
        );
        let copies = linked
            .lookup
            .sound()
            .into_iter()
            .chain(&linked.lookup.shadowed);
        let traits = copies
            .map(|copy| (copy.path.clone(), loader::traits(&linker, copy)))
            .collect();
        let loader = Loader {
            link: linker.lookup(LINK_NAME, caller.as_deref()),
            linked,
            traits,
        };
        let mut standard = standard_traits();
        standard.default_folder = is_in_store.then(|| NIXOS_VENDORS.into());
        let traits = loader.in_use().map_or(&standard, |(_, traits)| traits);
        let reader = vendors::Reader {
            root: &self.root,
            environment: &environment,
            overlay: &overlay,
            traits,
        };
        // The loader in PyOpenCL's wheel also reads a folder inside the package.
        let bundled = caller
            .as_ref()
            .filter(|_| traits.honours.contains(&LoaderVariable::PyopenclHome));
        let bundled = bundled.map(|caller| os::join(os::parent(&caller.library.path), ".libs"));
        let listing = reader.list(bundled.as_deref());

        let for_program = subject.is_some();
        let mut drivers = Drivers {
            linker: &linker,
            loader: &files,
            for_program,
            opened: HashMap::new(),
        };
        let icds = drivers.link(listing.active);
        let driver_pins = drivers
            .opened
            .iter()
            .map(|(name, opened)| (name.clone(), opened.pins.clone()))
            .collect();
        let has_pocl = icds.iter().any(|icd| icd.is_of(Runtime::Pocl));
        let by_path =
            subject.is_some() || is_in_store || linker.diverted.borrow().contains(LOADER_NAME);
        let chosen = loader.linked.lookup.chosen.as_ref().filter(|_| by_path);
        ProbeSetup {
            loader: chosen
                .map_or(LOADER_NAME, |library| &library.path)
                .to_owned(),
            has_changed_files: !overlay.written.is_empty()
                || overlay.hidden.iter().any(|path| !path.contains(".so")),
            pinned: drivers.pins(&files),
            driver_pins,
            leaves_folder: changes.contains(&Change::LeaveFolder),
            native: self.root.is_live()
                && (!is_in_store || name.is_some())
                && architecture == self.linker_config.architecture
                && program.is_none_or(|program| program.own_linker.is_none()),
            program: process.map(|process| process.program),
            view: View {
                variables: environment.recorded(),
                vendors: listing.vendors,
                ignored_files: drivers.link(listing.ignored),
                icds_elsewhere: drivers.link(listing.elsewhere),
                drivers_on_path: disk_search::drivers_on_path(&linker),
                pocl_cache: (has_pocl && self.root.is_live())
                    .then(|| cache_folder::pocl(&self.root, &environment)),
                linker_on_path: environment.which(&self.root, "ld").is_some(),
                restrictions,
                probe: None,
                icds,
                loader,
            },
            environment,
        }
    }

    fn with_changes(&self, changes: &[Change]) -> (Environment, Overlay) {
        let (mut environment, mut overlay) = (self.environment.clone(), Overlay::default());
        for change in changes {
            environment.apply(change);
            if let Change::Write { path, content } = change {
                overlay.hidden.remove(path);
                overlay.written.insert(path.clone(), content.clone());
            } else if let Change::Hide { path } = change {
                overlay.hidden.insert(path.clone());
            }
        }
        (environment, overlay)
    }
}

/// With no loader, ICD files are judged by the rules of the one that a distribution would install.
fn standard_traits() -> LoaderTraits {
    let honours = [
        LoaderVariable::OclIcdVendors,
        LoaderVariable::OpenclVendorPath,
    ]
    .into();
    LoaderTraits {
        family: LoaderFamily::OclIcd,
        honours,
        ..LoaderTraits::default()
    }
}
