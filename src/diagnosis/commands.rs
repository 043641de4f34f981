//! Turns actions into commands for the user's bash. This is the only place that builds shell text.

use itertools::Itertools;

use super::packages::{Packager, RUNNING_KERNEL};
use super::{Action, Case, Need, shell};
use crate::checks::data::{Catalogue, Manager};
use crate::facts::{Kind, Place, Source, Tool, os};

#[derive(Default)]
pub struct Script {
    pub commands: Vec<String>,
    pub notes: Vec<String>,
}

/// If one action has no command here, none is printed: half a fix can do harm.
pub fn script(case: &Case, actions: &[Action]) -> Script {
    let mut writer = Writer { case, packager: Packager::new(case.facts), script: Script::default() };
    let same_call = |a: &Action, b: &Action| {
        matches!(
            (a, b),
            (Action::Install(_), Action::Install(_)) | (Action::Reinstall(_), Action::Reinstall(_))
        )
    };
    let written = actions.chunk_by(same_call).map(|group| writer.write(group)).collect_vec();
    let Script { commands, mut notes } = writer.script;
    let is_garbled = case.facts.redacted && commands.iter().any(|command| shell::has_placeholder(command));
    if is_garbled {
        notes.push("The commands hold a redacted name. Run cl-doctor itself to see them.".into());
    }
    let commands = commands.into_iter().filter(|_| !is_garbled && written.iter().all(Option::is_some));
    Script { commands: commands.unique().collect(), notes: notes.into_iter().unique().collect() }
}

struct Writer<'a> {
    case: &'a Case<'a>,
    packager: Packager<'a>,
    script: Script,
}

/// A variable, group or module name. A report from a stranger could hold anything in its place.
fn name(text: &str) -> Option<&str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    (is_plain && text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')).then_some(text)
}

impl Writer<'_> {
    fn quote(&self, word: &str) -> String {
        if self.case.facts.redacted { shell::quote_redacted(word) } else { shell::quote(word) }
    }

    /// As seen from the user's shell, which under `--root` is outside the image.
    fn path(&self, path: &str) -> String {
        let image = self.case.facts.system.image_folder.as_deref().unwrap_or_default().trim_end_matches('/');
        let path = format!("{image}{path}");
        self.quote(&if path.starts_with('/') { path } else { format!("./{path}") })
    }

    fn sudo(&self) -> &'static str {
        let system = &self.case.facts.system;
        match system.tools.contains(&Tool::Doas) && !system.tools.contains(&Tool::Sudo) {
            _ if system.user.is_root() => "",
            true => "doas ",
            false => "sudo ",
        }
    }

    /// For creating or renaming something at this path.
    fn sudo_for(&self, path: &str) -> &'static str {
        let upwards = std::iter::successors(Some(os::parent(path)), |folder| {
            (folder.len() > 1).then(|| os::parent(folder))
        });
        let nearest =
            upwards.map_while(|folder| self.case.path(folder)).find(|info| info.kind != Kind::Absent);
        if nearest.is_some_and(|folder| folder.writable) { "" } else { self.sudo() }
    }

    fn sudo_unless_owner(&self, path: &str) -> &'static str {
        let owner = self.case.path(path).map(|info| info.uid);
        if owner.is_some() && owner == self.case.facts.system.user.uid { "" } else { self.sudo() }
    }

    fn run(&mut self, command: String) {
        self.script.commands.push(command);
    }

    fn as_root(&mut self, command: &str) {
        let chroot = self
            .case
            .facts
            .system
            .image_folder
            .as_ref()
            .map(|image| format!("chroot {} ", self.quote(image)));
        self.run(format!("{}{}{command}", self.sudo(), chroot.unwrap_or_default()));
    }

    fn make_folder_for(&mut self, path: &str) {
        if !self.case.path(os::parent(path)).is_some_and(|folder| folder.exists()) {
            self.run(format!("{}mkdir -p {}", self.sudo_for(path), self.path(os::parent(path))));
        }
    }

    fn write_line(&mut self, path: &str, line: &str) {
        self.make_folder_for(path);
        let old = self.case.path(path);
        // Writing through a link would destroy its target: a library, or from an image, a file of the host.
        if old.is_some_and(|old| old.link || old.kind == Kind::Dangling) {
            self.disable(path);
        }
        let sudo = match old.filter(|old| old.kind == Kind::File && !old.link) {
            Some(file) if file.writable => "",
            Some(_) => self.sudo(),
            None => self.sudo_for(path),
        };
        let (line, path) = (self.quote(line), self.path(path));
        self.run(if sudo.is_empty() {
            format!("echo {line} > {path}")
        } else {
            format!("echo {line} | {sudo}tee {path}")
        });
    }

    fn disable(&mut self, path: &str) {
        let usual = format!("{path}.disabled");
        let is_free = |name: &String| self.case.path(name).is_none_or(|info| info.kind == Kind::Absent);
        let free =
            [usual.clone()].into_iter().chain((2..100).map(|n| format!("{path}.{n}.disabled"))).find(is_free);
        self.rename(path, &free.unwrap_or(usual));
    }

    fn rename(&mut self, from: &str, to: &str) {
        self.run(format!("{}mv {} {}", self.sudo_for(from), self.path(from), self.path(to)));
    }

    fn write(&mut self, group: &[Action]) -> Option<()> {
        let system = &self.case.facts.system;
        let action = group.first().filter(|action| action.is_within_bounds())?;
        if system.image_folder.is_some() && action.needs_running_system() {
            self.script.notes.push("The rest can only be done once that system is running.".into());
            return Some(());
        }
        match action {
            Action::Install(_) | Action::Reinstall(_) => self.packages(group)?,
            Action::CondaInstall { component, prefix } => {
                let tool = [Tool::Conda, Tool::Mamba, Tool::Micromamba]
                    .into_iter()
                    .find(|tool| system.tools.contains(tool));
                let prefix =
                    prefix.as_ref().map(|prefix| format!(" -p {}", self.path(prefix))).unwrap_or_default();
                let package = Catalogue::named("conda").packages(component.as_ref(), None)?;
                self.run(format!("{} install{prefix} -c conda-forge {package}", tool.unwrap_or(Tool::Conda)));
            }
            Action::Write { path, line } => self.write_line(path, line),
            Action::Rename { from, to } => self.rename(from, to),
            Action::Link { target, link } => {
                self.make_folder_for(link);
                self.run(format!(
                    "{}ln -s -- {} {}",
                    self.sudo_for(link),
                    self.quote(target),
                    self.path(link)
                ));
            }
            Action::Disable(path) => self.disable(path),
            Action::MoveAside(paths) => {
                let first = paths.first()?;
                let (sudo, folder) =
                    (self.sudo_for(first), self.path(&os::join(os::parent(first), "disabled/")));
                self.run(format!("{sudo}mkdir -p {folder}"));
                self.run(format!("{sudo}mv {} {folder}", paths.iter().map(|path| self.path(path)).join(" ")));
            }
            Action::MakeFolder(path) => self.run(format!("mkdir -p -m 700 {}", self.path(path))),
            Action::MakeReadable(path) => self.chmod("a+r", path),
            Action::MakeEnterable(path) => self.chmod("a+rx", path),
            Action::MakeTreeReadable(path) => self.chmod("-R a+rX", path),
            Action::MakeWritable(path) => self.chmod("-R u+rwX", path),
            Action::TakeOwnership(path) => {
                self.run(format!("{}chown -R \"$(id -u)\" {}", self.sudo(), self.path(path)))
            }
            Action::CommentOut(place) => self.comment_out(place),
            Action::Set { name: variable, value } => {
                self.variable(variable, format!("export {}={}", name(variable)?, self.quote(value)));
            }
            Action::Append { name: variable, entry } => {
                let (variable, entry) = (name(variable)?, self.quote(entry));
                self.variable(
                    variable,
                    format!("export {variable}=\"${{{variable}:+${variable}:}}\"{entry}"),
                );
            }
            Action::Unset(variable) => self.variable(variable, format!("unset {}", name(variable)?)),
            Action::RefreshLinkerCache => self.as_root("ldconfig"),
            Action::JoinGroup(group) => {
                // The command is typed in a shell of another account than the service's.
                let user = name(&system.user.name).filter(|_| system.service).unwrap_or("\"$USER\"");
                let is_busybox = self.packager.catalogue.manager() == Some(Manager::Apk);
                let group = name(group)?;
                self.as_root(&if is_busybox {
                    format!("addgroup {user} {group}")
                } else {
                    format!("usermod -aG {group} {user}")
                });
            }
            Action::ShareNode { node, group } => {
                let (node, group) = (name(os::file_name(node))?, name(group)?);
                let rule = format!("'KERNEL==\"{node}\", GROUP=\"{group}\", MODE=\"0660\"'");
                let file = self.path(&format!("/etc/udev/rules.d/70-opencl-{node}.rules"));
                self.run(format!("echo {rule} | {}tee {file}", self.sudo()));
                self.write(&[Action::RecreateNodes])?;
            }
            Action::LoadModule(module) => self.as_root(&format!("modprobe {}", name(module)?)),
            Action::UnloadModule(module) => self.as_root(&format!("modprobe -r {}", name(module)?)),
            Action::BuildModules if system.tools.contains(&Tool::Akmods) => self.as_root("akmods --force"),
            Action::BuildModules => self.as_root("dkms autoinstall"),
            Action::RebuildInitramfs => match self.packager.catalogue.initramfs() {
                Some(command) => self.as_root(command),
                None => self.script.notes.push("If this system boots with an initramfs, rebuild it.".into()),
            },
            Action::EnrolKey(key) => self.as_root(&format!("mokutil --import {}", self.quote(key))),
            Action::CreateNvidiaNodes => self.as_root("nvidia-modprobe -u -c 0"),
            Action::RecreateNodes => {
                self.as_root("udevadm control --reload");
                self.as_root("udevadm trigger --action=add --subsystem-match=drm --subsystem-match=kfd");
            }
            Action::UpdateFlatpaks => self.run("flatpak update".into()),
            Action::ConnectSnap => self.as_root("snap connect \"$SNAP_NAME\":opengl"),
            Action::Reboot => self.as_root("reboot"),
            Action::ReadKernelLog => {
                self.as_root("dmesg | grep -iE 'nvrm|nvidia|amdgpu|kfd|radeon|i915|xe |firmware'")
            }
            Action::MakeReport => self.run("cl-doctor report".into()),
        }
        Some(())
    }

    fn comment_out(&mut self, place: &Place) {
        let mut file = place.file.clone();
        // An upgrade would undo an edit of a packaged file. A copy in /etc takes its place, and lasts.
        if !file.starts_with("/etc/") {
            file = os::join("/etc/modprobe.d", os::file_name(&place.file));
            self.make_folder_for(&file);
            self.run(format!("{}cp {} {}", self.sudo_for(&file), self.path(&place.file), self.path(&file)));
        }
        self.run(format!("{}sed -i '{}s/^/# /' {}", self.sudo_for(&file), place.line, self.path(&file)));
    }

    fn chmod(&mut self, mode: &str, path: &str) {
        self.run(format!("{}chmod {mode} {}", self.sudo_unless_owner(path), self.path(path)));
    }

    fn variable(&mut self, variable: &str, command: String) {
        let places = self
            .case
            .profile_lines(variable)
            .iter()
            .map(|place| format!("{} line {}", place.file, place.line));
        let is_new = !self.case.facts.view.variables.contains_key(variable);
        let note = match places.take(4).join(" and ") {
            places if !places.is_empty() => format!("To make it last, also change {variable} where it is set: {places}."),
            _ if self.case.facts.source == Source::Image => format!("Set {variable} in the image's own environment."),
            _ if is_new && command.starts_with("export") => {
                "To make it last, add that line to ~/.profile, or set it in the service or container that runs your program.".into()
            }
            _ if self.case.facts.source == Source::Log => format!("Also remove {variable} from the profile that sets it."),
            _ => format!("No profile file sets {variable}. If it comes back, change it in whatever starts this shell."),
        };
        self.script.notes.push(note);
        self.run(command);
    }

    fn packages(&mut self, group: &[Action]) -> Option<()> {
        let needs = group.iter().filter_map(|action| match action {
            Action::Install(need) | Action::Reinstall(need) => Some(need),
            _ => None,
        });
        let needs = needs.collect_vec();
        self.script.notes.extend(needs.iter().filter_map(|need| self.packager.note(need)));
        let names = needs.iter().map(|need| self.packager.names(need)).collect::<Option<Vec<_>>>()?.concat();
        let with_settings = needs.iter().any(|need| matches!(need, Need::PackageWithSettings(_)));
        let command = self.packager.command(matches!(group.first()?, Action::Reinstall(_)), with_settings)?;
        if self.packager.assumed {
            self.script
                .notes
                .push("The log does not name its distribution. These commands are for Debian.".into());
        }
        if self.packager.catalogue.manager() == Some(Manager::Apt) {
            if names.iter().any(|name| name.ends_with(":i386")) {
                self.as_root("dpkg --add-architecture i386");
            }
            // Images ship with no package lists, and stale ones lead to files that are gone.
            self.as_root("apt-get update");
        } else if command.starts_with("rpm-ostree") {
            self.script.notes.push("Layered packages take effect after a reboot.".into());
        }
        let word = |name: &String| match name.strip_suffix(RUNNING_KERNEL) {
            Some(stem) => format!("{}\"$(uname -r)\"", self.quote(stem)),
            None => self.quote(name),
        };
        self.as_root(&format!("{command} {}", names.iter().unique().map(word).join(" ")));
        Some(())
    }
}
