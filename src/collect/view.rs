//! Puts a view together: the loader that a process gets, and the drivers that this loader will try.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::linker::Linker;
use super::loading::{Entry, Loaded};
use super::vendors::{self, Entries, Overlay};
use super::{Environment, Machine, Subject, cache_folder, disk_search, loader};
use crate::checks::data::Runtime;
use crate::facts::{
    Change, Icd, LINK_NAME, LOADER_NAME, Library, Linked, Loader, LoaderFamily, LoaderTraits, Program, Role,
    View, os,
};

/// A view, with what a probe needs to put a child process in the same position.
pub struct Scene {
    pub view: View,
    pub program: Option<Program>,
    pub environment: Environment,
    /// The loader, as the child is to open it.
    pub loader: String,
    /// Libraries that the child must open by path, because its own ld.so would choose others.
    pub pinned: Vec<String>,
    /// The ICD files differ from those on disk.
    pub imitates_files: bool,
    /// A child of this binary can load what the view describes.
    pub native: bool,
}

impl Machine {
    /// The machine as found or, with `changes`, as it would be after them.
    pub fn scene(&self, subject: Option<&Subject>, changes: &[Change]) -> Scene {
        let (environment, overlay) = self.imitate(changes);
        let architecture = subject.map_or(self.linker_config.architecture, |subject| subject.architecture);
        let mut linker = Linker::new(self, &environment, architecture, &overlay.hidden);
        let process = subject.map(|subject| subject.load(&mut linker));
        let (name, caller) = process.as_ref().and_then(|process| process.request.clone()).unzip();

        let program = process.as_ref().map(|process| &process.program);
        let is_linked = program.and_then(|program| program.usage.as_ref()).is_none_or(|usage| usage.linked);
        let entry = if is_linked { Entry::Linked } else { Entry::Dlopen };
        let (linked, files) = linker.open(name.as_deref().unwrap_or(LOADER_NAME), caller.clone(), entry);
        let copies = linked.lookup.sound().into_iter().chain(&linked.lookup.shadowed);
        let traits = copies.map(|copy| (copy.path.clone(), loader::traits(&linker, copy))).collect();
        let loader = Loader { link: linker.lookup(LINK_NAME, caller.as_deref()), linked, traits };
        let standard = standard_traits();
        let traits = loader.in_use().map_or(&standard, |(_, traits)| traits);
        let reader =
            vendors::Reader { root: &self.root, environment: &environment, overlay: &overlay, traits };
        // The loader in PyOpenCL's wheel also reads a folder inside the package.
        let bundled = caller.as_ref().filter(|_| traits.honours.contains("PYOPENCL_HOME"));
        let bundled = bundled.map(|caller| os::join(os::parent(&caller.library.path), ".libs"));
        let listing = reader.list(bundled.as_deref());

        let mut drivers =
            Drivers { linker: &linker, caller: files.first().cloned(), opened: HashMap::new(), files };
        let icds = drivers.link(listing.active);
        let pinned = drivers.pinned(subject.is_some());
        let has_pocl = icds.iter().any(|icd| Runtime::of_icd(icd) == Some(Runtime::Pocl));
        let by_path = subject.is_some() || linker.diverted.borrow().contains(LOADER_NAME);
        let chosen = loader.linked.lookup.chosen.as_ref().filter(|_| by_path);
        Scene {
            loader: chosen.map_or(LOADER_NAME, |library| &library.path).to_owned(),
            imitates_files: !overlay.written.is_empty()
                || icds.iter().any(|icd| pinned_driver(icd, &pinned).is_some())
                || overlay.hidden.iter().any(|path| !path.contains(".so")),
            pinned,
            native: self.root.is_live()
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
                probe: None,
                icds,
                loader,
            },
            environment,
        }
    }

    fn imitate(&self, changes: &[Change]) -> (Environment, Overlay) {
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

/// The path to put in a child's ICD file. The bare name finds a pinned driver only if it is its soname.
pub fn pinned_driver<'a>(icd: &Icd, pinned: &'a [String]) -> Option<&'a String> {
    let driver = icd.driver().filter(|driver| icd.is_well_formed() && driver.soname != icd.requested)?;
    pinned.iter().find(|path| **path == driver.path)
}

/// With no loader, ICD files are judged by the rules of the one that a distribution would install.
fn standard_traits() -> LoaderTraits {
    let honours = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].map(String::from).into();
    LoaderTraits { family: LoaderFamily::OclIcd, honours, ..LoaderTraits::default() }
}

struct Drivers<'a> {
    linker: &'a Linker<'a>,
    /// The loader: it is what calls dlopen, so its RPATH counts.
    caller: Option<Rc<Loaded>>,
    opened: HashMap<String, (Linked, Vec<Linked>)>,
    files: Vec<Rc<Loaded>>,
}

impl Drivers<'_> {
    fn link(&mut self, entries: Entries) -> Vec<Icd> {
        let link = |(icd, meant): (Icd, Option<String>)| match meant.map(|name| self.open(name)) {
            Some((library, companions)) => Icd { library: Some(library), companions, ..icd },
            None => icd,
        };
        entries.into_iter().map(link).collect()
    }

    fn open(&mut self, name: String) -> (Linked, Vec<Linked>) {
        if let Some(known) = self.opened.get(&name) {
            return known.clone();
        }
        let (mut linked, files) = self.linker.open(&name, self.caller.clone(), Entry::Dlopen);
        // dlsym also searches what a library needs, and Mali's ICD file names an empty wrapper.
        let mut roles = files.iter().map(|file| self.linker.with_role(file.library.clone()).role).enumerate();
        let role = roles.find(|(depth, role)| *role == Role::Driver || *depth == 0 && *role == Role::Loader);
        let role = role.map(|(_, role)| role).unwrap_or_default();
        linked.lookup.chosen = linked.lookup.chosen.map(|library| Library { role, ..library });
        let mut companions = Vec::new();
        if let (Some(driver), Some(runtime)) = (files.first(), Runtime::of_library(&name)) {
            for alternatives in runtime.companions(&driver.library.real_path) {
                let is_there = |name: &&String| self.linker.lookup(name, Some(driver)).chosen.is_some();
                // Reading a whole driver is too slow for every run.
                let by_mention = || {
                    let path = &driver.library.real_path;
                    self.linker.machine.root.strings_in(path, alternatives).first().copied()
                };
                let name = alternatives.iter().find(is_there).or_else(by_mention).or(alternatives.first());
                companions
                    .extend(name.map(|name| self.linker.open(name, Some(driver.clone()), Entry::Dlopen).0));
            }
        }
        self.files.extend(files);
        self.opened.entry(name).or_insert((linked, companions)).clone()
    }

    /// Dependencies first.
    fn pinned(&self, for_program: bool) -> Vec<String> {
        // The child has these already, and a second copy would only do harm.
        const BASE: [&str; 6] = ["libc", "libm", "libdl", "libpthread", "librt", "libgcc_s"];
        let diverted = self.linker.diverted.borrow();
        let ours = self.files.iter().map(|file| file.library.path.as_str()).collect_vec();
        let is_from_program =
            |file: &Rc<Loaded>| file.library.via.owner().is_some_and(|owner| !ours.contains(&owner));
        let program_matters = for_program && self.files.iter().any(is_from_program);
        let differs = |file: &&Rc<Loaded>| {
            let (name, stem) = (os::file_name(&file.library.path), os::library_stem(&file.library.path));
            // A file that is opened by its path inherits no RPATH, not even a driver's.
            (program_matters && file.library.via.owner().is_some() || diverted.contains(name))
                && !BASE.contains(&stem)
                && !stem.starts_with("libOpenCL")
        };
        self.files.iter().rev().filter(differs).map(|file| file.library.path.clone()).unique().collect()
    }
}
