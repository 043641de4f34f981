//! Turns each action into its steps, by what the machine has now.

use std::collections::HashSet;

use super::{Obstacle, Operation, Rights, Risk, Role, Step, modes, shell};
use crate::facts::{Change, Environment, Kind, Lock, Shell, UnitSetting, os};
use crate::model::{Action, Inventory, Reach};

pub(super) struct Writer<'a> {
    pub machine: &'a Inventory<'a>,
    pub shell: Shell,
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    pub obstacle: Option<Obstacle>,
    /// Whom the action that is being written reaches.
    reach: Option<Reach>,
    /// Paths that earlier steps have freed, and filled.
    pub gone: HashSet<String>,
    pub made: HashSet<String>,
    /// The variables as earlier steps have left them.
    pub variables: Environment,
    /// The lines for a service, which go in one file.
    pub drop_in: Vec<UnitSetting>,
    /// The drop-in's lines, as a trial gives them to a transient unit.
    pub drop_in_effect: Vec<Change>,
    /// A trial has no use for the lines that make a change last, and finding their place runs a shell.
    pub is_for_trial: bool,
}

/// A variable, group or module name. A report from a stranger could hold anything in its place.
pub(super) fn name(text: &str) -> Option<&str> {
    let is_plain = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    (is_plain && text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')).then_some(text)
}

impl<'a> Writer<'a> {
    pub fn new(machine: &'a Inventory<'a>, shell: Shell) -> Self {
        Self {
            machine,
            shell,
            steps: Vec::new(),
            notes: Vec::new(),
            obstacle: None,
            reach: None,
            gone: HashSet::new(),
            made: HashSet::new(),
            variables: Environment(machine.view.variables.clone()),
            drop_in: Vec::new(),
            drop_in_effect: Vec::new(),
            is_for_trial: false,
        }
    }

    pub fn write_all(&mut self, actions: &[Action]) {
        let same_call = |a: &Action, b: &Action| {
            matches!(
                (a, b),
                (Action::Install(_), Action::Install(_))
                    | (Action::Reinstall(_), Action::Reinstall(_))
            )
        };
        for group in actions.chunk_by(same_call) {
            self.reach = self.machine.reach(group);
            let written = if self.machine.context().is_some() {
                self.write_for_context(group)
            } else {
                self.write(group)
            };
            if written.is_none() {
                self.meet(Obstacle::Impossible);
            }
        }
        self.reach = Some(Reach::Program);
        if self.write_drop_in().is_none() {
            self.meet(Obstacle::Impossible);
        }
        self.leave_to_the_container();
    }

    pub fn write(&mut self, group: &[Action]) -> Option<()> {
        let action = group.first().filter(|action| action.is_within_bounds())?;
        if self.machine.system.image_folder.is_some() && action.needs_running_system() {
            self.note("The rest can only be done once that system is running.");
            return Some(());
        }
        match action {
            Action::Install(_) | Action::Reinstall(_) => self.packages(group)?,
            Action::CondaInstall { component, prefix } => {
                self.conda_install(*component, prefix.as_deref())?
            }

            Action::Write { path, line } => self.write_lines(path, std::slice::from_ref(line)),
            Action::Rename { from, to } => self.rename(from, to),
            Action::Symlink { target, link } => self.symlink(target, link),
            Action::Disable(path) => self.disable(path)?,
            Action::MoveAside(paths) => self.move_aside(paths)?,
            Action::PreferLibrary { spare, unwanted } => self.prefer_library(spare, unwanted),
            Action::MakePrivateFolder(path) => self.make_private_folder(path),
            Action::CommentOut { place, text } => self.comment_out(place, text)?,
            Action::ReplaceSetting { file, old, new } => {
                let rights = self.rights_for(file);
                self.edit(rights, file, old.number, &old.text, new)?;
            }

            Action::MakeReadable(path) => self.open_to_all(path, modes::READ),
            Action::MakeSearchable(path) => self.open_to_all(path, modes::SEARCH),
            Action::MakeListable(path) => self.open_to_all(path, modes::READ | modes::SEARCH),
            Action::OpenFiles { folder, kind } => self.open_files(folder, *kind),
            Action::MakeWritable(path) => self.make_writable(path)?,
            Action::TakeOwnership(path) => self.take_ownership(path)?,

            Action::Set {
                name: variable,
                value,
            } => self.set(name(variable)?, value),
            Action::Append {
                name: variable,
                entry,
            } => self.append(name(variable)?, entry),
            Action::Remove {
                name: variable,
                entries,
            } => self.remove(name(variable)?, entries),
            Action::Unset(variable) => self.unset(name(variable)?),
            Action::SetLimit { resource, soft } => self.set_limit(*resource, *soft)?,
            Action::LiftLimit(resource) => self.lift_limit(*resource)?,
            Action::SetUmask(mask) => self.set_umask(*mask),
            Action::LeaveFolder => {
                self.in_session("cd ~ || cd /".into())
                    .tried_as([Change::LeaveFolder]);
            }

            Action::InLauncher { line, change } => self.edit_launcher(line, change)?,

            Action::UnitLine(line) => {
                self.drop_in_effect.push(Change::Unit(line.clone()));
                self.add_to_drop_in(line.clone())?
            }
            Action::UnitCache { executable } => self.give_unit_a_cache(*executable)?,
            Action::RestartUnit => self.restart_unit()?,
            Action::GiveHome(path) => self.give_home(path)?,
            Action::GiveCache(path) => self.give_folder(path),
            Action::ReadDenials => self.read_denials()?,
            Action::Mount(mount) => self.mount(*mount),
            Action::AllowExecution(path) => self.allow_execution(path),
            Action::RelinkNvidia => {
                self.for_good("update-alternatives --auto nvidia");
            }
            Action::RefreshLinkerCache => self.refresh_linker_cache(),
            Action::JoinGroup(group) => self.join_group(name(group)?),
            Action::ShareNode { node, group } => self.share_node(node, name(group)?)?,
            Action::LoadModule(module) => self.load_module(name(module)?),
            Action::UnloadModule(module) => self.unload_module(name(module)?),
            Action::InstallFromVendor(repository) => self.install_from_vendor(repository),
            Action::SwitchGpuOn(tool) => self.switch_gpu_on(*tool)?,
            Action::BuildModules => self.build_modules(),
            Action::RebuildInitramfs => self.rebuild_initramfs(),
            Action::EnrolKey(key) => self.enrol_key(key),
            Action::CreateUvmNodes => {
                self.for_good("nvidia-modprobe -u -c 0");
            }
            Action::CreateNvidiaNodes(minors) => self.create_nvidia_nodes(minors),
            Action::StartFabricManager => self.start_fabric_manager(),
            Action::RecreateNodes => self.recreate_nodes(),
            Action::UpdateFlatpaks => self.update_flatpaks(),
            Action::ConnectSnap => self.connect_snap(),
            Action::Reboot => self.by_hand(Rights::Root, "reboot"),
            Action::ReadKernelLog => self.read_kernel_log(),
            Action::MakeReport => self.by_hand(Rights::Own, "cl-doctor report"),
        }
        Some(())
    }

    pub fn quote(&self, word: &str) -> String {
        shell::quote(word, self.shell, self.machine.facts.redacted)
    }

    /// The name in its folder, as the user's shell reaches it. Under `--root` that is from outside,
    /// where a link of the image's would lead into the host, so the folder's links are followed here.
    pub fn locate(&mut self, path: &str) -> String {
        match &self.machine.system.image_folder {
            Some(_) => os::join(&self.locate_target(os::parent(path)), os::file_name(path)),
            None if path.starts_with('/') => path.into(),
            None => format!("./{path}"),
        }
    }

    /// Like `locate`, for a command that acts on what a link leads to.
    pub fn locate_target(&mut self, path: &str) -> String {
        let Some(image) = &self.machine.system.image_folder else {
            return self.locate(path);
        };
        let inside = match self.machine.ask.nearest(path) {
            Some(info) if self.gone.contains(&info.path) && info.path != "/" => {
                return self.locate(&info.path) + path.strip_prefix(&info.path).unwrap_or_default();
            }
            Some(info) if !matches!(info.kind, Kind::Dangling | Kind::Blocked) => path
                .strip_prefix(&info.path)
                .map(|rest| os::join(&info.real_path, rest.trim_start_matches('/'))),
            _ => None,
        };
        if inside.is_none() {
            self.meet(Obstacle::Impossible);
        }
        let inside = inside.unwrap_or_default();
        format!(
            "{}{}",
            image.trim_end_matches('/'),
            inside.trim_end_matches('/')
        )
    }

    /// Quoted, for a command that is spelled here.
    pub fn word_for(&mut self, path: &str) -> String {
        let path = self.locate_target(path);
        self.quote(&path)
    }

    pub fn add(&mut self, rights: Rights, operation: Operation) -> &mut Step {
        let position = self.steps.len();
        self.steps.push(Step {
            operation,
            inverse: None,
            rights,
            reach: self.reach,
            role: Role::Change,
            risk: None,
            lasting: None,
            effect: None,
        });
        &mut self.steps[position]
    }

    /// The command as it is typed. Under `--root`, it runs inside the image.
    pub fn inside(&self, command: &str) -> String {
        let image = self.machine.system.image_folder.as_ref();
        let chroot = image.map(|image| format!("chroot {} ", self.quote(image)));
        chroot.unwrap_or_default() + command
    }

    pub fn as_root(&mut self, command: &str) -> &mut Step {
        self.add(Rights::Root, Operation::run(self.inside(command)))
    }

    pub fn change_as_root(&mut self, command: &str, undoing: &str) -> &mut Step {
        let inverse = Operation::run(self.inside(undoing));
        self.as_root(command).undone_by(inverse)
    }

    /// Adds a step that cannot be taken back.
    pub fn for_good(&mut self, command: &str) -> &mut Step {
        self.as_root(command)
            .cannot_undo(&format!("reverse `{command}`"))
    }

    pub fn by_hand(&mut self, rights: Rights, command: &str) {
        self.add(rights, Operation::run(command)).role(Role::ByHand);
    }

    pub fn in_session(&mut self, command: String) -> &mut Step {
        self.add(Rights::Own, Operation::run(command))
            .role(Role::Session)
    }

    /// A file that tells modprobe what to load can leave the next boot without a display.
    pub fn risk_of(path: &str) -> Option<Risk> {
        path.contains("/modprobe.d/").then_some(Risk::Modules)
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn meet(&mut self, obstacle: Obstacle) {
        self.obstacle = self.obstacle.max(Some(obstacle));
    }

    /// Notes it if this path, or the deepest folder above it, cannot be changed even by root.
    pub fn check_lock(&mut self, path: &str) {
        // A service sees its own mounts, which are not the caller's.
        if self.machine.named_unit().is_some() {
            return;
        }
        let Some(info) = self.machine.ask.nearest(path) else {
            return;
        };
        let Some(lock) = info.lock else { return };
        if self.obstacle == Some(Obstacle::Impossible) {
            return;
        }
        self.meet(Obstacle::Impossible);
        let place = &info.path;
        let advice = match lock {
            Lock::ReadOnly => "Make the change in the image, or wherever it can be written",
            Lock::MountPoint => "Make the change to the file that is mounted there",
            Lock::Immutable => "Ask whoever set that with chattr",
        };
        self.note(format!(
            "No command can do it here: {place} {lock}. {advice}."
        ));
    }
}
