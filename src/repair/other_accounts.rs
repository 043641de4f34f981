//! Steps for another account or process, which are typed in the administrator's shell.

use super::{Obstacle, Operation, Rights, Role, Speller, Step, Writer, name};
use crate::facts::{Confinement, Placeholder, REDACTED_USER};
use crate::model::{Action, Reach};

impl Writer<'_> {
    /// The rights of the account under diagnosis.
    pub(super) fn accounts_rights(&mut self) -> Rights {
        match self.machine.other_account() {
            Some(account) => Rights::Account(self.account_word(account)),
            None => Rights::Own,
        }
    }

    /// Never `$USER`, which is the caller.
    pub(super) fn account_word(&mut self, account: &str) -> String {
        if account == REDACTED_USER {
            return Placeholder::Account.to_string();
        }
        if name(account).is_none() {
            self.meet(Obstacle::Impossible);
            self.note("The account's name cannot be put into a command.");
        }
        account.into()
    }

    pub(super) fn write_for_context(&mut self, group: &[Action]) -> Option<()> {
        let (machine, action) = (self.machine, group.first()?);
        if action.is_of_session() {
            return match machine.named_unit() {
                Some(unit) => self.set_in_unit(unit, action),
                None => self.set_for_other(group),
            };
        }
        let first_step = self.steps.len();
        self.write(group)?;
        // As the account, so that the files are its own, and its links mislead nobody else.
        if machine
            .reach(group)
            .is_some_and(|reach| reach <= Reach::Account)
        {
            self.hand_to_account(first_step);
        }
        Some(())
    }

    fn hand_to_account(&mut self, first_step: usize) {
        let rights = self.accounts_rights();
        let own = self.steps[first_step..]
            .iter_mut()
            .filter(|step| step.rights == Rights::Own);
        own.for_each(|step| step.rights = rights.clone());
    }

    /// Changes another account's variables and limits, which only its profile or a restart can do.
    fn set_for_other(&mut self, group: &[Action]) -> Option<()> {
        let (first_step, first_note) = (self.steps.len(), self.notes.len());
        self.write(group)?;
        self.notes.truncate(first_note);
        let (typed, kept): (Vec<_>, Vec<_>) = self
            .steps
            .drain(first_step..)
            .partition(|step| step.role == Role::Session);
        if self.machine.running_process().is_some() || kept.is_empty() {
            let change = self.in_prose(&typed).join(" and ");
            let place = match self.machine.running_process() {
                Some(process) if process.has_own_root => {
                    "in its container's -e options or its Compose file's environment, and start it again"
                }
                Some(_) => "where the program is started, and start it again",
                None => "in what starts its programs. For a service, --unit gives the commands",
            };
            self.note(format!(
                "It takes the effect of {change}. Make that change {place}."
            ));
            return None;
        }
        self.note("It takes effect at that account's next login.");
        self.steps.extend(kept.into_iter().map(|step| Step {
            role: Role::Change,
            ..step
        }));
        self.hand_to_account(first_step);
        Some(())
    }

    /// The steps as sentences, for what root is to do elsewhere.
    fn in_prose(&self, steps: &[Step]) -> Vec<String> {
        let speller = Speller {
            sudo: "",
            ..Speller::of(self.machine, self.shell)
        };
        speller
            .all(steps)
            .iter()
            .map(|command| format!("`{command}`"))
            .collect()
    }

    pub(super) fn give_folder(&mut self, path: &str) {
        let (account, folder) = (
            self.account_word(&self.machine.system.user.name),
            self.word_for(path),
        );
        // install -d would follow a link that the account has put there since.
        let making = Operation::run_unless(
            format!("test -e {folder} -o -L {folder}"),
            format!("install -d -o {account} -m 700 {folder}"),
        );
        let path = self.locate(path);
        self.add(Rights::Root, making)
            .undone_by(Operation::RemoveFolder { path })
            .cannot_undo("remove the new folder once the account has put something there");
    }

    pub(super) fn give_home(&mut self, path: &str) -> Option<()> {
        let user = &self.machine.system.user;
        let (account, old) = (self.account_word(&user.name), user.home.as_ref()?);
        self.give_folder(path);
        if old != path {
            let [moving, back] =
                [path, old].map(|home| format!("usermod -d {} {account}", self.quote(home)));
            self.change_as_root(&moving, &back);
            self.note("Stop the account's programs first, or usermod will fail.");
        }
        Some(())
    }

    pub(super) fn read_denials(&mut self) -> Option<()> {
        let command = match self.machine.confinement()? {
            Confinement::Selinux(_) => "ausearch -m avc -ts today",
            Confinement::Apparmor(_) => "journalctl -b -g 'apparmor=.DENIED' --no-pager",
        };
        self.by_hand(Rights::Root, command);
        Some(())
    }

    /// Pasted on the host, they would change the host.
    pub(super) fn leave_to_the_container(&mut self) {
        let process = self.machine.running_process();
        if !process.is_some_and(|process| process.has_own_root) || self.steps.is_empty() {
            return;
        }
        let commands = self.in_prose(&self.steps).join(", then ");
        self.note(format!("In the container's image, as root: {commands}."));
        self.meet(Obstacle::Impossible);
    }
}
