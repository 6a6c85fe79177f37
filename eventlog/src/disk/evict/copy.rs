//! The file that thinning writes.
//!
//! It is a series of *segments*, each of which starts as a file does, with a header and what was open. There
//! is one for each track of each run that keeps anything. Headers and reloads are written only once a row or a note needs
//! them, so a run that keeps nothing costs nothing.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::header::Header;
use crate::note::{Note, OpenEvents};
use crate::output::{Finished, Output, Store};
use crate::recording::{self, Part};
use crate::sieve::Downstream;

/// The file, which all tracks append to.
pub(super) struct CopyFile {
    file: File,
    /// The Part record, until the first append has put it after the file's preamble.
    part_record: Mutex<Option<Vec<u8>>>,
}

impl CopyFile {
    pub fn new(file: File, part: &Part) -> Arc<Self> {
        Arc::new(Self { file, part_record: Mutex::new(Some(part.record())) })
    }

    fn part_record(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.part_record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the file, of which these are the tracks, and returns whether it has any rows.
    pub fn finish(&self, mut tracks: Vec<ThinnedCopy>) -> io::Result<bool> {
        tracks.iter_mut().for_each(ThinnedCopy::end_segment);
        let is_empty = self.part_record().is_some();
        if is_empty {
            // Even a copy that keeps nothing needs a header to be a recording.
            let first = tracks.first_mut().ok_or(io::ErrorKind::InvalidData)?;
            first.segment();
            first.end_segment();
        }
        (&self.file).write_all(&recording::closing_record())?;

        tracks
            .into_iter()
            .try_fold(false, |has_rows, track| track.outcome.map(|()| has_rows || track.has_rows))
    }
}

/// What is written of one track.
pub(super) struct ThinnedCopy {
    file: Arc<CopyFile>,
    /// The segment being written.
    segment: Option<Output>,
    header: Arc<Header>,
    /// Whether the segment has yet to be given `header`.
    header_is_new: bool,
    /// What the next segment starts with. While one is being written, only its reload is kept up.
    open: OpenEvents,
    reload_is_new: bool,
    has_rows: bool,
    outcome: io::Result<()>,
}

impl ThinnedCopy {
    pub fn new(file: Arc<CopyFile>) -> Self {
        Self {
            file,
            segment: None,
            header: Arc::default(),
            header_is_new: false,
            open: OpenEvents::default(),
            reload_is_new: false,
            has_rows: false,
            outcome: Ok(()),
        }
    }

    /// Begins a segment in the middle of these events.
    pub fn resume(&mut self, open: &OpenEvents) {
        self.open = open.clone();
        self.segment();
    }

    pub fn end_segment(&mut self) {
        self.open = OpenEvents::default();
        let Some(segment) = self.segment.take() else { return };
        let Finished { loss, outcome } = segment.finish();
        if outcome.is_err() {
            self.outcome = outcome;
        } else if loss.rows + loss.markers > 0 {
            self.outcome = Err(io::Error::other("the disk refused a part of the copy"));
        }
    }

    /// The segment, brought up to date with the header and the reloads.
    fn segment(&mut self) -> &mut Output {
        let segment = self.segment.get_or_insert_with(|| {
            let store = Appender { file: self.file.clone(), has_begun: false, failure: None };
            // A refusal is reported once, when the copy is finished.
            let mut segment = recording::output(Box::new(store), self.header.clone(), Arc::new(|_| {}));
            segment.resume(&self.open);
            self.header_is_new = false;
            self.reload_is_new = false;
            segment
        });
        if std::mem::take(&mut self.header_is_new) {
            // The notes so far must be sealed under the header that names their rules.
            segment.flush();
            segment.set_header(self.header.clone());
        }
        if std::mem::take(&mut self.reload_is_new) {
            segment.note(&Note::Reload(self.open.reloads));
        }
        segment
    }

    /// Writes the header now, unless a segment has been begun.
    pub fn ensure_header(&mut self) {
        if self.segment.is_none() {
            self.segment().flush();
        }
    }

    pub fn flush(&mut self) {
        if let Some(segment) = &mut self.segment {
            segment.flush();
        }
    }
}

impl Downstream for ThinnedCopy {
    fn rows(&mut self, rows: &[u64]) {
        self.has_rows = true;
        self.segment().rows(rows);
    }

    fn note(&mut self, note: &Note) {
        match *note {
            Note::Reload(reloads) => {
                self.reload_is_new |= reloads != self.open.reloads;
                self.open.reloads = reloads;
            }
            _ => self.segment().note(note),
        }
    }

    fn header(&mut self, header: Arc<Header>) {
        self.header_is_new |= header != self.header;
        self.header = header;
    }
}

/// The store of one segment.
struct Appender {
    file: Arc<CopyFile>,
    /// Whether an append has been tried.
    has_begun: bool,
    /// A failed append may have written some of its bytes, so none may follow it.
    failure: Option<io::ErrorKind>,
}

impl Appender {
    fn write(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        let mut file = &self.file.file;
        if !std::mem::replace(&mut self.has_begun, true) {
            match self.file.part_record().take() {
                Some(part_record) => file.write_all(&[preamble(), part_record].concat())?,
                None => file.write_all(recording::without_signature(&preamble()))?,
            }
        }
        parts.iter().try_for_each(|part| file.write_all(part))
    }
}

impl Store for Appender {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        self.write(parts, preamble).inspect_err(|error| self.failure = Some(error.kind()))
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn closes_recordings(&self) -> bool {
        true
    }
}
