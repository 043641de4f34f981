//! Bounds the number of children. A deadline starts only once its child has a slot.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::plumbing::lock;

/// When extra threads start. More threads than cores only pay off when the others are stuck.
const EXTRA_THREAD_DELAY: Duration = Duration::from_secs(1);

pub struct Slots {
    pub cores: usize,
    pub total: usize,
    taken: Mutex<usize>,
    freed: Condvar,
    shared: AtomicBool,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn for_this_machine() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // There are more slots than cores, because a hung child takes a slot and no processor.
        Self {
            cores,
            total: (cores * 3).clamp(4, 16),
            ..Self::single()
        }
    }

    pub fn single() -> Self {
        Self {
            cores: 1,
            total: 1,
            taken: Mutex::new(0),
            freed: Condvar::new(),
            shared: AtomicBool::new(false),
        }
    }

    /// Two children have run at the same time.
    pub fn were_shared(&self) -> bool {
        self.shared.load(Ordering::SeqCst)
    }

    pub fn take(&self) -> Slot<'_> {
        let taken = lock(&self.taken);
        let all_taken = |taken: &mut usize| *taken == self.total;
        let mut taken = self
            .freed
            .wait_while(taken, all_taken)
            .unwrap_or_else(PoisonError::into_inner);
        *taken += 1;
        self.shared.fetch_or(*taken > 1, Ordering::SeqCst);
        Slot(self)
    }

    /// Does the work on one thread for each core and, if it drags on, one for each slot. Keeps the
    /// order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst));
            for (index, item) in indices.map_while(|index| Some((index, items.get(index)?))) {
                let result = work(item);
                lock(&results).push((index, result));
            }
        };
        let started = Instant::now();
        let late_worker = || {
            while next.load(Ordering::SeqCst) < items.len()
                && started.elapsed() < EXTRA_THREAD_DELAY
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            worker();
        };
        std::thread::scope(|scope| {
            for number in 1..self.total.min(items.len()) {
                let work = move || {
                    if number < self.cores {
                        worker()
                    } else {
                        late_worker()
                    }
                };
                // Without a thread to be had, this one does it all.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            worker();
        });
        let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results
            .into_iter()
            .sorted_by_key(|(index, _)| *index)
            .map(|(_, result)| result)
            .collect()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *lock(&self.0.taken) -= 1;
        self.0.freed.notify_one();
    }
}
