//! The levels of a stretch of an excerpt's rows, in memory while they are few, and otherwise in the files.
//!
//! 250 counters at a depth of 50,000 have 50 million levels around an event, which would take 400 MB. Such a
//! *sheet* is let go, and whoever wants its levels has the rows read and measured again: all counters a row at a
//! time to draw them, or some counters at a time to analyse them. The levels are the same either way.

use std::ops::Range;

use traceback_eventlog::Item;

use super::excerpt::Excerpt;
use super::meter::{Meter, Weighted};
use super::stopwatch::Stopwatch;
use super::trace::Trace;
use crate::error::Error;
use crate::files::Manner;
use crate::run::{Counter, Run};

/// A sheet of more levels than this, which take 16 MiB, is let go.
pub(super) const MAX_HELD_LEVELS: usize = 2 << 20;
/// A sheet that was let go is analysed in about so many passes.
const PASSES: usize = 8;
/// But one pass gathers at least and at most so many levels, which take 40 and 256 MiB.
const LEAST_LEVELS_IN_A_PASS: usize = 5 << 20;
const MOST_LEVELS_IN_A_PASS: usize = 32 << 20;

/// Rows that follow each other.
#[derive(Clone)]
pub(super) struct Sheet {
    /// How many of the excerpt's rows come before its first.
    rows_before: usize,
    rows: usize,
    /// For each row in turn, the level of each counter. `None` once it has been let go.
    held: Option<Vec<Weighted>>,
}

impl Sheet {
    pub fn new() -> Self {
        Self { rows_before: 0, rows: 0, held: Some(Vec::new()) }
    }

    /// Adds a row, which has so many of the excerpt's before it.
    pub fn push(&mut self, rows_before: usize, levels: &[Weighted]) {
        if self.rows == 0 {
            self.rows_before = rows_before;
        }
        self.rows += 1;
        self.held.take_if(|held| held.len() + levels.len() > MAX_HELD_LEVELS);
        if let Some(held) = &mut self.held {
            held.extend(levels);
        }
    }
}

/// Why a reading of rows ended before the files did.
enum Stop {
    HasAllRows,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Excerpt {
    /// Gives `take` each counter's trace over the first `rows` rows of `sheet`, in the counters' order.
    pub(super) fn for_each_trace_in(
        &self,
        sheet: &Sheet,
        rows: usize,
        mut take: impl FnMut(&Counter, Trace),
    ) -> Result<(), Error> {
        let rows = rows.min(sheet.rows);
        let mut take_columns = |counters: &[Counter], levels: &[Weighted]| {
            for (column, counter) in counters.iter().enumerate() {
                take(
                    counter,
                    Trace::of(levels.iter().skip(column).step_by(counters.len()).take(rows).copied()),
                );
            }
        };
        if let Some(held) = &sheet.held {
            take_columns(&self.counters, held);
            return Ok(());
        }
        let all_levels = sheet.rows * self.counters.len();
        let levels_in_a_pass =
            all_levels.div_ceil(PASSES).clamp(LEAST_LEVELS_IN_A_PASS, MOST_LEVELS_IN_A_PASS);
        for counters in self.counters.chunks((levels_in_a_pass / rows.max(1)).max(1)) {
            let mut levels = Vec::with_capacity(rows * counters.len());
            self.measure_again(sheet, 0..rows, counters, |_, row| levels.extend_from_slice(row))?;
            take_columns(counters, &levels);
        }
        Ok(())
    }

    /// Gives `take` the index and the levels of each of these rows of `sheet`, which it has.
    pub(super) fn for_each_row_in(
        &self,
        sheet: &Sheet,
        rows: Range<usize>,
        mut take: impl FnMut(usize, &[Weighted]),
    ) -> Result<(), Error> {
        let Some(held) = &sheet.held else { return self.measure_again(sheet, rows, &self.counters, take) };
        let width = self.counters.len();
        rows.for_each(|row| take(row, &held[row * width..][..width]));
        Ok(())
    }

    /// Reads from the excerpt's first row, since a level may rest on a value from any time before it.
    fn measure_again(
        &self,
        sheet: &Sheet,
        rows: Range<usize>,
        counters: &[Counter],
        mut take: impl FnMut(usize, &[Weighted]),
    ) -> Result<(), Error> {
        if rows.is_empty() {
            return Ok(());
        }
        let event = &self.event;
        let samples = event.samples();
        let mut stopwatch = Stopwatch::default();
        let mut meter = Meter::new(counters);
        let mut rows_read = 0;
        let wanted = |run: &Run| run.is_same_run(event.run()).then(|| samples.clone());
        let outcome = self.files.pass(&wanted, Manner::ROWS, |run, item| {
            let Item::Rows(words) = item else { return Ok(()) };
            if !run.is_same_run(event.run()) {
                return Ok(());
            }
            let header = run.header();
            for row in header.layout().rows(words) {
                if rows_read == 0 && traceback_rows::sample(row) < *samples.start() {
                    continue;
                }
                meter.measure(header, row, stopwatch.time(event, header, row).elapsed_ns);
                if rows_read >= sheet.rows_before + rows.start {
                    take(rows_read - sheet.rows_before, &meter.levels);
                }
                rows_read += 1;
                if rows_read == sheet.rows_before + rows.end {
                    return Err(Stop::HasAllRows);
                }
            }
            Ok(())
        });
        match outcome {
            Err(Stop::HasAllRows) => Ok(()),
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) => Err(self.files.changed_under(event.run())),
        }
    }
}
