//! Finds the events of all tracks in a stream of items, and hands them out in order.

use std::collections::BTreeMap;

use traceback_eventlog::Item;

use super::event::Event;
use super::track_scan::{Found, TrackScan};
use super::{evicted_start, left_open};
use crate::files::Files;
use crate::run::Run;

/// Events are held back to keep their order, until this many wait behind one that is still open.
const MAX_HELD: usize = 50_000;
/// Each event keeps the header that it began under, so they are not held through more new headers than this.
const MAX_HELD_HEADERS: usize = 100;

/// The events of a stream, as far as it has been followed.
pub struct Scan<'a> {
    files: &'a Files,
    /// The tracks of the present run, and of the latest span that was saved from it, by number.
    tracks: BTreeMap<u16, TrackScan>,
    pub found: Found,
    /// How many headers of a first track have come since no event was held back.
    headers_while_holding: usize,
}

impl<'a> Scan<'a> {
    /// A scan of the stream that `files` give.
    pub fn new(files: &'a Files) -> Self {
        Self { files, tracks: BTreeMap::new(), found: Found::default(), headers_while_holding: 0 }
    }

    /// Takes the stream's next item, which belongs to `run`.
    pub fn follow(&mut self, run: &Run, item: &Item) {
        let number = run.header().track_number();
        if let Item::Header(_) = item {
            let is_another_run = self.tracks.values().any(|any| run.stored().ends_run_of(any.run.stored()))
                || self.tracks.get(&number).is_some_and(|own| !own.run.is_same_run(run));
            if is_another_run {
                self.end_run(run.stored().is_saved());
            }
            self.headers_while_holding += usize::from(number == 0);
        }
        let begun_before = self.found.events_begun;
        let track = self.tracks.entry(number).or_insert_with(|| TrackScan::new(run));
        track.follow(run, item, &mut self.found);
        if let Item::Open(_) = item {
            let resumed = track.open.values_mut().filter(|event| event.number() > begun_before);
            resumed.for_each(|event| evicted_start::count(self.files, event));
        }
    }

    /// Forgets the tracks of the latest saved span, or else those of the run that goes on around such spans.
    fn end_run(&mut self, is_saved: bool) {
        for (_, mut track) in self.tracks.extract_if(.., |_, track| track.run.stored().is_saved() == is_saved)
        {
            left_open::trace(self.files, &track.run, track.open.values_mut());
            track.give_up_open_events(&mut self.found);
        }
    }

    /// Gives up waiting for the ends of the open events, because the stream is over.
    pub fn finish_open_events(&mut self) {
        self.trace_open_events();
        for track in self.tracks.values_mut() {
            track.give_up_open_events(&mut self.found);
        }
    }

    /// Finds how far the open events go in the files, if their recorder could not say so itself.
    pub fn trace_open_events(&mut self) {
        for TrackScan { run, open, .. } in self.tracks.values_mut() {
            left_open::trace(self.files, run, open.values_mut());
        }
    }

    fn open(&self) -> impl Iterator<Item = &Event> {
        self.tracks.values().flat_map(|track| track.open.values())
    }

    /// Takes the first finished event, unless one that began before it is still open.
    pub fn take_in_order(&mut self) -> Option<Event> {
        let Some((&first, _)) = self.found.finished.first_key_value() else {
            self.headers_while_holding = 0;
            return None;
        };
        let holds_too_much =
            self.found.finished.len() > MAX_HELD || self.headers_while_holding > MAX_HELD_HEADERS;
        let is_next = holds_too_much || self.open().all(|open| open.number() > first);
        if is_next { self.take_finished() } else { None }
    }

    /// Takes the first finished event, whatever is still open.
    pub fn take_finished(&mut self) -> Option<Event> {
        self.found.finished.pop_first().map(|(_, event)| event)
    }

    /// The open events whose numbers are above `number`, in no order.
    pub fn open_after(&self, number: u64) -> impl Iterator<Item = Event> {
        self.open().filter(move |event| event.number() > number).cloned()
    }
}
