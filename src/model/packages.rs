//! Turns what is needed into this distribution's package names and install commands.

use itertools::Itertools;
use strum::EnumMessage;

use super::{Action, Need, NvidiaInstall, Origin};
use crate::facts::{Facts, Source, Tool};
use crate::tables::{Catalogue, Manager, version_numbers};

pub struct Packager<'a> {
    facts: &'a Facts,
    pub catalogue: Catalogue,

    pub nvidia: NvidiaInstall,
}

/// How the system's own files are changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Writable,
    Ostree,
    Transactional,
    /// An update discards whatever was installed.
    Replaced,
}

impl<'a> Packager<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            catalogue: Catalogue::of(&facts.system),
            nvidia: NvidiaInstall::of(facts),
        }
    }

    pub fn base(&self) -> Base {
        let (distribution, tools) = (&self.facts.system.distribution, &self.facts.system.tools);
        // Tumbleweed can have the tool beside a writable root.
        let is_plain_suse =
            ["opensuse-tumbleweed", "opensuse-leap"].contains(&distribution.id.as_str());
        if distribution.ostree {
            Base::Ostree
        } else if tools.contains(&Tool::TransactionalUpdate) && !is_plain_suse {
            Base::Transactional
        } else if tools.contains(&Tool::SteamosReadonly) || distribution.id == "steamos" {
            Base::Replaced
        } else {
            Base::Writable
        }
    }

    /// A package that is installed, and has a row of its own, outranks the variant that was asked.
    fn variant(&self, need: &Need) -> Option<String> {
        let (key, asked) = Self::key(need);
        let installed = self
            .facts
            .packages
            .iter()
            .map(|package| package.name.as_str())
            .chain(self.facts.hardware.modules.pkgbase.as_deref())
            .chain((self.nvidia.origin == Some(Origin::Dkms)).then_some("dkms"));
        if let Some(name) = installed
            .into_iter()
            .find(|name| self.catalogue.has_variant(key, name))
        {
            return Some(name.into());
        }
        let is_server = self.nvidia.is_server
            && key.starts_with("nvidia")
            && !self.catalogue.has_variant(key, asked?);
        Some(format!(
            "{}{}",
            asked?,
            if is_server { "-server" } else { "" }
        ))
    }

    fn fill(&self, names: &str) -> String {
        let system = &self.facts.system;
        let kernel = if system.kernel.is_empty() {
            RUNNING_KERNEL
        } else {
            &system.kernel
        };
        let suffix = ["lts", "zen", "hardened"]
            .into_iter()
            .find(|flavour| kernel.ends_with(flavour));
        let pkgbase = self
            .facts
            .hardware
            .modules
            .pkgbase
            .clone()
            .unwrap_or(["linux"].into_iter().chain(suffix).join("-"));
        names
            .replace("{kernel}", kernel)
            .replace(
                "{kernel_flavour}",
                kernel.splitn(3, '-').last().unwrap_or_default(),
            )
            .replace("{series}", &version_numbers(kernel).iter().take(2).join(""))
            .replace("{pkgbase}", &pkgbase)
            .replace("{open}", if self.nvidia.is_open { "-open" } else { "" })
            .replace(
                "{architecture}",
                if system.architecture == "aarch64" {
                    "arm64"
                } else {
                    "amd64"
                },
            )
    }

    /// The tool that is there, and the distribution's usual one if that is too.
    pub fn initramfs(&self) -> Option<&'static str> {
        let commands = [
            (Tool::DracutRebuild, "dracut-rebuild"),
            (Tool::Mkinitcpio, "mkinitcpio -P"),
            (Tool::Dracut, "dracut --force"),
            (Tool::UpdateInitramfs, "update-initramfs -u"),
        ];
        let present = commands
            .into_iter()
            .filter(|(tool, _)| self.facts.system.tools.contains(tool))
            .map(|(_, command)| command)
            .collect_vec();
        let usual = self.catalogue.initramfs();
        match self.base() {
            Base::Writable => usual
                .filter(|usual| present.contains(usual))
                .or(present.first().copied())
                .or(usual),
            Base::Transactional => Some("transactional-update --continue initrd"),
            Base::Ostree | Base::Replaced => None,
        }
    }

    fn key(need: &Need) -> (&str, Option<&str>) {
        match need {
            Need::Component(component) => (component.as_ref(), None),
            Need::Variant { component, variant } => (component.as_ref(), Some(variant)),
            Need::Library { library: name }
            | Need::Package(name)
            | Need::PackageWithSettings(name) => (name, None),
        }
    }

    /// `None` if this distribution has no package for it that we know of.
    pub fn names(&self, need: &Need) -> Option<Vec<String>> {
        let (manager, (key, _)) = (self.catalogue.manager()?, Self::key(need));
        let names = match (
            need,
            self.catalogue.packages(key, self.variant(need).as_deref()),
            manager,
        ) {
            (Need::Package(_) | Need::PackageWithSettings(_), ..) => key.into(),
            (_, Some(names), _) => names,
            (Need::Library { .. }, None, Manager::Dnf | Manager::Zypper) => {
                format!("{key}()(64bit)")
            }
            (Need::Library { .. }, None, Manager::Apk) => format!("so:{key}"),
            _ => return None,
        };
        let names = self.fill(&names);
        let names = names.split(' ').map(String::from);
        // Names come from reports too, where an option or a URL could be put in their place.
        let is_name = |name: &String| {
            name.starts_with(char::is_alphanumeric)
                && !name.ends_with(['-', '_'])
                && !name.contains("//")
                && !name.contains("..")
        };
        Some(names.collect_vec()).filter(|names| names.iter().all(is_name))
    }

    /// All that these actions install. `None` if any has no package that we know of.
    pub fn names_in(&self, actions: &[Action]) -> Option<Vec<String>> {
        let needs = actions.iter().filter_map(Action::need);
        let names: Vec<_> = needs.map(|need| self.names(need)).collect::<Option<_>>()?;
        Some(names.into_iter().flatten().unique().collect())
    }

    pub fn offers(&self, need: &Need) -> bool {
        self.names(need).is_some()
    }

    /// What packages.toml says about getting this component on this distribution.
    pub fn listed_note(&self, need: &Need) -> Option<String> {
        self.catalogue
            .note(Self::key(need).0, self.variant(need).as_deref())
    }

    pub fn note(&self, need: &Need) -> Option<String> {
        let what = match need {
            Need::Component(component) | Need::Variant { component, .. } => {
                component.get_message()?.into()
            }
            Need::Library { library } => format!("the package that provides {library}"),
            Need::Package(name) | Need::PackageWithSettings(name) => name.clone(),
        };
        if let Some(note) = self.listed_note(need) {
            return Some(note);
        }
        if self.offers(need) {
            return None;
        }
        if self.facts.source == Source::Log && self.facts.system.distribution.id.is_empty() {
            return Some(format!(
                "Install {what}. The log does not show its distribution, so there is no command."
            ));
        }
        Some(format!(
            "You need {what}, but cl-doctor knows no package for it on this system."
        ))
    }

    /// The command that takes packages off again, with their ICD files. Each refuses one that another
    /// package needs, where `apt-get purge` and `dnf remove` would take that one too.
    pub fn removal(&self, keeps_settings: bool) -> Option<&'static str> {
        Some(match self.catalogue.manager()? {
            _ if self.base() == Base::Transactional => "transactional-update --continue run rpm -e",
            Manager::Dnf if self.base() == Base::Ostree => "rpm-ostree uninstall",
            Manager::Apt if keeps_settings => "dpkg --remove",
            Manager::Apt => "dpkg --purge",
            Manager::Dnf | Manager::Zypper => "rpm -e",
            Manager::Pacman => "pacman -R --noconfirm",
            Manager::Portage => "emerge --depclean",
            Manager::Apk => "apk del",
            Manager::Xbps => "xbps-remove --yes",
        })
    }

    /// With these an install asks nothing, and gives up where it would have to remove a package.
    pub fn unattended_options(&self) -> Option<&'static str> {
        match self
            .catalogue
            .manager()
            .filter(|_| self.base() == Base::Writable)?
        {
            Manager::Apt => Some("--yes --no-remove"),
            Manager::Dnf => Some("--assumeyes"),
            Manager::Pacman => Some("--noconfirm"),
            Manager::Zypper => Some("--no-confirm"),
            Manager::Apk => Some("--no-interactive"),
            Manager::Portage | Manager::Xbps => None,
        }
    }

    /// The command, up to the package names.
    pub fn command(&self, again: bool, with_settings: bool) -> Option<&'static str> {
        Some(match (self.catalogue.manager()?, again) {
            (_, false) if self.base() == Base::Transactional => {
                "transactional-update --continue pkg install"
            }
            (_, true) if self.base() == Base::Transactional => {
                "transactional-update --continue pkg install --force"
            }
            (Manager::Dnf, false) if self.base() == Base::Ostree => "rpm-ostree install",
            _ if self.base() != Base::Writable => return None,
            // A plain reinstall leaves a deleted or edited file under /etc as it is.
            (Manager::Apt, true) if with_settings => {
                "apt-get install --reinstall -o Dpkg::Options::=--force-confask,confnew,confmiss"
            }
            (Manager::Apt, true) => "apt-get install --reinstall",
            (Manager::Apt, false) => "apt-get install",
            (Manager::Dnf, true) => "dnf reinstall",
            (Manager::Dnf, false) => "dnf install",
            (Manager::Pacman, true) => "pacman -S",
            (Manager::Pacman, false) => "pacman -S --needed",
            (Manager::Zypper, true) => "zypper install --force",
            (Manager::Zypper, false) => "zypper install",
            (Manager::Portage, true) => "emerge --ask --oneshot",
            (Manager::Portage, false) => "emerge --ask",
            (Manager::Apk, true) => "apk fix --reinstall",
            (Manager::Apk, false) => "apk add",
            (Manager::Xbps, true) => "xbps-install -f",
            (Manager::Xbps, false) => "xbps-install -S",
        })
    }
}

/// Stands for the kernel release where a log does not give it.
pub const RUNNING_KERNEL: &str = "{running}";
