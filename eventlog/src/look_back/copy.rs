//! Copies the tracks of one run side by side, so that none falls behind the look-back while another is copied.

use std::sync::Arc;

use super::store::Shared;
use super::track_copy::{Room, TrackCopy};
use crate::header::Header;
use crate::output::Output;

/// One run's part of a window. A window has several if the recorder began a new run during its span.
pub struct RunCopy {
    tracks: Vec<TrackCopy>,
    room: Room,
}

impl RunCopy {
    pub(super) fn new(tracks: Vec<TrackCopy>) -> Self {
        Self { tracks, room: Room::default() }
    }

    /// The header of each track, in order.
    pub fn headers(&self) -> Vec<Arc<Header>> {
        self.tracks.iter().map(|track| track.header.clone()).collect()
    }

    /// Prepares `outputs`, which have been made for [`RunCopy::headers`] and have had nothing yet.
    pub fn begin(&self, outputs: &mut [Output]) {
        for (track, output) in self.tracks.iter().zip(outputs) {
            output.resume(&track.open);
        }
    }

    /// Copies one more segment. Returns false if there was none left.
    pub fn step(&mut self, look_back: &impl Shared, outputs: &mut [Output]) -> bool {
        let unfinished = self.tracks.iter_mut().zip(outputs).filter(|(track, _)| !track.is_done());
        let Some((track, output)) = unfinished.min_by_key(|(track, _)| track.utc_ns) else { return false };
        track.step(look_back, output, &mut self.room);
        true
    }
}
