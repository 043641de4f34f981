//! A child's environment, with the private folders that it points to.

use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempDir;

use crate::facts::{Environment, ProbeSetup};
use crate::facts::{Icd, LoaderVariable, os};
use crate::plumbing::{private_folder, temporary_folders};

/// A warm cache hides a broken compiler, and each probe would add to it.
const CACHES_OFF: [(&str, &str); 5] = [
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("CUDA_CACHE_DISABLE", "1"),
    ("NEO_CACHE_PERSISTENT", "0"),
    ("AMD_COMGR_CACHE", "0"),
    ("OCL_CODE_CACHE_ENABLE", "0"),
];

/// The folders go when this does.
pub struct Scratch {
    pub environment: Environment,
    folders: Vec<TempDir>,
}

impl Scratch {
    /// Prepares a child's environment. With `only`, the loader finds those ICDs and no others.
    pub fn new(setup: &ProbeSetup, only: Option<&[Icd]>) -> io::Result<Self> {
        let mut scratch = Self {
            environment: setup.environment.clone(),
            folders: Vec::new(),
        };
        CACHES_OFF
            .iter()
            .for_each(|(name, value)| scratch.set(name, value));
        // An empty name makes cl3 take its functions from the global scope.
        scratch.set("OPENCL_DYLIB_PATH", "");
        scratch.shield_pocl_cache(setup);
        if let Some(icds) = only {
            scratch.private_vendors(setup, icds)?;
        }
        Ok(scratch)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.environment.0.insert(name.into(), value.into());
    }

    /// PoCL leaves files behind even with its cache off. They go in a folder inside the real one,
    /// which shares its mount and its free space. If that cannot be made, PoCL meets the same
    /// obstacle.
    fn shield_pocl_cache(&mut self, setup: &ProbeSetup) {
        let cache = setup
            .view
            .pocl_cache
            .as_ref()
            .filter(|_| self.environment.get("POCL_CACHE_DIR") != Some(""));
        let place = cache.map(|cache| {
            if os::is_within(&cache.nearest.path, &cache.path) {
                &cache.path
            } else {
                &cache.nearest.path
            }
        });
        if let Some(folder) = place.and_then(|place| private_folder(os::native(place))) {
            self.set("POCL_KERNEL_CACHE", "0");
            self.set("POCL_CACHE_DIR", &os::text(folder.path()));
            self.folders.push(folder);
        }
    }

    fn private_vendors(&mut self, setup: &ProbeSetup, icds: &[Icd]) -> io::Result<()> {
        let loader = &setup.view.loader;
        if loader.in_use().is_some() && !loader.honours(LoaderVariable::OclIcdVendors) {
            return Err(ErrorKind::Unsupported.into());
        }
        let filled = temporary_folders().find(|folder| fill(folder.path(), setup, icds).is_ok());
        let folder = filled.ok_or(ErrorKind::StorageFull)?;
        // Older Khronos loaders need the final slash.
        self.set("OCL_ICD_VENDORS", &os::join(&os::text(folder.path()), ""));
        self.environment.0.remove("OCL_ICD_FILENAMES");
        self.folders.push(folder);
        Ok(())
    }
}

fn fill(folder: &Path, setup: &ProbeSetup, icds: &[Icd]) -> io::Result<()> {
    for (number, icd) in icds.iter().enumerate() {
        let path = folder.join(format!("{number:03}.icd"));
        match setup
            .pinned_driver(icd)
            .or(icd.content.as_ref())
            .or(icd.requested.as_ref())
        {
            Some(content) => std::fs::write(path, os::bytes(content))?,
            // A pipe or an unreadable file must do to the loader what the original does.
            None => std::os::unix::fs::symlink(os::native(icd.path()), path)?,
        }
    }
    Ok(())
}
