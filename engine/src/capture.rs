//! Judges new rows, and sends on each capture's rows, once, with the notes between them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use traceback_diag_sampler::{ClockKind, host_ns};
use traceback_eventlog::recording::Packer;
use traceback_eventlog::{Capture, Clock, MANUAL_RULE, Marker, Note};
use traceback_rules::{Evaluator, Measure};

use crate::history::History;
use crate::outlet::Outlet;
use crate::queue::Message;
use crate::shared::Tally;
use crate::trigger::Trigger;

/// The rules as the sampler needs them. A reload builds these on its own thread.
pub(crate) struct Rules {
    pub evaluator: Evaluator,
    pub tallies: Vec<Arc<Tally>>,
    /// Each rule's index before the reload, if it is unchanged.
    pub unchanged: Vec<Option<usize>>,
    pub reloads: u32,
}

/// The stream that leaves the sampler.
pub(crate) struct Stream {
    pub outlet: Outlet,
    packer: Packer,
    pub clock: Clock,
    pub events: u64,
    record_all: bool,
    open_events: usize,
    /// The first row that has been neither sent nor passed over.
    unsent: u64,
}

impl Stream {
    fn send(&mut self, history: &History, until: u64) {
        let rows = history.rows(std::mem::replace(&mut self.unsent, until)..until);
        let most = self.packer.most_words();
        for rows in rows.into_iter().flat_map(|rows| rows.chunks(most)) {
            self.outlet.send(&self.packer.pack(rows).map_or(Message::Rows(rows), Message::Packed));
        }
    }

    fn begin(&mut self, history: &History, ordinal: u64, note: &Note) {
        let oldest = history.oldest_for(ordinal);
        if self.open_events == 0 && !self.record_all {
            self.unsent = self.unsent.max(oldest);
        }
        self.send(history, ordinal + 1);
        if self.open_events == 0 {
            let (first_sample, sample) = (history.row(oldest)[0], history.row(ordinal)[0]);
            self.outlet.note(&Note::Capture(Capture { first_sample, sample, clock: self.clock }));
        }
        self.outlet.note(note);
        (self.open_events, self.events) = (self.open_events + 1, self.events + 1);
    }

    fn end(&mut self, history: &History, ordinal: u64, marker: Marker) {
        self.send(history, ordinal + 1);
        self.outlet.note(&Note::End(marker));
        self.open_events -= 1;
        if self.open_events == 0 {
            self.outlet.note(&Note::CaptureEnd(marker.sample));
        }
    }

    pub fn set_clock(&mut self, clock: traceback_diag_sampler::Clock) {
        let kind = match clock.kind {
            ClockKind::DeviceRealTime => 1,
            ClockKind::DeviceFreeRunning => 2,
            _ => 0,
        };
        self.clock = Clock { kind, offset_ns: clock.offset_ns, error_ns: clock.error_ns };
    }
}

fn marker(history: &History, ordinal: u64, rule: u32, Measure { value, per }: Measure) -> Marker {
    let row = history.row(ordinal);
    Marker {
        rule,
        sample: row[0],
        ns: row[1],
        wall_ns: host_ns(),
        lost: row[0].saturating_sub(ordinal),
        value,
        per,
    }
}

pub(crate) struct Detector {
    rules: Rules,
    pub stream: Stream,
    /// The sample on which the open manual event ends.
    manual_until: Option<u64>,
}

impl Detector {
    pub fn new(rules: Rules, outlet: Outlet, width: usize, record_all: bool) -> Self {
        let (packer, clock) = (Packer::new(width), Clock::default());
        let stream = Stream { outlet, packer, clock, events: 0, record_all, open_events: 0, unsent: 0 };
        Self { rules, stream, manual_until: None }
    }

    pub fn judge(&mut self, history: &History, mut ordinals: Range<u64>) {
        let due = |until: u64| ordinals.clone().find(|&ordinal| history.row(ordinal)[0] >= until);
        if let Some(last) = self.manual_until.and_then(due) {
            self.judge_by_rules(history, ordinals.start..last + 1);
            self.stream.end(history, last, marker(history, last, MANUAL_RULE, Measure::default()));
            (self.manual_until, ordinals.start) = (None, last + 1);
        }
        self.judge_by_rules(history, ordinals);
    }

    fn judge_by_rules(&mut self, history: &History, ordinals: Range<u64>) {
        let (Self { rules, stream, .. }, block) = (self, history.block(&ordinals));
        rules.evaluator.judge(&block, |flip| {
            let (ordinal, tally) =
                (ordinals.start + (flip.row - block.rows.start) as u64, &rules.tallies[flip.rule]);
            let marker = marker(history, ordinal, tally.id, flip.measure);
            tally.flips.store(tally.flips.load(Relaxed) + 1, Relaxed);
            match flip.begins {
                true => stream.begin(history, ordinal, &Note::Begin(marker)),
                false => stream.end(history, ordinal, marker),
            }
        });
        if stream.open_events > 0 || stream.record_all {
            stream.send(history, ordinals.end);
        }
    }

    /// Begins a manual event on `ordinal`, the latest row judged. It takes over from one that is open.
    pub fn trigger(&mut self, history: &History, ordinal: u64, Trigger { samples, reason, .. }: &Trigger) {
        let marker = marker(history, ordinal, MANUAL_RULE, Measure::default());
        let (note, until) = (Note::Trigger(marker, *reason), marker.sample.saturating_add(*samples));
        if self.manual_until.is_some() {
            self.stream.outlet.note(&Note::End(marker));
            self.stream.outlet.note(&note);
            self.stream.events += 1;
        } else {
            self.stream.begin(history, ordinal, &note);
        }
        self.manual_until = self.manual_until.max(Some(until));
    }

    /// Swaps the rules after row `latest`. The events of rules that are gone end there.
    pub fn reload(&mut self, history: &History, latest: Option<u64>, mut new: Rules) {
        new.evaluator.adopt(&self.rules.evaluator, &new.unchanged);
        let ids = new.tallies.iter().map(|tally| tally.id as usize + 1).max().unwrap_or(0);
        self.stream.outlet.backlog.make_room_for(ids);
        let mut kept = vec![false; self.rules.tallies.len()];
        new.unchanged.iter().flatten().for_each(|&index| kept[index] = true);
        for (index, tally) in self.rules.tallies.iter().enumerate().filter(|&(index, _)| !kept[index]) {
            if let Some((latest, peak)) = latest.zip(self.rules.evaluator.peak(index)) {
                self.stream.end(history, latest, marker(history, latest, tally.id, peak));
            }
        }
        self.stream.outlet.note(&Note::Reload(new.reloads));
        self.rules = new;
    }

    /// Notes the events that are open as the run ends after row `latest`.
    pub fn finish(&mut self, history: &History, latest: Option<u64>) {
        self.stream.outlet.finish();
        let Some(latest) = latest else { return };
        let peaks = self
            .rules
            .tallies
            .iter()
            .enumerate()
            .map(|(index, tally)| (tally.id, self.rules.evaluator.peak(index)));
        for (rule, peak) in peaks.chain([(MANUAL_RULE, self.manual_until.map(|_| Measure::default()))]) {
            peak.inspect(|&peak| {
                self.stream.outlet.note(&Note::StillOpen(marker(history, latest, rule, peak)))
            });
        }
    }
}
