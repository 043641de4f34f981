//! Steps that make and move files, as root only where that is needed. None writes through an
//! existing name, overwrites a file, or leaves a mode to the umask.

use super::spell::is_plain;
use super::{Operation, Rights, Step, Writer};
use crate::facts::{BACKUP, Change, DISABLED, Kind, OnUpgrade, PathInfo, Place, os};
use crate::model::Reach;

pub const LINKER_SETTINGS: &str = "/etc/ld.so.conf.d";
/// ldconfig reads its folder in the order of the bytes, and the first copy of a name wins.
pub const PREFERRED_SETTINGS: &str = "0-opencl-first.conf";
const PREFERRED_LIBRARIES: &str = "/usr/local/lib/opencl-first";
const MAX_BACKUPS: usize = 1000;

impl Writer<'_> {
    /// The rights that it takes to create or rename something at this path.
    pub(super) fn rights_for(&mut self, path: &str) -> Rights {
        self.check_lock(os::parent(path));
        let user = &self.machine.system.user;
        let nearest = self.machine.ask.nearest(os::parent(path));
        let is_own = |folder: &PathInfo| folder.kind == Kind::Folder && user.can_write(folder);
        // Under sudo the owner is all that is known, and /var/tmp is root's.
        let is_spare = os::is_within(path, &self.machine.spare_private_folder());
        // Another account's rights count only in its own folders, where the command runs as it.
        let has_those_rights = self.machine.other_account().is_none()
            || self.machine.reach_of_path(path) == Reach::Account;
        if nearest.is_some_and(is_own) && has_those_rights || is_spare {
            Rights::Own
        } else {
            Rights::Root
        }
    }

    /// Whether the path exists at this point of the script. One that was not looked up counts as absent.
    pub(super) fn is_taken(&self, path: &str) -> bool {
        let was_there = || {
            self.machine
                .ask
                .path(path)
                .is_some_and(|info| !matches!(info.kind, Kind::Absent | Kind::Blocked))
        };
        self.made.contains(path) || !self.gone.contains(path) && was_there()
    }

    fn free_name(&self, stem: &str, suffix: &str) -> String {
        let numbered = (2..MAX_BACKUPS).map(|number| format!("{stem}.{number}{suffix}"));
        let mut names = [format!("{stem}{suffix}")].into_iter().chain(numbered);
        names
            .find(|name| !self.is_taken(name))
            .unwrap_or(format!("{stem}{suffix}"))
    }

    fn moved(&mut self, from: &str, to: &str) {
        self.made.remove(from);
        self.gone.insert(from.into());
        self.made.insert(to.into());
    }

    pub(super) fn make_folder_for(&mut self, path: &str) {
        let folder = os::parent(path);
        let nearest = self.machine.ask.nearest(folder);
        let mut existing = nearest.map_or(os::parent(folder), |info| &info.path);
        let is_ours = ["OpenCL", "vendors"].contains(&os::file_name(existing));
        if nearest.is_some_and(|info| matches!(info.kind, Kind::File | Kind::Dangling)) && is_ours {
            if !self.gone.contains(existing) {
                self.move_for_good(existing, &self.free_name(existing, DISABLED));
            }
            existing = os::parent(existing);
        }
        let mut missing = Vec::new();
        let mut next = folder;
        while next.len() > existing.trim_end_matches('/').len().max(1)
            && self.made.insert(next.into())
        {
            missing.push(next);
            next = os::parent(next);
        }
        for folder in missing.into_iter().rev() {
            let rights = match os::is_within(path, &self.machine.spare_private_folder()) {
                true => Rights::Own,
                false => self.rights_for(&os::join(existing, "new")),
            };
            // Where nothing is known of the machine, the folder may well have been there.
            self.make_folder(rights, folder, 0o755, nearest.is_some());
        }
    }

    pub(super) fn make_folder(
        &mut self,
        rights: Rights,
        path: &str,
        mode: u32,
        is_new: bool,
    ) -> &mut Step {
        let path = self.locate(path);
        let step = self.add(
            rights,
            Operation::MakeFolder {
                path: path.clone(),
                mode,
            },
        );
        step.inverse = is_new.then_some(Operation::RemoveFolder { path });
        step
    }

    pub(super) fn make_private_folder(&mut self, path: &str) {
        let is_new = !self.is_taken(path);
        self.made.insert(path.into());
        self.make_folder(Rights::Own, path, 0o700, is_new);
    }

    /// A file that is there may be a hard or a symbolic link to something else. Says where it went.
    fn clear_the_way(&mut self, path: &str) -> Option<String> {
        self.make_folder_for(path);
        let backup = self.is_taken(path).then(|| self.free_name(path, BACKUP));
        if let Some(backup) = &backup {
            self.rename(path, backup);
        }
        self.made.insert(path.into());
        backup.map(|backup| self.locate(&backup))
    }

    pub(super) fn write_lines(&mut self, path: &str, lines: &[String]) {
        let backup = self.clear_the_way(path);
        let rights = self.rights_for(path);
        self.write_new_file(rights, path, lines, backup);
    }

    pub(super) fn write_new_file(
        &mut self,
        rights: Rights,
        path: &str,
        lines: &[String],
        backup: Option<String>,
    ) {
        let (risk, path, lines) = (Self::risk_of(path), self.locate(path), lines.to_vec());
        let write = Operation::Write {
            path: path.clone(),
            lines: lines.clone(),
        };
        self.add(rights, write)
            .undone_by(Operation::Delete {
                path,
                lines,
                backup,
            })
            .risk(risk);
    }

    pub(super) fn symlink(&mut self, target: &str, link: &str) {
        let backup = self.clear_the_way(link);
        let (rights, path, target) = (self.rights_for(link), self.locate(link), target.to_owned());
        let operation = Operation::Link {
            path: path.clone(),
            target: target.clone(),
        };
        self.add(rights, operation).undone_by(Operation::Unlink {
            path,
            target,
            backup,
        });
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) {
        self.check_lock(from);
        let is_folder = self
            .machine
            .ask
            .path(from)
            .is_some_and(|info| info.kind == Kind::Folder);
        let (rights, old, new) = (self.rights_for(from), self.locate(from), self.locate(to));
        self.moved(from, to);
        let moving = |from: &String, to: &String| Operation::Move {
            from: from.clone(),
            to: to.clone(),
            is_folder,
        };
        self.add(rights, moving(&old, &new))
            .undone_by(moving(&new, &old));
    }

    pub(super) fn disable(&mut self, path: &str) -> Option<()> {
        let leads_nowhere = self
            .machine
            .ask
            .path(path)
            .is_some_and(|info| info.kind == Kind::Dangling);
        if leads_nowhere && !path.ends_with(".icd") {
            self.note(format!(
                "{path} is a link to something that is not there. If that is on a disk, mount it."
            ));
            return None;
        }
        self.move_for_good(path, &self.free_name(path, DISABLED));
        Some(())
    }

    /// Moves a file such that the next upgrade of its package does not bring it back.
    fn move_for_good(&mut self, from: &str, to: &str) {
        let Some(owner) = self.machine.ask.owner(from) else {
            return self.rename(from, to);
        };
        match owner.on_upgrade {
            OnUpgrade::LeavesIt => self.rename(from, to),
            OnUpgrade::Restores => {
                self.rename(from, to);
                let (package, name) = (&owner.package, os::file_name(from));
                self.note(format!(
                    "An upgrade of {package} may bring {name} back. Removing the package lasts."
                ));
            }
            OnUpgrade::RestoresUnlessDiverted => {
                self.check_lock(from);
                self.check_lock(os::parent(from));
                self.moved(from, to);
                // dpkg knows the file by the package's spelling, with or without /usr.
                let hidden = Change::Hide { path: from.into() };
                let (from, to) = (self.quote(&owner.path), self.quote(to));
                self.change_as_root(
                    &format!("dpkg-divert --local --rename --divert {to} --add {from}"),
                    &format!("dpkg-divert --local --rename --remove {from}"),
                )
                .tried_as([hidden]);
            }
        }
    }

    pub(super) fn move_aside(&mut self, paths: &[String]) -> Option<()> {
        let folder = self.free_name(&os::join(os::parent(paths.first()?), "disabled"), "");
        for path in paths {
            let to = os::join(&folder, os::file_name(path));
            self.make_folder_for(&to);
            self.move_for_good(path, &to);
        }
        Some(())
    }

    pub(super) fn prefer_library(&mut self, spare: &str, unwanted: &str) {
        let first_step = self.steps.len();
        self.symlink(spare, &os::join(PREFERRED_LIBRARIES, os::file_name(spare)));
        let settings = os::join(LINKER_SETTINGS, PREFERRED_SETTINGS);
        if !self.is_taken(&settings) {
            self.write_lines(&settings, &[PREFERRED_LIBRARIES.into()]);
        }
        // Together these steps put the spare copy first, which for ld.so is as if the other were gone.
        let mut effect = Some(Change::Hide {
            path: unwanted.into(),
        });
        for step in &mut self.steps[first_step..] {
            step.tried_as(effect.take());
        }
    }

    pub(super) fn comment_out(&mut self, place: &Place, text: &str) -> Option<()> {
        let mut file = place.file.clone();
        // An upgrade would undo an edit of a packaged file. A copy in /etc takes its place.
        if !file.starts_with("/etc/") {
            file = os::join("/etc/modprobe.d", os::file_name(&place.file));
            self.make_folder_for(&file);
            if self.made.insert(file.clone()) {
                let (rights, original, copy) = (
                    self.rights_for(&file),
                    self.word_for(&place.file),
                    self.word_for(&file),
                );
                let copying = Operation::run_unless(
                    format!("test -e {copy}"),
                    format!("install -m 644 {original} {copy}"),
                );
                let removing = Operation::run_unless(
                    format!("! cmp -s {original} {copy}"),
                    format!("rm {copy}"),
                );
                self.add(rights, copying).undone_by(removing);
            }
        }
        self.check_lock(&file);
        let rights = self.rights_for(&file);
        self.edit(
            rights,
            &file,
            place.line,
            text,
            &Self::replacing("", place.line, text),
        )?;
        Some(())
    }

    /// The old text stays behind a comment sign. The number tells it from a line that is the same.
    pub(super) fn replacing(command: &str, line: usize, old: &str) -> String {
        format!("{command} # line {line} was: {old}")
            .trim_start()
            .into()
    }

    /// `None` for text that cannot be shown as it is.
    pub(super) fn edit(
        &mut self,
        rights: Rights,
        file: &str,
        line: usize,
        old: &str,
        new: &str,
    ) -> Option<&mut Step> {
        if !is_plain(old) || !is_plain(new) || old.is_empty() || line == 0 {
            return None;
        }
        // sed -i would replace a link with a copy.
        let real = self
            .machine
            .ask
            .path(file)
            .filter(|info| info.link && info.exists());
        let path = self.locate_target(real.map_or(file, |info| &info.real_path));
        let (old, new) = (old.to_owned(), new.to_owned());
        let edit = Operation::Edit {
            path: path.clone(),
            line,
            old: old.clone(),
            new: new.clone(),
        };
        let step = self
            .add(rights, edit)
            .undone_by(Operation::Restore { path, new, old });
        Some(step.risk(Self::risk_of(file)))
    }
}
