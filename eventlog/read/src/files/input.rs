//! What the start of a file says about its place among other files.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::ControlFlow;
use std::path::Path;

use traceback_eventlog::recording::{self, Atlas, Part};
use traceback_eventlog::{Item, Marker, Note};

use super::contents::Contents;
use super::damage::Told;
use super::format::Format;
use super::naming::Found;
use super::reader::{CsvPolicy, Reader};
use crate::dump::Plan;
use crate::error::Fault;
use crate::run::Run;
use crate::table::Owner;

/// One file, as it was when it was opened.
#[derive(Debug)]
pub struct Input {
    pub file: Found,
    /// `None` for a table, a dump, or a file that is still empty.
    pub format: Option<Format>,
    /// The run that it starts with, if its writer had got so far. Of a thinned file, all of its runs.
    pub runs: Vec<Run>,
    /// The other tracks of those runs, and the spans that were saved from them. `runs` and `start` are about first tracks alone.
    pub later_tracks: Vec<Run>,
    /// Its place in a recorder's series, if it states one.
    pub part: Option<Part>,
    /// Whether it has more than a header. If not, the next file of its series has the same number.
    pub has_evidence: bool,
    /// The begins of the events that were open when it was begun.
    pub open_at_start: Vec<Marker>,
    /// `None` if it has no row and no marker.
    pub start: Option<Start>,
    /// Whether the observer has been told that a file is missing before this one.
    pub follows_a_hole: bool,
    /// False for a text log whose recorder writes a recording too, which is followed in its place.
    pub may_be_followed: bool,
    pub told: Told,
    source: Source,
    /// What the passes so far have learnt of a recording.
    atlas: Atlas,
}

/// Which of a file's contents an input stands for.
#[derive(Debug)]
pub enum Source {
    WholeFile,
    /// A run of dumps, of which the file is the first.
    Dumps(Plan),
    /// The rows of one device or host in a table.
    Rows(Owner),
}

/// A file's first row, or its first marker if that comes before any row.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub sample: u64,
    pub time_ns: u64,
    /// A digest of the row's words, which spares most files from being compared byte by byte.
    pub digest: u64,
}

impl Start {
    fn of(item: &Item) -> Option<Self> {
        match item {
            Item::Rows(rows) => Some(Self {
                sample: traceback_rows::sample(rows),
                time_ns: traceback_rows::time_ns(rows),
                digest: BuildHasherDefault::<DefaultHasher>::default().hash_one(rows),
            }),
            Item::Note(note) => {
                note.marker().map(|marker| Self { sample: marker.sample, time_ns: marker.ns, digest: 0 })
            }
            _ => None,
        }
    }
}

impl Input {
    /// Reads the file as far as its start. One that may have several runs is read through.
    pub fn peek(file: Found, source: Source, csv: &CsvPolicy) -> Result<Self, Fault> {
        let contents = Contents::of(&file.handle)?;
        let format = Format::of_contents(&contents)?;
        let mut input = Self {
            file,
            format,
            runs: Vec::new(),
            later_tracks: Vec::new(),
            part: None,
            has_evidence: false,
            open_at_start: Vec::new(),
            start: None,
            follows_a_hole: false,
            may_be_followed: true,
            told: Told::default(),
            source,
            atlas: Atlas::default(),
        };
        let mut reader = input.open(csv, None)?;
        if input.is_recording() {
            input.part = Part::of(contents.clone())?;
            input.has_evidence = input.is_thinned() || recording::has_evidence(&contents)?;
        }
        while let Some(item) = reader.read()? {
            input.take_in(item);
            if input.start.is_some() {
                input.has_evidence = true;
                if !input.may_have_several_runs() {
                    break;
                }
                reader.want_samples(None);
            }
        }
        if input.runs.iter().any(|run| run.track().is_some()) {
            input.find_later_tracks(csv)?;
        }
        if input.runs.iter().any(|run| run.stored().look_back) || input.is_thinned() {
            input.find_saved_spans(csv)?;
        }
        // A text log dates the events that it continues by its first row, and so gives them just after that.
        if input.is_text_log()
            && let Some(Item::Open(notes)) = reader.read()?
        {
            input.open_at_start.extend(notes.iter().filter_map(Note::marker));
        }
        Ok(input)
    }

    /// In a file that a recorder wrote, every track has a header before the first row or note.
    fn find_later_tracks(&mut self, csv: &CsvPolicy) -> Result<(), Fault> {
        let mut reader = self.open(csv, None)?;
        reader.want_track(None);
        let is_thinned = self.is_thinned();
        if is_thinned || self.part.is_none() {
            reader.want_samples(None);
        }
        while let Some(item) = reader.read()? {
            match item {
                Item::Header(header) if header.track_number() > 0 && !header.is_saved() => {
                    self.later_tracks.retain(|run| !run.stored().same_run(&header));
                    self.later_tracks.push(Run::new(header));
                }
                // An exported capture has its tracks one after another.
                Item::Rows(_) | Item::Note(_) if !is_thinned && self.part.is_some() => break,
                _ => {}
            }
        }
        self.later_tracks.sort_by_key(|run| (run.header().started_ns, run.track()));
        Ok(())
    }

    /// Those may lie anywhere in the file. The records between them are passed over unread.
    fn find_saved_spans(&mut self, csv: &CsvPolicy) -> Result<(), Fault> {
        let mut reader = self.open(csv, None)?;
        reader.want_saved_tracks();
        reader.want_samples(None);
        while let Some(item) = reader.read()? {
            if let Item::Header(header) = item {
                self.later_tracks.push(Run::new(header));
            }
        }
        Ok(())
    }

    /// Eviction joins runs, and a window has all that its span does.
    fn may_have_several_runs(&self) -> bool {
        self.is_thinned() || self.runs.iter().any(Run::is_from_a_look_back)
    }

    /// The runs of all its tracks.
    pub fn all_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().chain(&self.later_tracks)
    }

    fn take_in(&mut self, item: Item) {
        match item {
            Item::Header(header) => {
                self.runs.pop_if(|run| run.stored().same_run(&header));
                self.runs.push(Run::new(header));
            }
            _ if self.start.is_some() => {}
            Item::Open(notes) => self.open_at_start.extend(notes.iter().filter_map(Note::marker)),
            // The start is to be that of the first run, so one that a later run has is taken as the last sample.
            _ if self.runs.len() > 1 => {
                self.start = Start::of(&item).map(|start| Start { sample: u64::MAX, ..start });
            }
            _ => self.start = Start::of(&item),
        }
    }

    /// Opens it to be read from its start, after the reader `earlier` of the file that it may continue.
    pub fn open(&self, csv: &CsvPolicy, earlier: Option<Reader>) -> Result<Reader, Fault> {
        match &self.source {
            Source::WholeFile => Ok(Reader::open(&self.file.handle, csv, earlier)?.with_atlas(&self.atlas)),
            Source::Dumps(plan) => Reader::of_dumps(&self.file.handle, plan),
            Source::Rows(owner) => Reader::of_rows(&self.file.handle, csv, owner),
        }
    }

    /// Gives `visit` the items of a recording or a text log, for which rows may be left out. A failure only
    /// ends this early, since a pass will report it. Returns the reader if `visit` let it get so far.
    pub fn skim(&self, mut visit: impl FnMut(&Item) -> ControlFlow<()>) -> Option<Reader> {
        let mut reader = self.open(&CsvPolicy::refuse(), None).ok()?;
        reader.want_samples(None);
        reader.skip_measuring();
        while let Ok(Some(item)) = reader.read() {
            visit(&item).continue_value()?;
        }
        Some(reader)
    }

    /// Its name when it was opened.
    pub fn path(&self) -> &Path {
        &self.file.handle.path
    }

    /// Its own path, and those of the dumps that follow it.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let plan = if let Source::Dumps(plan) = &self.source { Some(plan) } else { None };
        std::iter::once(self.path()).chain(plan.into_iter().flat_map(|plan| plan.paths().skip(1)))
    }

    pub fn is_recording(&self) -> bool {
        self.format == Some(Format::Recording)
    }

    pub fn is_text_log(&self) -> bool {
        self.format == Some(Format::TextLog)
    }

    pub fn is_thinned(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.thinned)
    }

    pub fn has_run(&self, run: &Run) -> bool {
        self.all_runs().any(|own| own.is_same_run(run))
    }

    /// Whether it goes on with the run that `earlier` ends with. A text log does not name its run, and so shows
    /// that only where it starts in the middle of an event.
    pub fn continues(&self, earlier: &Self) -> bool {
        let (Some(run), Some(earlier_run)) = (self.runs.first(), earlier.runs.last()) else { return false };
        if self.is_text_log() && earlier.is_text_log() {
            return !self.open_at_start.is_empty() && run.device() == earlier_run.device();
        }
        run.is_same_run(earlier_run)
    }
}
