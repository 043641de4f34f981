//! Has a program take another device, by its own option or through a vendors folder of the user's own.

use itertools::Itertools;

use super::{private, programs};
use crate::facts::Outcome;
use crate::model::{Action, Device, Fix, FixKind, Inventory};

/// The best other device that has built the user's kernel number `position`, or met its demand.
pub fn that_takes_it<'m, 'a>(
    machine: &'m Inventory<'a>,
    position: usize,
) -> Option<&'m Device<'a>> {
    let takes_it =
        |device: &&Device| matches!(device.info.builds.get(position), Some(Outcome::Passed));
    machine
        .usable_devices()
        .filter(takes_it)
        .min_by_key(|device| device.preference())
}

/// `because` is what `better` does, and `worse` does not.
pub fn choose(machine: &Inventory, better: &Device, worse: &Device, because: &str) -> Fix {
    let title = format!(
        "Have {} use {better}, which {because}",
        machine.program_name()
    );
    // A program that passed the first platform by has chosen, and would not take what is left.
    let first = machine
        .view
        .probe
        .as_ref()
        .and_then(|probe| probe.together.platforms.first());
    let takes_the_first = first.is_some_and(|first| std::ptr::eq(first, worse.platform));
    let hidden = worse
        .icd
        .filter(|icd| better.icd != Some(icd) && machine.trace().is_some() && takes_the_first);
    let others = machine
        .view
        .icds
        .iter()
        .filter(|icd| better.icd != Some(icd));
    let others = others
        .map(|icd| Action::Disable(icd.path().into()))
        .collect_vec();
    let actions = hidden.and_then(|_| private::vendors_after(machine, &others));
    let mut fix = Fix::likely(title, actions.unwrap_or_default()).kind(FixKind::Bypass);
    let options = machine
        .known_programs()
        .into_iter()
        .filter_map(|program| program.choose.as_ref());
    fix.notes
        .extend(options.map(|option| programs::with_indexes(machine, option, Some(better))));
    if fix.actions.is_empty() {
        let place = "The device to choose is number {device} of platform {platform}. To see how: cl-doctor devices --device {platform}.{device}";
        return fix.note(programs::with_indexes(machine, place, Some(better)));
    }
    fix.note("This fix hides the other platforms, so a program that takes the first one gets this device.")
}
