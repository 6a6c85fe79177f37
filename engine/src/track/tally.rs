//! What other threads and other tracks see of one rule.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::blind_spot::BlindSpot;
use crate::sync::beacon::Beacon;

/// Counts one rule's events. It lasts through the reloads that leave the rule unchanged.
pub(crate) struct Tally {
    pub role: Role,
    /// Begins and ends together, so it is odd during an event. The track alone stores it.
    flips: AtomicU64,
    pub blind_spot: BlindSpot,
    pub beacon: Arc<Beacon>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has events, whose markers name it by this number in the header.
    Rule(u32),
    /// It is one condition, on this column, of a rule on another track. Its events are only its verdicts.
    Part { column: usize },
}

/// A [`Tally`] at one moment.
pub(crate) struct TallyReading {
    pub events: u64,
    pub is_active: bool,
}

impl Tally {
    pub fn new(role: Role) -> Arc<Self> {
        Arc::new(Self {
            role,
            flips: AtomicU64::new(0),
            blind_spot: BlindSpot::default(),
            beacon: Arc::default(),
        })
    }

    /// The rule's number in the header. A part has none.
    pub fn number(&self) -> Option<u32> {
        if let Role::Rule(number) = self.role { Some(number) } else { None }
    }

    pub fn read(&self) -> TallyReading {
        let flips = self.flips.load(Relaxed);
        TallyReading { events: flips.div_ceil(2), is_active: flips % 2 == 1 }
    }

    pub(super) fn count_flip(&self) {
        self.flips.store(self.flips.load(Relaxed) + 1, Relaxed);
    }
}
