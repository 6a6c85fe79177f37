//! Makes the calls of a source that may block, and lends the track to its [watcher](super::watcher) for each.
//!
//! A source writes its rows while the track is lent, so it must not write what the watcher reads:
//!
//! - If every row has been judged, the source gets a [`Window`] on the history's room to land. The watcher then
//!   only sends old rows, which lie outside the window.
//! - If some rows wait to be judged, the evaluator may need the whole ring. The source then writes aside, and its
//!   rows are copied in afterwards. That happens only to a source that is read by the clock, a row at a time.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use traceback_diag_sampler::{Next, Reply, Source, SourceError};

use super::state::TrackState;
use super::track::Track;
use crate::output::subscribers::Hub;
use crate::sync::memory::Window;

/// The track, and what came of the call. `None` if the run was stopped during a hang, and the watcher has ended
/// the track.
pub(super) type Returned<T> = Option<(Box<Track>, T)>;

pub(super) struct Calls {
    source: Box<dyn Source>,
    lender: Lender,
    window: Window,
    /// As large as the most room to land.
    aside: Vec<u64>,
}

impl Calls {
    pub fn new(source: Box<dyn Source>, track: &Track, hub: Arc<Hub>) -> Self {
        Self {
            source,
            lender: Lender { state: track.state.clone(), hub },
            window: track.history.window(),
            // It does not start as zeros, so that its pages are present before sampling begins.
            aside: vec![1; track.history.most_room_words()],
        }
    }

    /// Lands the source's next rows.
    pub fn read(&mut self, track: Box<Track>) -> Returned<Result<Reply, SourceError>> {
        self.land(track, |source, room| source.read(room))
    }

    /// Lands rows that the source has held back, and returns how many.
    pub fn drain(&mut self, track: Box<Track>) -> Returned<usize> {
        let (track, reply) =
            self.land(track, |source, room| Ok(Reply::new(source.drain(room), Next::Now)))?;
        Some((track, reply.map_or(0, |reply| reply.rows)))
    }

    pub fn reopen(&mut self, track: Box<Track>) -> Returned<Result<(), SourceError>> {
        self.lender.lend_during(track, || self.source.reopen())
    }

    /// Drops the source, which closes its device.
    pub fn release(self, track: Box<Track>) -> Returned<()> {
        self.lender.lend_during(track, || drop(self.source))
    }

    pub fn pass_on_warnings(&mut self) {
        while let Some(warning) = self.source.take_warning() {
            self.lender.hub.warn(self.lender.state.about(warning));
        }
    }

    fn land(
        &mut self,
        mut track: Box<Track>,
        write: impl FnOnce(&mut dyn Source, &mut [u64]) -> Result<Reply, SourceError>,
    ) -> Returned<Result<Reply, SourceError>> {
        let lands_in_place = track.history.unjudged().is_empty();
        let room = if lands_in_place {
            track.history.open_window(&mut self.window);
            self.window.words()
        } else {
            &mut self.aside[..track.history.room_to_land().len()]
        };
        let (mut track, (reply, clock)) = self.lender.lend_during(track, || {
            let reply = write(&mut *self.source, room);
            (reply, self.source.clock())
        })?;

        let rows = reply.as_ref().map_or(0, |reply| reply.rows);
        if lands_in_place {
            track.history.close_window(&mut self.window);
        } else {
            track.history.copy_in(&self.aside, rows);
        }
        track.land(rows, clock);
        Some((track, reply))
    }
}

struct Lender {
    state: Arc<TrackState>,
    hub: Arc<Hub>,
}

impl Lender {
    fn lend_during<T>(&self, track: Box<Track>, call: impl FnOnce() -> T) -> Returned<T> {
        self.state.loan.lend(track);
        let outcome = catch_unwind(AssertUnwindSafe(call));
        let mut track = self.state.loan.take_back()?;
        if self.state.progress.is_hung.load(Relaxed) {
            self.end_hang(&mut track);
        }
        match outcome {
            Ok(value) => Some((track, value)),
            Err(panic) => {
                // What was detected before the source panicked still reaches the outputs.
                track.finish();
                resume_unwind(panic)
            }
        }
    }

    #[cold]
    fn end_hang(&self, track: &mut Track) {
        self.state.progress.is_hung.store(false, Relaxed);
        track.follows_outage = true;
        let message = "the call to the device has returned; any samples that it cost are a gap";
        self.hub.warn(self.state.about(message.to_owned()));
    }
}
