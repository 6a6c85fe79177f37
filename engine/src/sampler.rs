//! The sampler thread: read, judge, sleep. It allocates only to reopen a source or to reload rules.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use traceback_diag_sampler::{Next, Source, SourceError};
use traceback_eventlog::disk::Kind;
use traceback_eventlog::{Cause, Gap, Note};

use crate::capture::Detector;
use crate::history::History;
use crate::shared::{Shared, Timings};
use crate::timing::Timing;
use crate::trigger::{self, Trigger};

/// A sampler that never gets to sleep still wakes the writer this often.
const ANNOUNCE_EVERY: Duration = Duration::from_millis(20);
const QUANTILES_EVERY: Duration = Duration::from_secs(1);
const REOPEN_PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(2));
/// A source that fails again within this time goes on with its back-off.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);

pub(crate) struct Sampler {
    shared: Arc<Shared>,
    source: Box<dyn Source>,
    history: History,
    detector: Detector,
    poll: Duration,
    backlog: u64,
    /// Taken from their slots, oldest first, and waiting for their rows.
    triggers: heapless::Vec<Trigger, { trigger::SLOTS }>,
    query_time: Timing,
    evaluation_time: Timing,
    lateness: Timing,
    announced_at: Instant,
    quantiles_at: Instant,
    announced_rows: u64,
    /// When the source last failed, and the pause before its next reopening.
    failure: Option<(Instant, Duration)>,
    was_reopened: bool,
}

impl Sampler {
    /// Allocates now, for a source that comes once it has started.
    pub fn prepare(
        shared: Arc<Shared>,
        backlog: u64,
        history: History,
        detector: Detector,
        poll: Duration,
    ) -> impl FnOnce(Box<dyn Source>) -> Self {
        let Timings { query, evaluation, lateness, .. } = &shared.timings;
        let [query_time, evaluation_time, lateness] = [query, evaluation, lateness].map(Timing::new);
        // Eight reads a ring ride out a pause of the thread for most of one.
        let ring = Duration::from_nanos(backlog.saturating_mul(shared.period_ns));
        move |source| Self {
            poll: if backlog == 0 { poll } else { poll.min(ring / 8) },
            backlog,
            triggers: heapless::Vec::new(),
            query_time,
            evaluation_time,
            lateness,
            announced_at: shared.started,
            quantiles_at: shared.started,
            announced_rows: 0,
            failure: None,
            was_reopened: false,
            shared,
            source,
            history,
            detector,
        }
    }

    pub fn run(mut self) {
        crate::punctual::wake_on_time();
        let mut now = Instant::now();
        // Once told to stop, it still takes what the source holds, but does not chase it.
        let mut last_row = None;
        loop {
            if last_row.is_none() && self.shared.is_stopping() {
                last_row = Some(self.history.unjudged().end.saturating_add(self.backlog));
            }
            let (began, before) = (now, self.history.unjudged().end);
            let next = self.read();
            now = Instant::now();
            self.query_time.record(now - began);
            let landed = self.history.unjudged().end;
            if next == Next::Never
                || last_row.is_some_and(|last| next != Next::Now || landed >= last || landed == before)
            {
                break;
            }
            now = match next {
                Next::Now => {
                    let now = self.judge(now, true);
                    if now - self.announced_at >= ANNOUNCE_EVERY {
                        self.announce(now);
                    }
                    now
                }
                Next::At(deadline) => self.await_deadline(now, deadline),
                _ => {
                    let now = self.judge(now, false);
                    self.announce(now);
                    self.sleep_until(now, now + self.poll)
                }
            };
        }
        self.judge(now, false);
        self.detector.finish(&self.history, self.latest());
        self.announce(Instant::now());
        self.publish_quantiles();
    }

    fn latest(&self) -> Option<u64> {
        self.history.unjudged().start.checked_sub(1)
    }

    fn read(&mut self) -> Next {
        match self.source.read(self.history.landing()) {
            Ok(reply) => {
                self.history.land(reply.rows);
                reply.next
            }
            Err(error) => self.recover(&error),
        }
    }

    /// Rows gather between deadlines, so that they too are judged by the block.
    fn await_deadline(&mut self, mut now: Instant, deadline: Instant) -> Instant {
        loop {
            if deadline >= self.announced_at + self.poll || self.history.landing().is_empty() {
                now = self.judge(now, false);
                self.announce(now);
            }
            now = self.sleep_until(now, deadline.min(now + self.poll));
            if let Some(late) = now.checked_duration_since(deadline) {
                self.lateness.record(late);
                return now;
            }
            if self.shared.is_stopping() {
                return now;
            }
        }
    }

    fn sleep_until(&self, mut now: Instant, until: Instant) -> Instant {
        while now < until && !self.shared.is_stopping() {
            std::thread::park_timeout(until - now);
            now = Instant::now();
        }
        now
    }

    /// Judges what has landed. `more_waits` says that the source holds later rows. Returns the time after.
    fn judge(&mut self, now: Instant, more_waits: bool) -> Instant {
        let mut rows = self.history.unjudged();
        let is_idle = rows.is_empty();
        while let Some(rules) = self.shared.reloads.pop() {
            self.detector.reload(&self.history, self.latest(), rules);
        }
        self.detector.stream.set_clock(self.source.clock());
        if !is_idle && std::mem::take(&mut self.was_reopened) {
            self.note_outage(rows.start);
        }
        while let Some((trigger, end)) = self.next_trigger(rows.start, more_waits) {
            self.detector.judge(&self.history, rows.start..end);
            self.detector.trigger(&self.history, end - 1, &trigger);
            self.shared.progress.manual_events.fetch_add(1, Relaxed);
            rows.start = end;
        }
        self.detector.judge(&self.history, rows);
        self.history.mark_judged();
        let after = Instant::now();
        if !is_idle {
            self.evaluation_time.record(after - now);
        }
        after
    }

    /// The oldest trigger whose row has landed, and the end of the rows up to that one.
    fn next_trigger(&mut self, judged: u64, more_waits: bool) -> Option<(Trigger, u64)> {
        while !self.triggers.is_full()
            && let Some(trigger) = self.shared.triggers.take()
        {
            let _ = self
                .triggers
                .insert(self.triggers.partition_point(|other| other.moment <= trigger.moment), trigger);
        }
        let (moment, landed) = (self.triggers.first()?.moment, self.history.unjudged().end);
        let end = if self.shared.input.is_some() {
            moment
        } else {
            let moment = moment.saturating_add_signed(self.detector.stream.clock.offset_ns);
            let later = (judged..landed).find(|&ordinal| self.history.row(ordinal)[1] > moment);
            later.or((!more_waits).then_some(landed))?
        };
        let end = end.max(judged).max(1);
        (end <= landed).then(|| (self.triggers.remove(0), end))
    }

    fn note_outage(&mut self, first_new: u64) {
        let Some(before) = first_new.checked_sub(1) else { return };
        let (first_sample, resumed) = (self.history.row(before)[0] + 1, self.history.row(first_new)[0]);
        if resumed > first_sample {
            let gap = Gap {
                first_sample,
                last_sample: resumed - 1,
                rows: resumed - first_sample,
                cause: Cause::Device,
            };
            self.detector.stream.outlet.note(&Note::Gap(gap));
        }
    }

    /// Wakes the writer if it has work, and brings the statistics up to date.
    fn announce(&mut self, now: Instant) {
        let (stream, progress) = (&mut self.detector.stream, &self.shared.progress);
        stream.outlet.announce();
        self.shared.losses.set_queued(Kind::Recording, &stream.outlet.backlog);
        self.shared.losses.set_offered(stream.outlet.offered);
        progress.awake_at.store((now - self.shared.started).as_nanos() as u64, Relaxed);
        progress.events.store(stream.events, Relaxed);
        let judged = self.history.unjudged().start;
        if std::mem::replace(&mut self.announced_rows, judged) < judged {
            let row = self.history.row(judged - 1);
            progress.latest.iter().zip(row).for_each(|(latest, &word)| latest.store(word, Relaxed));
            progress.lost.store(row[0].saturating_sub(judged - 1), Relaxed);
            progress.sampled_at.store((now - self.shared.started).as_nanos() as u64, Relaxed);
            progress.samples.store(judged, Relaxed);
        }
        self.announced_at = now;
        if now - self.quantiles_at >= QUANTILES_EVERY {
            self.quantiles_at = now;
            self.publish_quantiles();
        }
    }

    fn publish_quantiles(&mut self) {
        [&mut self.query_time, &mut self.evaluation_time, &mut self.lateness]
            .into_iter()
            .for_each(Timing::publish_quantiles);
    }

    /// Reopens the source with back-off, until that works or the run is stopped.
    #[cold]
    fn recover(&mut self, error: &SourceError) -> Next {
        let mut now = Instant::now();
        self.shared.progress.source_failures.fetch_add(1, Relaxed);
        let recent = self.failure.filter(|&(at, _)| now - at < HEALTHY_AFTER);
        let mut pause = recent.map_or(REOPEN_PAUSES.0, |(_, pause)| pause);
        if recent.is_none() {
            self.shared.hub.warn(format!("{error}; reopening the device"));
        }
        let mut told = None;
        loop {
            now = self.judge(now, false);
            self.announce(now);
            now = self.sleep_until(now, now + pause);
            pause = (pause * 2).min(REOPEN_PAUSES.1);
            if self.shared.is_stopping() {
                return Next::Never;
            }
            match self.source.reopen().map_err(|error| error.to_string()) {
                Ok(()) => break,
                Err(cause) if recent.is_none() && told.as_ref() != Some(&cause) => {
                    self.shared.hub.warn(format!("{}; still trying", told.insert(cause)));
                }
                Err(_) => {}
            }
        }
        if recent.is_none() {
            self.shared.hub.warn("the device is back; the samples in between are a gap".to_owned());
        }
        (self.failure, self.was_reopened) = (Some((now, pause)), true);
        Next::Now
    }
}
