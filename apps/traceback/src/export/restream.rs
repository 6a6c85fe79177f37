//! Sends a stream through one of the recorder's own writers again.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use traceback_eventlog::{Header, Item, Note, OpenEvents, Output, Store, Stream, Warn};

use crate::events::Event;
use crate::read::{ALL_ROWS, Files};

pub type Format = fn(Box<dyn Store>, Arc<Header>, Warn) -> Output;

/// An output rides out a refusal; an export should stop at the first.
struct Watched(Stream<File>, Arc<Mutex<Option<io::Error>>>);

impl Store for Watched {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        if let Err(error) = self.0.append(parts, preamble) {
            self.1.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.0.close()
    }
}

/// Writes all of `files` to `file`, or only the capture that `event` is in.
pub fn restream(files: &Files, event: Option<&Event>, format: Format, file: &File) -> Result<()> {
    let mut out =
        Restream { format, file: file.try_clone()?, run: None, begun: false, error: Arc::default() };
    let Some(Event { header: run, capture, .. }) = event else {
        files.read(ALL_ROWS, &mut |_, item| item.map_or(Ok(()), |item| out.take(item)))?;
        return out.finish();
    };
    let (mut begun, mut ended) = (false, false);
    files.read(
        &|header| header.same_run(run).then_some(capture.first_sample..=u64::MAX),
        &mut |header, item| {
            let Some(item) = item.filter(|_| !ended && header.same_run(run)) else { return Ok(()) };
            let is_its_start = |note: &Note| *note == Note::Capture(*capture);
            match &item {
                Item::Rows(rows) => {
                    let early = rows
                        .iter()
                        .step_by(header.width())
                        .take_while(|&&sample| sample < capture.first_sample)
                        .count();
                    return if early * header.width() < rows.len() {
                        out.take(Item::Rows(&rows[early * header.width()..]))
                    } else {
                        Ok(())
                    };
                }
                Item::Note(note) => {
                    (begun, ended) =
                        (begun || is_its_start(note), begun && matches!(note, Note::CaptureEnd(_)))
                }
                Item::Open(notes) => begun |= notes.iter().any(is_its_start),
                _ => {}
            }
            if begun || matches!(item, Item::Header(_) | Item::Note(Note::Reload(_))) {
                out.take(item)
            } else {
                Ok(())
            }
        },
    )?;
    out.finish()
}

struct Restream {
    format: Format,
    file: File,
    run: Option<(Arc<Header>, Output)>,
    /// Whether the run's output has taken anything.
    begun: bool,
    error: Arc<Mutex<Option<io::Error>>>,
}

impl Restream {
    fn take(&mut self, item: Item) -> Result<()> {
        match (item, &mut self.run) {
            (Item::Header(header), Some((run, output))) if run.same_run(&header) => output.set_header(header),
            (Item::Header(header), _) => {
                self.finish()?;
                let store = Watched(Stream::new(self.file.try_clone()?), self.error.clone());
                self.run = Some((header.clone(), (self.format)(Box::new(store), header, Arc::new(|_| {}))));
                self.begun = false;
            }
            (Item::Open(notes), Some((_, output))) if !self.begun => {
                let mut open = OpenEvents::default();
                notes.iter().for_each(|note| open.apply(note));
                output.resume(&open);
            }
            (Item::Rows(rows), Some((_, output))) => {
                output.rows(rows);
                self.begun = true;
            }
            (Item::Note(note), Some((_, output))) => {
                output.note(&note);
                self.begun = true;
            }
            // The lost part may have begun a capture, whose rows must not vanish with it.
            (Item::Damage(damage), Some((header, output))) if !header.record_all && !damage.cut => {
                output.keep_all_rows();
            }
            _ => {}
        }
        self.check()
    }

    fn check(&self) -> Result<()> {
        self.error
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .map_or(Ok(()), |error| Err(error.into()))
    }

    fn finish(&mut self) -> Result<()> {
        self.run.take().map_or(Ok(()), |(_, output)| output.finish().1)?;
        self.check()
    }
}
