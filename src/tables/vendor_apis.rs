use std::sync::LazyLock;

use serde::Deserialize;

use crate::facts::VendorApi;

static STATUSES: LazyLock<Vec<VendorStatus>> =
    LazyLock::new(|| super::rows(include_str!("vendor_apis.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VendorStatus {
    api: VendorApi,
    code: i32,
    pub name: String,
    pub cause: Option<VendorCause>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VendorCause {
    /// The more telling come first.
    Lost,
    Power,
    Blocked,
    Mismatch,
    FabricManager,
    Uvm,
    /// The library is one to link against, and knows nothing of the machine.
    Stub,
}

impl VendorStatus {
    pub fn find(api: VendorApi, code: i32) -> Option<&'static Self> {
        STATUSES
            .iter()
            .find(|row| row.api == api && row.code == code)
    }
}
