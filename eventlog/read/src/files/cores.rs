//! Does the same work for several things, each on whichever core is free.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::locking::lock;

/// Each thread may hold a table that it has to turn round, so their number is bounded.
pub(super) const MOST_THREADS: usize = 8;

/// How many threads are worth having at once. It is at least one.
pub(super) fn usable_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS)
}

/// The results, in the order of the `things`. After one that `is_last`, no more are begun, so later ones may be absent.
pub(super) fn on_all_cores<Thing: Sync, T: Send>(
    things: &[Thing],
    work: impl Fn(&Thing) -> T + Sync,
    is_last: impl Fn(&T) -> bool + Sync,
) -> Vec<T> {
    let next_place = AtomicUsize::new(0);
    let results = Mutex::new(Vec::from_iter(things.iter().map(|_| None)));
    let take_turns = || {
        loop {
            let place = next_place.fetch_add(1, Relaxed);
            let Some(thing) = things.get(place) else { return };
            let result = work(thing);
            if is_last(&result) {
                next_place.store(things.len(), Relaxed);
            }
            lock(&results)[place] = Some(result);
        }
    };
    thread::scope(|scope| {
        for _ in 1..usable_threads().min(things.len()) {
            // If no thread can be had, this one does all the work.
            let _ = thread::Builder::new().spawn_scoped(scope, take_turns);
        }
        take_turns();
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().flatten().collect()
}
