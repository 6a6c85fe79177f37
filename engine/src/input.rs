//! The ring through which an application pushes rows, and the source that drains it.
//!
//! 1. The pusher writes a slot, then stores the count of rows pushed with `Release`. So neither the
//!    sampler nor a reader of the black box ever meets a torn row.
//! 2. The sampler stores the count of rows released only once they are safe in the history.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use traceback_diag_sampler::{Next, Reply, Source, SourceError, SourceInfo};
use traceback_eventlog::HEADER_WORDS;

use crate::memory::{Atomics, Backing};
use crate::sync::AtomicU64;

/// The counts lie two cache lines apart, in front of the slots.
const APART: usize = if cfg!(loom) { 2 } else { 16 };
pub(crate) const PUSHED: usize = 0;
const DROPPED: usize = 1;
const RELEASED: usize = APART;
pub(crate) const SLOTS: usize = 2 * APART;

pub(crate) struct InputRing {
    words: Atomics,
    width: usize,
    capacity: u64,
}

impl InputRing {
    /// A second of rows, but at least 16,384 and at most 64 MiB.
    pub fn capacity_for(period_ns: u64, width: usize) -> u64 {
        (1_000_000_000 / period_ns).max(1 << 14).min((64 << 20) / (8 * width as u64))
    }

    pub fn open(width: usize, capacity: u64, backing: Backing) -> io::Result<(Input, InputSource)> {
        let words = Atomics::new(SLOTS + capacity as usize * width, backing)?;
        let ring = Arc::new(Self { words, width, capacity });
        let input = Input { ring: ring.clone(), pushed: 0, limit: capacity, sample: 0, at: SLOTS };
        Ok((input, InputSource { ring, taken: 0, at: SLOTS }))
    }

    pub fn pushed(&self) -> u64 {
        self.words.all()[PUSHED].load(Acquire)
    }

    pub fn dropped(&self) -> u64 {
        self.words.all()[DROPPED].load(Relaxed)
    }

    /// The slot at `*at`, which then moves to the next.
    #[inline]
    fn slot(&self, at: &mut usize) -> &[AtomicU64] {
        let (words, start) = (self.words.all(), *at);
        let end = start + self.width;
        *at = if end == words.len() { SLOTS } else { end };
        &words[start..end]
    }
}

/// Why a sample was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PushError {
    /// The input ring is full. The sample is counted as lost, and becomes a gap.
    #[error("the input ring is full; the sample is lost")]
    Full,
    /// There is not one value for each counter. Nothing is counted.
    #[error("a sample needs one value for each counter")]
    WrongLength,
}

/// Feeds an engine from one thread at a time. Made by [`Builder::start_push`](crate::Builder::start_push).
pub struct Input {
    ring: Arc<InputRing>,
    pushed: u64,
    /// There is room for rows up to this count; only then is the sampler's cache line read.
    limit: u64,
    sample: u64,
    at: usize,
}

impl Input {
    /// Adds the next sample: its time in nanoseconds since 1970, and each counter's value in order.
    ///
    /// Wait-free, with no allocation or system call. It only copies the row, so it costs the same whether
    /// or not the sample begins an event.
    #[inline]
    pub fn push(&mut self, timestamp_ns: u64, values: &[u64]) -> Result<(), PushError> {
        let ring = &*self.ring;
        if values.len() + HEADER_WORDS != ring.width {
            return Err(PushError::WrongLength);
        }
        let (counts, sample) = (&ring.words.all()[..SLOTS], self.sample);
        self.sample += 1;
        if self.pushed == self.limit {
            self.limit = counts[RELEASED].load(Acquire) + ring.capacity;
            if self.pushed == self.limit {
                counts[DROPPED].store(self.sample - self.pushed, Relaxed);
                return Err(PushError::Full);
            }
        }
        let slot = ring.slot(&mut self.at);
        slot[0].store(sample, Relaxed);
        slot[1].store(timestamp_ns, Relaxed);
        slot[HEADER_WORDS..].iter().zip(values).for_each(|(word, &value)| word.store(value, Relaxed));
        self.pushed += 1;
        counts[PUSHED].store(self.pushed, Release);
        Ok(())
    }
}

pub(crate) struct InputSource {
    pub ring: Arc<InputRing>,
    taken: u64,
    at: usize,
}

impl Source for InputSource {
    fn info(&self) -> SourceInfo {
        let mut info = SourceInfo::default();
        (info.device, info.backlog) = ("application".to_owned(), self.ring.capacity);
        info
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        // Rule 2: the last call's rows have landed by now.
        self.ring.words.all()[RELEASED].store(self.taken, Release);
        let waiting = (self.ring.pushed() - self.taken) as usize;
        let mut count = 0;
        for row in rows.chunks_exact_mut(self.ring.width).take(waiting) {
            row.iter_mut()
                .zip(self.ring.slot(&mut self.at))
                .for_each(|(out, word)| *out = word.load(Relaxed));
            count += 1;
        }
        self.taken += count as u64;
        Ok(Reply::new(count, if count < waiting { Next::Now } else { Next::Poll }))
    }
}
