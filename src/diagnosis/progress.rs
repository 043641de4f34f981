//! Compares a trial with the machine as found, and narrows a set of suspects down.

use std::cmp::Reverse;

use super::devices::Tested;
use super::{Case, Target};
use crate::facts::Icd;

/// Greater is better. A device that merely vanishes is no progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    usable: usize,
    listed: usize,
    troubles: Reverse<usize>,
}

impl<'a> Case<'a> {
    pub fn score(&self) -> Score {
        Score {
            usable: self.devices.iter().filter(|device| device.usable).count(),
            listed: self.devices.iter().filter(|device| device.ordinary).count(),
            troubles: Reverse(self.troubles()),
        }
    }

    /// How many things go wrong in a program that loads every driver.
    pub fn troubles(&self) -> usize {
        let run =
            self.view.probe.iter().flat_map(|probe| [&probe.together.failure, &probe.together.exit_failure]);
        let failing =
            self.devices.iter().filter(|device| device.device.failure().is_some() || !device.ordinary);
        run.flatten().count() + failing.count()
    }

    /// The devices that are usable here and not in `other`.
    pub fn usable_beyond(&self, other: &Case) -> Vec<&Tested<'a>> {
        let known: std::collections::HashSet<_> =
            other.devices.iter().filter(|device| device.usable).map(|device| &device.key).collect();
        self.devices.iter().filter(|device| device.usable && !known.contains(&device.key)).collect()
    }

    /// What does better here than in `before`.
    pub fn improvements(&self, before: &Case) -> Vec<Target> {
        let standing = |case: &Case, icd: &Icd| {
            let passed = case
                .devices_of(icd)
                .filter(|device| device.device.works() && device.device.failure().is_none());
            let sound_run =
                case.alone(icd).is_none_or(|run| run.failure.is_none() && run.exit_failure.is_none());
            (passed.count(), case.devices_of(icd).count(), sound_run)
        };
        let icds = before.view.icds.iter().filter(|icd| standing(self, icd) > standing(before, icd));
        let cards = self.cards.iter().zip(&before.cards);
        let cards = cards.filter(|(now, then)| (now.works, now.is_listed()) > (then.works, then.is_listed()));
        let stalls = |case: &Case| {
            case.view
                .probe
                .iter()
                .any(|probe| probe.together.failure.is_some() || probe.together.platforms.is_empty())
        };
        let everything = (stalls(before) && !stalls(self)).then_some(Target::Everything);
        let targets = icds.map(Target::of).chain(cards.map(|(card, _)| card.target()));
        targets.chain(everything).chain([Target::Anything]).collect()
    }
}

/// Delta debugging: the smallest subset of `items` for which `holds`, given that it holds for all of
/// them. Each round's subsets are asked about together, so their trials run in parallel. `holds`
/// gives `None` for a trial that has not run, which ends the search with what is known.
pub fn narrow<T: Clone>(mut items: Vec<T>, holds: impl Fn(&[T]) -> Option<bool>) -> Vec<T> {
    let mut parts = 4;
    while items.len() > 1 {
        let size = items.len().div_ceil(parts);
        let pieces: Vec<Vec<T>> = items.chunks(size).map(<[T]>::to_vec).collect();
        let without = |skipped| {
            pieces
                .iter()
                .enumerate()
                .filter(move |(index, _)| *index != skipped)
                .flat_map(|(_, piece)| piece.clone())
        };
        let complements = (0..pieces.len()).map(|skipped| without(skipped).collect()).collect();
        let mut smaller = None;
        for round in [pieces.clone(), complements] {
            let results: Vec<_> = round.iter().map(|subset| holds(subset)).collect();
            smaller = round
                .into_iter()
                .zip(&results)
                .find_map(|(subset, result)| (*result == Some(true)).then_some(subset));
            if smaller.is_some() {
                break;
            } else if results.contains(&None) {
                return items;
            }
        }
        match smaller {
            Some(subset) => items = subset,
            None if size == 1 => break,
            None => parts *= 2,
        }
    }
    items
}

#[cfg(test)]
mod tests {
    #[test]
    fn narrowing_finds_exactly_the_culprits() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let (count, guilty) = (random.usize(1..60), random.usize(1..4));
            let mut culprits = random.choose_multiple(0..count, guilty);
            culprits.sort();
            let found = super::narrow((0..count).collect(), |subset| {
                Some(culprits.iter().all(|one| subset.contains(one)))
            });
            assert_eq!(found, culprits);
        }
    }
}
