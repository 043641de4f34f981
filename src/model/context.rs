//! Whose OpenCL it is, and who will paste the commands.

use super::Inventory;
use crate::facts::{Caller, Confinement, Context, RunningProcess, Unit, os};

impl<'a> Inventory<'a> {
    pub fn context(&self) -> Option<&'a Context> {
        self.facts.context.as_ref()
    }

    /// The service that was named, or that the named process is.
    pub fn named_unit(&self) -> Option<&'a Unit> {
        self.context()?.unit.as_ref()
    }

    /// The unit that `--unit` or `--pid` leads to, or else the one that cl-doctor itself runs in.
    pub fn unit(&self) -> Option<&'a Unit> {
        match self.context() {
            Some(context) => context.unit.as_ref(),
            None => self.system.unit.as_ref(),
        }
    }

    /// The unit that `--unit` names, whose settings are known and can be varied in trials.
    pub fn unit_on_trial(&self) -> Option<&'a Unit> {
        self.named_unit()
            .filter(|_| self.running_process().is_none())
    }

    pub fn running_process(&self) -> Option<&'a RunningProcess> {
        self.context()?.process.as_ref()
    }

    /// A fault here may well be the service's own, whatever a trial shows.
    pub fn is_sandboxed_service(&self) -> bool {
        let (system, restrictions) = (&self.system, &self.view.restrictions);
        let is_restricted = system.no_new_privileges
            || restrictions.system_calls_filtered
            || restrictions.generated_code_forbidden;
        self.named_unit().is_some() || system.service && is_restricted
    }

    pub fn caller(&self) -> Caller {
        let user = &self.system.user;
        let own = Caller {
            is_root: user.types_as_root(),
            is_the_account: true,
            sudo_rights: user.sudo_rights,
            shell: user.shell,
        };
        self.context().map_or(own, |context| context.caller)
    }

    /// The account under diagnosis, unless it is the caller's.
    pub fn other_account(&self) -> Option<&'a str> {
        (!self.caller().is_the_account).then_some(&self.system.user.name)
    }

    /// "boinc-client.service", "hashcat (process 812)" or "the account boinc"
    pub fn whose(&self) -> Option<String> {
        self.context()?;
        Some(match (self.named_unit(), self.running_process()) {
            (Some(unit), _) => unit.name.clone(),
            (_, Some(process)) => format!(
                "{} (process {})",
                os::file_name(&process.executable),
                process.pid
            ),
            _ => format!("the account {}", self.system.user.name),
        })
    }

    pub fn confinement(&self) -> Option<&'a Confinement> {
        let of_target = self
            .context()
            .and_then(|context| context.confinement.as_ref());
        of_target.or(self.view.restrictions.confinement.as_ref())
    }
}
