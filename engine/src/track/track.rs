//! What a track does with the rows that have landed: it judges them, and announces the results.
//!
//! Reading the clock costs as much as judging several rows. So methods here and in the sampler are given
//! the latest reading, and those that take time return a new one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use traceback_diag_sampler::{Clock, ClockKind};
use traceback_eventlog::{self as eventlog, Anchor, Cause, Gap, Note, Reason};

use super::blind_spot::Lookout;
use super::capture::Captures;
use super::detector::{Detector, Rules};
use super::history::History;
use super::metering::Metering;
use super::peers::Poll;
use super::pending::{PendingTriggers, Position, Supply};
use super::state::TrackState;
use super::tap::Tap;
use crate::sync::clock;
use crate::sync::outlet::{Outlet, Overflow, PAUSE};
use crate::sync::timing::Timing;
use crate::sync::trigger::{Moment, Trigger};

const QUANTILES_EVERY: Duration = Duration::from_secs(1);

/// The recording ends of the track's [`Timings`](super::state::Timings).
pub(super) struct Timers {
    pub query: Timing,
    pub lateness: Timing,
    evaluation: Timing,
    quantiles_published_at: Instant,
}

impl Timers {
    fn publish_quantiles(&mut self, now: Instant) {
        self.query.publish_quantiles();
        self.lateness.publish_quantiles();
        self.evaluation.publish_quantiles();
        self.quantiles_published_at = now;
    }
}

/// A track with all its memory, and no source yet. Dropping it closes its queue.
pub(crate) struct Track {
    pub(super) state: Arc<TrackState>,
    pub(super) history: History,
    pub(super) timers: Timers,
    /// When [`Track::announce`] was last called.
    pub(super) announced_at: Instant,
    /// The source's clock, as of its latest read.
    source_clock: Clock,
    /// Set from the end of an outage or a hang until its first new row shows how many samples that cost.
    pub(super) follows_outage: bool,
    lookout: Lookout,
    pub(super) detector: Detector,
    triggers: PendingTriggers,
    metering: Option<Metering>,
}

impl Track {
    pub fn new(state: Arc<TrackState>, history: History, rules: Rules, outlet: Outlet) -> Self {
        let timers = Timers {
            query: Timing::new(&state.timings.query),
            lateness: Timing::new(&state.timings.lateness),
            evaluation: Timing::new(&state.timings.evaluation),
            quantiles_published_at: state.started,
        };
        Self {
            history,
            timers,
            announced_at: state.started,
            source_clock: Clock::default(),
            follows_outage: false,
            lookout: Lookout::default(),
            detector: Detector::new(rules, Captures::new(outlet, &state.header.get())),
            triggers: PendingTriggers::default(),
            metering: None,
            state,
        }
    }

    /// Has it send every row to a look-back too.
    pub fn set_tap(&mut self, tap: Tap) {
        self.detector.captures.tap = Some(tap);
    }

    /// Has it measure every counter too.
    pub fn set_metering(&mut self, metering: Metering) {
        self.metering = Some(metering);
    }

    /// Whether an application pushes its rows.
    pub fn is_pushed(&self) -> bool {
        self.state.input.is_some()
    }

    /// Has a history of more than so many words handed over in slices of that size.
    pub fn set_slice_words(&mut self, words: usize) {
        self.detector.captures.slices.slice_words = words;
    }

    /// Says that a read of the source has written so many rows.
    pub(super) fn land(&mut self, rows: usize, source_clock: Clock) {
        if self.history.landed() == 0 && rows > 0 {
            self.state.progress.has_history.store(true, Relaxed);
        }
        self.history.land(rows);
        self.source_clock = source_clock;
    }

    /// Judges all rows that have landed, and acts on reloads and triggers. Returns the time afterwards.
    pub(super) fn judge(&mut self, now: Instant, supply: Supply) -> Instant {
        let has_new_rows = !self.history.unjudged().is_empty();
        while let Some(reload) = self.state.reloads.pop() {
            self.detector.reload(&self.history, reload);
            self.lookout.wait_for_a_row(&self.history);
        }
        if has_new_rows {
            self.measure_clock(self.source_clock);
        }
        if has_new_rows && self.follows_outage {
            self.follows_outage = false;
            self.note_outage();
        }
        self.detector.begin_poll(&self.history);
        self.judge_around_triggers(supply, self.source_clock.offset_ns);
        if has_new_rows && let Some(metering) = &mut self.metering {
            metering.take(self.history.take_rows(&mut self.history.unjudged(), usize::MAX));
        }
        self.history.mark_judged();
        self.detector.end_poll(Poll { history: &self.history, has_new_rows, supply });
        self.detector.captures.slices.keep_up(&self.history);

        let after = clock::now();
        if has_new_rows {
            self.timers.evaluation.record(after - now);
        }
        after
    }

    /// Ties the source's clock to the latest row that has landed, which is the one that it was measured on.
    fn measure_clock(&mut self, source_clock: Clock) {
        let row = self.history.row(self.history.landed() - 1);
        let sample = traceback_rows::sample(row);
        let anchor = Anchor { sample, ns: traceback_rows::time_ns(row), clock: stored_form(source_clock) };
        self.history.keep_clock(&anchor);
        self.detector.captures.clock.measured = anchor;
    }

    /// Each trigger splits the block, so that its note lies at its own row among the rules' markers.
    fn judge_around_triggers(&mut self, supply: Supply, clock_offset_ns: i64) {
        let history = &self.history;
        let mut position = Position { history, next_ordinal: history.judged(), supply, clock_offset_ns };
        while let Some(due) = self.triggers.next_due(&self.state.triggers, &position) {
            self.detector.judge(history, position.next_ordinal..due.ordinal + 1);
            self.detector.trigger(history, due.ordinal, &due.trigger);
            self.state.progress.manual_events.fetch_add(1, Relaxed);
            position.next_ordinal = due.ordinal + 1;
        }
        self.detector.judge(history, position.next_ordinal..history.landed());
    }

    /// Notes the samples between the last row before a failure of the source and the first one after it.
    fn note_outage(&mut self) {
        let Some(last_before) = self.history.latest_judged() else { return };
        let first_sample = self.history.sample(last_before) + 1;
        let resumed_at = self.history.sample(last_before + 1);
        if resumed_at > first_sample {
            let rows = resumed_at - first_sample;
            let gap = Gap { first_sample, last_sample: resumed_at - 1, rows, cause: Cause::Device };
            self.detector.captures.note(&self.history, &Note::Gap(gap));
        }
    }

    /// Whether a capture's history is still on its way to the queue.
    pub(super) fn has_slices(&self) -> bool {
        self.detector.captures.slices.has_more()
    }

    /// Sends the next slice, and returns the time afterwards. The event's alert follows the last one at once.
    pub(super) fn send_slice(&mut self) -> Instant {
        let slices = &mut self.detector.captures.slices;
        slices.send_slice(&self.history);
        if !slices.has_more() {
            slices.outlet.flush();
        }
        clock::now()
    }

    /// Does a poll's work for a sampler that is held up in a call.
    pub(super) fn stand_in(&mut self) {
        self.judge(clock::now(), Supply::Drained);
        self.send_everything();
    }

    /// Begins an event on the latest row, as a trigger would. Every row must have been judged.
    pub(super) fn save_history(&mut self, reason: &str) {
        let Some(latest) = self.history.latest_judged() else { return };
        let moment = Moment::Utc(clock::utc_ns());
        let trigger = Trigger { moment, samples: self.state.depth, reason: Reason::new(reason) };
        self.detector.trigger(&self.history, latest, &trigger);
        self.send_everything();
    }

    /// The statistics keep the time of the sampler's own last poll, so that a watchdog still sees the hang.
    fn send_everything(&mut self) {
        self.detector.captures.slices.send_all(&self.history);
        self.announce(self.announced_at);
    }

    /// Wakes the router if it has work, and brings the statistics up to date.
    pub(super) fn announce(&mut self, now: Instant) {
        self.detector.captures.slices.outlet.flush();
        if let Some(tap) = &mut self.detector.captures.tap {
            tap.wake_if_due(now);
        }
        let now_ns = (now - self.state.started).as_nanos() as u64;
        if self.lookout.is_due(&self.history, now_ns) {
            self.detector.update_blind_spots(&self.history, now_ns);
        }
        if let Some(metering) = &mut self.metering {
            metering.publish(now);
        }
        self.publish_progress(now);
        self.announced_at = now;
        if now - self.timers.quantiles_published_at >= QUANTILES_EVERY {
            self.timers.publish_quantiles(now);
        }
    }

    fn publish_progress(&self, now: Instant) {
        let progress = &self.state.progress;
        let now_ns = (now - self.state.started).as_nanos() as u64;
        progress.polled_at_ns.store(now_ns, Relaxed);
        progress.events.store(self.detector.captures.events_begun(), Relaxed);

        let samples = self.history.judged();
        if samples > progress.samples.load(Relaxed) {
            let latest = samples - 1;
            for (published, &word) in progress.latest_row.iter().zip(self.history.row(latest)) {
                published.store(word, Relaxed);
            }
            progress.lost.store(self.history.lost_before(latest), Relaxed);
            progress.sampled_at_ns.store(now_ns, Relaxed);
            progress.samples.store(samples, Relaxed);
        }
    }

    /// One poll that lands these rows, for a simulation that gives each track its turns.
    #[cfg(all(test, not(loom)))]
    pub fn poll_with(&mut self, mut rows: &[u64]) {
        loop {
            let width = self.history.layout().width();
            let count = self.history.room_to_land().len().min(rows.len()) / width;
            self.history.copy_in(rows, count);
            self.land(count, Clock::default());
            rows = &rows[count * width..];
            let now =
                self.judge(clock::now(), if rows.is_empty() { Supply::Drained } else { Supply::MoreWaits });
            if rows.is_empty() {
                self.detector.captures.slices.send_all(&self.history);
                return self.announce(now);
            }
        }
    }

    /// Judges the last rows, and ends the stream.
    pub fn finish(mut self: Box<Self>) {
        // There is no pace to keep any more, so the last gaps and markers can wait for room.
        self.detector.captures.outlets().for_each(|outlet| outlet.set_overflow(Overflow::Wait));
        // A track whose source has ended by itself may be the only one to end.
        let all_are_stopping = self.state.is_stopping() && !self.detector.captures.is_replay;
        self.serve_last_triggers();
        if let Some(peers) = self.detector.peers() {
            peers.end();
            if all_are_stopping {
                peers.wait_for_the_others();
                self.judge(clock::now(), Supply::Ended);
            }
        }
        self.detector.note_open_events(&self.history);
        self.detector.captures.slices.send_all(&self.history);
        let now = clock::now();
        self.announce(now);
        self.detector.captures.tap.iter_mut().for_each(Tap::wake);
        self.timers.publish_quantiles(now);
    }

    /// Every trigger that has been accepted is captured, and later ones are refused.
    fn serve_last_triggers(&mut self) {
        self.state.stop();
        loop {
            self.judge(clock::now(), Supply::Ended);
            if self.state.triggers.close() || self.history.landed() == 0 {
                return;
            }
            // Another thread is just posting one.
            clock::pause(PAUSE);
        }
    }
}

impl Drop for Track {
    fn drop(&mut self) {
        self.state.loan.close();
        self.state.watchers_doorbell.ring();
    }
}

/// A source's clock as the recording stores it.
fn stored_form(clock: Clock) -> eventlog::Clock {
    let kind = match clock.kind {
        ClockKind::DeviceRealTime => eventlog::Clock::DEVICE_REAL_TIME,
        ClockKind::DeviceFreeRunning => eventlog::Clock::DEVICE_FREE_RUNNING,
        ClockKind::Unknown => eventlog::Clock::UNKNOWN,
        _ => eventlog::Clock::HOST,
    };
    eventlog::Clock { kind, offset_ns: clock.offset_ns, error_ns: clock.error_ns }
}
