//! Matches the GPUs that the kernel sees with the devices that OpenCL lists.

use itertools::Itertools;

use super::devices::Tested;
use super::{Finding, Severity, Target};
use crate::checks::data::{Family, GPUS, Runtime, Vendor};
use crate::checks::standing;
use crate::facts::{DeviceKind, Facts, Gpu, Icd, View};

#[derive(Clone)]
pub struct Card<'a> {
    pub gpu: &'a Gpu,
    pub vendor: Vendor,
    /// `None` for an id that the table does not know, which says nothing against it.
    pub family: Option<&'static Family>,
    pub name: String,
    /// Positions in the case's devices.
    pub devices: Vec<usize>,
    pub works: bool,
    /// The registered drivers that are meant for its vendor.
    pub icds: Vec<&'a Icd>,
    /// Whether it is an error or a warning for it to be unusable.
    pub severity: Severity,
    pub set_aside: Option<SetAside>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum SetAside {
    #[strum(to_string = "is reserved for a virtual machine")]
    ForGuest,
    #[strum(to_string = "was not given to this container")]
    NotPassed,
    #[strum(to_string = "is hidden from this job, which has another GPU of the same make")]
    NotAllotted,
    #[strum(to_string = "has no OpenCL runtime from anyone")]
    Unsupported,
}

impl Card<'_> {
    pub fn is_ailing(&self) -> bool {
        !self.works && self.set_aside.is_none()
    }

    pub fn is_listed(&self) -> bool {
        !self.devices.is_empty()
    }

    pub fn target(&self) -> Target {
        Target::Gpu(self.gpu.slot.clone())
    }

    /// The card and its drivers.
    pub fn targets(&self) -> Vec<Target> {
        self.icds.iter().map(|icd| Target::of(icd)).chain([self.target()]).collect()
    }

    pub fn driver(&self) -> Option<&str> {
        self.gpu.driver.as_deref()
    }

    pub fn icd_of(&self, runtime: Runtime) -> Option<&Icd> {
        self.icds.iter().copied().find(|icd| icd.is_installed() && Runtime::of_icd(icd) == Some(runtime))
    }

    pub fn has(&self, runtime: Runtime) -> bool {
        self.icd_of(runtime).is_some()
    }

    /// A fault that keeps this card from working.
    pub fn finding(&self, subject: impl Into<String>, summary: impl Into<String>) -> Finding {
        Finding::new(self.severity, subject, summary).covers([self.target()])
    }

    /// Its family or, for an unknown id, what is usual for its vendor.
    pub fn kin(&self) -> Option<&'static Family> {
        self.family.or_else(|| GPUS.usual(self.vendor))
    }

    /// The variables with which its registered runtimes hide GPUs.
    pub fn hiding_variables(&self) -> impl Iterator<Item = &'static str> {
        let runtimes = self.icds.iter().filter_map(|icd| Runtime::of_icd(icd));
        runtimes.flat_map(|runtime| &runtime.row().hidden_by).map(String::as_str).unique()
    }

    /// The node through which it is reached. Where sysfs does not say, any that no other GPU claims.
    pub fn node<'f>(&'f self, facts: &'f Facts) -> &'f str {
        let is_claimed = |node: &str| facts.hardware.gpus.iter().any(|gpu| gpu.node.as_deref() == Some(node));
        let mut nodes = facts.hardware.nodes.keys().map(String::as_str);
        let unclaimed = nodes.find(|node| node.contains("renderD") && !is_claimed(node));
        let is_nvidias = self.vendor == Vendor::Nvidia && self.driver() != Some("nouveau");
        self.gpu.node.as_deref().unwrap_or(if is_nvidias {
            "/dev/nvidiactl"
        } else {
            unclaimed.unwrap_or("/dev/dri")
        })
    }

    pub fn has_node(&self, facts: &Facts) -> bool {
        facts.hardware.nodes.contains_key(self.node(facts))
    }

    /// The card, and its want of a runtime.
    pub fn runtime_targets(&self) -> [Target; 2] {
        [self.target(), Target::RuntimeOf(self.gpu.slot.clone())]
    }
}

pub fn all<'a>(facts: &'a Facts, view: &'a View, devices: &[Tested]) -> Vec<Card<'a>> {
    let mut cards = facts.hardware.gpus.iter().filter_map(|gpu| card(gpu, view)).collect_vec();
    assign(&mut cards, devices);
    let reasons =
        cards.iter().map(|card| standing::set_aside(facts, view, card, &cards, devices)).collect_vec();
    for (card, reason) in cards.iter_mut().zip(reasons) {
        (card.set_aside, card.severity) = (reason, standing::severity(card, devices));
    }
    cards
}

fn card<'a>(gpu: &'a Gpu, view: &'a View) -> Option<Card<'a>> {
    let vendor = gpu.pci.map_or(Some(Vendor::Board), |id| Vendor::of_pci(id.vendor))?;
    let family = GPUS.family_of(gpu);
    let is_meant = |icd: &&Icd| {
        Runtime::of_icd(icd).is_some_and(|runtime| {
            let through_nouveau =
                vendor != Vendor::Nvidia || !runtime.is_mesa() || gpu.driver.as_deref() == Some("nouveau");
            runtime.row().vendors.contains(&vendor) && through_nouveau
        })
    };
    Some(Card {
        name: name(gpu, vendor, family),
        icds: view.icds.iter().filter(is_meant).collect(),
        gpu,
        vendor,
        family,
        devices: Vec::new(),
        works: false,
        severity: Severity::Warning,
        set_aside: None,
    })
}

fn name(gpu: &Gpu, vendor: Vendor, family: Option<&Family>) -> String {
    // pci.ids has "GA102 [GeForce RTX 3090]".
    let sold_as = gpu.name.as_deref().map(|name| name.split(['[', ']']).nth(1).unwrap_or(name));
    match (gpu.pci, sold_as, family) {
        (Some(_), Some(name), Some(family)) => format!("{vendor} {name} ({})", family.name),
        (Some(_), Some(name), None) => format!("{vendor} {name}"),
        (Some(id), None, Some(family)) => format!("{vendor} GPU {:04x} ({})", id.device, family.name),
        (Some(id), None, None) => format!("{vendor} GPU {:04x}", id.device),
        (None, _, family) => family.map_or(gpu.slot.clone(), |family| family.name.clone()),
    }
}

/// By PCI address where the driver gives one, and otherwise in order within each platform.
fn assign(cards: &mut [Card], devices: &[Tested]) {
    let without_domain = |slot: &str| slot.split_once(':').map(|(_, rest)| rest.to_owned());
    for (index, tested) in
        devices.iter().enumerate().filter(|(_, tested)| tested.device.kind == DeviceKind::Gpu)
    {
        let by_runtime =
            tested.runtime.and_then(|runtime| runtime.row().vendors.iter().exactly_one().ok().copied());
        let by_id = u16::try_from(tested.device.vendor_id).ok().and_then(Vendor::of_pci);
        let vendor = by_id.or(by_runtime).unwrap_or(Vendor::Board);
        let slot = tested.device.slot.as_deref().unwrap_or_default();
        let same_platform = |other: &usize| {
            devices.get(*other).is_some_and(|other| std::ptr::eq(other.platform, tested.platform))
        };
        let likelihood = |card: &&mut Card| {
            let is_free = !card.devices.iter().any(same_platform);
            let same_bus = without_domain(&card.gpu.slot) == without_domain(slot);
            (
                card.gpu.slot != slot,
                !(is_free && same_bus),
                !is_free,
                card.driver().is_none(),
                card.is_listed(),
            )
        };
        if let Some(card) = cards.iter_mut().filter(|card| card.vendor == vendor).min_by_key(likelihood) {
            card.devices.push(index);
            card.works |= tested.works;
        }
    }
}
