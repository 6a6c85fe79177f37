//! Sends a stream through one of the recorder's own writers again.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use traceback_eventlog::{Header, Item, OpenEvents, Output, Store, Stream, Warn};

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

pub struct Restream {
    format: Format,
    file: File,
    run: Option<(Arc<Header>, Output)>,
    /// Whether the run's output has taken anything.
    begun: bool,
    error: Arc<Mutex<Option<io::Error>>>,
}

impl Restream {
    pub fn new(format: Format, file: &File) -> io::Result<Self> {
        Ok(Self { format, file: file.try_clone()?, run: None, begun: false, error: Arc::default() })
    }

    pub fn take(&mut self, item: Item) -> Result<()> {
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

    pub fn finish(&mut self) -> Result<()> {
        self.run.take().map_or(Ok(()), |(_, output)| output.finish().1)?;
        self.check()
    }
}
