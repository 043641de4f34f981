//! Whom an action affects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Inventory};
use crate::facts::{Library, LibraryState, os};

/// The narrowest comes first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    #[strum(to_string = "this terminal")]
    Shell,
    #[strum(to_string = "this account")]
    Account,
    #[strum(to_string = "one program")]
    Program,
    #[strum(to_string = "the whole machine")]
    Machine,
}

fn is_read_at_login(path: &str) -> bool {
    let starts = ["/etc/profile", "/etc/bash", "/etc/zsh", "/etc/environment"];
    let names = [".profile", ".bash", ".z"];
    starts.iter().any(|start| path.starts_with(start))
        || names
            .iter()
            .any(|name| os::file_name(path).starts_with(name))
}

impl Inventory<'_> {
    /// `None` if they change nothing.
    pub fn reach(&self, actions: &[Action]) -> Option<Reach> {
        actions
            .iter()
            .filter_map(|action| self.reach_of(action))
            .max()
    }

    fn reach_of(&self, action: &Action) -> Option<Reach> {
        use Action::*;
        Some(match action {
            ReadKernelLog | ReadDenials | MakeReport => return None,
            _ if action.is_of_session() => match self.context() {
                None => Reach::Shell,
                Some(context) if context.unit.is_some() || context.process.is_some() => {
                    Reach::Program
                }
                Some(_) => Reach::Account,
            },
            MakePrivateFolder(_) => Reach::Shell,
            JoinGroup(_)
            | GiveHome(_)
            | GiveCache(_)
            | CondaInstall { .. }
            | MakeWritable(_)
            | TakeOwnership(_) => Reach::Account,
            ConnectSnap | UpdateFlatpaks | UnitLine(_) | UnitCache { .. } | RestartUnit => {
                Reach::Program
            }
            Write { path, .. }
            | Rename { from: path, .. }
            | Symlink { link: path, .. }
            | Disable(path)
            | MakeReadable(path)
            | MakeSearchable(path)
            | MakeListable(path)
            | OpenFiles { folder: path, .. } => self.reach_of_path(path),
            // A launcher can source a file that every shell reads.
            InLauncher { line, .. } if is_read_at_login(&line.file) => {
                self.reach_of_path(&line.file)
            }
            InLauncher { .. } | ReplaceSetting { .. } => Reach::Program,
            MoveAside(paths) => self.reach_of_path(paths.first()?),
            // Packages, modules, nodes and mounts, and any new kind until it is shown to reach less far.
            _ => Reach::Machine,
        })
    }

    pub fn reach_of_path(&self, path: &str) -> Reach {
        if self.is_in_own_home(path) || os::is_within(path, &self.spare_private_folder()) {
            return Reach::Account;
        }
        let program = self
            .facts
            .program
            .as_ref()
            .map(|program| os::parent(os::parent(&program.path)));
        let is_systems = |tree: &str| ["/", "/usr", "/usr/local", "/opt", "."].contains(&tree);
        if program.is_some_and(|tree| !is_systems(tree) && os::is_within(path, tree)) {
            return Reach::Program;
        }
        Reach::Machine
    }

    fn is_in_own_home(&self, path: &str) -> bool {
        let home = self.system.user.own_home();
        home.is_some_and(|home| home != "/" && os::is_within(path, home))
    }

    /// Other accounts cannot count on it: it is in someone's home, or in a temporary folder.
    pub fn is_personal(&self, path: &str) -> bool {
        let shared_by_nobody = [
            "/home",
            "/root",
            "/tmp",
            "/var/tmp",
            "/dev/shm",
            "/run/user",
        ];
        self.is_in_own_home(path)
            || shared_by_nobody
                .iter()
                .any(|folder| os::is_within(path, folder))
    }

    /// Whether the library is closed to this account, in the home of another.
    pub fn is_anothers(&self, library: &Library) -> bool {
        let is_in_a_home = ["/home", "/root"]
            .iter()
            .any(|homes| os::is_within(&library.path, homes));
        library.state == LibraryState::Denied && is_in_a_home && !self.is_in_own_home(&library.path)
    }

    /// Where an account's own folders go if its home cannot be written.
    pub fn spare_private_folder(&self) -> String {
        format!(
            "/var/tmp/opencl-{}",
            self.system.user.own_uid().unwrap_or_default()
        )
    }
}
