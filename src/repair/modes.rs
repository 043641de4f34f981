//! Steps that change modes and owners.

use itertools::Itertools;

use super::{Operation, Rights, Writer};
use crate::facts::{Kind, Lock, os};
use crate::model::{FileKind, Reach};

pub const READ: u32 = 0o4;
pub const SEARCH: u32 = 0o1;
/// Libraries, and what compilers read: headers, bitcode and prebuilt objects.
const DRIVER_PARTS: [&str; 7] = ["*.so", "*.so.*", "*.h", "*.bc", "*.spv", "*.rtl", "*.o"];

const UNSEEN_MODES: &str = "restore the permissions of what is inside the driver's folder, so keep the old ones that the fix prints";

fn letters(bits: u32) -> String {
    let all = [(READ, 'r'), (SEARCH, 'x')];
    all.into_iter()
        .filter(|(bit, _)| bits & bit != 0)
        .map(|(_, letter)| letter)
        .collect()
}

impl Writer<'_> {
    fn rights_to_chmod(&mut self, path: &str) -> Rights {
        if self
            .machine
            .ask
            .nearest(path)
            .is_some_and(|info| info.lock != Some(Lock::MountPoint))
        {
            self.check_lock(path);
        }
        let owner = self.machine.ask.path(path).map(|info| info.uid);
        let has_those_rights = self.machine.other_account().is_none()
            || self.machine.reach_of_path(path) == Reach::Account;
        if owner.is_some() && owner == self.machine.system.user.own_uid() && has_those_rights {
            Rights::Own
        } else {
            Rights::Root
        }
    }

    pub(super) fn open_to_all(&mut self, path: &str, bits: u32) {
        let (rights, file) = (self.rights_to_chmod(path), self.word_for(path));
        let info = self.machine.ask.path(path);
        if info.is_some_and(|info| info.kind == Kind::Blocked) {
            let command = format!("chmod -c a+{} {file}", letters(bits));
            self.add(rights, Operation::run(command))
                .cannot_undo(UNSEEN_MODES);
            return;
        }
        let step = self.add(
            rights,
            Operation::run(format!("chmod a+{} {file}", letters(bits))),
        );
        let Some(info) = info else {
            step.cannot_undo("restore the old permissions, which are not known");
            return;
        };
        let mut added = Vec::new();
        for (who, shift) in [('u', 6), ('g', 3), ('o', 0)] {
            let lacking = bits & !(info.mode >> shift);
            if lacking != 0 {
                added.push(format!("{who}-{}", letters(lacking)));
            }
        }
        if !added.is_empty() {
            step.undone_by(Operation::run(format!("chmod {} {file}", added.join(","))));
        }
    }

    pub(super) fn open_files(&mut self, folder: &str, kind: FileKind) {
        let (rights, folder) = (self.rights_to_chmod(folder), self.word_for(folder));
        let open = "-exec chmod -c a+r '{}' +";
        let command = match kind {
            FileKind::Icds => format!("find {folder} -type f -name '*.icd' {open}"),
            FileKind::DriverParts => {
                let names = DRIVER_PARTS
                    .iter()
                    .map(|pattern| format!("-name '{pattern}'"))
                    .join(" -o ");
                // Only the folders that hold such a file are opened, and only to pass through.
                let enter = r#"-exec sh -c 'chmod -c a+x "${1%/*}"' sh '{}' ';'"#;
                format!("find {folder} -type f '(' {names} ')' {enter} {open}")
            }
        };
        self.add(rights, Operation::run(command))
            .cannot_undo(UNSEEN_MODES);
    }

    /// `None` if a link below the home folder leads it elsewhere, where it may be someone else's.
    fn own_tree(&mut self, path: &str) -> Option<String> {
        let (home, info) = (
            self.machine.system.user.own_home()?,
            self.machine.ask.path(path)?,
        );
        let below_home = path.strip_prefix(home.trim_end_matches('/'))?;
        let expected = os::join(
            &self.machine.ask.path(home)?.real_path,
            below_home.trim_start_matches('/'),
        );
        if !os::is_within(&expected, &info.real_path) {
            self.note(format!(
                "{path} leads to {}, which may be another's.",
                info.real_path
            ));
            return None;
        }
        Some(self.word_for(path))
    }

    pub(super) fn make_writable(&mut self, path: &str) -> Option<()> {
        let (rights, folder) = (self.rights_to_chmod(path), self.own_tree(path)?);
        self.add(rights, Operation::run(format!("chmod -R u+rwX {folder}")))
            .cannot_undo("restore the old permissions in your cache folder");
        Some(())
    }

    pub(super) fn take_ownership(&mut self, path: &str) -> Option<()> {
        let (owner, folder) = (self.machine.system.user.own_uid()?, self.own_tree(path)?);
        self.add(
            Rights::Root,
            Operation::run(format!("chown -hR {owner} {folder}")),
        )
        .cannot_undo("give the folder back to its old owner, so it stays yours");
        self.note(format!(
            "{owner} is the number of the account. No file is deleted."
        ));
        Some(())
    }
}
