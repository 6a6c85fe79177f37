//! Decides which rows leave a track, and sends each of them once, with the notes between them.
//!
//! A *capture* is the history before an event, and the rows until the last overlapping event ends. Its
//! stream reads: the history, a `Capture` note, a `Begin`, more rows and markers, an `End`, a `CaptureEnd`.
//! A note always follows the row that it is about. Where one capture's history overlaps the capture before,
//! only the rows that are new are sent. A `Clock` note alone comes before the rows that it is about.

use std::ops::Range;

use traceback_eventlog::{Anchor, Capture, Header, MANUAL_RULE, Marker, Note};
use traceback_rules::Measure;

use super::clock_notes::ClockNotes;
use super::history::History;
use super::slices::Slices;
use super::tap::Tap;
use crate::sync::clock;
use crate::sync::outlet::Outlet;

pub(super) struct Captures {
    pub slices: Slices,
    /// The way to the look-back, if the run has one.
    pub tap: Option<Tap>,
    pub clock: ClockNotes,
    /// Whether the rows are from the past.
    pub is_replay: bool,
    /// Whether rows outside captures are sent too.
    record_all: bool,
    events_begun: u64,
    /// A capture is under way while this is above zero.
    open_events: usize,
    /// The ordinal of the first row that has been neither sent nor passed over.
    first_unsent: u64,
}

impl Captures {
    pub fn new(outlet: Outlet, header: &Header) -> Self {
        Self {
            slices: Slices::new(outlet, header.width()),
            tap: None,
            clock: ClockNotes::new(header.timeline()),
            is_replay: false,
            record_all: header.record_all,
            events_begun: 0,
            open_events: 0,
            first_unsent: 0,
        }
    }

    pub fn events_begun(&self) -> u64 {
        self.events_begun
    }

    /// Begins an event on row `ordinal`. `note` is its `Begin` or its `Trigger`.
    pub fn begin_event(&mut self, history: &History, ordinal: u64, note: &Note) {
        self.open(history, ordinal, note);
        self.events_begun += 1;
    }

    /// The ordinal of the latest row that has been sent or passed over. No note can be placed before it.
    pub fn latest_sent(&self) -> u64 {
        self.first_unsent.saturating_sub(1)
    }

    /// Begins an event or an echo, without counting it.
    pub fn open(&mut self, history: &History, ordinal: u64, note: &Note) {
        self.tap_rows_before(history, ordinal + 1);
        let begins_capture = self.open_events == 0;
        let oldest = history.oldest_for(ordinal);
        if begins_capture && !self.record_all {
            self.first_unsent = self.first_unsent.max(oldest);
        }
        if begins_capture {
            let change = self.clock.take_any_change();
            self.note_clock(history, change);
            let unsent = self.take_unsent(history, ordinal + 1);
            self.slices.history(history, unsent);
            let capture = Capture {
                first_sample: history.sample(oldest),
                sample: history.sample(ordinal),
                clock: self.clock.noted_at(history.row(ordinal)),
            };
            self.slices.note(history, &Note::Capture(capture));
        } else {
            self.send_rows_before(history, ordinal + 1);
        }
        self.note(history, note);
        self.open_events += 1;
    }

    /// Ends an event on row `ordinal`.
    pub fn end_event(&mut self, history: &History, ordinal: u64, marker: Marker) {
        self.tap_rows_before(history, ordinal + 1);
        self.send_rows_before(history, ordinal + 1);
        self.note(history, &Note::End(marker));
        self.open_events -= 1;
        if self.open_events == 0 {
            self.slices.note(history, &Note::CaptureEnd(marker.sample));
        }
    }

    /// Ends one event and begins another on the latest row sent, with no break in the capture.
    pub fn replace_event(&mut self, history: &History, end: Marker, begin: &Note) {
        self.note(history, &Note::End(end));
        self.note(history, begin);
        self.events_begun += 1;
    }

    /// Says that the rows before ordinal `end` have been judged, and sends those that are wanted.
    pub fn catch_up(&mut self, history: &History, end: u64) {
        self.tap_rows_before(history, end);
        if self.open_events > 0 || self.record_all {
            self.send_rows_before(history, end);
        }
    }

    /// Sends a note that holds whether or not a capture is under way, and so is the look-back's too.
    pub fn note(&mut self, history: &History, note: &Note) {
        self.slices.note(history, note);
        if let Some(tap) = &mut self.tap {
            tap.note(note);
        }
    }

    #[inline]
    fn tap_rows_before(&mut self, history: &History, end: u64) {
        if let Some(tap) = &mut self.tap {
            tap.rows_before(history, end, self.clock.measured);
        }
    }

    /// The outlets of its queues.
    pub fn outlets(&mut self) -> impl Iterator<Item = &mut Outlet> {
        [&mut self.slices.outlet].into_iter().chain(self.tap.as_mut().map(|tap| &mut tap.outlet))
    }

    /// The marker of a flip on row `ordinal`, detected now.
    pub fn marker(&self, history: &History, ordinal: u64, rule: u32, measure: Measure) -> Marker {
        let row = history.row(ordinal);
        let ns = traceback_rows::time_ns(row);
        let own_utc_ns = ns.saturating_add_signed(self.clock.measured.clock.offset_ns.saturating_neg());
        Marker {
            rule,
            sample: traceback_rows::sample(row),
            ns,
            wall_ns: if self.is_replay { own_utc_ns } else { clock::utc_ns() },
            lost: history.lost_before(ordinal),
            value: measure.value,
            per: measure.per,
            elapsed_ns: measure.elapsed_ns,
        }
    }

    pub fn manual_marker(&self, history: &History, ordinal: u64) -> Marker {
        self.marker(history, ordinal, MANUAL_RULE, Measure::default())
    }

    fn note_clock(&mut self, history: &History, news: Option<Anchor>) {
        if let Some(anchor) = news {
            self.slices.note(history, &Note::Clock(anchor));
        }
    }

    fn send_rows_before(&mut self, history: &History, end: u64) {
        let unsent = self.take_unsent(history, end);
        self.slices.rows(history, unsent);
    }

    /// The rows before `end` that are yet to be sent. Any news of their clock is sent here, ahead of them.
    fn take_unsent(&mut self, history: &History, end: u64) -> Range<u64> {
        let mut news = self.clock.take_correction();
        // A capture keeps the clock that it began with for as long as that holds, so that its times fit together.
        if news.is_none() && self.open_events == 0 {
            news = self.clock.take_improvement();
        }
        self.note_clock(history, news);
        std::mem::replace(&mut self.first_unsent, end)..end
    }
}
