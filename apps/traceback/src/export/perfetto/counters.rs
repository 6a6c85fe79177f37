//! Samples as counter tracks.
//!
//! Perfetto draws a value from its point until the next, and has no way to say that one is unknown. So a rate's point is at
//! the start of its time, a point is written only where the value changes, and slices mark what is unknown.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use anyhow::Result;
use traceback_read::{Run, Sample};

use super::trace::{Level, Shape, Trace, TrackId};
use crate::export::table::{Cell, Column, STAMP_COLUMNS, TableWriter};

const NO_SAMPLES: &str = "no samples";
const NO_VALUE: &str = "no value";

/// What makes a run's track the same as one of a later run.
#[derive(PartialEq, Eq, Hash)]
struct StreamKey {
    device: TrackId,
    sources: String,
    period_ns: u64,
}

/// Where a stream's tracks go.
#[derive(Clone, Copy)]
struct Place {
    device: TrackId,
    stream: usize,
}

/// One source's samples on one device, in order of time.
struct Stream {
    place: Place,
    /// The name of the track that marks its gaps.
    gaps_name: String,
    latest: Option<Stamp>,
    /// One for each column that has had a value.
    lines: Vec<Option<Line>>,
}

#[derive(Clone, Copy)]
struct Stamp {
    /// Runs are numbered as they come.
    run: usize,
    number: u64,
    utc_ns: u64,
}

/// One counter's track.
struct Line {
    track: TrackId,
    level: Level,
    /// The time of its latest point, and that of its latest value.
    point_ns: u64,
    known_ns: u64,
    is_missing: bool,
}

#[derive(Clone, Copy)]
struct RunPlace {
    run: usize,
    stream: usize,
}

pub struct Counters<'a> {
    trace: Trace<'a>,
    columns: &'a [Column],
    streams: Vec<Stream>,
    stream_places: HashMap<StreamKey, Vec<usize>>,
    /// By the runs' IDs.
    run_places: HashMap<String, RunPlace>,
    /// `None` until the run has had a sample.
    current: Option<RunPlace>,
    has_overlaps: bool,
    has_unknown_clocks: bool,
}

impl<'a> Counters<'a> {
    pub fn new(trace: Trace<'a>, columns: &'a [Column]) -> Self {
        Self {
            trace,
            columns,
            streams: Vec::new(),
            stream_places: HashMap::new(),
            run_places: HashMap::new(),
            current: None,
            has_overlaps: false,
            has_unknown_clocks: false,
        }
    }

    /// The stream for a run whose first sample is at `utc_ns`. That is the one of an earlier run, if it has ended by then.
    fn stream_for(&mut self, run: &Run, utc_ns: u64) -> io::Result<usize> {
        let device = self.trace.device_of(run)?;
        let key = StreamKey { device, sources: run.sources(), period_ns: run.period_ns() };
        let places = self.stream_places.entry(key).or_default();
        let has_ended =
            |&&place: &&usize| self.streams[place].latest.is_none_or(|latest| latest.utc_ns < utc_ns);
        if let Some(&place) = places.iter().find(has_ended) {
            return Ok(place);
        }
        self.has_overlaps |= !places.is_empty();
        places.push(self.streams.len());
        let lines = self.columns.iter().map(|_| None).collect();
        let gaps_name = format!("{NO_SAMPLES}: {}", run.sources());
        self.streams.push(Stream {
            place: Place { device, stream: self.streams.len() },
            gaps_name,
            latest: None,
            lines,
        });
        Ok(self.streams.len() - 1)
    }

    fn place_of(&mut self, run: &Run, utc_ns: u64) -> io::Result<RunPlace> {
        if let Some(place) = self.current {
            return Ok(place);
        }
        let place = RunPlace { run: self.run_places.len(), stream: self.stream_for(run, utc_ns)? };
        self.run_places.insert(run.id().to_owned(), place);
        self.current = Some(place);
        Ok(place)
    }
}

impl TableWriter for Counters<'_> {
    fn set_run(&mut self, run: &Run) -> Result<()> {
        self.current = self.run_places.get(run.id()).copied();
        Ok(())
    }

    fn write_row(&mut self, sample: Sample, cells: &[Cell]) -> Result<()> {
        let clock = sample.clock();
        self.has_unknown_clocks |= !clock.is_known();
        let utc_ns = clock.to_utc_ns(sample.time_ns());
        let place = self.place_of(sample.run(), utc_ns)?;
        let now = Stamp { run: place.run, number: sample.number(), utc_ns };
        let stream = &mut self.streams[place.stream];
        let before = stream.latest.replace(now).unwrap_or(now);
        let follows_a_gap =
            now.run != before.run || now.number.saturating_sub(before.number) > sample.thinned().unwrap_or(1);
        if follows_a_gap && before.utc_ns < now.utc_ns {
            mark(&mut self.trace, stream.place, &stream.gaps_name, NO_SAMPLES, before.utc_ns..now.utc_ns)?;
        }
        for ((column, line), cell) in
            self.columns.iter().zip(&mut stream.lines).zip(&cells[STAMP_COLUMNS.len()..])
        {
            let mut pen = Pen { trace: &mut self.trace, place: stream.place, column };
            match *cell {
                Cell::Value(value) => pen.draw(line, whole(value), now.utc_ns..now.utc_ns)?,
                Cell::Rate(rate) => pen.draw(line, Level::Real(rate), before.utc_ns..now.utc_ns)?,
                // No rate is known across a long gap, which is marked already.
                Cell::Empty if follows_a_gap && column.is_rate => {}
                Cell::Empty => line.iter_mut().for_each(|line| line.is_missing = true),
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        for stream in &mut self.streams {
            let end_ns = stream.latest.map_or(0, |latest| latest.utc_ns);
            for (column, line) in self.columns.iter().zip(&mut stream.lines) {
                if let Some(line) = line {
                    Pen { trace: &mut self.trace, place: stream.place, column }.lift(line, end_ns)?;
                }
            }
        }
        if self.has_overlaps {
            tracing::warn!(
                "some files cover the same time under the same host and device, so each has tracks of its own"
            );
        }
        if self.has_unknown_clocks {
            tracing::warn!("the clock of some samples is unknown, so their times may not be UTC");
        }
        Ok(self.trace.finish()?)
    }
}

/// Draws one column's line.
struct Pen<'a, 'files> {
    trace: &'a mut Trace<'files>,
    place: Place,
    column: &'a Column,
}

impl Pen<'_, '_> {
    /// Says that the counter had `level` for this time.
    fn draw(&mut self, line: &mut Option<Line>, level: Level, utc_ns: Range<u64>) -> io::Result<()> {
        let track = match line {
            Some(line) if line.level == level && !line.is_missing => {
                line.known_ns = utc_ns.end;
                return Ok(());
            }
            Some(line) if line.is_missing => {
                self.mark_missing(line.known_ns..utc_ns.start)?;
                line.track
            }
            Some(line) => line.track,
            None => {
                let unit = self
                    .column
                    .unit
                    .clone()
                    .unwrap_or_else(|| if self.column.is_rate { "/s" } else { "" }.into());
                let shape = Shape::Counter { unit, stream: self.place.stream };
                self.trace.track(Some(self.place.device), &self.column.name, shape)?
            }
        };
        *line = Some(Line { track, level, point_ns: utc_ns.start, known_ns: utc_ns.end, is_missing: false });
        self.trace.point(track, utc_ns.start, level)
    }

    /// Ends the line of a stream whose last sample was at `end_ns`. A last point shows how far its level is known.
    fn lift(&mut self, line: &Line, end_ns: u64) -> io::Result<()> {
        if line.is_missing {
            self.mark_missing(line.known_ns..end_ns)?;
        }
        if line.point_ns < line.known_ns {
            self.trace.point(line.track, line.known_ns, line.level)?;
        }
        Ok(())
    }

    fn mark_missing(&mut self, utc_ns: Range<u64>) -> io::Result<()> {
        mark(self.trace, self.place, &format!("{NO_VALUE}: {}", self.column.name), NO_VALUE, utc_ns)
    }
}

fn mark(trace: &mut Trace, place: Place, track_name: &str, name: &str, utc_ns: Range<u64>) -> io::Result<()> {
    let track = trace.track(Some(place.device), track_name, Shape::Slices { lane: place.stream })?;
    trace.slice(track, name, utc_ns, Vec::new())
}

fn whole(value: u64) -> Level {
    i64::try_from(value).map_or(Level::Real(value as f64), Level::Whole)
}
