//! Works out how many rows and markers a file lacks, wherever on their way they were lost.
//!
//! On its way to a file, a row can be refused in three places:
//!
//! ```text
//! track --(1)--> queue --> router --(2)--> queue --> writer --(3)--> store
//!        offered                                     flushed
//! ```
//!
//! 1. The track's queue is full. Every file lacks these rows.
//! 2. This file's own queue is full, because its writer is slow or stuck.
//! 3. The store refuses, as a full disk does.
//!
//! Each place counts what it refuses and sends a gap on instead. So a row is refused at most once, and while
//! the run goes on, the loss is the sum of the three counts. Markers are counted in the same way, though each
//! place first keeps many of them waiting.
//!
//! What is still in a queue is not lost yet. But once the run has ended, a writer that is stuck or dead will
//! never take it. So from then on, all that the track *offered* and the writer has not *flushed* is lost.
//! That difference already includes what (1) and (2) refused, so it replaces their counts.
//!
//! Say that a track offers 1000 rows. Its own queue refuses 10, and the file's queue 200. The writer flushes
//! 600, of which the disk refuses 50, and then hangs with the other 190 in its queue.
//!
//! | When | Lost before the writer | Refused by the store | The loss |
//! |---|---|---|---|
//! | While the run goes on | 10 + 200 | 50 | 260 |
//! | Once it has ended | 1000 − 600 | 50 | 450, and the file has the other 550 |

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use traceback_eventlog::{LimitStatus, Loss};

use super::pulse::Pulse;
use crate::sync::counts::{Amount, SharedAmount};
use crate::sync::lock;
use crate::sync::outlet::OutletState;

/// What a writer publishes each time that it flushes.
#[derive(Default)]
pub(crate) struct WriterCounts {
    /// All that it has taken from its queue, and then either written or counted as refused.
    flushed: SharedAmount,
    refused_by_store: SharedAmount,
    /// Whether the store is refusing at this moment.
    store_is_failing: AtomicBool,
    pub pulse: Pulse,
    /// How it stands against its write limit, if it has one. What that leaves out is no loss.
    limit: Mutex<Option<LimitStatus>>,
}

impl WriterCounts {
    pub fn publish(&self, flushed: Amount, loss: Loss) {
        self.refused_by_store.store(Amount { rows: loss.rows, markers: loss.markers });
        self.store_is_failing.store(loss.failing, Relaxed);
        self.flushed.store(flushed);
        self.pulse.beat();
    }

    pub fn publish_limit(&self, status: &LimitStatus) {
        *lock(&self.limit) = Some(status.clone());
    }

    pub fn limit(&self) -> Option<LimitStatus> {
        lock(&self.limit).clone()
    }
}

/// Whether what waits in a queue can still be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    /// The threads have ended, or have been given up.
    Ended,
}

/// The counts along the way from its tracks to one file, at the three places in the picture above.
pub(crate) struct Losses {
    pub track_outlets: Vec<Arc<OutletState>>,
    pub file_outlets: Vec<Arc<OutletState>>,
    pub writer: Arc<WriterCounts>,
}

impl Losses {
    /// What should be in the file, and is not.
    pub fn total(&self, phase: Phase) -> Amount {
        let refused_by_queues =
            sum(self.track_outlets.iter().chain(&self.file_outlets).map(|outlet| &outlet.refused));
        let before_writer = match phase {
            Phase::Running => refused_by_queues,
            Phase::Ended => {
                let never_flushed = sum(self.track_outlets.iter().map(|outlet| &outlet.offered))
                    .minus(self.writer.flushed.load());
                // A track that panicked did not publish its last offers, so this can be the smaller count.
                never_flushed.max(refused_by_queues)
            }
        };
        before_writer.plus(self.writer.refused_by_store.load())
    }

    pub fn store_is_failing(&self) -> bool {
        self.writer.store_is_failing.load(Relaxed)
    }
}

fn sum<'a>(amounts: impl Iterator<Item = &'a SharedAmount>) -> Amount {
    amounts.map(SharedAmount::load).fold(Amount::default(), Amount::plus)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worked_example_holds() {
        let rows = |rows| Amount { rows, markers: 0 };
        let losses = Losses {
            track_outlets: vec![Arc::default()],
            file_outlets: vec![Arc::default()],
            writer: Arc::default(),
        };
        losses.track_outlets[0].offered.store(rows(1000));
        losses.track_outlets[0].refused.store(rows(10));
        losses.file_outlets[0].refused.store(rows(200));
        losses.writer.publish(rows(600), Loss { rows: 50, ..Loss::default() });
        assert_eq!(losses.total(Phase::Running), rows(260));
        assert_eq!(losses.total(Phase::Ended), rows(450));
    }
}
