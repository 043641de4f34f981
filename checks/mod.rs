//! The registry of checks. A check is a pure function of the facts, with a page for `explain`.

pub mod data;
mod messages;
mod remedies;
pub mod standing;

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
    pub mod unfit;
    pub mod vendors_elsewhere;
    pub mod vendors_overridden;
}
mod module {
    pub mod gpu_no_driver;
    pub mod gpu_reserved;
    pub mod gpu_wrong_driver;
    pub mod kernel_reboot_pending;
    pub mod module_blacklisted;
    pub mod module_not_built;
    pub mod module_not_loaded;
    pub mod module_rejected;
    pub mod nvidia;
    pub mod nvidia_uvm_unavailable;
    pub mod nvidia_version_mismatch;
    pub mod nvidia_wrong_branch;
    pub mod state;
}
mod node {
    pub mod container_gpu_not_passed;
    pub mod device_node_denied;
    pub mod device_node_missing;
    pub mod needed;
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
    pub mod naming;
    pub mod no_runtime;
}
mod driver {
    pub mod blame;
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
    pub mod no_working_device;
    pub mod platform_empty;
}
mod vendor {
    pub mod amd_gpu_not_in_kfd;
    pub mod amd_images_missing;
    pub mod amd_override_wrong;
    pub mod choice;
    pub mod clover_in_the_way;
    pub mod gpu_not_listed;
    pub mod gpu_runtime_missing;
    pub mod gpu_runtime_unsuitable;
    pub mod gpu_unsupported;
    pub mod intel_small_bar;
    pub mod rusticl;
}
mod environment {
    pub mod default_platform_invalid;
    pub mod devices_hidden;
    pub mod driver_needs_switch;
    pub mod environment_breaks_driver;
    pub mod memory_limit_too_low;
    pub mod running_under_sudo;
    pub mod rusticl_not_enabled;
}
mod build {
    pub mod build_cache_unusable;
    pub mod build_fails;
    pub mod build_linker_missing;
    pub mod device_no_compiler;
    pub mod kernel_does_not_compile;
}
mod log {
    pub mod log_platform_empty;
    pub mod log_status;
    pub mod log_unrecognised;
}

use crate::diagnosis::{Case, Finding, Severity, Target};

pub const USER_KERNEL: &str = "kernel-does-not-compile";
const NO_OPENCL: &str = "app-no-opencl";
pub const UNRECOGNISED: &str = "log-unrecognised";

type Rule = fn(&Case) -> Vec<Finding>;

pub struct Check {
    pub id: &'static str,
    /// Its first line is a heading that stands alone.
    pub page: &'static str,
    pub layer: Layer,
    /// A check with neither rule fires through its signatures alone.
    on_machine: Option<(Stage, Rule)>,
    on_log: Option<Rule>,
    /// Its notes answer what the user is likely to be asking, so they are not kept for -v.
    pub prominent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Layer {
    App,
    Loader,
    Module,
    Node,
    Icd,
    Driver,
    Vendor,
    Environment,
    Build,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// A fault that the facts show directly.
    Observed,
    /// A cause found by trials. It runs only for symptoms that nothing observed explains.
    Searched,
    /// A cause suggested by messages or packages. It runs only if the search finds none.
    Inferred,
    /// What a probe met, whatever the cause.
    Symptom,
}

impl Check {
    const fn new(layer: Layer, id: &'static str, page: &'static str) -> Self {
        Self { id, page, layer, on_machine: None, on_log: None, prominent: false }
    }

    const fn at(self, stage: Stage, rule: Rule) -> Self {
        Self { on_machine: Some((stage, rule)), ..self }
    }

    const fn on_log(self, rule: Rule) -> Self {
        Self { on_log: Some(rule), ..self }
    }

    const fn prominent(self) -> Self {
        Self { prominent: true, ..self }
    }

    pub fn headline(&self) -> &'static str {
        self.page.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    fn findings(&self, rule: Rule, case: &Case) -> Vec<Finding> {
        rule(case).into_iter().map(|finding| Finding { id: self.id, ..finding }).collect()
    }
}

/// Root causes come first: this order breaks ties between fixes.
#[rustfmt::skip]
pub static CHECKS: &[Check] = {
    use {Layer::*, Stage::*};
    &[
        Check::new(App, "app-no-opencl", include_str!("app/app_no_opencl.md")).at(Observed, app::app_no_opencl::run),
        Check::new(App, "app-own-linker", include_str!("app/app_own_linker.md")).at(Observed, app::app_own_linker::run),
        Check::new(Loader, "loader-missing", include_str!("loader/loader_missing.md")).at(Observed, loader::loader_missing::run),
        Check::new(Loader, "loader-broken", include_str!("loader/loader_broken.md")).at(Observed, loader::loader_broken::run),
        Check::new(Loader, "loader-overwritten", include_str!("loader/loader_overwritten.md")).at(Observed, loader::loader_overwritten::run),
        Check::new(Loader, "loader-shadowed", include_str!("loader/loader_shadowed.md")).at(Observed, loader::loader_shadowed::run),
        Check::new(Loader, "loader-too-old", include_str!("loader/loader_too_old.md")).at(Observed, loader::loader_too_old::run),
        Check::new(Loader, "loader-untagged", include_str!("loader/loader_untagged.md")).at(Observed, loader::loader_untagged::run).prominent(),
        Check::new(Loader, "loader-link-missing", include_str!("loader/loader_link_missing.md")).at(Observed, loader::loader_link_missing::run),
        Check::new(App, "app-dependency-missing", include_str!("app/app_dependency_missing.md")).at(Observed, app::app_dependency_missing::run),
        Check::new(Loader, "vendors-overridden", include_str!("loader/vendors_overridden.md")).at(Observed, loader::vendors_overridden::run),
        Check::new(Loader, "vendors-elsewhere", include_str!("loader/vendors_elsewhere.md")).at(Observed, loader::vendors_elsewhere::run),
        Check::new(Loader, "environment-hides-drivers", include_str!("loader/environment_hides_drivers.md")).at(Observed, loader::environment_hides_drivers::run),
        Check::new(Module, "gpu-reserved", include_str!("module/gpu_reserved.md")).at(Observed, module::gpu_reserved::run),
        Check::new(Module, "nvidia-wrong-branch", include_str!("module/nvidia_wrong_branch.md")).at(Observed, module::nvidia_wrong_branch::run),
        Check::new(Module, "module-blacklisted", include_str!("module/module_blacklisted.md")).at(Observed, module::module_blacklisted::run),
        Check::new(Module, "kernel-reboot-pending", include_str!("module/kernel_reboot_pending.md")).at(Observed, module::kernel_reboot_pending::run),
        Check::new(Module, "module-not-built", include_str!("module/module_not_built.md")).at(Observed, module::module_not_built::run),
        Check::new(Module, "module-rejected", include_str!("module/module_rejected.md")).at(Observed, module::module_rejected::run),
        Check::new(Module, "module-not-loaded", include_str!("module/module_not_loaded.md")).at(Observed, module::module_not_loaded::run),
        Check::new(Module, "gpu-no-driver", include_str!("module/gpu_no_driver.md")).at(Observed, module::gpu_no_driver::run),
        Check::new(Module, "gpu-wrong-driver", include_str!("module/gpu_wrong_driver.md")).at(Observed, module::gpu_wrong_driver::run),
        Check::new(Module, "nvidia-version-mismatch", include_str!("module/nvidia_version_mismatch.md")).at(Observed, module::nvidia_version_mismatch::run),
        Check::new(Module, "nvidia-uvm-unavailable", include_str!("module/nvidia_uvm_unavailable.md")).at(Observed, module::nvidia_uvm_unavailable::run),
        Check::new(Node, "container-gpu-not-passed", include_str!("node/container_gpu_not_passed.md")).at(Observed, node::container_gpu_not_passed::run),
        Check::new(Node, "wsl-gpu-unavailable", include_str!("node/wsl_gpu_unavailable.md")).at(Observed, node::wsl_gpu_unavailable::run),
        Check::new(Node, "device-node-missing", include_str!("node/device_node_missing.md")).at(Observed, node::device_node_missing::run),
        Check::new(Node, "device-node-denied", include_str!("node/device_node_denied.md")).at(Observed, node::device_node_denied::run),
        Check::new(Node, "service-sandbox", include_str!("node/service_sandbox.md")),
        Check::new(Icd, "icd-unreadable", include_str!("icd/icd_unreadable.md")).at(Observed, icd::icd_unreadable::run),
        Check::new(Icd, "icd-not-a-file", include_str!("icd/icd_not_a_file.md")).at(Observed, icd::icd_not_a_file::run),
        Check::new(Icd, "icd-malformed", include_str!("icd/icd_malformed.md")).at(Observed, icd::icd_malformed::run),
        Check::new(Icd, "icd-name-ignored", include_str!("icd/icd_name_ignored.md")).at(Observed, icd::icd_name_ignored::run),
        Check::new(Icd, "icd-names-loader", include_str!("icd/icd_names_loader.md")).at(Observed, icd::icd_names_loader::run),
        Check::new(Icd, "icd-library-missing", include_str!("icd/icd_library_missing.md")).at(Observed, icd::icd_library_missing::run),
        Check::new(Icd, "icd-library-unusable", include_str!("icd/icd_library_unusable.md")).at(Observed, icd::icd_library_unusable::run),
        Check::new(Icd, "icd-duplicate", include_str!("icd/icd_duplicate.md")).at(Observed, icd::icd_duplicate::run).on_log(icd::icd_duplicate::on_log),
        Check::new(Icd, "icd-too-many", include_str!("icd/icd_too_many.md")).at(Observed, icd::icd_too_many::run),
        Check::new(Icd, "driver-unregistered", include_str!("icd/driver_unregistered.md")).at(Observed, icd::driver_unregistered::run),
        Check::new(Driver, "driver-dependency-missing", include_str!("driver/driver_dependency_missing.md")).at(Observed, driver::driver_dependency_missing::run),
        Check::new(Driver, "driver-dependency-too-old", include_str!("driver/driver_dependency_too_old.md")).at(Observed, driver::driver_dependency_too_old::run),
        Check::new(Driver, "driver-compiler-missing", include_str!("driver/driver_compiler_missing.md")).at(Observed, driver::driver_compiler_missing::run),
        Check::new(Vendor, "gpu-unsupported", include_str!("vendor/gpu_unsupported.md")).at(Observed, vendor::gpu_unsupported::run),
        Check::new(Vendor, "gpu-runtime-missing", include_str!("vendor/gpu_runtime_missing.md")).at(Observed, vendor::gpu_runtime_missing::run),
        Check::new(Vendor, "gpu-runtime-unsuitable", include_str!("vendor/gpu_runtime_unsuitable.md")).at(Observed, vendor::gpu_runtime_unsuitable::run).on_log(vendor::gpu_runtime_unsuitable::on_log),
        Check::new(Vendor, "amd-gpu-not-in-kfd", include_str!("vendor/amd_gpu_not_in_kfd.md")).at(Observed, vendor::amd_gpu_not_in_kfd::run),
        Check::new(Vendor, "amd-override-wrong", include_str!("vendor/amd_override_wrong.md")).at(Observed, vendor::amd_override_wrong::run),
        Check::new(Vendor, "amd-images-missing", include_str!("vendor/amd_images_missing.md")).at(Observed, vendor::amd_images_missing::run).on_log(vendor::amd_images_missing::run),
        Check::new(Vendor, "clover-in-the-way", include_str!("vendor/clover_in_the_way.md")).at(Observed, vendor::clover_in_the_way::run).on_log(vendor::clover_in_the_way::run),
        Check::new(Environment, "devices-hidden", include_str!("environment/devices_hidden.md")).at(Observed, environment::devices_hidden::run),
        Check::new(Environment, "default-platform-invalid", include_str!("environment/default_platform_invalid.md")).at(Observed, environment::default_platform_invalid::run),
        Check::new(Environment, "rusticl-not-enabled", include_str!("environment/rusticl_not_enabled.md")).at(Observed, environment::rusticl_not_enabled::run),
        Check::new(Environment, "running-under-sudo", include_str!("environment/running_under_sudo.md")).at(Observed, environment::running_under_sudo::run).prominent(),
        Check::new(Build, "build-cache-unusable", include_str!("build/build_cache_unusable.md")).at(Observed, build::build_cache_unusable::run),
        Check::new(Build, "device-no-compiler", include_str!("build/device_no_compiler.md")).at(Observed, build::device_no_compiler::run),
        Check::new(Build, "kernel-does-not-compile", include_str!("build/kernel_does_not_compile.md")).at(Observed, build::kernel_does_not_compile::run),
        Check::new(Driver, "driver-floods-output", include_str!("driver/driver_floods_output.md")).at(Observed, driver::driver_floods_output::run),
        Check::new(Environment, "environment-breaks-driver", include_str!("environment/environment_breaks_driver.md")).at(Searched, environment::environment_breaks_driver::run),
        Check::new(Loader, "layer-breaks-programs", include_str!("loader/layer_breaks_programs.md")).at(Searched, loader::layer_breaks_programs::run),
        Check::new(Environment, "memory-limit-too-low", include_str!("environment/memory_limit_too_low.md")).at(Searched, environment::memory_limit_too_low::run),
        Check::new(Environment, "driver-needs-switch", include_str!("environment/driver_needs_switch.md")).at(Searched, environment::driver_needs_switch::run),
        Check::new(Build, "build-linker-missing", include_str!("build/build_linker_missing.md")).at(Searched, build::build_linker_missing::run),
        Check::new(Driver, "driver-files-damaged", include_str!("driver/driver_files_damaged.md")).at(Inferred, driver::driver_files_damaged::run),
        Check::new(Vendor, "intel-small-bar", include_str!("vendor/intel_small_bar.md")).at(Inferred, vendor::intel_small_bar::run),
        Check::new(Vendor, "driver-parts-mismatched", include_str!("vendor/driver_parts_mismatched.md")),
        Check::new(Build, "build-headers-missing", include_str!("build/build_headers_missing.md")),
        Check::new(Build, "build-bitcode-missing", include_str!("build/build_bitcode_missing.md")),
        Check::new(Build, "build-unknown-cpu", include_str!("build/build_unknown_cpu.md")),
        Check::new(Loader, "loader-fails", include_str!("loader/loader_fails.md")).at(Symptom, loader::loader_fails::run),
        Check::new(Driver, "driver-load-fails", include_str!("driver/driver_load_fails.md")).at(Symptom, driver::driver_load_fails::run),
        Check::new(Driver, "driver-crashes", include_str!("driver/driver_crashes.md")).at(Symptom, driver::driver_crashes::run),
        Check::new(Driver, "driver-hangs", include_str!("driver/driver_hangs.md")).at(Symptom, driver::driver_hangs::run),
        Check::new(Build, "build-fails", include_str!("build/build_fails.md")).at(Symptom, build::build_fails::run),
        Check::new(Driver, "device-fails", include_str!("driver/device_fails.md")).at(Symptom, driver::device_fails::run),
        Check::new(Driver, "drivers-clash", include_str!("driver/drivers_clash.md")).at(Symptom, driver::drivers_clash::run),
        Check::new(Vendor, "gpu-not-listed", include_str!("vendor/gpu_not_listed.md")).at(Symptom, vendor::gpu_not_listed::run),
        Check::new(Driver, "platform-empty", include_str!("driver/platform_empty.md")).at(Symptom, driver::platform_empty::run),
        Check::new(Icd, "no-runtime", include_str!("icd/no_runtime.md")).at(Symptom, icd::no_runtime::run),
        Check::new(Driver, "no-working-device", include_str!("driver/no_working_device.md")).at(Symptom, driver::no_working_device::run),
        Check::new(Log, "log-platform-empty", include_str!("log/log_platform_empty.md")).on_log(log::log_platform_empty::on_log),
        Check::new(Log, "log-no-platform", include_str!("log/log_no_platform.md")),
        Check::new(Log, "log-status", include_str!("log/log_status.md")).on_log(log::log_status::on_log),
        Check::new(Log, "log-harmless", include_str!("log/log_harmless.md")),
        Check::new(Log, "log-unrecognised", include_str!("log/log_unrecognised.md")),
    ]
};

pub fn find(id: &str) -> Option<&'static Check> {
    CHECKS.iter().find(|check| check.id == id)
}

pub fn layer_of(id: &str) -> Option<Layer> {
    find(id).map(|check| check.layer)
}

pub fn run(case: &Case, stage: Stage) -> Vec<Finding> {
    // The machine's OpenCL is nothing to a program that does not use it.
    let is_moot = case.facts.program.as_ref().is_some_and(|program| program.usage.is_none());
    let checks = CHECKS.iter().filter(|check| !is_moot || check.id == NO_OPENCL);
    let of_rules = checks.filter_map(|check| {
        check.on_machine.filter(|(own, _)| *own == stage).map(|(_, rule)| check.findings(rule, case))
    });
    let of_messages = if stage == Stage::Inferred { messages::in_probe::findings(case) } else { Vec::new() };
    of_rules.flatten().chain(of_messages).collect()
}

pub fn run_on_log(case: &Case) -> Vec<Finding> {
    let (causes, symptoms) = messages::in_log::findings(case);
    let of_rules = CHECKS.iter().filter_map(|check| Some(check.findings(check.on_log?, case))).flatten();
    let (mut statuses, structure): (Vec<_>, Vec<_>) =
        of_rules.partition(|finding| finding.id == "log-status");
    // Calls go on failing after a kernel that does not compile.
    if causes.iter().any(|finding| finding.id == USER_KERNEL) {
        statuses.clear();
    }
    let mut findings = [causes, structure, symptoms, statuses].concat();
    // A warning, such as a duplicate, explains no failure.
    for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
        finding.covers.push(Target::Check(finding.id.into()));
    }
    if findings.is_empty() {
        findings.extend(
            log::log_unrecognised::on_log(case)
                .into_iter()
                .map(|finding| Finding { id: UNRECOGNISED, ..finding }),
        );
    }
    findings
}
