//! Carries manual triggers from any thread to the sampler, wait-free.
//!
//! A slot goes FREE -> WRITING (one caller wins it) -> READY (`Release`) -> FREE (the sampler, `Release`).

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use traceback_eventlog::Reason;

use crate::sync::AtomicU64;

/// Triggers that can wait for the sampler at once.
pub(crate) const SLOTS: usize = if cfg!(loom) { 1 } else { 16 };
const REASON_WORDS: usize = Reason::MAX_BYTES.div_ceil(8);
const FREE: u64 = 0;
const WRITING: u64 = 1;
const READY: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trigger {
    /// With pushed rows, how many had been pushed. Otherwise the host's UTC.
    pub moment: u64,
    /// How long the capture goes on.
    pub samples: u64,
    pub reason: Reason,
}

#[derive(Default)]
struct Slot {
    state: AtomicU64,
    moment: AtomicU64,
    samples: AtomicU64,
    reason: [AtomicU64; REASON_WORDS],
}

#[derive(Default)]
pub(crate) struct Triggers {
    slots: [Slot; SLOTS],
}

impl Triggers {
    /// Returns false if every slot is taken.
    pub fn post(&self, trigger: &Trigger) -> bool {
        let won = |slot: &&Slot| slot.state.compare_exchange(FREE, WRITING, Acquire, Relaxed).is_ok();
        let Some(slot) = self.slots.iter().find(won) else { return false };
        let (text, mut padded) = (trigger.reason.as_str().as_bytes(), [[0; 8]; REASON_WORDS]);
        padded.as_flattened_mut()[..text.len()].copy_from_slice(text);
        slot.moment.store(trigger.moment, Relaxed);
        slot.samples.store(trigger.samples, Relaxed);
        slot.reason
            .iter()
            .zip(padded)
            .for_each(|(word, bytes)| word.store(u64::from_ne_bytes(bytes), Relaxed));
        slot.state.store(READY, Release);
        true
    }

    /// For the sampler alone.
    pub fn take(&self) -> Option<Trigger> {
        let slot = self.slots.iter().find(|slot| slot.state.load(Acquire) == READY)?;
        let padded = slot.reason.each_ref().map(|word| word.load(Relaxed).to_ne_bytes());
        let text = str::from_utf8(padded.as_flattened()).unwrap_or_default().trim_end_matches('\0');
        let trigger = Trigger {
            moment: slot.moment.load(Relaxed),
            samples: slot.samples.load(Relaxed),
            reason: Reason::new(text),
        };
        slot.state.store(FREE, Release);
        Some(trigger)
    }
}
