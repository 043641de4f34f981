//! What parent and child say to each other: one JSON value a line, on a socket that drivers do not
//! print to.

use serde::{Deserialize, Serialize};

use crate::facts::{LoaderFamily, Opinion, Outcome, PlatformInfo, Stage, VendorApi};

/// The child's only argument.
pub const CHILD_ARGUMENT: &str = "--internal-probe";

#[derive(Clone, Serialize, Deserialize)]
pub struct UserKernel {
    pub path: String,
    pub code: Code,
    /// The absolute path of the folder that holds its headers.
    pub folder: Option<String>,
    pub options: String,
    /// A request to repeat on the device once the kernel `k` is built.
    pub demand: Option<crate::facts::Demand>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Code {
    Source(String),
    SpirV(Vec<u8>),
}

/// What a probe does on each device that has run the test kernel.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub kernels: Vec<UserKernel>,
    /// Feature tests, by name.
    pub tests: Vec<String>,
    /// A requirement names those tests, so trials repeat them.
    pub are_required: bool,
    /// The tests are for these devices alone.
    pub device: Option<crate::facts::DeviceChoice>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    pub loader: String,
    /// Opened by path: before the loader, and before the drivers.
    pub pinned: Vec<String>,
    pub driver_pins: Vec<String>,
    /// Opened directly if no platform turns up, to learn what the loader kept to itself.
    pub driver: Option<String>,
    pub family: LoaderFamily,
}

/// A device is its position in the listing.
#[derive(Serialize, Deserialize)]
pub enum Request {
    List(Listing),
    Test(usize),
    Build(usize, UserKernel),
    /// A child tests the features of one device only.
    TestFeature {
        device: usize,
        name: String,
        large_bytes: usize,
    },
    /// Asks a vendor's own library. The paths are those of that vendor's OpenCL drivers.
    Ask(VendorApi, Vec<String>),
    Quit,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Entered(Stage),
    Listed {
        platforms: Vec<PlatformInfo>,
        load_error: Option<String>,
    },
    Finished(Outcome),
    Answered(Option<Opinion>),
}
