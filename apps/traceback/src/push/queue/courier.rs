//! An output's thread: takes batches from the queue, and retries each until it arrives or is given up.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::{Backend, Batch, Lane, Outcome, Shared};
use crate::terminal::plain;
use crate::threads::lock;

/// The pause between retries starts at this and doubles, up to [`LONGEST_BACKOFF`].
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A batch is retried for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(300);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(3600);

pub struct Courier<B> {
    title: &'static str,
    shared: Arc<Shared>,
    backend: B,
}

/// The wait before a batch's next try.
struct Pause {
    /// What the far end asked for, which is never shortened.
    asked: Duration,
    /// Our own back-off.
    own: Duration,
}

impl<B: Backend> Courier<B> {
    pub fn new(title: &'static str, shared: Arc<Shared>, backend: B) -> Self {
        Self { title, shared, backend }
    }

    /// Returns when the queue is closed, and is empty or out of time.
    pub fn deliver_all(mut self) {
        while let Some(batch) = self.next_batch() {
            let lost = self.deliver(&batch);
            lock(&self.shared.state).settle(batch.lane, batch.records(), lost);
        }
        drop(self.backend);
        lock(&self.shared.state).has_ended = true;
        self.shared.has_changed.notify_all();
    }

    fn next_batch(&self) -> Option<Batch> {
        let mut state = lock(&self.shared.state);
        loop {
            let is_too_late =
                state.deadline.is_some_and(|deadline| Self::is_too_late(Duration::ZERO, deadline));
            if is_too_late || state.has_given_up {
                return None;
            }
            let id = fastrand::u128(..);
            let events = state.events.len().min(B::EVENTS_IN_A_BATCH);
            if events > 0 {
                return Some(Batch {
                    lane: Lane::Events,
                    id,
                    parcels: state.events.drain(..events).collect(),
                });
            }
            if let Some(parcel) = state.take_reading() {
                let mut room = B::READING_BYTES_IN_A_BATCH.saturating_sub(parcel.bytes.len());
                let mut parcels = vec![parcel];
                while let Some(left) =
                    state.readings.front().and_then(|next| room.checked_sub(next.bytes.len()))
                {
                    room = left;
                    parcels.extend(state.take_reading());
                }
                return Some(Batch { lane: Lane::Readings, id, parcels });
            }
            if state.deadline.is_some() {
                return None;
            }
            state = self.shared.has_changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Whether a try that begins after `wait` would leave no time to close before `deadline`.
    fn is_too_late(wait: Duration, deadline: Instant) -> bool {
        wait.saturating_add(B::TIME_TO_CLOSE) >= deadline.saturating_duration_since(Instant::now())
    }

    /// Returns how many of the batch's records were lost.
    fn deliver(&mut self, batch: &Batch) -> u64 {
        let started = Instant::now();
        let mut backoff = FIRST_BACKOFF;
        loop {
            let is_closed = self.begin_try();
            let outcome = self.backend.send(batch);
            self.end_try(&outcome);
            let asked = match outcome {
                Outcome::Accepted => return 0,
                Outcome::Refused { lost, .. } => return lost,
                Outcome::TryAgain { asked_pause, .. } => asked_pause,
            };
            // There are always readings at the end, so retries for them would slow every exit during an outage.
            if is_closed && batch.lane == Lane::Readings {
                lock(&self.shared.state).drop_readings_beyond(0);
                return batch.records();
            }
            // A random half to whole of the back-off keeps many hosts from retrying in step.
            let pause = Pause {
                asked: asked.min(LONGEST_ASKED_PAUSE),
                own: backoff.mul_f64(0.5 + fastrand::f64() / 2.0),
            };
            // The pause comes first, since it holds for the next batch as much as for this one.
            if !self.wait(&pause, batch.lane) || started.elapsed() > GIVE_UP_AFTER {
                return batch.records();
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }

    /// Returns whether the queue is closed.
    fn begin_try(&self) -> bool {
        let mut state = lock(&self.shared.state);
        state.trying_since = Some(Instant::now());
        state.deadline.is_some()
    }

    fn end_try(&self, outcome: &Outcome) {
        let is_failing = !matches!(outcome, Outcome::Accepted);
        let mut state = lock(&self.shared.state);
        state.trying_since = None;
        let was_failing = std::mem::replace(&mut state.progress.is_failing, is_failing);
        drop(state);
        let title = self.title;
        match outcome {
            _ if is_failing == was_failing => {}
            Outcome::Accepted => info!("{title}: records arrive again"),
            Outcome::TryAgain { cause, .. } => warn!("{title}: {}; retrying", plain(cause)),
            Outcome::Refused { cause, .. } => warn!("{title}: {}", plain(cause)),
        }
    }

    /// Lets `pause` pass. Returns false if the run ends too soon for another try.
    fn wait(&self, pause: &Pause, lane: Lane) -> bool {
        let started = Instant::now();
        let mut state = lock(&self.shared.state);
        loop {
            let own = match (state.deadline, lane) {
                (None, _) => pause.own,
                (Some(_), Lane::Events) => pause.own.min(FIRST_BACKOFF),
                (Some(_), Lane::Readings) => Duration::ZERO,
            };
            let left = pause.asked.max(own).saturating_sub(started.elapsed());
            if let Some(deadline) = state.deadline
                && Self::is_too_late(left, deadline)
            {
                // The batches behind this one must not be tried sooner than it could be.
                state.has_given_up = true;
                return false;
            }
            if left.is_zero() {
                return true;
            }
            let waited = self.shared.has_changed.wait_timeout(state, left);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
    }
}
