//! Finds the row that lies one window before another, which is where a rise starts.
//!
//! A window counts sample numbers, not rows, so the wanted sample may be one that was lost. With a window
//! of 4 and these rows, sample 9 looks back to sample 5:
//!
//! ```text
//! position   0   1   2       3   4   5
//! sample     2   3   4  gap  7   8   9
//!                    ^       ^
//!              earlier       later
//! ```
//!
//! A test of a raw count takes the side on which a gap cannot cause a false match. A test of a rate divides by
//! the real time, and takes the earlier side, so that it never judges less than a window. The evaluator and
//! [`Condition::measure_newest`] both look rows up here, so a reader sees what the recorder saw.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use traceback_rows::{Layout, Timeline, value_word};

use crate::rate::Span;
use crate::{Condition, Measure, Test};

/// The side of a gap from which a rise starts, when the wanted sample was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    /// The last row before the gap, which makes the window longer and a total's rise larger.
    Earlier,
    /// The first row after the gap, which makes the window shorter and a total's rise smaller.
    Later,
}

impl Condition {
    /// The side of a gap from which its rise starts.
    #[inline(always)]
    pub(crate) fn side(&self) -> Side {
        if self.rate.is_some() || matches!(self.test, Test::RiseBelow { .. }) {
            Side::Earlier
        } else {
            Side::Later
        }
    }

    /// What a test with a window measures from the row `old` to the row `now`, which both have its values.
    #[inline]
    pub(crate) fn measure_between(&self, old: &[u64], now: &[u64], timeline: Timeline) -> Measure {
        let rise = |column| i128::from(now[value_word(column)]) - i128::from(old[value_word(column)]);
        let mut measure = Measure::whole(rise(self.column));
        match self.test {
            Test::RatioAbove { per, .. } => measure.per = u64::try_from(rise(per)).unwrap_or(0),
            Test::RiseAbove { window } | Test::RiseBelow { window } => {
                let nominal_ns = Span::of(window, timeline).nominal_ns;
                let elapsed_ns = timeline.elapsed_ns(old, now);
                measure.elapsed_ns = elapsed_ns.filter(|&elapsed_ns| elapsed_ns != nominal_ns).unwrap_or(0);
            }
            Test::Above | Test::Below | Test::Step | Test::Changed => {}
        }
        measure
    }
}

/// The nearest rows on either side of a wanted sample. They are one row if that sample is present.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Neighbours {
    pub earlier: usize,
    pub later: usize,
}

impl Neighbours {
    /// Searches `positions`, whose sample numbers `sample_at` gives, for the sample `wanted`.
    /// Where a side has no row, the nearer end of `positions` stands in for it.
    #[inline]
    pub fn find(wanted: u64, positions: RangeInclusive<usize>, sample_at: impl Fn(usize) -> u64) -> Self {
        let last = *positions.end();
        let earlier = last_at_most(wanted, positions, &sample_at);
        let later = if sample_at(earlier) >= wanted { earlier } else { last.min(earlier + 1) };
        Self { earlier, later }
    }

    #[inline(always)]
    pub fn on(self, side: Side) -> usize {
        match side {
            Side::Earlier => self.earlier,
            Side::Later => self.later,
        }
    }
}

/// The last of `positions` whose sample is at most `wanted`, or the first of them if there is none.
///
/// The search gallops from the front. The answer is nearly always the next row, and a gap of any size costs
/// only a logarithm.
#[inline]
fn last_at_most(wanted: u64, positions: RangeInclusive<usize>, sample_at: impl Fn(usize) -> u64) -> usize {
    let (mut low, mut high) = positions.into_inner();
    let mut stride = 1;
    while low < high {
        let guess = low + stride.min((high - low).div_ceil(2));
        match sample_at(guess).cmp(&wanted) {
            Ordering::Less => {
                low = guess;
                stride *= 2;
            }
            Ordering::Equal => return guess,
            Ordering::Greater => high = guess - 1,
        }
    }
    low
}

/// The latest rows of a track, oldest first. Their sample numbers rise from row to row.
pub trait History {
    /// How many rows there are.
    fn count(&self) -> usize;
    /// The whole row at `index`, which is below [`History::count`].
    fn row(&self, index: usize) -> &[u64];
}

impl Condition {
    /// What this condition compares with its threshold on the newest row of `history`.
    ///
    /// For `inc_gt`, whose base only an evaluator knows, that is the last step. The result is `None` if a
    /// value is missing, if there is no row for the rise to start from, or if a ratio's divisor has not
    /// risen enough.
    pub fn measure_newest(
        &self,
        layout: Layout,
        timeline: Timeline,
        history: &impl History,
    ) -> Option<Measure> {
        let newest = history.count().checked_sub(1)?;
        let value = |index: usize, column: usize| layout.value(history.row(index), column).map(i128::from);
        let start = match self.test {
            Test::Above | Test::Below | Test::Changed => {
                return Some(Measure::whole(value(newest, self.column)?));
            }
            Test::Step => newest.checked_sub(1)?,
            Test::RiseAbove { window } | Test::RiseBelow { window } | Test::RatioAbove { window, .. } => {
                window_start(history, newest, window, self.side())?
            }
        };
        for column in [Some(self.column), self.test.divisor()].into_iter().flatten() {
            value(start, column)?;
            value(newest, column)?;
        }
        let measure = self.measure_between(history.row(start), history.row(newest), timeline);
        match self.test {
            Test::RatioAbove { min_per, .. } if measure.per < min_per => None,
            _ => Some(measure),
        }
    }
}

/// The index of the row one window before the row at `newest`, if `history` has one on that side.
fn window_start(history: &impl History, newest: usize, window: u64, side: Side) -> Option<usize> {
    let sample_at = |index: usize| traceback_rows::sample(history.row(index));
    // Lost samples only bring the wanted one fewer rows back, so the search need start no earlier than this.
    let furthest = newest.saturating_sub(usize::try_from(window).unwrap_or(usize::MAX));
    let wanted = sample_at(newest).saturating_sub(window);
    let start = Neighbours::find(wanted, furthest..=newest, sample_at).on(side);
    let spans_the_window = sample_at(newest).saturating_sub(sample_at(start)) >= window;
    if side == Side::Earlier && !spans_the_window {
        return None;
    }
    Some(start)
}
