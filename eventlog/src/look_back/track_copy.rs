//! Copies one track's part of a window to an output, a segment at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use traceback_rows::sample;

use super::STEP_NS;
use super::columns::{self, Choice};
use super::extent::Extent;
use super::segment::{Placed, Segment, clock_of};
use super::store::{Shared, ShelfId};
use super::thinner::{Thinner, thinned_layout};
use crate::header::Header;
use crate::note::{Capture, Cause, Gap, Marker, Note, OpenEvents};
use crate::output::Output;

/// Which rows of a window are thinned.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thinning {
    /// None. Rows that the look-back thins before the copy gets to them become a gap.
    Never,
    /// Those that the look-back has thinned.
    AsHeld,
    /// All, to steps of this length.
    To { step_ns: u64 },
}

/// Whose events a window has.
pub(super) enum Events {
    /// Those of the stream.
    OfTheRun,
    /// Only one that begins and ends with these notes. The stream's own are in the same recording already.
    Only(Vec<Placed>),
}

/// What a [`TrackCopy`] is to copy.
pub(super) struct Order {
    pub shelf: ShelfId,
    /// `None` if the track has no row in the span, and gets only its header.
    pub extent: Option<Extent>,
    pub choice: Choice,
    pub thinning: Thinning,
    pub events: Events,
    /// The track's header at the first row.
    pub source: Arc<Header>,
    /// The window's.
    pub header: Arc<Header>,
}

pub(super) struct TrackCopy {
    shelf: ShelfId,
    choice: Choice,
    thinning: Thinning,
    has_own_event: bool,
    /// The track's header as of the latest segment, and what the window makes of it.
    source: Arc<Header>,
    pub header: Arc<Header>,
    /// It works on all counters of the track, since most rows are then never unpacked.
    thinner: Thinner,
    /// The segment to start with, until that has been copied.
    first_segment: Option<Arc<Segment>>,
    /// The number of the next segment. `None` once all are copied.
    next_segment: Option<u64>,
    /// The first sample that has been neither copied nor given up.
    next_sample: u64,
    last_sample: u64,
    /// The notes that wait for their rows, in order.
    notes: VecDeque<Placed>,
    /// What the output has been told is open.
    pub open: OpenEvents,
    /// About how far the copy has got.
    pub utc_ns: u64,
}

/// Room for rows on their way, which the tracks of a copy share.
#[derive(Default)]
pub(super) struct Room {
    unpacked: Vec<u64>,
    chosen: Vec<u64>,
    thinned: Vec<u64>,
}

impl TrackCopy {
    pub fn new(order: Order) -> Self {
        let Order { shelf, extent, choice, thinning, events, source, header } = order;

        let step_ns = if let Thinning::To { step_ns } = thinning { step_ns } else { STEP_NS };
        let mut copy = Self {
            shelf,
            choice,
            thinning,
            has_own_event: matches!(events, Events::Only(_)),
            thinner: Thinner::new(&source, step_ns),
            source,
            header,
            first_segment: None,
            next_segment: None,
            next_sample: 0,
            last_sample: 0,
            notes: if let Events::Only(notes) = events { notes.into() } else { VecDeque::new() },
            open: OpenEvents::default(),
            utc_ns: 0,
        };
        if let Some(extent) = extent {
            copy.start_at(extent);
        }
        copy
    }

    fn start_at(&mut self, Extent { first_segment, first, last }: Extent) {
        self.open = first_segment.open_before(first.first_sample);
        if self.has_own_event {
            self.open = OpenEvents { clock: self.open.clock, ..OpenEvents::default() };
        }
        let earliest = self.open.events.values().filter_map(Note::marker).min_by_key(|begin| begin.sample);
        self.open.capture = earliest.map(|begin| self.capture_for(begin));
        self.next_segment = Some(*first_segment.label.numbers.start());
        self.first_segment = Some(first_segment);
        self.next_sample = first.first_sample;
        self.last_sample = last.sample;
        self.utc_ns = first.utc_ns();
    }

    pub fn is_done(&self) -> bool {
        self.next_segment.is_none()
    }

    /// Copies the next segment, or what the look-back still has in its place.
    pub fn step(&mut self, look_back: &impl Shared, output: &mut Output, room: &mut Room) {
        let Some(number) = self.next_segment else { return };
        // What comes before the first row is in `open` already.
        let earliest_note = if self.first_segment.is_some() { self.next_sample.saturating_add(1) } else { 0 };
        let segment =
            self.first_segment.take().or_else(|| look_back.hold().shelf(self.shelf)?.segment_from(number));
        let Some(segment) = segment else {
            self.give_up_until(self.last_sample, output, room);
            return self.finish(output, room);
        };
        let label = &segment.label;
        if let Some(bounds) = label.bounds.filter(|_| *label.numbers.start() > number) {
            self.give_up_until(bounds.first_sample.saturating_sub(1), output, room);
        }
        if self.next_sample > self.last_sample {
            return self.finish(output, room);
        }
        self.follow_header(&label.header, output, room);
        for placed in segment.notes().filter(|it| it.segment >= number && it.next_sample >= earliest_note) {
            self.queue(placed);
        }
        if let Some(bounds) = label.bounds {
            if label.is_thinned && self.thinning == Thinning::Never {
                self.give_up_until(bounds.last_sample, output, room);
            } else {
                self.copy_rows(&segment, output, room);
            }
            self.next_sample = self.next_sample.max(bounds.last_sample.saturating_add(1));
            self.utc_ns = bounds.latest_utc_ns;
        }
        self.next_segment = Some(label.numbers.end() + 1);
        if label.bounds.is_some_and(|bounds| bounds.last_sample >= self.last_sample) {
            self.finish(output, room);
        }
    }

    fn finish(&mut self, output: &mut Output, room: &mut Room) {
        self.catch_up(output, room);
        self.next_segment = None;
    }

    /// Writes the step under way, and the notes among the rows so far.
    fn catch_up(&mut self, output: &mut Output, room: &mut Room) {
        room.thinned.clear();
        self.thinner.end_step(&mut room.thinned);
        self.write_thinned(output, room);
        self.write_notes_before(self.next_sample, output);
    }

    /// Writes a gap for the rows up to `last_sample` that have not been copied, since they are gone.
    fn give_up_until(&mut self, last_sample: u64, output: &mut Output, room: &mut Room) {
        let (first_sample, last_sample) = (self.next_sample, last_sample.min(self.last_sample));
        if first_sample <= last_sample {
            self.catch_up(output, room);
            let rows = last_sample - first_sample + 1;
            output.note(&Note::Gap(Gap { first_sample, last_sample, rows, cause: Cause::Overtaken }));
            self.next_sample = last_sample.saturating_add(1);
        }
    }

    fn follow_header(&mut self, source: &Arc<Header>, output: &mut Output, room: &mut Room) {
        if self.has_own_event || Arc::ptr_eq(source, &self.source) {
            return;
        }
        // The markers so far name their rules by the header so far.
        self.catch_up(output, room);
        let Header { rules, later_rules, reloads, labels, .. } = self.choice.header(source);
        self.header = Arc::new(Header { rules, later_rules, reloads, labels, ..Header::clone(&self.header) });
        self.source = source.clone();
        output.flush();
        output.set_header(self.header.clone());
    }

    fn queue(&mut self, placed: Placed) {
        let is_wanted = match placed.note {
            Note::Gap(gap) => gap.first_sample <= self.last_sample,
            Note::Clock(_) => true,
            _ => !self.has_own_event,
        };
        if is_wanted && placed.next_sample <= self.last_sample.saturating_add(1) {
            let place = self.notes.partition_point(|earlier| earlier.next_sample <= placed.next_sample);
            self.notes.insert(place, placed);
        }
    }

    fn copy_rows(&mut self, segment: &Segment, output: &mut Output, room: &mut Room) {
        let layout = segment.label.layout();
        room.thinned.clear();
        if let (Thinning::To { .. }, false, Some(block)) =
            (self.thinning, segment.label.is_thinned, segment.block())
            && self.next_sample <= block.first_sample
            && block.last_sample <= self.last_sample
        {
            self.thinner.add_block(block, &mut room.thinned);
            return self.write_thinned(output, room);
        }
        segment.unpack(&mut room.unpacked);
        let words_before = |end: u64| {
            layout.rows(&room.unpacked).take_while(|row| sample(row) < end).count() * layout.width()
        };
        let mut end = words_before(self.last_sample.saturating_add(1));
        let has_the_last = end > 0 && sample(&room.unpacked[end - layout.width()..]) == self.last_sample;
        if segment.label.is_thinned && !has_the_last {
            // The last sample has been thinned into the next row since the window was planned.
            end = room.unpacked.len().min(end + layout.width());
        }
        let rows = &room.unpacked[words_before(self.next_sample).min(end)..end];
        match self.thinning {
            Thinning::Never => {
                return self.write_rows(self.choice.rows(layout, rows, &mut room.chosen), output);
            }
            _ if segment.label.is_thinned => self.thinner.add_thinned(rows, STEP_NS, &mut room.thinned),
            Thinning::To { .. } => self.thinner.add_whole(rows, &mut room.thinned),
            Thinning::AsHeld => {
                self.thinner.end_step(&mut room.thinned);
                columns::widen(layout, rows, &mut room.thinned);
            }
        }
        self.write_thinned(output, room);
    }

    fn write_thinned(&mut self, output: &mut Output, room: &mut Room) {
        let layout = thinned_layout(self.source.counters.len());
        self.write_rows(self.choice.rows(layout, &room.thinned, &mut room.chosen), output);
    }

    /// Writes rows of the window's own layout, each with the notes that come before all of its samples.
    fn write_rows(&mut self, mut rows: &[u64], output: &mut Output) {
        let header = self.header.clone();

        while !rows.is_empty() {
            self.write_notes_before(header.first_sample_in(rows), output);
            let count = match self.notes.front() {
                Some(note) => header
                    .layout()
                    .rows(rows)
                    .take_while(|row| header.first_sample_in(row) < note.next_sample)
                    .count(),
                None => header.layout().rows(rows).len(),
            };
            let (now, later) = rows.split_at(count * header.width());
            output.rows(now);
            rows = later;
        }
    }

    fn write_notes_before(&mut self, sample: u64, output: &mut Output) {
        while let Some(placed) = self.notes.pop_front_if(|placed| placed.next_sample <= sample) {
            self.write_note(placed.note, output);
        }
    }

    /// Writes a note, and those that begin and end a capture where it calls for one.
    fn write_note(&mut self, note: Note, output: &mut Output) {
        let capture = match note {
            Note::Begin(begin) | Note::Trigger(begin, _) if self.open.capture.is_none() => {
                Some(Note::Capture(self.capture_for(&begin)))
            }
            _ => None,
        };
        for note in capture.iter().chain([&note]) {
            self.open.apply(note);
            output.note(note);
        }
        if let Note::End(end) = note
            && self.open.events.is_empty()
            && self.open.capture.take().is_some()
        {
            output.note(&Note::CaptureEnd(end.sample));
        }
    }

    fn capture_for(&self, begin: &Marker) -> Capture {
        Capture {
            first_sample: begin.sample.saturating_add(1).saturating_sub(self.header.history_rows()),
            sample: begin.sample,
            clock: clock_of(&self.header, self.open.clock, &[begin.sample, begin.ns]),
        }
    }
}
