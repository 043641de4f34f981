//! Works out how a program comes by its loader, without running it.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, bail};
use itertools::Itertools;

use super::elf::{self, Architecture};
use super::linker::Linker;
use super::loading::{Entry, Loaded};
use super::{Collector, Root, profiles, python};
use crate::facts::{
    Kind, LINK_NAME, LOADER_NAME, Library, LibraryState, Lookup, Program, Request, Unmet, Usage,
    Via, os,
};

/// The kernel's limit on interpreters that are scripts themselves.
const MAX_INTERPRETERS: usize = 5;

pub struct Subject {
    /// As it was called: a virtual environment is found from here, not from the link's target.
    pub path: String,
    pub real_path: String,
    script: Option<String>,
    pub architecture: Architecture,
    /// How it was seen to ask for the loader, which outranks what its files suggest.
    pub seen: Option<Request>,
}

pub(super) struct Process {
    pub program: Program,
    /// The name under which the loader is asked for, and the file that asks.
    pub request: Option<(String, Rc<Loaded>)>,
}

impl Subject {
    pub fn find(collector: &Collector, name: &str) -> anyhow::Result<Self> {
        let root = &collector.root;
        let mut path = locate(collector, name)?;
        let mut script = None;
        for _ in 0..MAX_INTERPRETERS {
            let info = root.inspect(&path);
            let Some(head) = root.head(&path, 256) else {
                let problem = if info.kind == Kind::File {
                    "not readable by you".into()
                } else {
                    info.kind.to_string()
                };
                bail!("cannot examine {path}: it is {problem}");
            };
            if let Some(interpreter) = interpreter(&head) {
                let found = locate(collector, &interpreter)
                    .with_context(|| format!("cannot run the script {path}"))?;
                script.get_or_insert(std::mem::replace(&mut path, found));
                continue;
            }
            let object = collector.objects.get(root, &info.real_path);
            return match (object.state, object.architecture) {
                (LibraryState::Sound, Some(architecture)) => Ok(Self {
                    path,
                    real_path: info.real_path,
                    script,
                    architecture,
                    seen: None,
                }),
                (LibraryState::Truncated, _) if !head.is_empty() => {
                    bail!("{path} is incomplete: copy or install it again")
                }
                _ => bail!(
                    "{path} is not a program, a shared library or a script that starts with #!"
                ),
            };
        }
        bail!("{name} is a script whose interpreters are all scripts too")
    }

    /// The interpreter of the active conda or virtual environment, or else that environment's own
    /// loader.
    pub fn of_active_environment(collector: &Collector) -> Option<Self> {
        let prefix = collector
            .environment
            .non_empty("VIRTUAL_ENV")
            .or(collector.environment.non_empty("CONDA_PREFIX"))?;
        let loader = os::join(prefix, &format!("lib/{LOADER_NAME}"));
        let python = Self::find(collector, &os::join(prefix, "bin/python")).ok();
        let with_opencl =
            python.filter(|python| !python::extension_modules(collector, &python.path).is_empty());
        with_opencl.or_else(|| Self::find(collector, &loader).ok())
    }

    pub(super) fn load(&self, linker: &mut Linker) -> Process {
        let collector = linker.collector;
        // ld.so takes a program's $ORIGIN from /proc/self/exe, where links are resolved.
        let file = Library {
            path: self.real_path.clone(),
            real_path: self.real_path.clone(),
            ..Library::default()
        };
        let top = linker.load(&file, None, Entry::Linked);
        let closure = linker.closure(top.clone());
        let (mut files, mut unmet) = (closure.files, closure.unmet);
        for module in python::extension_modules(collector, &self.path) {
            let (linked, loaded) = linker.open(&module, Some(top.clone()), Entry::Dlopen);
            if loaded.iter().any(|file| linked_loader(file).is_some()) {
                files.extend(loaded);
                unmet.extend(linked.unmet);
                break;
            }
        }
        unmet.retain(|unmet| !is_loader(&unmet.lookup.name));
        // An image is not expected to start programs as it stands.
        let interpreter = top
            .object
            .interpreter
            .as_ref()
            .filter(|_| collector.root.is_live());
        let interpreter = interpreter.map(|path| linker.lookup(path, None));
        let own_linker = interpreter
            .iter()
            .filter_map(Lookup::sound)
            .find(|file| !is_like_ours(collector, file));
        let own_linker = own_linker.map(|file| file.path.clone());
        let absent = interpreter.filter(|lookup| lookup.sound().is_none());
        unmet.extend(absent.map(|lookup| Unmet {
            chain: top.chain(),
            lookup,
            ..Unmet::default()
        }));
        let request = if let Some(seen) = &self.seen {
            Some(seen_usage(linker, seen, &top, &files))
        } else if top.object.soname.as_deref().is_some_and(is_loader) {
            let usage = Usage {
                chain: top.chain(),
                names: vec![self.path.clone()],
                ..Usage::default()
            };
            Some((usage, top))
        } else {
            linked_usage(&collector.root, &files)
                .or_else(|| run_time_usage(&collector.root, &files))
        };
        linker.make_resident(files.get(1..).unwrap_or_default());
        let (usage, caller) = request.unzip();
        let name = usage
            .as_ref()
            .zip(caller.as_ref())
            .and_then(|(usage, caller)| {
                usage
                    .names
                    .iter()
                    .find_or_first(|name| linker.lookup(name, Some(caller)).chosen.is_some())
                    .cloned()
            });
        let script_sets = self
            .script
            .iter()
            .flat_map(|script| profiles::suspects_set_in(&collector.root, script))
            .collect();
        let (path, script, architecture) = (
            self.path.clone(),
            self.script.clone(),
            self.architecture.name(),
        );
        Process {
            program: Program {
                path,
                script,
                script_sets,
                architecture,
                usage,
                unmet,
                own_linker,
            },
            request: name.zip(caller),
        }
    }
}

/// A probe, which is a copy of this program, finds libraries as that dynamic linker would.
fn is_like_ours(collector: &Collector, linker: &Library) -> bool {
    let root = &collector.root;
    let own = root
        .real_path("/proc/self/exe")
        .map(|path| collector.objects.get(root, &path));
    let own = own.and_then(|object| root.real_path(object.interpreter.as_ref()?));
    // Under Nix each program has its own copy, and all of them search alike.
    let is_nix = |path: &str| path.starts_with("/nix/store/");
    own.is_none_or(|own| {
        own == linker.real_path
            || root.bytes(&own) == root.bytes(&linker.real_path)
            || is_nix(&own) && is_nix(&linker.real_path)
    })
}

fn locate(collector: &Collector, name: &str) -> anyhow::Result<String> {
    let on_path = (!name.contains('/'))
        .then(|| collector.environment.which(&collector.root, name))
        .flatten();
    let path = collector.root.absolute(on_path.as_deref().unwrap_or(name));
    if collector.root.inspect(&path).kind == Kind::Absent {
        bail!(
            "{name} does not exist{}",
            if name.contains('/') {
                ""
            } else {
                " here or on PATH"
            }
        );
    }
    Ok(path)
}

fn interpreter(head: &[u8]) -> Option<String> {
    let line = head
        .strip_prefix(b"#!")?
        .split(|byte| *byte == b'\n')
        .next()?;
    let mut words = line
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
        .map(stfu8::encode_u8);
    let first = words.next()?;
    if os::file_name(&first) != "env" {
        return Some(first);
    }
    words.find(|word| !word.starts_with('-') && !word.contains('='))
}

/// Wheels rename the loader that they bundle, as in `libOpenCL-1ef0e16e.so.1.0.0`.
fn is_loader(name: &str) -> bool {
    let stem = os::library_stem(name);
    stem == "libOpenCL" || stem.starts_with("libOpenCL-")
}

fn linked_loader(file: &Loaded) -> Option<&String> {
    file.object.needed.iter().find(|name| is_loader(name))
}

fn linked_usage(root: &Root, files: &[Rc<Loaded>]) -> Option<(Usage, Rc<Loaded>)> {
    let users = files
        .iter()
        .filter(|file| linked_loader(file).is_some())
        .collect_vec();
    let first = *users.first()?;
    let tags = users
        .iter()
        .flat_map(|file| &file.object.needed_versions)
        .filter(|(file, _)| is_loader(file));
    let tables = files
        .iter()
        .filter(|file| !is_loader(&file.library.path) && linked_loader(file).is_some());
    let tables = tables
        .filter_map(|file| Some(elf::symbols(&elf::map(root, &file.library.real_path)?)))
        .collect_vec();
    let own: BTreeSet<_> = tables.iter().flat_map(|table| &table.defined).collect();
    let usage = Usage {
        chain: first.chain(),
        names: vec![linked_loader(first)?.clone()],
        linked: true,
        version_tags: tags.map(|(_, tag)| tag.clone()).collect(),
        symbols: tables
            .iter()
            .flat_map(|table| &table.undefined)
            .filter(|name| !own.contains(name))
            .cloned()
            .collect(),
    };
    Some((usage, first.clone()))
}

fn seen_usage(
    linker: &Linker,
    seen: &Request,
    top: &Rc<Loaded>,
    files: &[Rc<Loaded>],
) -> (Usage, Rc<Loaded>) {
    let root = &linker.collector.root;
    let real_path = root.real_path(&seen.asker);
    let known = files
        .iter()
        .find(|file| Some(&file.library.real_path) == real_path.as_ref());
    let plug_in = || {
        Some(linker.load(
            &linker.examine(&seen.asker, Via::Path)?,
            Some(top.clone()),
            Entry::Dlopen,
        ))
    };
    let asker = known.cloned().or_else(plug_in).unwrap_or(top.clone());
    let by_link = linked_usage(root, std::slice::from_ref(&asker)).map(|(usage, _)| usage);
    let mut usage = by_link
        .filter(|usage| usage.names.contains(&seen.name))
        .unwrap_or(Usage {
            chain: asker.chain(),
            names: vec![seen.name.clone()],
            ..Usage::default()
        });
    // Where the model of ld.so cannot explain what the process got, the process is right.
    let lookup = linker.lookup(&seen.name, Some(&asker));
    if let Some(got) = seen.got.as_ref().and_then(|path| root.real_path(path))
        && !lookup
            .chosen
            .iter()
            .chain(&lookup.shadowed)
            .any(|file| file.real_path == got)
    {
        usage.names = vec![got];
    }
    (usage, asker)
}

/// A program that opens the loader at run time holds its name as a string.
fn run_time_usage(root: &Root, files: &[Rc<Loaded>]) -> Option<(Usage, Rc<Loaded>)> {
    files.iter().find_map(|file| {
        let found = root.strings_in(&file.library.real_path, &[LOADER_NAME, LINK_NAME]);
        let names = found.into_iter().map(ToString::to_string).collect_vec();
        (!names.is_empty()).then(|| {
            (
                Usage {
                    chain: file.chain(),
                    names,
                    ..Usage::default()
                },
                file.clone(),
            )
        })
    })
}
