//! The loop of a track's thread: read the source, judge what it gave, and sleep as the source asks.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use traceback_diag_sampler::{Next, Source, SourceError};

use super::calls::Calls;
use super::pending::Supply;
use super::reopen::{Outage, Recovery};
use super::track::Track;
use crate::output::subscribers::Hub;
use crate::sync::clock;

/// A sampler that never gets to sleep still wakes the router this often.
const ANNOUNCE_EVERY: Duration = Duration::from_millis(20);
/// A source's own ring is read this often in the time that it takes to fill. That rides out a pause of this
/// thread for most of that time.
const READS_FOR_EACH_RING: u32 = 8;

/// How often a source is read.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// How often new rows are judged. The source is read at least as often.
    poll: Duration,
    /// How many samples the source keeps between reads.
    source_backlog: u64,
    /// The longest pause between two attempts to reopen it.
    longest_pause: Duration,
}

impl Pace {
    /// The pace is `poll`, or quicker if the source's own ring would otherwise come near to filling.
    pub fn new(mut poll: Duration, source: &dyn Source, period_ns: u64) -> Self {
        let source_backlog = source.info().backlog;
        if source_backlog > 0 {
            let time_to_fill = Duration::from_nanos(source_backlog.saturating_mul(period_ns));
            poll = poll.min(time_to_fill / READS_FOR_EACH_RING);
        }
        Self { poll, source_backlog, longest_pause: Duration::MAX }
    }

    /// For a port that only looks whether its card is back. Any later, and its full relay would hold that card up.
    pub fn reopening_at_every_poll(self) -> Self {
        Self { longest_pause: self.poll, ..self }
    }
}

/// The methods that call the source take the sampler by value, because they lend its track. They return `None` if
/// the watcher has ended the track meanwhile.
pub(crate) struct Sampler {
    calls: Calls,
    track: Box<Track>,
    hub: Arc<Hub>,
    pace: Pace,
    last_recovery: Option<Recovery>,
}

impl Sampler {
    /// `source` has been started.
    pub fn new(source: Box<dyn Source>, mut track: Track, hub: Arc<Hub>, pace: Pace) -> Self {
        if source.info().is_replay {
            track.detector.captures.is_replay = true;
            // A replay has no samples to miss.
            track.set_slice_words(usize::MAX);
        }
        let calls = Calls::new(source, &track, hub.clone());
        Self { calls, track: Box::new(track), hub, pace, last_recovery: None }
    }

    /// Samples until the source ends or the track is stopped, and then releases the source.
    pub fn run(self) {
        if let Some(track) = self.sample().and_then(Self::release_source) {
            track.finish();
        }
    }

    fn sample(mut self) -> Option<Self> {
        let mut now = clock::now();
        // Once told to stop, the sampler takes what the source holds by then, but does not chase later rows.
        let mut stop_at_row = None;
        loop {
            let landed_before = self.track.history.landed();
            if stop_at_row.is_none() && self.track.state.is_stopping() {
                stop_at_row = Some(landed_before.saturating_add(self.pace.source_backlog));
            }

            let read_began = now;
            let (reply, next);
            (self.track, reply) = self.calls.read(self.track)?;
            match reply {
                Ok(reply) => next = reply.next,
                Err(error) => (self, next) = self.reopen(&error)?,
            }
            now = clock::now();
            self.track.timers.query.record(now - read_began);

            let landed = self.track.history.landed();
            let may_hold_more = next == Next::Now && landed > landed_before;
            let has_stopped = stop_at_row.is_some_and(|last| !may_hold_more || landed >= last);
            if next == Next::Never || has_stopped {
                return Some(self);
            }
            now = match next {
                Next::Now => self.judge_in_haste(now),
                Next::At(deadline) => self.wait_for_deadline(now, deadline),
                _ => self.wait_for_poll(now),
            };
        }
    }

    /// Judges the last rows and those that the source has held back, and closes the source.
    fn release_source(mut self) -> Option<Box<Track>> {
        loop {
            self.track.judge(clock::now(), Supply::MoreWaits);
            let held_rows;
            (self.track, held_rows) = self.calls.drain(self.track)?;
            if held_rows == 0 {
                break;
            }
        }
        self.calls.pass_on_warnings();
        let (track, ()) = self.calls.release(self.track)?;
        Some(track)
    }

    /// The source has more rows waiting, so the router is woken only now and then.
    fn judge_in_haste(&mut self, now: Instant) -> Instant {
        let mut now = self.track.judge(now, Supply::MoreWaits);
        if self.track.has_slices() {
            now = self.track.send_slice();
        }
        if now - self.track.announced_at >= ANNOUNCE_EVERY {
            self.track.announce(now);
        }
        now
    }

    fn judge_and_announce(&mut self, now: Instant) -> Instant {
        let now = self.track.judge(now, Supply::Drained);
        self.calls.pass_on_warnings();
        self.track.announce(now);
        now
    }

    fn wait_for_poll(&mut self, now: Instant) -> Instant {
        let now = self.judge_and_announce(now);
        self.sleep_until(now, now + self.pace.poll)
    }

    /// A source that is read by the clock gives one row at a time. Those gather for a poll interval, so that
    /// they too are judged by the block. A deadline that is further off than that is slept for in pieces, so
    /// that triggers and reloads need not wait for it.
    fn wait_for_deadline(&mut self, mut now: Instant, deadline: Instant) -> Instant {
        loop {
            let poll_is_due_first = self.track.announced_at + self.pace.poll <= deadline;
            if poll_is_due_first || self.track.history.room_to_land().is_empty() {
                now = self.judge_and_announce(now);
            }
            now = self.sleep_until(now, deadline.min(now + self.pace.poll));
            if let Some(lateness) = now.checked_duration_since(deadline) {
                self.track.timers.lateness.record(lateness);
                return now;
            }
            if self.track.state.is_stopping() {
                return now;
            }
        }
    }

    /// Spends the time on slices of a history while there are any, and sends one even if there is no time.
    /// Returns early if the track is stopped.
    fn sleep_until(&mut self, mut now: Instant, until: Instant) -> Instant {
        while self.track.has_slices() {
            now = self.track.send_slice();
            if now >= until {
                break;
            }
        }
        let state = &self.track.state;
        while now < until && !state.is_stopping() {
            state.doorbell.sleep(until - now);
            now = clock::now();
        }
        now
    }

    /// Tries to reopen the source, until that works or the track is stopped.
    #[cold]
    fn reopen(mut self, error: &SourceError) -> Option<(Self, Next)> {
        let progress = &self.track.state.progress;
        progress.source_failures.fetch_add(1, Relaxed);
        progress.is_away.store(true, Relaxed);
        let (hub, state) = (self.hub.clone(), self.track.state.clone());
        let warn = |message| hub.warn(state.about(message));
        let mut outage = Outage::begin(error, self.last_recovery, clock::now(), &warn);
        loop {
            self.poll_without_source(outage.take_pause().min(self.pace.longest_pause));
            if self.track.state.is_stopping() {
                return Some((self, Next::Never));
            }
            let attempt;
            (self.track, attempt) = self.calls.reopen(self.track)?;
            match attempt {
                Ok(()) => break,
                Err(error) => outage.attempt_failed(&error, &warn),
            }
        }
        self.last_recovery = Some(outage.end(clock::now(), &warn));
        self.track.state.progress.is_away.store(false, Relaxed);
        self.track.follows_outage = true;
        Some((self, Next::Now))
    }

    /// Lets `pause` pass in polls, so that triggers and reloads need not wait for its end.
    fn poll_without_source(&mut self, pause: Duration) {
        let mut now = clock::now();
        let end = now + pause;
        loop {
            now = self.judge_and_announce(now);
            now = self.sleep_until(now, now + self.pace.poll.min(end.saturating_duration_since(now)));
            if now >= end || self.track.state.is_stopping() {
                return;
            }
        }
    }
}
