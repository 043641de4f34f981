//! The variables of a process, and which of them are recorded.

use std::collections::BTreeMap;

use super::Root;
use crate::checks::data::VARIABLES;
use crate::facts::{Change, Kind, os};

#[derive(Clone, Debug, Default)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        Self(std::env::vars_os().map(|(name, value)| (os::text(name), os::text(value))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn non_empty(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    pub fn entries(&self, name: &str) -> impl Iterator<Item = &str> {
        os::entries(name, self.get(name).unwrap_or_default())
    }

    pub fn apply(&mut self, change: &Change) {
        match change {
            Change::Set { name, value } => drop(self.0.insert(name.clone(), value.clone())),
            Change::Unset { name } => drop(self.0.remove(name)),
            Change::Append { name, entry } => {
                let value = self.non_empty(name).map_or(entry.clone(), |list| format!("{list}:{entry}"));
                self.0.insert(name.clone(), value);
            }
            Change::Write { .. } | Change::Hide { .. } | Change::RaiseMemoryLimit => {}
        }
    }

    pub fn recorded(&self) -> BTreeMap<String, String> {
        let relevant = self.0.iter().filter(|(name, _)| VARIABLES.is_recorded(name));
        let shown =
            |name: &str, value: &str| if VARIABLES.is_secret(name) { "(hidden)" } else { value }.to_owned();
        relevant.map(|(name, value)| (name.clone(), shown(name, value))).collect()
    }

    /// Finds a program on PATH.
    pub fn which(&self, root: &Root, program: &str) -> Option<String> {
        let standard = if root.is_live() { "" } else { "/usr/local/bin:/usr/bin:/bin" };
        let folders = self.get("PATH").unwrap_or(standard).split(':').filter(|folder| !folder.is_empty());
        folders.map(|folder| os::join(folder, program)).find(|path| {
            let info = root.inspect(path);
            info.kind == Kind::File && info.mode & 0o111 != 0
        })
    }
}
