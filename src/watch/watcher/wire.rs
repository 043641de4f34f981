//! What the watcher and cl-doctor agree on. Both compile this file.
//!
//! The trace is a file that starts with its folder's path and a NUL. Each record after that is one
//! append: its length (u32), its kind (u8), the id of its process (u64), and fields that each start
//! with their length (u32). Numbers are little-endian, and a number in a field is an i64.

pub const LIBRARY_NAME: &str = "cl-doctor-watcher.so";
pub const TRACE_NAME: &str = "trace";
/// A file of slots, two u64 each, that the processes map. A slot holds a process's id and, while that
/// is inside one of [`WAITING`], the time in milliseconds shifted left by 8, plus the function's
/// index. The first word of the file counts the slots that were handed out.
pub const WAITS_NAME: &str = "waits";
pub const WAITS_BYTES: usize = 64 << 10;
/// The functions in which a driver can keep a program waiting.
pub const WAITING: [&str; 16] = [
    "clGetPlatformIDs",
    "clGetDeviceIDs",
    "clCreateContext",
    "clCreateContextFromType",
    "clCreateCommandQueue",
    "clCreateCommandQueueWithProperties",
    "clBuildProgram",
    "clCompileProgram",
    "clLinkProgram",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clEnqueueMapBuffer",
    "clEnqueueReadImage",
    "clEnqueueWriteImage",
    "clWaitForEvents",
    "clFinish",
];
/// Holds the id of the process that started this one, in hexadecimal.
pub const PARENT_VARIABLE: &str = "CL_DOCTOR_PARENT";

/// cl-doctor finds this in the library, and writes after it the trace's folder, the minor version of
/// glibc and the paths to look for, each ended by a NUL.
pub const SETTINGS_MARK: &[u8; 16] = b"cl-doctor:watch:";
pub const SETTINGS_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(watcher), derive(strum::FromRepr))]
#[repr(u8)]
pub enum Record {
    /// The parent's id, the executable, the file that was executed, the first argument, the current
    /// folder, and the variables.
    Start,
    /// The variables, the current folder, the paths that are missing, and status,
    /// limits, cgroup and maps from /proc/self.
    Snapshot,
    /// The name of a loader, and the file that asks for it.
    AskedForLoader,
    /// A path where ld.so looked for it.
    Tried,
    /// The name that the loader passed to dlopen.
    AskedForDriver,
    /// The file that answered the last request.
    Got,
    /// A file that was closed while the loader started up.
    Dropped,
    /// ld.so is done, and `main` is next.
    Linked,
    /// The function, and its status. With no fields, the first call has begun.
    Call,
    /// The types that were asked for, the platform's name, and then each device's platform and name.
    Offered,
    /// The platform and name of a context's first device.
    Took,
    /// The options, the log, the source, and the device's platform and name.
    BuildFailed,
    /// The signal, the instruction's address, the top of the stack, and /proc/self/maps.
    Crash,
    /// The next program starts where the watcher cannot be loaded.
    LostSight,
    /// What the process wrote to its standard output or error.
    Output,
    /// The id of the process that this one was forked from.
    Forked,
    /// The process starts again under a new id, so its records are void.
    Restarted,
    /// As above, and the process goes on unwatched, since the watcher would harm it.
    Released,
    /// The sizes of a work-group that was refused.
    GroupRefused,
    /// The size of such a buffer.
    BufferRefused,
    /// The flags, channel order, channel type, width and height of such an image.
    ImageRefused,
}
