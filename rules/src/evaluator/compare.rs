//! The exact arithmetic of each test, over the rows of one chunk.
//!
//! The loops use `&` and `|` in place of `&&` and `||`, so that values which hover around a threshold cause
//! no mispredicted branches. They take no notice of missing values: the caller discards those rows.

use traceback_rows::value_word;

use super::chunk::Chunk;
use super::look_back::LookBack;
use super::sets::RowSet;
use super::steps::Steps;
use crate::rate::Span;
use crate::{Condition, Measure, Rate, Test};

/// One condition, and the `inc_gt` steps that it has played on the chunk.
pub(super) struct Comparison {
    pub condition: Condition,
    pub steps: Steps,
}

impl Comparison {
    pub fn new(condition: Condition) -> Self {
        Self { condition, steps: Steps::new(condition.test) }
    }

    /// Those of `rows` that have enough to divide by: a ratio's divisor, or a rate's time. Other tests keep
    /// them all.
    pub fn with_enough_divisor(&self, chunk: &Chunk, back: &LookBack, rows: RowSet) -> RowSet {
        let side = self.condition.side();
        if let Test::RatioAbove { per, min_per, .. } = self.condition.test {
            let enough = back.rows_where(chunk, side, |now, old| {
                let divisor = Rise::between(old, now, per);
                !divisor.fell & (divisor.size >= min_per)
            });
            return rows & enough;
        }
        if self.condition.rate.is_some() {
            let span = self.span(chunk);
            return rows & back.rows_where(chunk, side, |now, old| span.elapsed_ns(old, now).is_some());
        }
        rows
    }

    /// The condition's window as a length of time.
    pub fn span(&self, chunk: &Chunk) -> Span {
        Span::of(self.condition.test.window().unwrap_or(0), chunk.timeline)
    }

    /// Those of the `known` rows that match. It is called once for a chunk, because it moves `inc_gt`'s base.
    pub fn matches(&mut self, chunk: &Chunk, back: &LookBack, known: RowSet) -> RowSet {
        match (self.condition.test, self.condition.rate) {
            (Test::Step, _) => self.steps.play(&self.condition, chunk, known),
            (Test::Changed, _) => self.steps.play_changes(self.condition.column, chunk, known),
            (_, Some(rate)) => known & self.past_rate(chunk, back, rate),
            (_, None) => known & self.past(chunk, back, self.condition.threshold),
        }
    }

    /// The rows whose rise, over the real time that it took, is strictly past `rate`.
    fn past_rate(&self, chunk: &Chunk, back: &LookBack, rate: Rate) -> RowSet {
        let Condition { column, test, .. } = self.condition;
        let seeks_slower = matches!(test, Test::RiseBelow { .. });
        back.rows_where(chunk, self.condition.side(), |now, old| {
            let rise = Rise::between(old, now, column);
            let elapsed_ns = chunk.timeline.elapsed_ns(old, now).unwrap_or(0);
            if seeks_slower {
                rise.fell | rate.is_missed_by(rise.size, elapsed_ns)
            } else {
                !rise.fell & rate.is_passed_by(rise.size, elapsed_ns)
            }
        })
    }

    /// The rows whose measure is strictly past `bound`, in the test's direction.
    pub fn past(&self, chunk: &Chunk, back: &LookBack, bound: u64) -> RowSet {
        let Condition { column, test, .. } = self.condition;
        let side = self.condition.side();
        match test {
            Test::Above => chunk.rows_where(|row| row[value_word(column)] > bound),
            Test::Below => chunk.rows_where(|row| row[value_word(column)] < bound),
            Test::Step | Test::Changed => self.steps.above(bound),
            Test::RiseAbove { .. } => back.rows_where(chunk, side, |now, old| {
                let rise = Rise::between(old, now, column);
                !rise.fell & (rise.size > bound)
            }),
            Test::RiseBelow { .. } => back.rows_where(chunk, side, |now, old| {
                let rise = Rise::between(old, now, column);
                rise.fell | (rise.size < bound)
            }),
            Test::RatioAbove { per, scale, .. } => back.rows_where(chunk, side, |now, old| {
                let rise = Rise::between(old, now, column);
                let divisor = Rise::between(old, now, per);
                // This is `rise / divisor > bound / scale`, multiplied out so that it is exact.
                !rise.fell & (product(rise.size, scale) > product(divisor.size, bound))
            }),
        }
    }

    /// What was compared with the threshold on a `row` that matched, or for a ratio on any that has its values.
    pub fn measure(&self, chunk: &Chunk, back: &LookBack, row: usize) -> Measure {
        let Condition { column, test, .. } = self.condition;
        let now = chunk.row(row);
        match test {
            Test::Above | Test::Below => Measure::whole(now[value_word(column)].into()),
            Test::Step | Test::Changed => Measure::whole(self.steps.size(row).into()),
            Test::RiseAbove { .. } | Test::RiseBelow { .. } | Test::RatioAbove { .. } => {
                let old = back.old_row(chunk, row, self.condition.side());
                self.condition.measure_between(old, now, chunk.timeline)
            }
        }
    }
}

/// How a column changed from one row to another.
struct Rise {
    /// The difference, which has wrapped if the column fell.
    size: u64,
    fell: bool,
}

impl Rise {
    #[inline(always)]
    fn between(old: &[u64], now: &[u64], column: usize) -> Self {
        let (size, fell) = now[value_word(column)].overflowing_sub(old[value_word(column)]);
        Self { size, fell }
    }
}

#[inline(always)]
fn product(one: u64, other: u64) -> u128 {
    u128::from(one) * u128::from(other)
}
