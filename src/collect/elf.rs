//! Reads ELF files as the dynamic linker does: through program headers and the dynamic table.
//! Section headers may be stripped or cut off, and the pages of a 200 MB library are never touched.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use goblin::container::Ctx;
use goblin::elf::symver::{VER_FLG_BASE, VER_FLG_WEAK, VerdefSection, VerneedSection};
use goblin::elf::{
    Dynamic, Elf, ProgramHeader, SectionHeader, dynamic, header, program_header, section_header,
};
use goblin::options::ParseOptions;
use memchr::memmem;
use memmap2::Mmap;

use super::Root;
use crate::facts::{LibraryRole, LibraryState};
use crate::plumbing::lock;

/// Far above any real file, and keeps a forged table from costing time or memory.
const MAX_ENTRIES: usize = 1024;
const MAX_STRING_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Architecture {
    pub machine: u16,
    pub wide: bool,
}

impl Architecture {
    pub fn name(self) -> String {
        match (self.machine, self.wide) {
            (header::EM_X86_64, true) => "x86_64".into(),
            (header::EM_386, _) => "i386".into(),
            (header::EM_AARCH64, _) => "aarch64".into(),
            (machine, wide) => {
                format!(
                    "{} ({}-bit)",
                    header::machine_to_str(machine).to_lowercase(),
                    if wide { 64 } else { 32 }
                )
            }
        }
    }

    /// The architecture of this binary, and so of the probes.
    pub fn native() -> Self {
        let machine = match std::env::consts::ARCH {
            "x86_64" => header::EM_X86_64,
            "x86" => header::EM_386,
            "aarch64" => header::EM_AARCH64,
            "arm" => header::EM_ARM,
            "powerpc64" => header::EM_PPC64,
            "riscv64" => header::EM_RISCV,
            "s390x" => header::EM_S390,
            "loongarch64" => header::EM_LOONGARCH,
            _ => header::EM_NONE,
        };
        Self {
            machine,
            wide: cfg!(target_pointer_width = "64"),
        }
    }

    pub fn of(bytes: &[u8]) -> Option<Self> {
        let header = Elf::parse_header(bytes).ok()?;
        Some(Self {
            machine: header.e_machine,
            wide: header.container().ok()?.is_big(),
        })
    }
}

#[derive(Debug, Default)]
pub struct Object {
    pub state: LibraryState,
    pub architecture: Option<Architecture>,
    pub shared: bool,
    /// The dynamic linker that a program names.
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub no_default_folders: bool,
    pub defined_versions: Vec<String>,
    /// Library name and tag. Weak needs are left out, since they are not fatal.
    pub needed_versions: Vec<(String, String)>,
    pub version_table: bool,
}

struct Tables<'a> {
    dynamic: Dynamic,
    strings: &'a [u8],
    interpreter: Option<String>,
    context: Ctx,
}

impl<'a> Tables<'a> {
    fn read(bytes: &'a [u8]) -> Result<Option<Self>, LibraryState> {
        let header = Elf::parse_header(bytes).map_err(|_| {
            let could_be_the_start =
                bytes.len() < 64 && bytes.iter().zip(header::ELFMAG).all(|(a, b)| a == b);
            if could_be_the_start {
                LibraryState::Truncated
            } else {
                LibraryState::Corrupt
            }
        })?;
        let (Ok(container), Ok(endianness), header::ET_EXEC | header::ET_DYN) =
            (header.container(), header.endianness(), header.e_type)
        else {
            return Err(LibraryState::Corrupt);
        };
        let context = Ctx::new(container, endianness);
        let segments = ProgramHeader::parse(
            bytes,
            header.e_phoff as usize,
            header.e_phnum.into(),
            context,
        )
        .map_err(|_| LibraryState::Truncated)?;
        for segment in segments
            .iter()
            .filter(|segment| segment.p_type == program_header::PT_LOAD)
        {
            if segment.p_offset.saturating_add(segment.p_filesz) > bytes.len() as u64 {
                return Err(LibraryState::Truncated);
            }
        }
        // goblin adds these without checking.
        if segments
            .iter()
            .any(|segment| segment.p_offset.checked_add(segment.p_memsz).is_none())
        {
            return Err(LibraryState::Corrupt);
        }
        let Some(dynamic) =
            Dynamic::parse(bytes, &segments, context).map_err(|_| LibraryState::Corrupt)?
        else {
            return Ok(None);
        };
        let strings = bytes
            .get(dynamic.info.strtab..)
            .and_then(|rest| rest.get(..dynamic.info.strsz));
        let strings = strings
            .filter(|strings| !strings.is_empty())
            .ok_or(LibraryState::Corrupt)?;
        let interpreter = segments
            .iter()
            .find(|segment| segment.p_type == program_header::PT_INTERP);
        let interpreter =
            interpreter.and_then(|segment| c_string(bytes, segment.p_offset as usize));
        Ok(Some(Self {
            dynamic,
            strings,
            interpreter,
            context,
        }))
    }

    fn string(&self, offset: usize) -> Option<String> {
        c_string(self.strings, offset)
    }

    fn values(&self, tag: u64) -> impl Iterator<Item = u64> {
        let entries = self
            .dynamic
            .dyns
            .iter()
            .filter(move |entry| entry.d_tag == tag);
        entries.map(|entry| entry.d_val).take(MAX_ENTRIES)
    }

    fn strings(&self, tag: u64) -> impl Iterator<Item = String> {
        self.values(tag)
            .filter_map(|offset| self.string(offset as usize))
    }

    /// goblin finds version tables through section headers only, so it gets one made from the
    /// dynamic table.
    fn section(
        &self,
        sh_type: u32,
        offset: u64,
        count_tag: u64,
        file_size: usize,
    ) -> Vec<SectionHeader> {
        let header = |count: u64| SectionHeader {
            sh_type,
            sh_offset: offset,
            sh_size: (file_size as u64).saturating_sub(offset),
            sh_info: count.min(MAX_ENTRIES as u64) as u32,
            ..SectionHeader::default()
        };
        self.values(count_tag)
            .next()
            .filter(|_| offset != 0)
            .map(header)
            .into_iter()
            .collect()
    }

    fn defined_versions(&self, bytes: &[u8]) -> Option<Vec<String>> {
        let offset = self.dynamic.info.verdef;
        let headers = self.section(
            section_header::SHT_GNU_VERDEF,
            offset,
            dynamic::DT_VERDEFNUM,
            bytes.len(),
        );
        let section = VerdefSection::parse(bytes, &headers, self.context).ok()??;
        let tags = section
            .iter()
            .filter(|definition| definition.vd_flags & VER_FLG_BASE == 0);
        Some(
            tags.filter_map(|definition| self.string(definition.iter().next()?.vda_name))
                .collect(),
        )
    }

    fn needed_versions(&self, bytes: &[u8]) -> Option<Vec<(String, String)>> {
        let offset = self.dynamic.info.verneed;
        let headers = self.section(
            section_header::SHT_GNU_VERNEED,
            offset,
            dynamic::DT_VERNEEDNUM,
            bytes.len(),
        );
        let section = VerneedSection::parse(bytes, &headers, self.context).ok()??;
        let mut needs = Vec::new();
        for need in section.iter() {
            let file = self.string(need.vn_file)?;
            let tags = need
                .iter()
                .take(MAX_ENTRIES - needs.len())
                .filter(|tag| tag.vna_flags & VER_FLG_WEAK == 0);
            needs.extend(tags.filter_map(|tag| Some((file.clone(), self.string(tag.vna_name)?))));
        }
        Some(needs)
    }
}

fn c_string(table: &[u8], offset: usize) -> Option<String> {
    let rest = table.get(offset..)?;
    let string = CStr::from_bytes_until_nul(rest.get(..MAX_STRING_BYTES).unwrap_or(rest)).ok()?;
    Some(stfu8::encode_u8(string.to_bytes()))
}

pub fn parse(bytes: &[u8]) -> Object {
    let architecture = Architecture::of(bytes);
    let tables = match Tables::read(bytes) {
        Ok(Some(tables)) => tables,
        Ok(None) => {
            return Object {
                architecture,
                ..Object::default()
            };
        }
        Err(state) => {
            return Object {
                state,
                architecture,
                ..Object::default()
            };
        }
    };
    let flags = tables.dynamic.info.flags_1;
    Object {
        state: LibraryState::Sound,
        architecture,
        shared: flags & dynamic::DF_1_PIE == 0,
        interpreter: tables.interpreter.clone(),
        soname: tables.strings(dynamic::DT_SONAME).next(),
        needed: tables.strings(dynamic::DT_NEEDED).collect(),
        rpath: tables.strings(dynamic::DT_RPATH).next(),
        runpath: tables.strings(dynamic::DT_RUNPATH).next(),
        no_default_folders: flags & dynamic::DF_1_NODEFLIB != 0,
        defined_versions: tables.defined_versions(bytes).unwrap_or_default(),
        needed_versions: tables.needed_versions(bytes).unwrap_or_default(),
        version_table: tables.values(dynamic::DT_VERSYM).next().is_some(),
    }
}

pub fn role(bytes: &[u8]) -> LibraryRole {
    // Loaders are small, and a driver's pages are better left unread.
    const MAX_LOADER_BYTES: usize = 2 << 20;
    let has = |haystack: &[u8], text: &str| memmem::find(haystack, text.as_bytes()).is_some();
    match Tables::read(bytes) {
        Ok(Some(tables)) if has(tables.strings, "clGetExtensionFunctionAddress\0") => {
            let reads_icds = bytes.len() < MAX_LOADER_BYTES && has(bytes, "OpenCL/vendors");
            match symbols(bytes).defined {
                exports if reads_icds && exports.contains("clGetPlatformIDs") => {
                    LibraryRole::Loader
                }
                exports if exports.contains("clGetExtensionFunctionAddress") => LibraryRole::Driver,
                _ => LibraryRole::Other,
            }
        }
        _ => LibraryRole::Other,
    }
}

/// The OpenCL functions in a dynamic symbol table.
#[derive(Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    /// Weak references are left out, since they are not fatal.
    pub undefined: BTreeSet<String>,
}

pub fn symbols(bytes: &[u8]) -> Symbols {
    let mut found = Symbols::default();
    let (Ok(Some(_)), Ok(elf)) = (
        Tables::read(bytes),
        Elf::parse_with_opts(bytes, &ParseOptions::permissive()),
    ) else {
        return found;
    };
    for symbol in &elf.dynsyms {
        let name = elf.dynstrtab.get_at(symbol.st_name).unwrap_or_default();
        if !name
            .strip_prefix("cl")
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        {
            continue;
        }
        if symbol.st_shndx != section_header::SHN_UNDEF as usize {
            found.defined.insert(name.into());
        } else if symbol.st_bind() != goblin::elf::sym::STB_WEAK {
            found.undefined.insert(name.into());
        }
    }
    found
}

#[allow(unsafe_code)]
pub fn map(root: &Root, path: &str) -> Option<Mmap> {
    // SAFETY: the map is read-only and short-lived. A library rewritten in place meanwhile would
    // equally break every running program that uses it.
    unsafe { Mmap::map(&root.open(path)?) }.ok()
}

/// Parses each file once.
#[derive(Default)]
pub struct Objects {
    parsed: Mutex<HashMap<String, Arc<Object>>>,
    roles: Mutex<HashMap<String, LibraryRole>>,
}

impl Objects {
    pub fn get(&self, root: &Root, real_path: &str) -> Arc<Object> {
        let unmappable = || Object {
            state: LibraryState::Corrupt,
            ..Object::default()
        };
        let read = || Arc::new(map(root, real_path).map_or_else(unmappable, |bytes| parse(&bytes)));
        let mut parsed = lock(&self.parsed);
        parsed.entry(real_path.into()).or_insert_with(read).clone()
    }

    pub fn role(&self, root: &Root, real_path: &str) -> LibraryRole {
        let read = || {
            map(root, real_path)
                .map(|bytes| role(&bytes))
                .unwrap_or_default()
        };
        let mut roles = lock(&self.roles);
        *roles.entry(real_path.into()).or_insert_with(read)
    }
}
