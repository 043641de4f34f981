//! The checks. `build.rs` registers each with its page.

mod run {
    pub mod device_lacks_feature;
    pub mod device_limited_by_variable;
    pub mod device_refuses_request;
    pub mod fault_comes_and_goes;
    pub mod kernel_cache_damaged;
    pub mod launcher_drops_variable;
    pub mod program_forks_after_use;
    pub mod program_ignores_sigchld;
    pub mod program_kernel_bug;
    pub mod program_meets_empty_platform;
    pub mod program_refuses_device;
    pub mod program_setting;
    pub mod run_fails;
    pub mod run_no_opencl;
    pub mod run_not_watched;
    pub mod run_observation;
    pub mod sandbox_hides_files;
}
mod app {
    pub mod app_dependency_missing;
    pub mod app_no_opencl;
    pub mod app_own_linker;
}
mod loader {
    pub mod environment_hides_drivers;
    pub mod layer_breaks_programs;
    pub mod loader_broken;
    pub mod loader_fails;
    pub mod loader_link_missing;
    pub mod loader_missing;
    pub mod loader_overwritten;
    pub mod loader_shadowed;
    pub mod loader_too_old;
    pub mod loader_untagged;
    pub mod vendors_elsewhere;
    pub mod vendors_overridden;
}
mod module {
    pub mod gpu_no_driver;
    pub mod gpu_reserved;
    pub mod gpu_wrong_driver;
    pub mod kernel_reboot_pending;
    pub mod kernel_too_old;
    pub mod module_blacklisted;
    pub mod module_not_built;
    pub mod module_not_loaded;
    pub mod module_rejected;
    pub mod nvidia_uvm_unavailable;
    pub mod nvidia_version_mismatch;
    pub mod nvidia_wrong_branch;
}
mod node {
    pub mod container_gpu_not_passed;
    pub mod device_node_denied;
    pub mod device_node_missing;
    pub mod service_sandbox;
    pub mod unit_setting;
    pub mod wsl_gpu_unavailable;
}
mod icd {
    pub mod driver_unregistered;
    pub mod icd_duplicate;
    pub mod icd_library_missing;
    pub mod icd_library_unusable;
    pub mod icd_malformed;
    pub mod icd_name_ignored;
    pub mod icd_names_loader;
    pub mod icd_not_a_file;
    pub mod icd_too_many;
    pub mod icd_unreadable;
    pub mod no_runtime;
}
mod driver {
    pub mod device_fails;
    pub mod driver_compiler_missing;
    pub mod driver_crashes;
    pub mod driver_dependency_missing;
    pub mod driver_dependency_too_old;
    pub mod driver_files_damaged;
    pub mod driver_floods_output;
    pub mod driver_hangs;
    pub mod driver_load_fails;
    pub mod drivers_clash;
    pub mod feature_fails;
    pub mod no_working_device;
    pub mod platform_empty;
    pub mod requirement_unmet;
}
mod vendor {
    pub mod amd_gpu_not_in_kfd;
    pub mod amd_images_missing;
    pub mod amd_override_wrong;
    pub mod clover_in_the_way;
    pub mod driver_parts_mismatched;
    pub mod gpu_not_listed;
    pub mod gpu_runtime_missing;
    pub mod gpu_runtime_unsuitable;
    pub mod gpu_stops_runtime;
    pub mod gpu_unsupported;
    pub mod intel_small_bar;
    pub mod runtime_release_faulty;
    pub mod vendor_driver_fails;
}
mod environment {
    pub mod cgroup_limit_too_low;
    pub mod default_platform_invalid;
    pub mod devices_hidden;
    pub mod driver_needs_switch;
    pub mod environment_breaks_driver;
    pub mod generated_code_forbidden;
    pub mod kernel_mount_missing;
    pub mod memory_limit_too_low;
    pub mod process_out_of_date;
    pub mod resource_limit_too_low;
    pub mod running_under_sudo;
    pub mod rusticl_not_enabled;
    pub mod security_policy;
    pub mod shell_state_breaks_driver;
    pub mod system_call_refused;
    pub mod variable_only_in_terminal;
    pub mod work_folder_unusable;
}
mod build {
    pub mod build_bitcode_missing;
    pub mod build_cache_unusable;
    pub mod build_fails;
    pub mod build_headers_missing;
    pub mod build_linker_missing;
    pub mod build_unknown_cpu;
    pub mod device_no_compiler;
    pub mod kernel_does_not_compile;
}
mod log {
    pub mod log_gpu_reset;
    pub mod log_harmless;
    pub mod log_no_gpu;
    pub mod log_no_platform;
    pub mod log_package_conflict;
    pub mod log_platform_empty;
    pub mod log_sharing_fails;
    pub mod log_status;
    pub mod log_unexplained_failure;
    pub mod log_unrecognised;
}

/// All that a check may use.
mod prelude {
    pub use itertools::Itertools;

    pub use crate::advice::*;
    pub use crate::facts::*;
    pub use crate::model::{Rule::*, *};
    pub use crate::tables::*;
}

use std::sync::LazyLock;

use crate::model::Check;

/// Those nearest the root come first.
pub static CHECKS: LazyLock<Vec<Check>> = LazyLock::new(|| {
    let mut checks = Vec::from(include!(concat!(env!("OUT_DIR"), "/checks.rs")));
    checks.sort_by_key(|check| (check.role, check.link, check.id));
    checks
});

pub fn find(id: &str) -> Option<&'static Check> {
    CHECKS.iter().find(|check| check.id.as_str() == id)
}
