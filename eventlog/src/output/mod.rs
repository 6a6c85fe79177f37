//! What the recording and the text log share: the way from the stream to a store that may refuse it.
//!
//! ```text
//! rows, notes -> Backlog ---------> Format ----> Spool -------------> Store
//!                counts what the    encodes      keeps one chunk      a file, a pipe
//!                format refuses                  until it is taken    or memory
//! ```
//!
//! A refusal travels from right to left. The store fails, so the spool is stuck with its chunk; the format
//! then takes nothing; so the backlog drops rows and holds notes. The caller is never refused. It learns
//! what was lost from [`Loss`].

mod backlog;
mod fold;
mod format;
mod sink;
mod spool;
mod store;
mod stream;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::Instant;

pub use backlog::Backlog;
pub(crate) use format::Format;
pub use sink::Sink;
pub(crate) use spool::{Preamble, Spool};
pub use store::{Store, Warn};
pub use stream::{Pipe, Stream};

use crate::header::Header;
use crate::note::{Cause, Note, OpenEvents};
use crate::packing::Packed;

/// What an output has failed to keep since it was made, because its store refused writes. The counts never
/// fall. Rows that were already a gap in the stream that it was given are not among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loss {
    /// The sum of three kinds of rows:
    ///
    /// - Those that the backlog dropped, which are counted as they arrive.
    /// - In a text log, those of a capture's history that were not yet in the log when a refusal cut the
    ///   history short. They are counted at that refusal.
    /// - Those that were still waiting for a refusing store at the end. Only [`Output::finish`] counts
    ///   these, since until then they may yet be written.
    ///
    /// A text log repeats rows, so it may have some of the last two kinds in another capture's history.
    pub rows: u64,
    /// The begin and end markers that the backlog folded away: see [`Backlog::missed_flips`]. They are
    /// counted once writing has resumed. [`Output::finish`] adds all that were still waiting at the end.
    pub markers: u64,
    /// Whether its store is refusing writes at present.
    pub failing: bool,
}

impl Loss {
    /// That of two tracks together.
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            markers: self.markers + other.markers,
            failing: self.failing || other.failing,
        }
    }
}

/// What an output has taken, and has neither written nor counted as [`Loss`]. It is lost if the output ends now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stranded {
    /// The rows.
    pub rows: u64,
    /// The begin and end markers.
    pub markers: u64,
}

/// The bytes that an output has made since it began, whether or not its store has taken them yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// Those of the stream's rows and notes.
    pub stream_bytes: u64,
    /// See [`Store::own_bytes`].
    pub store_bytes: u64,
}

/// How an output ended.
#[derive(Debug)]
#[must_use]
pub struct Finished {
    /// All that it lost.
    pub loss: Loss,
    /// The error is why the end of the stream could not be kept.
    pub outcome: io::Result<()>,
}

/// A recording or a text log being written.
pub struct Output {
    backlog: Backlog,
    format: Box<dyn Format>,
    /// Room to unpack rows that the format will not take packed.
    unpacked: Vec<u64>,
    /// Whether it has yet to be given a note, or to be flushed.
    is_blank: bool,
}

impl Output {
    pub(crate) fn new(mut format: Box<dyn Format>) -> Self {
        let header = &format.spool().header;
        let backlog = Backlog::new(header.width(), header.rule_count(), Cause::Storage);
        Self { backlog, format, unpacked: Vec::new(), is_blank: true }
    }

    /// Replaces the clock by which a refused chunk is retried and warnings are spaced, so that a simulation
    /// can run on virtual time. It is [`Instant::now`] unless this is called.
    pub fn set_clock(&mut self, now: fn() -> Instant) {
        self.format.spool().now = now;
    }

    /// Adds whole rows.
    pub fn rows(&mut self, rows: &[u64]) {
        self.backlog.rows(&mut *self.format, rows);
    }

    /// Adds rows from a [`Packer`](crate::recording::Packer) of this width.
    pub fn packed(&mut self, packed: Packed) {
        let format = &mut *self.format;
        let taken_packed = self.backlog.drain(format) && format.packed(packed);
        if taken_packed {
            return;
        }
        // The format may still take them as plain rows, which is the only form that a text log takes.
        if packed.unpack(&mut self.unpacked).is_some() {
            self.backlog.rows(format, &self.unpacked);
        } else {
            // Rows that cannot be unpacked must still be accounted for, so the backlog gets them as they are.
            self.backlog.packed(format, packed);
        }
    }

    /// Adds a note after the latest row.
    pub fn note(&mut self, note: &Note) {
        self.is_blank = false;
        self.backlog.note(&mut *self.format, note);
    }

    /// Takes a later header of the same run, which may have other rules or labels. It describes the notes that
    /// follow, and those given so far keep the rules that they had.
    ///
    /// While the store refuses, other rules take effect with the [`Note::Reload`] that should come next.
    pub fn set_header(&mut self, header: Arc<Header>) {
        self.backlog.make_room_for(header.rule_count());
        let spool = self.format.spool();
        let keeps_the_rules = spool.waiting_headers.is_empty() && spool.header.same_rules(&header);
        if self.is_blank || keeps_the_rules || (self.catch_up() && self.format.send_all()) {
            self.format.spool().waiting_headers.clear();
            self.format.use_header(header);
            return;
        }
        // The backlog holds only so many notes of reloads, which bounds the headers that wait for one.
        let held: BTreeSet<u32> = self.backlog.reloads_held().collect();
        let waiting = &mut self.format.spool().waiting_headers;
        waiting.retain(|earlier| earlier.reloads != header.reloads && held.contains(&earlier.reloads));
        waiting.push_back(header);
    }

    /// Says what is already open where this stream starts. Call it before anything is written.
    pub fn resume(&mut self, open: &OpenEvents) {
        self.format.spool().resume(open);
        if open.capture.is_some() {
            self.keep_all_rows();
        }
    }

    /// Takes the rows that follow as part of a capture whose start is not in the stream.
    pub fn keep_all_rows(&mut self) {
        self.format.keep_all_rows();
    }

    /// Writes everything taken so far, the header included, unless the store is refusing.
    pub fn flush(&mut self) {
        self.is_blank = false;
        if self.catch_up() {
            self.format.seal();
            self.format.spool().send();
        }
    }

    /// Gives the format what the backlog holds. Returns whether it took all, and the chunk may still grow.
    fn catch_up(&mut self) -> bool {
        if !self.format.spool().has_room() {
            return false;
        }
        let drained = self.backlog.drain(&mut *self.format);
        // The last of those notes may have filled a chunk, which the store may have refused.
        drained && !self.format.spool().is_stuck()
    }

    /// What has been lost so far.
    pub fn loss(&mut self) -> Loss {
        Loss {
            rows: self.backlog.dropped_rows() + self.format.skipped_rows(),
            markers: self.backlog.missed_flips(),
            failing: self.format.spool().is_stuck(),
        }
    }

    /// How much it has written.
    pub fn written(&mut self) -> Written {
        let unsealed_bytes = self.format.unsealed_bytes();
        let written = self.format.spool().written();
        Written { stream_bytes: written.stream_bytes + unsealed_bytes, ..written }
    }

    /// What waits for a refusing store. It is nothing while the store takes writes.
    pub fn stranded(&mut self) -> Stranded {
        if !self.format.spool().is_stuck() {
            return Stranded::default();
        }
        let chunk = &self.format.spool().chunk;
        let markers_in_chunk = chunk.notes.iter().filter(|note| note.marker().is_some()).count() as u64;
        Stranded {
            rows: chunk.rows + self.format.rows_held(),
            markers: markers_in_chunk + self.backlog.markers_held(),
        }
    }

    /// Offers a refused chunk again, without waiting until that is due.
    pub fn retry(&mut self) {
        if self.format.spool().is_stuck() {
            self.format.spool().send();
        }
    }

    /// Writes what is left and closes the store.
    pub fn finish(mut self) -> Finished {
        self.retry();
        if self.catch_up() {
            self.format.seal();
            self.format.end_stream();
            self.format.spool().send();
        }
        let mut loss = self.loss();
        let stranded = self.stranded();
        loss.rows += stranded.rows;
        loss.markers += stranded.markers;
        Finished { loss, outcome: self.format.spool().close() }
    }
}
