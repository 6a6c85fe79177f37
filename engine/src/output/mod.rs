//! The places that a run's stream goes to: the recording, the text log, the subscribers and the look-back.
//!
//! Each has two halves. The router calls the first, an [`Output`], which does no I/O and only fills a queue.
//! A thread of its own empties that queue, and may block for as long as it likes. So one that is stuck
//! holds up no other. The look-back wants rows that no other does, so the tracks fill its queues themselves.

pub(crate) mod file;
pub(crate) mod keeper;
pub(crate) mod late_claim;
pub(crate) mod losses;
pub(crate) mod notice;
pub(crate) mod pulse;
pub(crate) mod run_info;
pub(crate) mod saves;
pub(crate) mod subscribers;
pub(crate) mod target;
pub(crate) mod writer;

use crate::sync::intake::Flushed;
use crate::sync::queue::Message;

/// A track's place in the run's list, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TrackId(pub usize);

/// An output as the router sees it. No method does I/O, and none waits unless the run is one that waits on
/// overflow. Dropping it tells the output's thread that the stream has ended.
pub(crate) trait Output: Send {
    /// Takes the next message of a track. What it has no room for, it counts as lost.
    fn take(&mut self, track: TrackId, message: Message);

    /// Wakes the output's thread if it has news.
    fn flush(&mut self) -> Flushed;

    /// Called after the last message, and again until it returns true. That says that it has handed over
    /// everything, or never will.
    fn try_finish(&mut self) -> bool;
}
