//! Steps that install from a vendor's own site, under apt.

use super::{Operation, Rights, Risk, Role, Writer};
use crate::facts::os;
use crate::tables::{Repository, SignedSource, version_numbers};

impl Writer<'_> {
    pub(super) fn install_from_vendor(&mut self, repository: &Repository) {
        self.check_lock("/usr");
        let first_step = self.steps.len();
        self.update_lists();
        if let Some(ppa) = &repository.ppa {
            self.install("software-properties-common");
            self.change_as_root(
                &format!("add-apt-repository {ppa}"),
                &format!("add-apt-repository --remove {ppa}"),
            );
        }
        if let Some(source) = &repository.signed {
            self.add_source(source);
        }
        if !repository.debs.is_empty() {
            self.install_debs(repository);
        }
        if !repository.packages.is_empty() {
            self.as_root("apt-get update").role(Role::Prepare);
            self.install(&repository.packages.join(" "));
        }
        for step in &mut self.steps[first_step..] {
            step.risk = Some(Risk::Repository);
        }
    }

    fn install(&mut self, words: &str) {
        self.as_root(&format!("apt-get install {words}"))
            .cannot_undo("remove the vendor's packages");
    }

    fn add_source(&mut self, signed: &SignedSource) {
        let SignedSource {
            name,
            key,
            source,
            origin,
        } = signed;
        // apt takes a key in this form as it is, if the file's name says so.
        let keyring = format!("/etc/apt/keyrings/{name}.asc");
        self.install("ca-certificates wget");
        self.make_folder_for(&keyring);
        self.as_root(&format!("wget -O {keyring} {key}"))
            .cannot_undo("remove the vendor's key, which then stays unused");
        self.as_root(&format!("chmod 644 {keyring}"));
        let entry = format!("deb [arch=amd64 signed-by={keyring}] {source}");
        self.write_lines(&format!("/etc/apt/sources.list.d/{name}.list"), &[entry]);
        let pin = [
            "Package: *".into(),
            format!("Pin: release o={origin}"),
            "Pin-Priority: 600".into(),
        ];
        let pin_file = format!("/etc/apt/preferences.d/{name}-pin-600");
        if !self.is_taken(&pin_file) {
            self.write_lines(&pin_file, &pin);
        }
    }

    fn install_debs(&mut self, repository: &Repository) {
        let home = self
            .machine
            .system
            .user
            .own_home()
            .filter(|_| self.machine.context().is_none());
        let folder = os::join(
            home.unwrap_or("cl-doctor"),
            &format!("{}-debs", repository.component.as_ref()),
        );
        let folder = self.word_for(&folder);
        self.install("ca-certificates wget");
        for address in &repository.debs {
            if !self.has_as_new(address) {
                self.add(
                    Rights::Own,
                    Operation::run(format!("wget -N -P {folder} {address}")),
                );
            }
        }
        self.install(&format!("{folder}/*.deb"));
        // Intel's compiler goes into /usr/local/lib.
        self.as_root("ldconfig");
    }

    /// A downgrade would break the runtime that needs the newer package.
    fn has_as_new(&self, deb: &str) -> bool {
        let mut parts = os::file_name(deb).split('_');
        let (name, version) = (parts.next(), parts.next().unwrap_or_default());
        self.machine.facts.packages.iter().any(|package| {
            name == Some(&package.name)
                && version_numbers(&package.version) >= version_numbers(version)
        })
    }
}
