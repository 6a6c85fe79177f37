//! Passes rows of one width from one thread to another, with no waiting, lock or allocation on either side.
//!
//! The words are atomics, so it needs no `unsafe`. A row's words are stored before the count that covers them, with
//! `Release`, and a slot is used again only once the count of rows taken has passed it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::primitives::{AtomicBool, AtomicU64, AtomicUsize};

struct Ring {
    words: Vec<AtomicU64>,
    width: usize,
    /// The rows sent so far. Only the sender stores it, and it is at most a ring ahead of `taken`.
    sent: AtomicUsize,
    /// The rows taken so far. Only the receiver stores it.
    taken: AtomicUsize,
    /// Set when either end is dropped.
    is_closed: AtomicBool,
}

impl Ring {
    fn capacity(&self) -> usize {
        self.words.len() / self.width
    }

    fn slot(&self, row: usize) -> &[AtomicU64] {
        &self.words[row % self.capacity() * self.width..][..self.width]
    }
}

pub(crate) struct RelaySender(Arc<Ring>);
pub(crate) struct RelayReceiver(Arc<Ring>);

/// Makes both ends of a ring for so many `rows` of `width` words. Neither is 0.
pub(crate) fn relay(rows: usize, width: usize) -> (RelaySender, RelayReceiver) {
    let ring = Arc::new(Ring {
        // They do not start as zeros, so that their pages are present before sampling begins.
        words: (0..rows * width).map(|_| AtomicU64::new(1)).collect(),
        width,
        sent: AtomicUsize::new(0),
        taken: AtomicUsize::new(0),
        is_closed: AtomicBool::new(false),
    });
    (RelaySender(ring.clone()), RelayReceiver(ring))
}

impl RelaySender {
    /// How many more rows may be sent. With no receiver left, that is any number.
    pub fn room(&self) -> usize {
        let ring = &self.0;
        if ring.is_closed.load(Acquire) {
            return usize::MAX;
        }
        ring.capacity() - (ring.sent.load(Relaxed) - ring.taken.load(Acquire))
    }

    /// Sends one row, for which [`RelaySender::room`] has found room.
    pub fn send(&mut self, words: impl Iterator<Item = u64>) {
        let sent = self.0.sent.load(Relaxed);
        for (slot, word) in self.0.slot(sent).iter().zip(words) {
            slot.store(word, Relaxed);
        }
        self.0.sent.store(sent + 1, Release);
    }
}

impl RelayReceiver {
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Copies the oldest row to `words`, and returns whether there was one.
    pub fn receive<'a>(&mut self, words: impl Iterator<Item = &'a mut u64>) -> bool {
        let taken = self.0.taken.load(Relaxed);
        if taken == self.0.sent.load(Acquire) {
            return false;
        }
        for (slot, word) in self.0.slot(taken).iter().zip(words) {
            *word = slot.load(Relaxed);
        }
        self.0.taken.store(taken + 1, Release);
        true
    }

    /// Whether the sender is gone. All that it has sent can be received once this is true.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed.load(Acquire)
    }
}

impl Drop for RelaySender {
    fn drop(&mut self) {
        self.0.is_closed.store(true, Release);
    }
}

impl Drop for RelayReceiver {
    fn drop(&mut self) {
        self.0.is_closed.store(true, Release);
    }
}
