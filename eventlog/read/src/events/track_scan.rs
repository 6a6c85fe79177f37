//! Pairs the begins and ends of one track's run into events.

use std::collections::{BTreeMap, HashMap};

use traceback_eventlog::{Capture, Cause, Gap, Item, Marker, Note, Reason};

use super::event::{Event, Outcome};
use super::omissions::{RecentGaps, clip};
use crate::clock::RunClock;
use crate::omitted::Omitted;
use crate::run::Run;

/// What the scans of all tracks add to.
#[derive(Default)]
pub struct Found {
    /// Whether it is the echoes that are wanted, in place of the events.
    pub seeks_echoes: bool,
    /// The number of the latest event to begin.
    pub events_begun: u64,
    /// The events of which the stream will say no more and that have not been taken yet, by their number.
    pub finished: BTreeMap<u64, Event>,
    /// How many begins and ends the recorder could only count.
    pub missed_markers: u64,
}

pub struct TrackScan {
    pub run: Run,
    clock: RunClock,
    /// The latest capture to begin.
    capture: Capture,
    recent_gaps: RecentGaps,
    /// The open events, by their rule. A rule has at most one at a time.
    pub open: HashMap<u32, Event>,
}

impl TrackScan {
    pub fn new(run: &Run) -> Self {
        let (capture, recent_gaps, open) = Default::default();
        Self { run: run.clone(), clock: RunClock::new(run), capture, recent_gaps, open }
    }

    /// Takes the track's next item. `run` is its own, perhaps with later rules.
    pub fn follow(&mut self, run: &Run, item: &Item, found: &mut Found) {
        match item {
            Item::Open(notes) => {
                for note in notes {
                    if !self.repeats_a_begin(note) {
                        self.resume(run, note, found);
                    }
                }
            }
            Item::Note(note) => self.apply(run, note, found),
            Item::Header(_) | Item::Rows(_) | Item::Damage(_) => {}
        }
    }

    /// Whether `note`, from the start of a file, is the begin of an event that an earlier file left open.
    fn repeats_a_begin(&self, note: &Note) -> bool {
        let (Note::Begin(begin) | Note::Trigger(begin, _)) = note else { return false };
        self.open.get(&begin.rule).is_some_and(|event| event.begin_sample() == begin.sample)
    }

    /// Applies a note from the start of a file, which tells of something that came before it.
    fn resume(&mut self, run: &Run, note: &Note, found: &mut Found) {
        self.apply(run, note, found);
        if let Note::Begin(begin) | Note::Trigger(begin, _) = note
            && let Some(event) = self.open.get_mut(&begin.rule)
        {
            event.began_in_another_file = true;
        }
    }

    fn apply(&mut self, run: &Run, note: &Note, found: &mut Found) {
        self.clock.follow_note(note);
        match *note {
            Note::Capture(capture) => self.capture = capture,
            Note::Missed { rule, .. } if run.header().is_echo(rule) => {}
            Note::Begin(begin) => self.begin(run, begin, None, found),
            Note::Trigger(begin, reason) => self.begin(run, begin, Some(reason), found),
            Note::End(end) => {
                if let Some(mut event) = self.open.remove(&end.rule) {
                    event.outcome = Outcome::Ended(end);
                    found.finished.insert(event.number(), event);
                }
            }
            Note::StillOpen(last) => {
                if let Some(event) = self.open.get_mut(&last.rule) {
                    event.outcome = Outcome::LeftOpen(last);
                }
            }
            Note::Gap(gap) if Omitted::is_policy(gap.cause) => self.omit(gap),
            // What a failed device lost is already in the markers' own counts.
            Note::Gap(gap) if gap.cause != Cause::Device => {
                for event in self.open.values_mut() {
                    event.dropped_rows = event.dropped_rows.saturating_add(gap.rows);
                }
            }
            Note::Missed { flips, .. } => found.missed_markers = found.missed_markers.saturating_add(flips),
            // An event that outlasts its capture has lost its end to damage. Later rows are not its own.
            Note::CaptureEnd(_) => {
                self.open.values_mut().for_each(Event::lose_its_end);
                self.give_up_open_events(found);
            }
            Note::Gap(_) | Note::Reload(_) | Note::Clock(_) => {}
        }
    }

    fn omit(&mut self, gap: Gap) {
        for event in self.open.values_mut() {
            if let Some(Gap { cause, rows, .. }) = clip(&gap, &(event.begin_sample()..=u64::MAX)) {
                event.omitted.add(cause, rows);
                event.dropped_rows = event.dropped_rows.saturating_add(rows);
            }
        }
        self.recent_gaps.add(gap);
    }

    fn begin(&mut self, run: &Run, begin: Marker, reason: Option<Reason>, found: &mut Found) {
        if run.header().is_echo(begin.rule) != found.seeks_echoes {
            return;
        }
        found.events_begun += 1;
        let clock = self.clock.local;
        let mut event = Event::new(found.events_begun, run.clone(), self.capture, clock, begin, reason);
        if let Some(last_of_history) = begin.sample.checked_sub(1) {
            event.omitted_from_history = self.recent_gaps.within(*event.samples().start()..=last_of_history);
        }
        // The row on which it begins comes before the marker, and so does a gap in its place.
        event.omitted = self.recent_gaps.within(begin.sample..=begin.sample);
        event.dropped_rows = event.omitted.total();
        if let Some(mut never_ended) = self.open.insert(begin.rule, event) {
            never_ended.lose_its_end();
            found.finished.insert(never_ended.number(), never_ended);
        }
    }

    pub fn give_up_open_events(&mut self, found: &mut Found) {
        found.finished.extend(self.open.drain().map(|(_, event)| (event.number(), event)));
    }
}
