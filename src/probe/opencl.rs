//! Every OpenCL call, all of them from OpenCL 1.1. This runs in a child alone.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};

use cl3::command_queue;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW};
use opencl3::context::Context;
use opencl3::device::{self, Device as ClDevice};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_context_properties, cl_device_id, cl_platform_id, cl_uint};

use super::protocol::{Listing, UserKernel};
use crate::checks::data::Runtime;
use crate::facts::{Device, DeviceKind, Ending, Failure, LoaderFamily, Platform, Stage, os};

const ITEMS: usize = 256;
const MAX_NAME_CHARS: usize = 256;
const MAX_LONG_TEXT_CHARS: usize = 16 << 10;

type Enter<'a> = &'a dyn Fn(Stage);

pub struct Handle {
    platform: cl_platform_id,
    device: cl_device_id,
    /// PoCL takes LLVM apart with its last context, which would add a tenth to the run. Its exit is still watched.
    keeps_context: bool,
}

#[derive(Default)]
pub struct Found {
    pub platforms: Vec<Platform>,
    pub handles: Vec<Handle>,
    pub load_error: Option<String>,
}

fn failed<E: Into<ClError>>(stage: Stage, call: &str) -> impl Fn(E) -> Failure {
    move |error| Failure::new(stage, Ending::Status { call: call.into(), code: error.into().0 })
}

/// The library stays loaded, as a linked one would.
fn open(name: &str, flags: c_int) -> Result<(), String> {
    // SAFETY: its constructors may do anything, which is why this process is a disposable one.
    let library = unsafe { Library::open(Some(os::native(name).as_os_str()), flags) };
    library
        .map(std::mem::forget)
        .map_err(|error| error.source().map_or(error.to_string(), |why| why.to_string()))
}

/// cl3 leaves whatever follows the terminator in the string.
fn text(value: opencl3::Result<String>, limit: usize) -> String {
    value.unwrap_or_default().chars().take_while(|c| *c != '\0').take(limit).collect::<String>().trim().into()
}

pub fn list(listing: &Listing, enter: Enter) -> Result<Found, Failure> {
    enter(Stage::Load);
    for library in &listing.pinned {
        // If this fails, the driver that needs it fails too, and that is what gets reported.
        let _ = open(library, RTLD_LAZY | RTLD_GLOBAL);
    }
    // cl3 is set to look in the global scope, so calls bind as in a linked program, LD_PRELOAD included.
    open(&listing.loader, RTLD_LAZY | RTLD_GLOBAL)
        .map_err(|text| Failure::new(Stage::Load, Ending::Message { text }))?;

    enter(Stage::Platforms);
    let platforms = match opencl3::platform::get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.map_err(failed(Stage::Platforms, "clGetPlatformIDs"))?,
    };
    let mut found = Found::default();
    if let Some(driver) = listing.driver.as_ref().filter(|_| platforms.is_empty()) {
        let binding = if listing.family == LoaderFamily::Khronos { RTLD_NOW } else { RTLD_LAZY };
        found.load_error = open(driver, binding).err();
    }
    for platform in platforms {
        enter(Stage::Devices);
        let listed = platform.get_devices(device::CL_DEVICE_TYPE_ALL);
        let status = listed.as_ref().err().map(|error| error.0).filter(|code| *code != CL_DEVICE_NOT_FOUND);
        let ids = listed.unwrap_or_default();
        let name = text(platform.name(), MAX_NAME_CHARS);
        let keeps_context = Runtime::of_platform(&name) == Some(Runtime::Pocl);
        found.handles.extend(ids.iter().map(|&device| Handle {
            platform: platform.id(),
            device,
            keeps_context,
        }));
        found.platforms.push(Platform {
            name,
            version: text(platform.version(), MAX_NAME_CHARS),
            devices: ids.into_iter().map(|id| describe(ClDevice::new(id))).collect(),
            status,
            library: (listing.family != LoaderFamily::Unknown).then(|| library_of(platform.id())).flatten(),
        });
    }
    Ok(found)
}

/// The real path of the file that holds the platform's clGetPlatformInfo. Only for an ICD loader's platforms.
fn library_of(platform: cl_platform_id) -> Option<String> {
    // SAFETY: under cl_khr_icd each object starts with a pointer to its dispatch table, whose second
    // entry is that function. The loader has followed the same pointers to list this platform.
    let function = unsafe { platform.cast::<*const [*const c_void; 2]>().as_ref()?.as_ref()?[1] };
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: dladdr takes any address. If it succeeds it has filled `found`, with a name that is
    // null or a C string, and that lasts while the library is loaded.
    let name = unsafe {
        (libc::dladdr(function, found.as_mut_ptr()) != 0).then_some(())?;
        CStr::from_ptr(Some(found.assume_init().dli_fname).filter(|name| !name.is_null())?)
    };
    std::fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok().map(os::text)
}

fn describe(device: ClDevice) -> Device {
    let extensions = text(device.extensions(), MAX_LONG_TEXT_CHARS);
    Device {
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
        images: device.image_support().ok(),
        binaries_only: device.dev_type().is_ok_and(|kind| kind == device::CL_DEVICE_TYPE_CUSTOM)
            || text(device.profile(), MAX_NAME_CHARS) == "EMBEDDED_PROFILE"
                && device.compiler_available().is_ok_and(|has| !has),
        slot: pci_slot(device, &extensions),
        extensions,
        test: None,
        user_kernel: None,
    }
}

fn pci_slot(device: ClDevice, extensions: &str) -> Option<String> {
    const PCI_BUS_INFO_KHR: cl_uint = 0x410f;
    const TOPOLOGY_AMD: cl_uint = 0x4037;
    let has = |name| extensions.split(' ').any(|extension| extension == name);
    let [domain, bus, slot, function] = if has("cl_khr_pci_bus_info") {
        let data = device.get_data(PCI_BUS_INFO_KHR).ok()?;
        data.as_chunks().0.first_chunk::<4>()?.map(u32::from_ne_bytes)
    } else if has("cl_nv_device_attribute_query") {
        let place = device.pci_slot_id_nv().ok()?;
        [0, device.pci_bus_id_nv().ok()?, place >> 3, place & 7]
    } else if has("cl_amd_device_attribute_query") {
        let [bus, slot, function] =
            device.get_data(TOPOLOGY_AMD).ok()?.get(21..)?.first_chunk()?.map(u32::from);
        [0, bus, slot, function]
    } else {
        return None;
    };
    // Software devices answer with zeros.
    (bus > 0 || slot > 0).then(|| format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"))
}

// opencl3 panics in Drop when a release fails, so objects are kept in ManuallyDrop and released by hand.

fn context(handle: &Handle, enter: Enter) -> Result<ManuallyDrop<Context>, Failure> {
    enter(Stage::Context);
    let properties = [cl3::context::CL_CONTEXT_PLATFORM, handle.platform as cl_context_properties, 0];
    let context = Context::from_devices(&[handle.device], &properties, None, null_mut());
    context.map(ManuallyDrop::new).map_err(failed(Stage::Context, "clCreateContext"))
}

fn build(
    context: &Context,
    source: &str,
    options: &str,
    enter: Enter,
) -> Result<ManuallyDrop<Program>, Failure> {
    enter(Stage::Build);
    let program = Program::create_from_source(context, source)
        .map_err(failed(Stage::Build, "clCreateProgramWithSource"))?;
    let program = ManuallyDrop::new(program);
    let options = CString::new(options).unwrap_or_default();
    // Program::build also makes an OpenCL 1.2 query, which fails on a 1.1 driver.
    let built = cl3::program::build_program(program.get(), context.devices(), &options, None, null_mut());
    built.map_err(|code| Failure {
        build_log: text(program.get_build_log(context.default_device()), MAX_LONG_TEXT_CHARS),
        ..failed(Stage::Build, "clBuildProgram")(code)
    })?;
    Ok(program)
}

pub fn build_only(handle: &Handle, kernel: &UserKernel, enter: Enter) -> Result<(), Failure> {
    let context = context(handle, enter)?;
    let program = build(&context, &kernel.source, &kernel.options, enter)?;
    // SAFETY: each was created above, is released once, and is not used again.
    let _ = unsafe {
        (cl3::program::release_program(program.get()), cl3::context::release_context(context.get()))
    };
    Ok(())
}

pub fn test(handle: &Handle, enter: Enter) -> Result<(), Failure> {
    let context = context(handle, enter)?;
    enter(Stage::Queue);
    // opencl3's queue makes a query of its own, and would report its failure as the queue's.
    // SAFETY: the device is the context's.
    let queue = unsafe { command_queue::create_command_queue(context.get(), handle.device, 0) };
    let queue = queue.map_err(failed(Stage::Queue, "clCreateCommandQueue"))?;

    // A new constant on each run defeats the caches that no variable turns off. `rotate` is there
    // because it needs the runtime's built-in library.
    let salt = fastrand::u32(1..1 << 30);
    let source = format!(
        "__kernel void probe(__global uint *out) {{ uint i = get_global_id(0); out[i] = rotate(i, 2u) + {salt}u; }}"
    );
    let program = build(&context, &source, "", enter)?;
    let kernel =
        ManuallyDrop::new(Kernel::create(&program, "probe").map_err(failed(Stage::Build, "clCreateKernel"))?);

    enter(Stage::Launch);
    // SAFETY: no host pointer is given.
    let buffer = unsafe { Buffer::<cl_uint>::create(&context, CL_MEM_WRITE_ONLY, ITEMS, null_mut()) };
    let buffer = ManuallyDrop::new(buffer.map_err(failed(Stage::Launch, "clCreateBuffer"))?);
    // SAFETY: the kernel's one argument is a buffer.
    unsafe { kernel.set_arg(0, &buffer.get()) }.map_err(failed(Stage::Launch, "clSetKernelArg"))?;
    // SAFETY: one dimension, whose size is that of the buffer.
    let launch = unsafe {
        command_queue::enqueue_nd_range_kernel(queue, kernel.get(), 1, null(), &ITEMS, null(), 0, null())
    };
    let launch = launch.map_err(failed(Stage::Launch, "clEnqueueNDRangeKernel"))?;
    command_queue::finish(queue).map_err(failed(Stage::Launch, "clFinish"))?;

    enter(Stage::Read);
    let mut values: [cl_uint; ITEMS] = [0; ITEMS];
    let (size, start) = (size_of_val(&values), values.as_mut_ptr().cast());
    // SAFETY: the read blocks, and `values` is as long as the buffer.
    let read = unsafe {
        command_queue::enqueue_read_buffer(queue, buffer.get(), CL_BLOCKING, 0, size, start, 0, null())
    };
    let read = read.map_err(failed(Stage::Read, "clEnqueueReadBuffer"))?;
    let wrong = (0..).zip(values).filter(|(index, value): &(u32, u32)| *value != index * 4 + salt).count();
    if wrong > 0 {
        return Err(Failure::new(Stage::Read, Ending::WrongResult { wrong, of: ITEMS }));
    }

    enter(Stage::Release);
    // SAFETY: each was created above, is released once, and is not used again. Programs ignore these
    // statuses, so only a crash or a hang counts.
    let _ = unsafe {
        [
            cl3::event::release_event(read),
            cl3::event::release_event(launch),
            cl3::memory::release_mem_object(buffer.get()),
            cl3::kernel::release_kernel(kernel.get()),
            cl3::program::release_program(program.get()),
            command_queue::release_command_queue(queue),
            if handle.keeps_context { Ok(()) } else { cl3::context::release_context(context.get()) },
        ]
    };
    Ok(())
}
