//! The one reader: recordings and text logs, live or rotated, as one stream in flat memory.

mod input;
mod measure;
mod table;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use traceback_eventlog::disk::Place;
use traceback_eventlog::{Header, Item};
use tracing::warn;

pub use input::{Accept, Input, Reader, is_evidence, is_recording};

/// Less than this is read before anyone would look for a progress bar.
const PROGRESS_FROM_BYTES: u64 = 32 << 20;
const FOLLOW_PAUSE: Duration = Duration::from_millis(50);

/// Which of a run's samples to decode.
pub type Wanted<'a> = &'a dyn Fn(&Header) -> Option<RangeInclusive<u64>>;
pub const ALL_ROWS: Wanted = &|_| Some(0..=u64::MAX);
pub const NO_ROWS: Wanted = &|_| None;

/// Takes each item with the header in force; `None` says that a followed file has nothing more for now.
pub type Visit<'a> = &'a mut dyn FnMut(&Arc<Header>, Option<Item>) -> Result<()>;

/// Files in the order in which they were written, whatever order they were named in.
pub struct Files {
    pub inputs: Vec<Input>,
    accept: Accept,
    /// Damage is told on the first pass alone.
    told: std::cell::Cell<bool>,
}

impl Files {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        Self::accepting(Accept::Logs, paths)
    }

    pub fn accepting(accept: Accept, paths: &[PathBuf]) -> Result<Self> {
        let mut seen = HashSet::new();
        let distinct = paths
            .iter()
            .filter(|path| path.metadata().map_or(true, |file| seen.insert((file.dev(), file.ino()))));
        let mut inputs = distinct.map(|path| Input::peek(path, accept)).collect::<Result<Vec<_>>>()?;
        let mut repeated = inputs
            .iter()
            .map(|input| inputs.iter().any(|other| input.repeats(other)))
            .collect::<Vec<_>>()
            .into_iter();
        for input in inputs.extract_if(.., |_| repeated.next() == Some(true)) {
            warn!("{} is left out, since another of these files has the same rows", input.path.display());
        }
        inputs.sort_by_cached_key(|input| {
            (input.order.0, input.header.as_ref().map(|h| h.run.clone()), input.order.1)
        });
        Ok(Self { inputs, accept, told: false.into() })
    }

    pub fn headers(&self) -> impl Iterator<Item = &Arc<Header>> {
        self.inputs.iter().filter_map(|input| input.header.as_ref())
    }

    pub fn read(&self, wanted: Wanted, visit: Visit) -> Result<()> {
        self.read_to_end(wanted, visit).map(drop)
    }

    fn read_to_end(&self, wanted: Wanted, visit: Visit) -> Result<(Option<Reader>, Option<Arc<Header>>)> {
        let total: u64 = self.inputs.iter().map(|input| input.bytes).sum();
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let progress =
            if total < PROGRESS_FROM_BYTES { ProgressBar::hidden() } else { ProgressBar::new(total) };
        let progress = progress.with_style(style).with_finish(ProgressFinish::AndClear);
        let (mut last, mut header, tell) = (None, None, !self.told.replace(true));
        for input in &self.inputs {
            let earlier = last.take().filter(|_| input.continues);
            let opened = Reader::open(&input.path, self.accept, earlier)
                .with_context(|| format!("cannot read {}", input.path.display()));
            let reader = last.insert(opened?);
            reader.want_rows(input.header.as_deref().and_then(wanted));
            drain(reader, &input.path, &mut header, &progress, tell, visit)?;
            if let Reader::Text(text, _) = reader
                && let Some(cut) = text.unfinished_line().filter(|_| tell && !Place::is_claimed(&input.path))
            {
                progress.suspend(|| warn!("{}: {cut}", input.path.display()));
            }
        }
        Ok((last, header))
    }

    /// Reads all files, and then whatever is written at the last one's path, for ever.
    pub fn follow(&self, visit: Visit) -> Result<()> {
        let Some(Input { path, .. }) = self.inputs.last() else { return Ok(()) };
        let identity =
            || path.metadata().ok().filter(|file| file.len() > 0).map(|file| (file.ino(), file.len()));
        let mut known = identity();
        let (Some(mut reader), mut header) = self.read_to_end(NO_ROWS, visit)? else { return Ok(()) };
        loop {
            let now = identity();
            drain(&mut reader, path, &mut header, &ProgressBar::hidden(), true, visit)?;
            if let Some(header) = &header {
                visit(header, None)?;
            }
            // A recording shrinks when it is closed, but never below what has been read.
            let replaced = |&(inode, _): &(u64, u64)| {
                known.is_none_or(|known| known.0 != inode)
                    || identity().is_some_and(|now| now.1 < reader.offset())
            };
            if now.as_ref().is_some_and(replaced) {
                reader = Reader::open(path, self.accept, Some(reader))
                    .with_context(|| format!("cannot read {}", path.display()))?;
                reader.want_rows(None);
                known = now;
            }
            std::thread::sleep(FOLLOW_PAUSE);
        }
    }
}

fn drain(
    reader: &mut Reader,
    path: &Path,
    header: &mut Option<Arc<Header>>,
    progress: &ProgressBar,
    tell: bool,
    visit: Visit,
) -> Result<()> {
    let (mut shown, mut damaged) = (reader.offset(), 0);
    while let Some(item) = reader.read().with_context(|| format!("cannot read {}", path.display()))? {
        match &item {
            Item::Header(new) => *header = Some(new.clone()),
            Item::Damage(damage) if tell => {
                damaged += 1;
                if damaged <= 20 {
                    progress.suspend(|| warn!("{}: {damage}", path.display()));
                }
            }
            _ => {}
        }
        if let Some(header) = header {
            visit(header, Some(item))?;
        }
        if reader.offset() > shown + (1 << 20) {
            progress.inc(reader.offset() - std::mem::replace(&mut shown, reader.offset()));
        }
    }
    if damaged > 20 {
        warn!("{}: damaged in {damaged} places in all", path.display());
    }
    Ok(())
}
