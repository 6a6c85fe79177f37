//! How far a recorder's stream has been followed, in terms that still hold when its files have been rewritten.

use std::collections::HashMap;

use traceback_eventlog::{Item, Note};

use super::input::Input;
use crate::run::Run;

#[derive(Clone, Default)]
struct OfTrack {
    /// The run of the latest header.
    run: Option<Run>,
    /// The markers of the latest sample of that run to have any.
    markers: Vec<Note>,
    /// The host's UTC at the latest marker.
    wall_ns: u64,
}

/// The same for all tracks of a recorder.
#[derive(Clone, Default)]
pub struct Bookmark {
    tracks: HashMap<u16, OfTrack>,
    /// When the latest marker of any track was written.
    pub wall_ns: u64,
}

impl Bookmark {
    pub fn advance(&mut self, run: &Run, item: &Item) {
        let track = self.tracks.entry(run.header().track_number()).or_default();
        track.advance(run, item);
        self.wall_ns = self.wall_ns.max(track.wall_ns);
    }

    /// Whether `item`, of `run` in `input`, has been read already.
    pub fn is_past(&self, input: &Input, run: &Run, item: &Item) -> bool {
        self.tracks.get(&run.header().track_number()).is_some_and(|track| track.is_past(input, run, item))
    }
}

impl OfTrack {
    /// Moves past `item`, which belongs to `run`.
    fn advance(&mut self, run: &Run, item: &Item) {
        match item {
            Item::Header(_) if !self.run.as_ref().is_some_and(|own| own.is_same_run(run)) => {
                self.run = Some(run.clone());
                self.markers.clear();
            }
            Item::Note(note) => {
                let Some(marker) = note.marker() else { return };
                // A rule flips at most twice on one sample, so this holds no more than that for each.
                if self.sample() != Some(marker.sample) || self.markers.contains(note) {
                    self.markers.clear();
                }
                self.markers.push(*note);
                self.wall_ns = marker.wall_ns;
            }
            _ => {}
        }
    }

    fn sample(&self) -> Option<u64> {
        Some(self.markers.first()?.marker()?.sample)
    }

    /// Whether `item`, which belongs to `run` in the thinned file `input`, has been followed already.
    fn is_past(&self, input: &Input, run: &Run, item: &Item) -> bool {
        let Some(own_run) = &self.run else { return false };
        if !run.is_same_run(own_run) {
            let place_of = |run: &Run| input.all_runs().position(|other| other.is_same_run(run));
            return match place_of(own_run) {
                Some(own_place) => place_of(run) < Some(own_place),
                None => run.header().started_ns < own_run.header().started_ns,
            };
        }
        let Some(sample) = self.sample() else { return false };
        let is_past = |note: &Note| match note {
            Note::Begin(marker) | Note::Trigger(marker, _) | Note::End(marker) => {
                marker.sample < sample || self.markers.contains(note)
            }
            Note::StillOpen(marker) => marker.sample < sample,
            Note::CaptureEnd(last) => *last <= sample,
            Note::Gap(gap) => gap.last_sample <= sample,
            _ => false,
        };
        match item {
            Item::Note(note) => is_past(note),
            Item::Open(notes) => notes.iter().any(is_past),
            _ => false,
        }
    }
}
