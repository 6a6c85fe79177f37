//! How the engine's threads hand things to each other. Loom checks the queue, the input ring, the trigger, the
//! loan, the inbox and the doorbell. So those take their atomics, cells and threads from [`primitives`], and their
//! time from [`clock`].

pub(crate) mod beacon;
pub(crate) mod clock;
pub(crate) mod counts;
pub(crate) mod doorbell;
pub(crate) mod inbox;
pub(crate) mod input_ring;
pub(crate) mod intake;
pub(crate) mod latest;
pub(crate) mod loan;
#[cfg(all(test, loom))]
pub(crate) mod loom_models;
pub(crate) mod memory;
pub(crate) mod outlet;
pub(crate) mod primitives;
pub(crate) mod queue;
pub(crate) mod relay;
pub(crate) mod timing;
pub(crate) mod trigger;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes a lock, even one that a panic has poisoned. No holder in this crate leaves its value half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
