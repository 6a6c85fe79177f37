//! The bounded queue, with its thread, that stands in front of every output.
//!
//! Whoever has something to send encodes it as a [`Parcel`] and posts that, which never waits. The output's thread, the
//! `courier`, hands parcels to a [`Backend`], again and again if need be. Whatever never arrives is counted.
//!
//! Events and readings wait apart, so that neither can crowd out the other, and events leave first. When there is no
//! room, a new event is refused, since the first of a storm tell most. Among readings the oldest makes way.

mod courier;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::threads::{lock, spawn_aside};
use courier::Courier;

const MOST_EVENTS: usize = 4096;
const MOST_READING_BYTES: usize = 16 << 20;
/// A try counts as failing once it has taken this long, since one that never returns would otherwise look well.
const SEEMS_TO_HANG_AFTER: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Begins and ends, with one in each parcel.
    Events,
    /// Metrics or counters' values, of which newer ones will follow.
    Readings,
}

/// Some records, in the form that their output takes.
pub struct Parcel {
    pub bytes: Vec<u8>,
    pub records: u64,
}

/// What is sent at once: parcels of one lane.
pub struct Batch {
    pub lane: Lane,
    /// It is random, and the same for each try.
    pub id: u128,
    pub parcels: Vec<Parcel>,
}

impl Batch {
    pub fn records(&self) -> u64 {
        self.parcels.iter().map(|parcel| parcel.records).sum()
    }

    /// The parcels' bytes, back to back.
    pub fn bytes(&self) -> Vec<u8> {
        self.parcels.iter().flat_map(|parcel| &parcel.bytes).copied().collect()
    }
}

/// What came of sending a batch.
pub enum Outcome {
    Accepted,
    /// The batch may be sent again, after the pause that the far end asked for. That is zero if it did not ask.
    TryAgain {
        asked_pause: Duration,
        cause: String,
    },
    /// The batch must not be sent again, and `lost` of its records were not taken.
    Refused {
        lost: u64,
        cause: String,
    },
}

impl Outcome {
    pub fn try_again(cause: String) -> Self {
        Self::TryAgain { asked_pause: Duration::ZERO, cause }
    }
}

/// One protocol. It is made, used and dropped on the courier's thread, and may block there.
pub trait Backend {
    const EVENTS_IN_A_BATCH: usize = 512;
    /// Parcels of readings that have piled up are joined while they fit in this.
    const READING_BYTES_IN_A_BATCH: usize = 0;
    /// No try begins later than this before the run's last deadline, so that there is time to clean up.
    const TIME_TO_CLOSE: Duration = Duration::ZERO;

    fn send(&mut self, batch: &Batch) -> Outcome;
}

/// A number of records for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub events: u64,
    pub readings: u64,
}

impl Counts {
    fn of(&mut self, lane: Lane) -> &mut u64 {
        match lane {
            Lane::Events => &mut self.events,
            Lane::Readings => &mut self.readings,
        }
    }
}

/// How an output is doing.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Records that are not known to have arrived, and will not be sent again.
    pub dropped: Counts,
    /// Whether the latest try failed, or seems to hang.
    pub is_failing: bool,
}

#[derive(Default)]
struct State {
    events: VecDeque<Parcel>,
    readings: VecDeque<Parcel>,
    reading_bytes: usize,
    /// The records that are queued, or in the batch that is being sent.
    unsettled: Counts,
    progress: Progress,
    /// When the try that is under way began.
    trying_since: Option<Instant>,
    /// Set as the run ends, to when the process will stop waiting.
    deadline: Option<Instant>,
    /// Set when the courier finds that the deadline leaves no time for another try.
    has_given_up: bool,
    /// Set once the courier has dropped its back end.
    has_ended: bool,
}

impl State {
    /// Says that so many `records` have left the queue for good, of which `lost` did not arrive.
    fn settle(&mut self, lane: Lane, records: u64, lost: u64) {
        *self.unsettled.of(lane) -= records;
        *self.progress.dropped.of(lane) += lost;
    }

    fn take_reading(&mut self) -> Option<Parcel> {
        let parcel = self.readings.pop_front()?;
        self.reading_bytes -= parcel.bytes.len();
        Some(parcel)
    }

    fn drop_readings_beyond(&mut self, most_bytes: usize) {
        while self.reading_bytes > most_bytes
            && let Some(oldest) = self.take_reading()
        {
            self.settle(Lane::Readings, oldest.records, oldest.records);
        }
    }
}

#[derive(Default)]
struct Shared {
    /// Nobody holds this while sending or logging.
    state: Mutex<State>,
    has_changed: Condvar,
}

/// The near end of a queue. Its clones share one queue and one thread.
#[derive(Clone)]
pub struct Outbox(Arc<Shared>);

impl Outbox {
    /// Starts the thread, which makes its back end. The log's lines about it begin with `title`.
    pub fn start<B: Backend>(
        title: &'static str,
        sampler_cpu: Option<usize>,
        make_backend: impl FnOnce() -> B + Send + 'static,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let outbox = Self(shared.clone());
        spawn_aside("tb-push", sampler_cpu, move || {
            Courier::new(title, shared, make_backend()).deliver_all()
        })?;
        Ok(outbox)
    }

    pub fn post_event(&self, bytes: Vec<u8>) {
        let mut state = lock(&self.0.state);
        if state.events.len() >= MOST_EVENTS {
            state.progress.dropped.events += 1;
            return;
        }
        state.unsettled.events += 1;
        state.events.push_back(Parcel { bytes, records: 1 });
        self.0.has_changed.notify_all();
    }

    pub fn post_readings(&self, parcels: Vec<Parcel>) {
        let mut state = lock(&self.0.state);
        let new_bytes: usize = parcels.iter().map(|parcel| parcel.bytes.len()).sum();
        // The newest readings are kept whole, however large they are.
        state.drop_readings_beyond(MOST_READING_BYTES.saturating_sub(new_bytes));
        state.unsettled.readings += parcels.iter().map(|parcel| parcel.records).sum::<u64>();
        state.reading_bytes += new_bytes;
        state.readings.extend(parcels);
        self.0.has_changed.notify_all();
    }

    pub fn progress(&self) -> Progress {
        let state = lock(&self.0.state);
        let seems_to_hang = state.trying_since.is_some_and(|since| since.elapsed() > SEEMS_TO_HANG_AFTER);
        Progress { is_failing: state.progress.is_failing || seems_to_hang, ..state.progress }
    }

    /// Says that nothing more will be posted, and that what waits has until `deadline` to arrive.
    pub fn close(&self, deadline: Instant) {
        lock(&self.0.state).deadline = Some(deadline);
        self.0.has_changed.notify_all();
    }

    /// Waits for the thread of a closed queue, at most until its deadline. What has not arrived by then counts as dropped.
    pub fn finish(&self) -> Progress {
        let state = lock(&self.0.state);
        let patience = state.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let waited =
            self.0.has_changed.wait_timeout_while(state, patience.unwrap_or_default(), |it| !it.has_ended);
        let (state, _) = waited.unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut progress = state.progress;
        progress.dropped.events += state.unsettled.events;
        progress.dropped.readings += state.unsettled.readings;
        progress
    }
}
