//! One reading of the files from first to last, which reports its progress and any damage on the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use traceback_eventlog::disk::Place;
use traceback_eventlog::{Item, Note};

use super::damage::{DamageReport, Told};
use super::input::Input;
use super::reader::{CsvPolicy, Parser, Reader};
use super::seam::Seam;
use crate::error::Error;
use crate::observer::{Damage, Observer};
use crate::omitted::Omitted;
use crate::run::Run;

use crate::derived::Widener;
use traceback_eventlog::recording::OfTrack;

const PROGRESS_STEP_BYTES: u64 = 1 << 20;

/// Says which samples of a run a pass needs, if any. The pass may give others too, since all that it can
/// skip is whole blocks of a recording.
pub type Wanted<'a> = &'a dyn Fn(&Run) -> Option<RangeInclusive<u64>>;
pub const ALL_SAMPLES: Wanted = &|_| Some(0..=u64::MAX);
pub const NO_SAMPLES: Wanted = &|_| None;

/// Takes each item, with the run that it belongs to.
pub type Visit<'a, E> = &'a mut dyn FnMut(&Run, Item) -> Result<(), E>;

/// How a pass reads.
#[derive(Clone, Copy)]
pub struct Manner {
    pub tracks: Tracks,
    /// Whether a text log's markers are given their values. That takes memory for a window of rows.
    pub measures_markers: bool,
    /// Whether rows have the derived counters, as [`Run::counters`] says. If not, they are as they were stored.
    pub derives: bool,
    /// Whether only the first row of each block is needed, which takes no unpacking.
    pub skims: bool,
}

/// The order in which a pass gives the tracks of a recording.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracks {
    /// Each wanted one from its start to its end, so that a run is never interrupted by another.
    InTurn,
    /// As the files have them.
    AsTheyCome,
}

impl Manner {
    /// For whoever wants the markers of all tracks.
    pub const EVENTS: Self =
        Self { tracks: Tracks::AsTheyCome, measures_markers: true, derives: false, skims: false };
    /// For whoever wants to know when each block begins.
    pub const BLOCKS: Self = Self { measures_markers: false, skims: true, ..Self::EVENTS };
    pub const SAMPLES: Self =
        Self { tracks: Tracks::InTurn, measures_markers: true, derives: true, skims: false };
    /// For whoever has the events already.
    pub const ROWS: Self = Self { measures_markers: false, ..Self::SAMPLES };
    /// For whoever writes them out again.
    pub const STORED: Self = Self { derives: false, ..Self::SAMPLES };
}

/// The state that lasts from one file to the next.
pub struct Pass<'a> {
    pub csv: &'a CsvPolicy,
    pub observer: &'a dyn Observer,
    wanted: Wanted<'a>,
    manner: Manner,
    /// The track that is being read, or `None` for all.
    track: Option<u16>,
    /// The run of each track's latest header. Items that come before any header are not visited.
    runs: HashMap<u16, Run>,
    widener: Widener,
    /// Whether every sample of that run is wanted.
    wants_all: bool,
    /// The latest file, from which a live one can be read on.
    current: Option<Current>,
    seam: Seam,
    /// What the recorder left out of the runs of which every sample is wanted.
    pub omitted: Omitted,
}

struct Current {
    reader: Reader,
    path: PathBuf,
    /// The path of the file before it.
    earlier_path: PathBuf,
    states_its_part: bool,
}

/// Tells the observer how far a pass has got, and that it has ended, however it ends.
pub struct Progress<'a> {
    observer: &'a dyn Observer,
    /// The offset in the present file up to which the observer has been told.
    reported_offset: u64,
}

impl<'a> Progress<'a> {
    pub fn begin<'i>(observer: &'a dyn Observer, inputs: impl IntoIterator<Item = &'i Input>) -> Self {
        observer.pass_began(inputs.into_iter().map(|input| input.file.handle.bytes).sum());
        Self { observer, reported_offset: 0 }
    }

    fn advance_to(&mut self, offset: u64) {
        if offset > self.reported_offset + PROGRESS_STEP_BYTES {
            self.observer.pass_advanced(offset - self.reported_offset);
            self.reported_offset = offset;
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.observer.pass_ended();
    }
}

impl<'a> Pass<'a> {
    pub fn new(csv: &'a CsvPolicy, observer: &'a dyn Observer, wanted: Wanted<'a>, manner: Manner) -> Self {
        let (seam, omitted) = Default::default();
        Self {
            csv,
            observer,
            wanted,
            manner,
            track: None,
            runs: HashMap::new(),
            widener: Widener::default(),
            wants_all: false,
            current: None,
            seam,
            omitted,
        }
    }

    /// Visits every item of `inputs`.
    pub fn read_all<E: From<Error>>(&mut self, inputs: &[Input], visit: Visit<E>) -> Result<(), E> {
        if self.manner.tracks == Tracks::AsTheyCome
            || inputs.iter().all(|input| input.later_tracks.is_empty())
        {
            return self.read_each(&Vec::from_iter(inputs), visit);
        }
        let mut files_by_track: BTreeMap<u16, Vec<&Input>> = BTreeMap::new();
        for input in inputs {
            let wanted_runs = input.all_runs().filter(|run| (self.wanted)(run).is_some());
            for track in wanted_runs.map(|run| run.header().track_number()).collect::<BTreeSet<u16>>() {
                files_by_track.entry(track).or_default().push(input);
            }
        }
        for (track, files) in files_by_track {
            self.track = Some(track);
            self.current = None;
            self.read_each(&files, visit)?;
        }
        Ok(())
    }

    fn read_each<E: From<Error>>(&mut self, inputs: &[&Input], visit: Visit<E>) -> Result<(), E> {
        let mut progress = Progress::begin(self.observer, inputs.iter().copied());
        for input in inputs {
            self.read_file(input, Some(&mut progress), visit)?;
            self.report_an_abrupt_end(input);
        }
        Ok(())
    }

    /// Goes on to `input`, and visits all that has been written there.
    pub fn read_file<E: From<Error>>(
        &mut self,
        input: &Input,
        mut progress: Option<&mut Progress>,
        visit: Visit<E>,
    ) -> Result<(), E> {
        let earlier = self.current.take();
        let continues = earlier.as_ref().is_some_and(|earlier| self.is_continued(earlier, input));
        let earlier_path = earlier.as_ref().map(|earlier| earlier.path.clone()).unwrap_or_default();
        if self.seam.begin_file(input, continues) {
            DamageReport::new(input.path(), &input.told, self.observer).report_hole_after(&earlier_path);
        }
        let earlier_reader = earlier.filter(|_| continues).map(|earlier| earlier.reader);
        let mut reader = input.open(self.csv, earlier_reader).map_err(|fault| fault.in_file(input.path()))?;
        reader.want_track(if self.manner.tracks == Tracks::InTurn { self.track.or(Some(0)) } else { None });
        if self.manner.skims {
            reader.want_first_rows();
        }
        if !self.manner.measures_markers {
            reader.skip_measuring();
        }
        if let Some(progress) = &mut progress {
            progress.reported_offset = reader.offset();
        }
        let path = input.path().to_owned();
        self.current = Some(Current { reader, path, earlier_path, states_its_part: input.part.is_some() });
        self.read_on(&input.told, progress, visit)
    }

    /// Whether `input` seems to come directly after `earlier`, and only their contents can tell if it does.
    fn is_continued(&self, earlier: &Current, input: &Input) -> bool {
        let (Some(run), Some(next_run)) = (self.runs.get(&0), input.runs.first()) else { return false };
        // A recording of several tracks states its place, unless it is an export.
        if input.follows_a_hole || run.track().is_some() {
            return false;
        }
        if input.is_text_log() {
            let is_text = matches!(earlier.reader.parser, Parser::TextLog(_));
            return is_text && !input.open_at_start.is_empty() && run.device() == next_run.device();
        }
        let are_numbered = earlier.states_its_part || input.part.is_some();
        !are_numbered && earlier.reader.is_closed_recording() && run.is_same_run(next_run)
    }

    /// Says so if `input`, which has just been read, was not finished and no recorder is writing it.
    pub fn report_an_abrupt_end(&self, input: &Input) {
        let Some(Current { reader, path, .. }) = &self.current else { return };
        let is_being_written = || Place::is_claimed(path);
        if let Some(line) = reader.unfinished_line()
            && !is_being_written()
        {
            DamageReport::new(path, &input.told, self.observer).report(Damage(line));
        }
        if matches!(reader.parser, Parser::Recording(_))
            && !reader.is_closed_recording()
            && !is_being_written()
        {
            self.observer.found_unclosed(path);
        }
    }

    /// How many bytes of the latest file have been read.
    pub fn offset(&self) -> u64 {
        self.current.as_ref().map_or(0, |current| current.reader.offset())
    }

    /// Visits the items of the latest file, from where its reader stands to the end of what has been written.
    pub fn read_on<E: From<Error>>(
        &mut self,
        told: &Told,
        mut progress: Option<&mut Progress>,
        visit: Visit<E>,
    ) -> Result<(), E> {
        let Some(Current { reader, path, earlier_path, .. }) = &mut self.current else { return Ok(()) };
        let path: &Path = path;
        let mut damage_report = DamageReport::new(path, told, self.observer);
        damage_report.remark(reader.take_remarks());
        while let Some(OfTrack { track, item }) = reader.read_any().map_err(|fault| fault.in_file(path))? {
            let is_header = matches!(item, Item::Header(_));
            match &item {
                Item::Header(header) => {
                    let earlier = self.runs.insert(track, Run::new(header.clone()));
                    if earlier.is_none_or(|earlier| !earlier.stored().same_run(header)) {
                        self.widener.begin_run();
                    }
                }
                Item::Damage(damage) => damage_report.add(Damage(*damage)),
                Item::Note(Note::Gap(gap)) if self.wants_all => self.omitted.add(gap.cause, gap.rows),
                _ => {}
            }
            // Damage has the track of the record before it, which may be one of a whole file, such as its Part.
            if let Some(run) = self.runs.get(&self.track.unwrap_or(track)) {
                if self.seam.follow(run, &item, self.wants_all) {
                    damage_report.report_hole_after(earlier_path);
                }
                match item {
                    Item::Rows(rows) if self.manner.derives && !run.stored().derived.is_empty() => {
                        visit(run, Item::Rows(self.widener.widen(run.stored(), rows)))?;
                    }
                    item => visit(run, item)?,
                }
                // Each header is asked about, since a file may hold several runs.
                if is_header {
                    let samples = (self.wanted)(run);
                    self.wants_all = samples == Some(0..=u64::MAX) && !self.manner.skims;
                    reader.want_samples(samples);
                }
            }
            if let Some(progress) = &mut progress {
                progress.advance_to(reader.offset());
            }
        }
        damage_report.remark(reader.take_remarks());
        damage_report.report_number();
        Ok(())
    }
}
