//! Takes the locks that readers share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in one reader must not become a panic in every other.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
