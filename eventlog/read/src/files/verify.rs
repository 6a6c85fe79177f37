//! Checks every checksum of a recording, and counts what the recording holds.

use std::path::{Path, PathBuf};

use std::collections::HashMap;
use std::sync::Arc;
use traceback_eventlog::Header;
use traceback_eventlog::recording::{OfTrack, Part};
use traceback_eventlog::{Cause, Item, Note};

use super::contents::Contents;
use super::cores::{MOST_THREADS, on_all_cores};
use super::folder::{self, Takes};
use super::handle::Handle;
use super::input::{Input, Source};
use super::reader::{CsvPolicy, Parser, Reader};
use super::{Options, holes, order};
use crate::error::{Error, Fault};
use crate::observer::Damage;
use crate::omitted::Omitted;

/// What [`verify`] found in a recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// Each place that cannot be read. The recording is sound if there is none.
    pub damage: Vec<Damage>,
    /// How many samples can be read.
    pub samples: u64,
    /// How many events begin in this file.
    pub events: u64,
    /// How many samples the recorder took and then could not write.
    pub dropped_samples: u64,
    /// The samples that the recorder left out on purpose. They are not among the dropped ones.
    pub omitted: Omitted,
    /// How many events eviction has taken out of this file.
    pub evicted_events: u64,
    /// Whether the writer closed the file. If not, it is still running or did not end cleanly.
    pub is_closed: bool,
}

/// Reads the whole recording at `path`, checking every checksum and decoding every sample. For a folder, or
/// for files that are being rotated, use [`Options::verify_each`].
pub fn verify(path: impl AsRef<Path>) -> Result<Verification, Error> {
    let path = path.as_ref();
    Handle::open_alone(path).and_then(|handle| read_through(&handle)).map_err(|fault| fault.in_file(path))
}

impl Options {
    /// [Verifies](verify) each recording that `paths` stand for, as they would in [`Files::open`](super::Files::open),
    /// and gives `take` its path and what was found. A file that cannot be read does not stop the others.
    /// Several are read at once, but `take` gets them in order. Afterwards the observer hears of any hole between them.
    pub fn verify_each<E>(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        mut take: impl FnMut(Result<(&Path, Verification), Error>) -> Result<(), E>,
    ) -> Result<(), E> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let mut inputs = Vec::new();
        let mut unverified = folder::open_all(&paths, Takes::Recordings, &*self.observer).into_iter();
        // The files go in turns, so that the first results need not wait for the last.
        while unverified.len() > 0 {
            let turn: Vec<_> = unverified.by_ref().take(2 * MOST_THREADS).collect();
            let handles: Vec<&Handle> = turn.iter().flatten().map(|file| &file.handle).collect();
            let mut outcomes = on_all_cores(&handles, |handle| read_through(handle), |_| false).into_iter();
            for opened in turn {
                match opened {
                    Ok(file) => {
                        let path = &*file.handle.path;
                        let Some(outcome) = outcomes.next() else { break };
                        take(outcome.map(|found| (path, found)).map_err(|fault| fault.in_file(path)))?;
                        inputs.extend(Input::peek(file, Source::WholeFile, &CsvPolicy::refuse()));
                    }
                    Err(error) => take(Err(error))?,
                }
            }
        }
        holes::report(&mut order::arrange(inputs), &*self.observer);
        Ok(())
    }
}

fn read_through(handle: &Handle) -> Result<Verification, Fault> {
    let Parser::Recording(mut reader) = Reader::open(handle, &CsvPolicy::refuse(), None)?.parser else {
        return Err(Fault::NoChecksums);
    };
    let mut found = Verification::default();
    for evicted in Part::of(Contents::of(handle)?)?.iter().flat_map(|part| &part.evicted) {
        found.evicted_events = found.evicted_events.saturating_add(evicted.events);
    }
    let mut headers: HashMap<u16, Arc<Header>> = HashMap::new();
    reader.want_track(None);
    while let Some(OfTrack { track, item }) = reader.read_any()? {
        let header = headers.entry(track).or_default();
        match item {
            Item::Header(latest) => *header = latest,
            Item::Rows(rows) => found.samples += header.layout().rows(rows).len() as u64,
            Item::Note(Note::Begin(begin) | Note::Trigger(begin, _)) => {
                found.events += u64::from(!header.is_echo(begin.rule));
            }
            Item::Note(Note::Gap(gap)) if Omitted::is_policy(gap.cause) => {
                found.omitted.add(gap.cause, gap.rows)
            }
            // While the device was away, there were no samples to drop.
            Item::Note(Note::Gap(gap)) if gap.cause != Cause::Device => {
                found.dropped_samples = found.dropped_samples.saturating_add(gap.rows);
            }
            Item::Damage(damage) => found.damage.push(Damage(damage)),
            Item::Note(_) | Item::Open(_) => {}
        }
    }
    found.is_closed = reader.is_closed();
    Ok(found)
}
