//! Steps for the running system: mounts, groups, nodes and modules.

use itertools::Itertools;

use super::{Operation, Rights, Risk, Role, Writer, name};
use crate::facts::{FABRIC_MANAGER, KernelMount, Tool, os};
use crate::model::Origin;
use crate::tables::Manager;

impl Writer<'_> {
    pub(super) fn mount(&mut self, mount: KernelMount) {
        let kind = match mount {
            KernelMount::Proc => "proc",
            KernelMount::Sys => "sysfs",
            KernelMount::Dev => "devtmpfs",
        };
        self.change_as_root(
            &format!("mount -t {kind} {kind} {mount}"),
            &format!("umount {mount}"),
        );
    }

    pub(super) fn allow_execution(&mut self, path: &str) {
        let target = format!("\"$(findmnt -fno TARGET -T {})\"", self.quote(path));
        let remount = |flag| format!("mount -o remount,bind,{flag} {target}");
        self.change_as_root(&remount("exec"), &remount("noexec"));
    }

    pub(super) fn refresh_linker_cache(&mut self) {
        self.check_lock("/etc");
        self.as_root("ldconfig").role(Role::Refresh);
    }

    pub(super) fn join_group(&mut self, group: &str) {
        let system = &self.machine.system;
        // The command is typed in a shell of another account than the service's.
        let is_anothers = self.machine.other_account().is_some()
            || system.service && name(&system.user.name).is_some();
        let user = if is_anothers {
            self.account_word(&system.user.name)
        } else {
            "\"$USER\"".into()
        };
        self.check_lock("/etc");
        let (joining, leaving) = match self.machine.packages.catalogue.manager() {
            Some(Manager::Apk) => (
                format!("addgroup {user} {group}"),
                format!("delgroup {user} {group}"),
            ),
            _ => (
                format!("usermod -aG {group} {user}"),
                format!("gpasswd -d {user} {group}"),
            ),
        };
        let is_no_member = format!("! id -nG {user} | grep -qw {group}");
        let leaving = match self.machine.system.image_folder {
            Some(_) => Operation::run(self.inside(&leaving)),
            None => Operation::run_unless(is_no_member, leaving),
        };
        self.as_root(&joining).undone_by(leaving);
    }

    pub(super) fn share_node(&mut self, node: &str, group: &str) -> Option<()> {
        let node = name(os::file_name(node))?;
        let rule = format!("KERNEL==\"{node}\", GROUP=\"{group}\", MODE=\"0660\"");
        self.write_lines(
            &format!("/etc/udev/rules.d/70-opencl-{node}.rules"),
            &[rule],
        );
        if self.machine.system.image_folder.is_none() {
            self.recreate_nodes();
        }
        Some(())
    }

    pub(super) fn recreate_nodes(&mut self) {
        self.as_root("udevadm control --reload").role(Role::Refresh);
        self.as_root(
            "udevadm trigger --settle --action=add --subsystem-match=drm --subsystem-match=kfd",
        )
        .role(Role::Refresh);
    }

    /// Unloading a module that has taken the display would take the display too.
    pub(super) fn load_module(&mut self, module: &str) {
        if module.ends_with("uvm") {
            self.change_as_root(
                &format!("modprobe {module}"),
                &format!("modprobe -r {module}"),
            );
        } else {
            self.as_root(&format!("modprobe {module}"))
                .cannot_undo("unload the module, which stays until the next boot");
        }
    }

    pub(super) fn unload_module(&mut self, module: &str) {
        self.change_as_root(
            &format!("modprobe -r {module}"),
            &format!("modprobe {module}"),
        )
        .risk(Some(Risk::Unloading));
    }

    pub(super) fn create_nvidia_nodes(&mut self, minors: &[u32]) {
        const CONTROL_MINOR: u32 = 255;
        let options = minors
            .iter()
            .chain([&CONTROL_MINOR])
            .map(|minor| format!("-c {minor}"));
        self.for_good(&format!("nvidia-modprobe {}", options.format(" ")));
    }

    pub(super) fn start_fabric_manager(&mut self) {
        self.change_as_root(
            &format!("systemctl enable --now {FABRIC_MANAGER}"),
            &format!("systemctl disable --now {FABRIC_MANAGER}"),
        );
    }

    pub(super) fn build_modules(&mut self) {
        let has = |tool| self.machine.system.tools.contains(&tool);
        self.for_good(match self.machine.packages.nvidia.origin {
            Some(Origin::Dkms | Origin::RunInstaller) => "dkms autoinstall",
            _ if self.machine.packages.catalogue.manager() == Some(Manager::Portage) => {
                "emerge --ask @module-rebuild"
            }
            _ if has(Tool::Akmods) => "akmods --force",
            _ => "dkms autoinstall",
        })
        .risk(Some(Risk::Modules));
    }

    pub(super) fn rebuild_initramfs(&mut self) {
        match self.machine.packages.initramfs() {
            Some(command) => {
                self.as_root(command)
                    .role(Role::Refresh)
                    .risk(Some(Risk::Initramfs));
            }
            None => self.note("If this system boots with an initramfs, rebuild it."),
        }
    }

    pub(super) fn switch_gpu_on(&mut self, tool: Tool) -> Option<()> {
        let (on, off) = match tool {
            Tool::PrimeSelect
                if self.machine.packages.catalogue.manager() == Some(Manager::Zypper) =>
            {
                ("offload", "intel")
            }
            Tool::PrimeSelect => ("on-demand", "intel"),
            Tool::System76Power => ("graphics hybrid", "graphics integrated"),
            Tool::Envycontrol => ("--switch hybrid", "--switch integrated"),
            _ => return None,
        };
        self.change_as_root(&format!("{tool} {on}"), &format!("{tool} {off}"))
            .risk(Some(Risk::Modules));
        Some(())
    }

    pub(super) fn enrol_key(&mut self, key: &str) {
        // akmods makes its key only at the next boot, which is too late to enrol it.
        let is_made = self.machine.hardware.modules.signing_key.is_some();
        if !is_made && key.contains("akmods") {
            self.as_root("kmodgenca -a").role(Role::Prepare);
            self.for_good("akmods --force --rebuild");
        }
        let key = self.quote(key);
        self.change_as_root(
            &format!("mokutil --import {key}"),
            &format!("mokutil --delete {key}"),
        )
        .risk(Some(Risk::Questions));
    }

    pub(super) fn update_flatpaks(&mut self) {
        self.by_hand(Rights::Own, "flatpak update");
    }

    pub(super) fn connect_snap(&mut self) {
        let plug = "\"$SNAP_NAME\":opengl";
        self.change_as_root(
            &format!("snap connect {plug}"),
            &format!("snap disconnect {plug}"),
        );
    }

    pub(super) fn read_kernel_log(&mut self) {
        self.by_hand(
            Rights::Root,
            "dmesg | grep -iE 'nvrm|nvidia|amdgpu|kfd|radeon|i915|xe |firmware'",
        );
    }
}
