//! Loads the loader, and lists platforms and devices.

use crate::facts::{Claims, major_and_minor};
use itertools::Itertools;
use std::error::Error;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::unix::ffi::OsStrExt;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW, Symbol};
use opencl3::device::{self, Device as ClDevice};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::types::{cl_platform_id, cl_uint};

use super::{Enter, Handle, MAX_LONG_TEXT_CHARS, failed, text};
use crate::facts::{DeviceInfo, DeviceKind, Failure, LoaderFamily, PlatformInfo, Stage, os};
use crate::probe::protocol::Listing;
use crate::tables::Runtime;

const MAX_NAME_CHARS: usize = 256;

#[derive(Default)]
pub struct Found {
    pub platforms: Vec<PlatformInfo>,
    pub handles: Vec<Handle>,
    pub load_error: Option<String>,
}

/// The library stays loaded, as a linked one would.
pub fn open(name: &str, flags: c_int) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: its constructors may do anything, which is why this process is a disposable one.
    let library = unsafe { Library::open(Some(os::native(name).as_os_str()), flags) };
    library.map(ManuallyDrop::new).map_err(|error| {
        error
            .source()
            .map_or(error.to_string(), |why| why.to_string())
    })
}

fn pin(libraries: &[String]) {
    for library in libraries {
        // If this fails, the driver that needs it fails too, and that is what gets reported.
        let _ = open(library, RTLD_LAZY | RTLD_GLOBAL);
    }
}

/// A preloaded library can answer in the loader's place, with platforms of its own making.
fn answers_for_itself(loader: &Library) -> bool {
    let address = |library: &Library| {
        // SAFETY: only the address is used.
        unsafe { library.get::<*mut c_void>("clGetPlatformIDs") }
            .ok()
            .map(Symbol::into_raw)
    };
    address(loader) == address(&Library::this())
}

pub fn list(listing: &Listing, enter: Enter) -> Result<Found, Failure> {
    enter(Stage::Load);
    pin(&listing.pinned);
    // cl3 is set to look in the global scope, so calls bind as in a linked program, LD_PRELOAD
    // included.
    let loader = open(&listing.loader, RTLD_LAZY | RTLD_GLOBAL)
        .map_err(|text| Failure::message(Stage::Load, text))?;

    let is_icd_loader = listing.family != LoaderFamily::Unknown && answers_for_itself(&loader);

    enter(Stage::Platforms);
    pin(&listing.driver_pins);
    let platforms = match opencl3::platform::get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.map_err(failed(Stage::Platforms, "clGetPlatformIDs"))?,
    };
    let mut found = Found::default();
    if let Some(driver) = listing.driver.as_ref().filter(|_| platforms.is_empty()) {
        let binding = if listing.family == LoaderFamily::Khronos {
            RTLD_NOW
        } else {
            RTLD_LAZY
        };
        found.load_error = open(driver, binding).err();
    }
    for platform in platforms {
        enter(Stage::Devices);
        let listed = platform.get_devices(device::CL_DEVICE_TYPE_ALL);
        let status = listed
            .as_ref()
            .err()
            .map(|error| error.0)
            .filter(|code| *code != CL_DEVICE_NOT_FOUND);
        let ids = listed.unwrap_or_default();
        let name = text(platform.name(), MAX_NAME_CHARS);
        let keeps_context = Runtime::of_platform(&name) == Some(Runtime::Pocl);
        let devices = ids
            .iter()
            .map(|id| describe(ClDevice::new(*id)))
            .collect_vec();
        found
            .handles
            .extend(ids.into_iter().zip(&devices).map(|(device, info)| Handle {
                platform: platform.id(),
                device,
                info: info.clone(),
                keeps_context,
            }));
        found.platforms.push(PlatformInfo {
            name,
            version: text(platform.version(), MAX_NAME_CHARS),
            devices,
            status,
            library: is_icd_loader.then(|| library_of(platform.id())).flatten(),
        });
    }
    Ok(found)
}

/// The real path of the file that holds the platform's clGetPlatformInfo. Only for an ICD loader's
/// platforms.
fn library_of(platform: cl_platform_id) -> Option<String> {
    // SAFETY: under cl_khr_icd each object starts with a pointer to its dispatch table, whose
    // second entry is that function. The loader has followed the same pointers to list this
    // platform.
    let function = unsafe {
        platform
            .cast::<*const [*const c_void; 2]>()
            .as_ref()?
            .as_ref()?[1]
    };
    file_of(function)
}

/// The real path of the library that holds this address.
pub fn file_of(function: *const c_void) -> Option<String> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: dladdr takes any address. If it succeeds it has filled `found`, with a name that is
    // null or a C string, and that lasts while the library is loaded.
    let name = unsafe {
        if libc::dladdr(function, found.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(Some(found.assume_init().dli_fname).filter(|name| !name.is_null())?)
    };
    std::fs::canonicalize(OsStr::from_bytes(name.to_bytes()))
        .ok()
        .map(os::text)
}

fn describe(device: ClDevice) -> DeviceInfo {
    let extensions = text(device.extensions(), MAX_LONG_TEXT_CHARS);
    let mut info = DeviceInfo {
        name: text(device.name(), MAX_NAME_CHARS),
        kind: match device.dev_type().unwrap_or_default() & !device::CL_DEVICE_TYPE_DEFAULT {
            device::CL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            device::CL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            device::CL_DEVICE_TYPE_ACCELERATOR => DeviceKind::Accelerator,
            _ => DeviceKind::Other,
        },
        vendor: text(device.vendor(), MAX_NAME_CHARS),
        vendor_id: device.vendor_id().unwrap_or_default(),
        version: text(device.version(), MAX_NAME_CHARS),
        driver_version: text(device.driver_version(), MAX_NAME_CHARS),
        memory: device.global_mem_size().unwrap_or_default(),
        largest_buffer: device.max_mem_alloc_size().unwrap_or_default(),
        largest_work_group: device.max_work_group_size().unwrap_or_default(),
        images: device.image_support().ok(),
        binaries_only: device
            .dev_type()
            .is_ok_and(|kind| kind == device::CL_DEVICE_TYPE_CUSTOM)
            || text(device.profile(), MAX_NAME_CHARS) == "EMBEDDED_PROFILE"
                && device.compiler_available().is_ok_and(|has| !has),
        slot: pci_slot(device, &extensions),
        extensions,
        ..DeviceInfo::default()
    };
    info.claims = Some(claims(device, &info));
    info
}

/// A query of a later OpenCL than the device's is not made: some drivers crash on one.
fn claims(device: ClDevice, info: &DeviceInfo) -> Claims {
    let since = |version| info.opencl() >= version;
    let named = text(device.opencl_c_version(), MAX_NAME_CHARS);
    let newest = named.split(' ').nth(2).and_then(major_and_minor);
    let mut opencl_c = Vec::from([(1, 0), (1, 1), (1, 2), (2, 0)]);
    opencl_c.retain(|version| Some(*version) <= newest);
    if since((3, 0)) {
        let all = device.opencl_c_all_versions().unwrap_or_default();
        opencl_c.extend(
            all.iter()
                .map(|each| (each.version >> 22, each.version >> 12 & 0x3ff)),
        );
    }
    let takes_il = since((2, 1)) || info.has_extension("cl_khr_il_program");
    let languages = if takes_il {
        text(device.il_version(), MAX_NAME_CHARS)
    } else {
        String::new()
    };
    let spir_v = languages
        .split(' ')
        .filter_map(|language| major_and_minor(language.strip_prefix("SPIR-V_")?));
    let spelled = |versions: Vec<(u32, u32)>| {
        versions
            .iter()
            .sorted()
            .dedup()
            .map(|(major, minor)| format!("{major}.{minor}"))
            .collect()
    };
    Claims {
        opencl_c: spelled(opencl_c),
        spir_v: spelled(spir_v.collect()),
        compute_units: device.max_compute_units().unwrap_or_default(),
        local_memory: device.local_mem_size().unwrap_or_default(),
        embedded: text(device.profile(), MAX_NAME_CHARS) == "EMBEDDED_PROFILE",
        linker: since((1, 2)) && device.linker_available().unwrap_or_default(),
        svm: since((2, 0))
            && device.svm_mem_capability() & device::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0,
        // Before OpenCL 3.0, a device with none counts each work-group as one.
        subgroups: info.has_extension("cl_khr_subgroups")
            || since((3, 0)) && device.max_num_sub_groups().is_ok_and(|most| most > 0),
    }
}

fn pci_slot(device: ClDevice, extensions: &str) -> Option<String> {
    const PCI_BUS_INFO_KHR: cl_uint = 0x410f;
    const PCI_DOMAIN_ID_NV: cl_uint = 0x400a;
    const TOPOLOGY_AMD: cl_uint = 0x4037;
    let has = |name| extensions.split(' ').any(|extension| extension == name);
    let (domain, [bus, slot, function]) = if has("cl_khr_pci_bus_info") {
        let data = device.get_data(PCI_BUS_INFO_KHR).ok()?;
        let [domain, rest @ ..] = data
            .as_chunks()
            .0
            .first_chunk::<4>()?
            .map(u32::from_ne_bytes);
        (Some(domain), rest)
    } else if has("cl_nv_device_attribute_query") {
        let data = device.get_data(PCI_DOMAIN_ID_NV).unwrap_or_default();
        let place = device.pci_slot_id_nv().ok()?;
        (
            data.first_chunk().copied().map(u32::from_ne_bytes),
            [device.pci_bus_id_nv().ok()?, place >> 3, place & 7],
        )
    } else if has("cl_amd_device_attribute_query") {
        let data = device.get_data(TOPOLOGY_AMD).ok()?;
        (None, data.get(21..)?.first_chunk()?.map(u32::from))
    } else {
        return None;
    };
    // Software devices answer with zeros.
    if domain.unwrap_or(0) == 0 && bus == 0 && slot == 0 {
        return None;
    }
    let domain = domain.map_or(String::new(), |domain| format!("{domain:04x}:"));
    Some(format!("{domain}{bus:02x}:{slot:02x}.{function:x}"))
}
