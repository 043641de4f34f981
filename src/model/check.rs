//! How a check declares itself.

use super::{Device, Finding, Gpu, Inventory, Search};
use crate::facts::{Icd, Log};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckId(&'static str);

impl CheckId {
    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl std::fmt::Display for CheckId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.0)
    }
}

/// What a check's findings are to the diagnosis, which decides when it runs. A finding can fold
/// under one of an earlier role, or of the same role and an earlier [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// There is nothing to diagnose, or the process's own surroundings hide a machine that works.
    /// If it fires, no other check runs: they would blame the machine.
    Premise,
    /// A fault that the facts show directly.
    Cause,
    /// A cause that trials find. It runs only while a symptom has no cause nearer the root.
    SearchedCause,
    /// A cause that messages or packages suggest. It runs only if the search finds none.
    SuspectedCause,
    /// What a program meets, whatever the cause.
    Symptom,
    /// What follows from any symptom.
    Aftereffect,
    /// A check that runs only if no other finds anything.
    LastResort,
}

/// Where a fault lies on the way from a program to a correct result. The earlier is nearer the
/// root, and its fix comes first when all else is equal. Within one link, checks go by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// The program's own file.
    Program,
    /// libOpenCL.so.1.
    Loader,
    /// The bare name libOpenCL.so.
    BareName,
    /// What else the program needs to start.
    ProgramLibraries,
    /// Where the loader looks for ICD files.
    VendorsFolder,
    /// The kernel module that holds the GPU.
    KernelDriver,
    /// What else the runtime needs of the kernel: the same version, nvidia_uvm.
    KernelInterface,
    /// Whether the device nodes are there, and open.
    DeviceNode,
    /// Whether an ICD file is a file, and can be read.
    IcdFile,
    /// An ICD file's name, and what it says.
    IcdText,
    /// The library that an ICD file names.
    DriverLibrary,
    /// Whether each driver is registered, and only once.
    Registration,
    /// The libraries that a driver needs to load.
    Dependencies,
    /// The files that a driver opens later, such as its compiler.
    DriverParts,
    /// Whether a runtime that serves the GPU is installed.
    Runtime,
    /// What keeps a fitting runtime from serving the GPU in full.
    RuntimeSupport,
    /// What the process is allowed. Under a tight limit any other trial can pass by chance.
    Limits,
    /// The process's folders, mounts and umask.
    Surroundings,
    /// Variables.
    Settings,
    /// The program's own settings and rules.
    ProgramChoice,
    /// The driver's own code, as it runs.
    Driver,
    /// Compiling a kernel.
    Build,
    /// Launching it, and reading the result.
    Run,
    /// Several drivers in one process.
    Coexistence,
    /// What a program ends up with: no GPU, no device, no platform.
    Outcome,
}

/// A check's function, by what it is called for. One that takes a [`Search`] may ask for trials, and for what is still unexplained.
#[derive(Clone, Copy)]
pub enum Rule {
    One(fn(&Inventory) -> Option<Finding>),
    Many(fn(&Inventory) -> Vec<Finding>),
    EachIcd(fn(&Inventory, &Icd) -> Option<Finding>),
    /// Each ICD file that gave no platform.
    EachSilentIcd(fn(&Inventory, &Icd) -> Option<Finding>),
    EachDevice(fn(&Inventory, &Device) -> Option<Finding>),
    /// Each GPU that is this process's to use, and is not known to work.
    EachFailingGpu(fn(&Inventory, &Gpu) -> Option<Finding>),
    /// Each of those that no platform even lists.
    EachUnlistedGpu(fn(&Inventory, &Gpu) -> Option<Finding>),
    SearchOne(fn(&Inventory, &Search) -> Option<Finding>),
    SearchMany(fn(&Inventory, &Search) -> Vec<Finding>),
}

impl Rule {
    pub fn run(self, machine: &Inventory, search: &Search) -> Vec<Finding> {
        fn each<T>(
            all: impl Iterator<Item = T>,
            rule: impl Fn(T) -> Option<Finding>,
        ) -> Vec<Finding> {
            all.filter_map(rule).collect()
        }
        match self {
            Self::One(rule) => Vec::from_iter(rule(machine)),
            Self::Many(rule) => rule(machine),
            Self::EachIcd(rule) => each(machine.view.icds.iter(), |icd| rule(machine, icd)),
            Self::EachSilentIcd(rule) => each(machine.silent_icds(), |icd| rule(machine, icd)),
            Self::EachDevice(rule) => each(machine.devices.iter(), |device| rule(machine, device)),
            Self::EachFailingGpu(rule) => {
                each(machine.gpus_not_working(), |gpu| rule(machine, gpu))
            }
            Self::EachUnlistedGpu(rule) => each(machine.unlisted_gpus(), |gpu| rule(machine, gpu)),
            Self::SearchOne(rule) => Vec::from_iter(rule(machine, search)),
            Self::SearchMany(rule) => rule(machine, search),
        }
    }
}

#[derive(Clone, Copy)]
pub struct LogRule {
    pub priority: u8,
    pub run: fn(&Inventory, &Log) -> Vec<Finding>,
}

/// A check with no rule fires only through the rules for messages that name it.
#[derive(Clone, Copy)]
pub struct Check {
    pub id: CheckId,
    pub role: Role,
    pub link: Link,
    /// The page that `explain` prints. Its first line is a heading that stands alone.
    pub page: &'static str,
    pub machine_rule: Option<Rule>,
    pub log_rule: Option<LogRule>,
    /// Its notes answer what the user is likely to be asking, so they are not kept for -v.
    pub prominent: bool,
    /// The check's warnings are what makes `--kernel` fail the run.
    pub gates_kernel: bool,
    /// The check has no rule: it reports a `--require` that no repair would meet.
    pub judges_requirements: bool,
    /// The folder below `checks/` that holds it.
    pub folder: &'static str,
}

impl Check {
    pub const fn premise(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::Premise, link)
    }

    pub const fn cause(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::Cause, link)
    }

    pub const fn searched_cause(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::SearchedCause, link)
    }

    pub const fn suspected_cause(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::SuspectedCause, link)
    }

    pub const fn symptom(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::Symptom, link)
    }

    pub const fn aftereffect(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::Aftereffect, link)
    }

    pub const fn last_resort(id: &'static str, link: Link) -> Self {
        Self::new(id, Role::LastResort, link)
    }

    const fn new(id: &'static str, role: Role, link: Link) -> Self {
        Self {
            id: CheckId(id),
            role,
            link,
            page: "",
            folder: "",
            machine_rule: None,
            log_rule: None,
            prominent: false,
            gates_kernel: false,
            judges_requirements: false,
        }
    }

    pub const fn with_page(mut self, folder: &'static str, page: &'static str) -> Self {
        (self.folder, self.page) = (folder, page);
        self
    }

    pub const fn rule(mut self, rule: Rule) -> Self {
        self.machine_rule = Some(rule);
        self
    }

    /// `priority` ranks its findings among those of the rules for messages.
    pub const fn reads_log(
        mut self,
        priority: u8,
        run: fn(&Inventory, &Log) -> Vec<Finding>,
    ) -> Self {
        self.log_rule = Some(LogRule { priority, run });
        self
    }

    pub const fn prominent(mut self) -> Self {
        self.prominent = true;
        self
    }

    pub const fn gates_kernel(mut self) -> Self {
        self.gates_kernel = true;
        self
    }

    pub const fn judges_requirements(mut self) -> Self {
        self.judges_requirements = true;
        self
    }

    pub fn headline(&self) -> &'static str {
        self.page
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }
}
