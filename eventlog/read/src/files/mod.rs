//! Recordings, text logs and CSV files, live or rotated, as one stream of items in flat memory.
//!
//! | Step | Files |
//! |---|---|
//! | Open what the paths stand for, before anything is read | `folder`, `naming`, `family`, `handle` |
//! | Look at each start, and make the list to read | `gather`, with `input`, `repeats`, `twins`, `order`, `holes` |
//! | Read that list, as often as is needed | `pass`, with `reader`, `damage`, `seam`, `cut`, `shares`, `scouts` |
//! | Go on with what recorders add | `follow`, with `trail`, `bookmark` |
//!
//! The folders above this one add their own methods to [`Files`], each built on [`Files::pass`].

mod aside;
mod bookmark;
mod contents;
mod cores;
mod cut;
mod damage;
mod dumps;
mod family;
mod folder;
mod follow;
mod format;
mod gather;
mod gzip;
mod handle;
mod holes;
mod input;
mod lines;
mod measure;
mod naming;
mod order;
mod owners;
mod pass;
mod reader;
mod repeats;
mod sample_set;
mod scouts;
mod seam;
mod shares;
mod trail;
mod twins;
mod verify;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use traceback_eventlog::Item;

use crate::error::{Error, Fault};
use crate::evicted::Evicted;
use crate::observer::{Observer, Unobserved, Warning, WarningsOnly};
use crate::run::{Kind, Run};
use crate::table::{Filter, Settings, TimeUnit, WantedCounter};
pub(crate) use cut::{Cut, Stamp, Stretch};
use folder::Takes;
pub(crate) use follow::Followed;
pub use format::Format;
use input::Input;
use naming::Found;
pub(crate) use owners::Place;
pub(crate) use pass::{ALL_SAMPLES, Manner, NO_SAMPLES, Wanted};
use pass::{Pass, Tracks};
use reader::CsvPolicy;
pub(crate) use sample_set::SampleSet;
pub use verify::{Verification, verify};

/// How to open [`Files`], for when [`Files::open`] will not do.
///
/// ```no_run
/// use traceback_read::{Observer, Options, Warning};
///
/// struct Stderr;
///
/// impl Observer for Stderr {
///     fn warning(&self, warning: &Warning) {
///         eprintln!("{warning}");
///     }
/// }
///
/// let files = Options::new().observer(Stderr).open(["events.tbr", "events.tbr.1"])?;
/// # Ok::<(), traceback_read::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    csv: CsvPolicy,
    observer: Arc<dyn Observer>,
    keeps_named_order: bool,
}

impl Options {
    /// Options that accept every kind of file, and tell nobody of warnings or progress.
    pub fn new() -> Self {
        Self {
            csv: CsvPolicy { is_accepted: true, settings: Settings::default() },
            observer: Arc::new(Unobserved),
            keeps_named_order: false,
        }
    }

    /// Reports warnings and progress to `observer`, both while opening and in every later call.
    pub fn observer(mut self, observer: impl Observer + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    /// Refuses any file that is neither a recording nor a text log.
    pub fn without_csv(mut self) -> Self {
        self.csv.is_accepted = false;
        self
    }

    /// Reads the files in the order in which they are named, and not in that of their runs' starts. Those of a folder come first.
    pub fn in_named_order(mut self) -> Self {
        self.keeps_named_order = true;
        self
    }

    /// Says what period a CSV is expected to have, which helps to tell the unit of its times. A CSV whose
    /// rows are more than a tenth off keeps its own period. Zero means that none is expected.
    pub fn expected_period_ns(mut self, period_ns: u64) -> Self {
        self.csv.settings.expected_period_ns = (period_ns > 0).then_some(period_ns);
        self
    }

    /// Names the column of a CSV that has the times. A number that is no column's name counts from 1.
    pub fn time_column(mut self, name: &str) -> Self {
        self.csv.settings.time_column = Some(name.to_owned());
        self
    }

    /// Says what the numbers in a CSV's time column count.
    pub fn time_unit(mut self, unit: TimeUnit) -> Self {
        self.csv.settings.time_unit = Some(unit);
        self
    }

    /// Says that each row of a CSV has the counts since the row before. They are added up into running totals,
    /// which start from zero in an extra sample before the first row. Gauges are left as they are.
    pub fn per_interval(mut self) -> Self {
        self.csv.settings.is_per_interval = true;
        self
    }

    /// Reads only the rows of a CSV that have `value` in `column`. A row must pass every such condition.
    pub fn rows_where(mut self, column: &str, value: &str) -> Self {
        self.csv.settings.filters.push(Filter { column: column.to_owned(), value: value.to_owned() });
        self
    }

    /// Reads each device and each host of a CSV or a dump as a run of its own, where several would be refused. Dumps
    /// whose paths say `before` and `after` are put in that order, and kept apart by the rest of their paths.
    pub fn every_device(mut self) -> Self {
        self.csv.settings.takes_every_device = true;
        self
    }

    /// Says that this counter is going to be used, so that a CSV's column for it is read as such a counter.
    /// Once any counter is wanted, the other columns cause no warning.
    pub fn wanted_counter(mut self, name: &str, id: &str, kind: Option<Kind>) -> Self {
        self.csv.settings.wanted.push(WantedCounter { name: name.to_owned(), id: id.to_owned(), kind });
        self
    }

    /// Opens the files as [`Files::open`] does, with these options.
    pub fn open(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Files, Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let takes = if self.csv.is_accepted { Takes::Anything } else { Takes::RecordingsAndTextLogs };
        let opened = folder::open_all(&paths, takes, &*self.observer);
        self.gather(opened, takes, &paths)
    }

    /// Opens the recording that a recorder writes at `live`, with the numbered ones beside it, as they are at
    /// one moment. Links and other kinds of file are passed over, and there need not be any file at all.
    pub fn open_recordings_at(self, live: impl AsRef<Path>) -> Result<Files, Error> {
        let opened = folder::open_family(live.as_ref(), &*self.observer);
        self.gather(opened, Takes::Recordings, &[])
    }

    fn gather(
        self,
        opened: Vec<Result<Found, Error>>,
        takes: Takes,
        named: &[PathBuf],
    ) -> Result<Files, Error> {
        let files = opened.into_iter().collect::<Result<_, _>>()?;
        let mut inputs = gather::gather(files, takes, &self.csv, &*self.observer)?;
        if self.keeps_named_order {
            let places: HashMap<&Path, usize> = named.iter().map(PathBuf::as_path).zip(0..).collect();
            inputs.sort_by_key(|input| places.get(input.path()).copied());
        }
        Ok(Files {
            share: 0..inputs.len(),
            inputs: inputs.into(),
            options: self,
            omissions_told: Arc::new(Once::new()),
            were_scouted: Arc::default(),
            cut: None,
        })
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Options").field("csv", &self.csv).finish_non_exhaustive()
    }
}

/// Files in the order in which they were written, to be read as one. Everything else starts from here.
///
/// It keeps the files open, so every call reads the same ones, whatever a recorder renames or evicts meanwhile.
/// To see the files that were begun since, open them anew. A clone shares the open files.
#[derive(Clone, Debug)]
pub struct Files {
    inputs: Arc<[Input]>,
    /// Those that a pass goes over. It is all of them, except within [`Files::in_shares`].
    share: Range<usize>,
    options: Options,
    omissions_told: Arc<Once>,
    were_scouted: Arc<AtomicBool>,
    /// Present if not all samples are to be read.
    pub(crate) cut: Option<Arc<Cut>>,
}

impl Files {
    /// Opens recordings, text logs and CSV files, named in any order and from any number of runs.
    ///
    /// A folder stands for the recordings and text logs in it, or if it has none, for its tables and dumps.
    ///
    /// This reads little more than the start of each. A file that is named twice counts once. A copy of another file is
    /// left out, and so is the text log beside a recording. To hear of that, of damage, and of a file that is
    /// missing between others, use [`Options`].
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        Options::new().open(paths)
    }

    /// The files that are read, in order, by the names that they had when they were opened.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.own_inputs().iter().flat_map(Input::paths)
    }

    /// The run that each file starts with, in order. A run that fills several files is listed for each, and a
    /// file that eviction has made of several runs gives them all. So does one with several tracks.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.own_inputs()
            .iter()
            .flat_map(Input::all_runs)
            .filter(|run| self.cut.as_ref().is_none_or(|cut| cut.has(run)))
    }

    /// The events that recorders have evicted from these files, by rule, with the most first. Files that were
    /// deleted whole from the old end are not counted.
    pub fn evicted(&self) -> Vec<Evicted> {
        Evicted::sum(self.own_inputs().iter().filter_map(|input| input.part.as_ref().zip(input.runs.first())))
    }

    fn own_inputs(&self) -> &[Input] {
        &self.inputs[self.share.clone()]
    }

    /// The first file that has `run`.
    pub(crate) fn path_of(&self, run: &Run) -> Option<&Path> {
        self.inputs.iter().find(|input| input.all_runs().any(|own| own.id() == run.id())).map(Input::path)
    }

    pub(crate) fn warn(&self, warning: &Warning) {
        self.options.observer.warning(warning);
    }

    /// Reads all files once, and gives `visit` each item with the run that it belongs to.
    pub(crate) fn pass<E: From<Error>>(
        &self,
        wanted: Wanted,
        manner: Manner,
        mut visit: impl FnMut(&Run, Item) -> Result<(), E>,
    ) -> Result<(), E> {
        // Events keep their numbers, so a pass that looks for them is given every run.
        let cut = self.cut.as_deref().filter(|_| manner.tracks == Tracks::InTurn);
        let narrowed = |run: &Run| cut.map_or_else(|| wanted(run), |cut| cut.narrow(run, wanted(run)?));
        let mut pass = Pass::new(&self.options.csv, &*self.options.observer, &narrowed, manner);
        let inputs = self.own_inputs();
        match cut {
            None => pass.read_all(inputs, &mut visit)?,
            Some(cut) => pass.read_all(inputs, &mut |run, item| {
                let layout = if manner.derives { run.header().layout() } else { run.stored().layout() };
                cut.trim(run, layout, item, |item| visit(run, item))
            })?,
        }
        if manner.measures_markers && pass.omitted.total() > 0 {
            self.omissions_told.call_once(|| self.warn(&Warning::Omitted(pass.omitted)));
        }
        Ok(())
    }

    /// The same files, with an observer that hears of no progress. Several passes at once would garble that.
    pub(crate) fn without_progress(&self) -> Self {
        let options = self.options.clone().observer(WarningsOnly(self.options.observer.clone()));
        Self { options, ..self.clone() }
    }

    /// The error for a pass that lacks rows of `run` which an earlier one had.
    pub(crate) fn changed_under(&self, run: &Run) -> Error {
        Fault::malformed("it was cut short while it was being read")
            .in_file(self.path_of(run).unwrap_or(Path::new("")))
    }

    /// Reads all files without their samples, and then whatever their recorders add. It returns
    /// only on an error, or if there are no files.
    pub(crate) fn follow<E: From<Error>>(
        &self,
        visit: impl FnMut(Followed) -> Result<(), E>,
    ) -> Result<(), E> {
        follow::follow(self.own_inputs(), &self.options.csv, &*self.options.observer, visit)
    }
}
