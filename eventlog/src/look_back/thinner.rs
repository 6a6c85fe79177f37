//! Thins rows to one for each step of time, which keeps the step's totals and its extremes.
//!
//! With a period of 1 and a step of 4:
//!
//! ```text
//! time     4    5    6    7  |  8    9    10   11         time   total  least  greatest   gauge  least  greatest  samples
//! total    100  110  190  200|  210  220  230  240   ->   7      200    10     80         5      5      9         4
//! gauge    5    9    5    5  |  5    5    2    5          11     240    10     10         5      2      5         4
//! ```
//!
//! A total's extremes are its rise in one period. Where two readings lie further apart than that, or closer, the rise
//! is scaled: down for the least, and up for the greatest, so that one error in a long gap is still seen. A total that
//! falls has no rise.

use std::ops::Range;

use traceback_rows::{Layout, STAMP_WORDS, Timeline, sample, time_ns, value_word};

use crate::header::Header;
use crate::window_info::StepColumns;

/// Two readings are a period apart if they miss that by no more than one part in this many.
const PERIOD_TOLERANCE: u64 = 64;
/// A larger difference, modulo 2^64, is a fall.
const GREATEST_RISE: u64 = i64::MAX as u64;

/// The layout of the thinned rows of so many counters.
pub(super) fn thinned_layout(counters: usize) -> Layout {
    Layout::masked(StepColumns::after(counters).samples() + 1)
}

#[derive(Clone, Copy)]
struct Extremes {
    least: u64,
    greatest: u64,
}

impl Extremes {
    const NONE: Self = Self { least: u64::MAX, greatest: 0 };

    #[inline]
    fn of(levels: impl Iterator<Item = u64>) -> Self {
        levels.fold(Self::NONE, |so_far, level| so_far.with(Self { least: level, greatest: level }))
    }

    #[inline]
    fn with(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }
}

/// A counter's latest value, which a missing one does not replace.
#[derive(Clone, Copy)]
struct Reading {
    value: u64,
    /// When it was read, on the scale of [`Thinner::elapsed_ns`].
    at_ns: u64,
}

struct Column {
    is_gauge: bool,
    latest: Option<Reading>,
    /// Those of the present step.
    extremes: Extremes,
}

pub(super) struct Thinner {
    whole: Layout,
    thinned: Layout,
    timeline: Timeline,
    step_ns: u64,
    columns: Vec<Column>,
    /// The times of the present step. It is empty if none is under way.
    step: Range<u64>,
    /// How many samples that has had.
    samples: u64,
    /// The latest sample, as a thinned row whose extremes are not filled in yet.
    row: Vec<u64>,
    /// The time from the first sample to the latest, if there has been any. Setting a clock does not change it.
    elapsed_ns: Option<u64>,
}

impl Thinner {
    /// For the whole rows that `header` describes, and for what an earlier thinning made of them.
    pub fn new(header: &Header, step_ns: u64) -> Self {
        let column_for = |is_gauge| Column { is_gauge, latest: None, extremes: Extremes::NONE };
        let thinned = thinned_layout(header.counters.len());
        Self {
            whole: header.layout(),
            thinned,
            timeline: header.timeline(),
            step_ns: step_ns.max(1),
            columns: header.counters.iter().map(|counter| column_for(counter.gauge == Some(true))).collect(),
            step: 0..0,
            samples: 0,
            row: vec![0; thinned.width()],
            elapsed_ns: None,
        }
    }

    /// Takes whole rows, and appends a row to `out` for each step that they end.
    pub fn add_whole(&mut self, mut rows: &[u64], out: &mut Vec<u64>) {
        let width = self.whole.width();
        while rows.len() >= width {
            self.enter_step_of(rows, self.step_ns, out);
            let (now, later) = rows.split_at(self.count_regular(rows) * width);
            if now.is_empty() {
                self.add_any_row(&rows[..width]);
                rows = &rows[width..];
            } else {
                self.add_regular(now);
                rows = later;
            }
        }
    }

    /// The same for rows that are thinned already. Their steps are `shortest_ns` long, and are joined but never split.
    pub fn add_thinned(&mut self, rows: &[u64], shortest_ns: u64, out: &mut Vec<u64>) {
        let (layout, at) = (self.thinned, StepColumns::after(self.columns.len()));
        for row in layout.rows(rows) {
            self.enter_step_of(row, self.step_ns.max(shortest_ns), out);
            for (index, column) in self.columns.iter_mut().enumerate() {
                let (least, greatest) =
                    (layout.value(row, at.least(index)), layout.value(row, at.greatest(index)));
                if let (Some(least), Some(greatest)) = (least, greatest) {
                    column.extremes = column.extremes.with(Extremes { least, greatest });
                }
            }
            self.samples += layout.value(row, at.samples()).unwrap_or(1);
            self.remember(layout, row, self.elapsed_at(row));
        }
    }

    /// Appends the row of the step under way, if there is one.
    pub fn end_step(&mut self, out: &mut Vec<u64>) {
        self.step = 0..0;
        if self.samples == 0 {
            return;
        }
        let (layout, at) = (self.thinned, StepColumns::after(self.columns.len()));
        for (index, column) in self.columns.iter_mut().enumerate() {
            let Extremes { least, greatest } = std::mem::replace(&mut column.extremes, Extremes::NONE);
            if least <= greatest {
                layout.set_value(&mut self.row, at.least(index), least);
                layout.set_value(&mut self.row, at.greatest(index), greatest);
            } else {
                layout.set_missing(&mut self.row, at.least(index));
                layout.set_missing(&mut self.row, at.greatest(index));
            }
        }
        layout.set_value(&mut self.row, at.samples(), std::mem::take(&mut self.samples));
        out.extend_from_slice(&self.row);
    }

    fn enter_step_of(&mut self, row: &[u64], step_ns: u64, out: &mut Vec<u64>) {
        if !self.step.contains(&time_ns(row)) {
            self.end_step(out);
            let start = time_ns(row) / step_ns * step_ns;
            self.step = start..start.saturating_add(step_ns);
        }
    }

    fn is_a_period(&self, elapsed_ns: u64) -> bool {
        elapsed_ns.abs_diff(self.timeline.period_ns) <= self.timeline.period_ns / PERIOD_TOLERANCE
    }

    /// The time from the first sample to `row`, which is the next.
    fn elapsed_at(&self, row: &[u64]) -> u64 {
        let Some(so_far) = self.elapsed_ns else { return 0 };
        so_far.saturating_add(self.timeline.elapsed_ns(&self.row, row).unwrap_or(self.timeline.period_ns))
    }

    /// How many of the first rows are *regular*: in the present step, and a period after a sample that has every
    /// value, as they have themselves. Nearly all rows of a device are.
    fn count_regular(&self, rows: &[u64]) -> usize {
        let is_fresh = |column: &Column| column.latest.is_some_and(|it| Some(it.at_ns) == self.elapsed_ns);
        if !self.columns.iter().all(is_fresh) {
            return 0;
        }
        let mut earlier = &self.row[..STAMP_WORDS];
        let is_regular = |row: &&'_ [u64], earlier: &[u64]| {
            self.step.contains(&time_ns(row))
                && sample(row).wrapping_sub(sample(earlier)) == 1
                && self.is_a_period(time_ns(row).wrapping_sub(time_ns(earlier)))
                && row[self.whole.mask_words()].iter().all(|&mask| mask == 0)
        };
        self.whole.rows(rows).take_while(|row| is_regular(row, std::mem::replace(&mut earlier, row))).count()
    }

    /// Does for regular rows what [`Thinner::add_any_row`] would, a column at a time.
    fn add_regular(&mut self, rows: &[u64]) {
        let width = self.whole.width();
        for (index, column) in self.columns.iter_mut().enumerate() {
            let values = rows.chunks_exact(width).map(|row| row[value_word(index)]);
            let mut above = column.latest.map_or(0, |latest| latest.value);
            let extremes = if column.is_gauge {
                Extremes::of(values)
            } else {
                let rises = values.map(move |value| value.wrapping_sub(std::mem::replace(&mut above, value)));
                // Falls are rare, so they are looked for only if one turns out to be there.
                match Extremes::of(rises.clone()) {
                    all if all.greatest <= GREATEST_RISE => all,
                    _ => Extremes::of(rises.filter(|&rise| rise <= GREATEST_RISE)),
                }
            };
            column.extremes = column.extremes.with(extremes);
        }
        self.samples += (rows.len() / width) as u64;
        let last = &rows[rows.len() - width..];
        let elapsed_ns =
            self.elapsed_ns.unwrap_or(0).saturating_add(time_ns(last).wrapping_sub(time_ns(&self.row)));
        self.remember(self.whole, last, elapsed_ns);
    }

    fn add_any_row(&mut self, row: &[u64]) {
        let now_ns = self.elapsed_at(row);
        for index in 0..self.columns.len() {
            let Some(value) = self.whole.value(row, index) else { continue };
            let Column { is_gauge, latest, extremes } = self.columns[index];
            let own = match latest {
                _ if is_gauge => Extremes { least: value, greatest: value },
                Some(latest) => self.in_one_period(value.wrapping_sub(latest.value), now_ns - latest.at_ns),
                None => Extremes::NONE,
            };
            self.columns[index].extremes = extremes.with(own);
        }
        self.samples += 1;
        self.remember(self.whole, row, now_ns);
    }

    fn in_one_period(&self, rise: u64, elapsed_ns: u64) -> Extremes {
        if rise > GREATEST_RISE {
            return Extremes::NONE;
        }
        if rise == 0 || self.is_a_period(elapsed_ns) {
            return Extremes { least: rise, greatest: rise };
        }
        let (product, divisor) =
            (u128::from(rise) * u128::from(self.timeline.period_ns), elapsed_ns.max(1).into());
        let narrow = |wide: u128| u64::try_from(wide).unwrap_or(u64::MAX);
        Extremes { least: narrow(product / divisor), greatest: narrow(product.div_ceil(divisor)) }
    }

    /// Makes `row`, which has this `layout`, the latest sample.
    fn remember(&mut self, layout: Layout, row: &[u64], elapsed_ns: u64) {
        self.elapsed_ns = Some(elapsed_ns);
        traceback_rows::stamp(&mut self.row, sample(row), time_ns(row));
        for (index, column) in self.columns.iter_mut().enumerate() {
            match layout.value(row, index) {
                Some(value) => {
                    column.latest = Some(Reading { value, at_ns: elapsed_ns });
                    self.thinned.set_value(&mut self.row, index, value);
                }
                None => self.thinned.set_missing(&mut self.row, index),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::header::CounterInfo;

    fn header(period_ns: u64) -> Header {
        let gauge = CounterInfo { gauge: Some(true), ..CounterInfo::default() };
        Header { period_ns, masked: true, counters: vec![CounterInfo::default(), gauge], ..Header::default() }
    }

    /// Each row's time and then its columns, with `None` for those that are missing.
    fn cells(rows: &[u64]) -> Vec<Vec<Option<u64>>> {
        let layout = thinned_layout(2);
        let values = |row| (0..7).map(move |column| layout.value(row, column));
        layout.rows(rows).map(|row| [Some(time_ns(row))].into_iter().chain(values(row)).collect()).collect()
    }

    fn thin(header: &Header, step_ns: u64, rows: &[u64]) -> Vec<u64> {
        let (mut thinner, mut out) = (Thinner::new(header, step_ns), Vec::new());
        thinner.add_whole(rows, &mut out);
        thinner.end_step(&mut out);
        out
    }

    #[test]
    fn the_example_thins_as_it_says() {
        let (totals, gauges) = ([100, 110, 190, 200, 210, 220, 230, 240], [5, 9, 5, 5, 5, 5, 2, 5]);
        let rows: Vec<u64> = (0..8).flat_map(|n| [n as u64, n as u64 + 4, totals[n], gauges[n], 0]).collect();
        let wanted = [[7, 200, 5, 10, 5, 80, 9, 4], [11, 240, 5, 10, 2, 10, 5, 4]];
        assert_eq!(cells(&thin(&header(1), 4, &rows)), wanted.map(|row| row.map(Some).to_vec()));
    }

    #[test]
    fn one_count_in_a_gap_is_seen_and_a_reset_is_no_rise() {
        let rows = [[0, 0, 50, 0, 0b10], [5, 500, 51, 0, 0b10], [6, 600, 3, 0, 0b10]].concat();
        let thinned = cells(&thin(&header(100), 1000, &rows));
        assert_eq!(thinned, [[Some(600), Some(3), None, Some(0), None, Some(1), None, Some(3)]]);
    }

    /// Rows that are mostly regular, with lost samples, late ones, missing values and resets.
    fn rough_rows(random: &mut fastrand::Rng) -> Vec<u64> {
        let (mut number, mut total, mut rows) = (0, 0, Vec::new());
        for _ in 0..600 {
            let mut now_and_then = |what: u64| if random.u8(..40) == 0 { what } else { 0 };
            number += 1 + now_and_then(3);
            let (late_ns, mask, is_reset) =
                (now_and_then(60), now_and_then(1) | now_and_then(2), now_and_then(1) > 0);
            total = if is_reset { 0 } else { total + random.u64(..1000) };
            rows.extend([number, number * 100 + late_ns, total, random.u64(..50), mask]);
        }
        rows
    }

    #[test]
    fn regular_rows_come_out_as_they_do_one_at_a_time_and_steps_can_be_joined() {
        for seed in 0..50 {
            let rows = rough_rows(&mut fastrand::Rng::with_seed(seed));
            let (mut plain, mut wanted) = (Thinner::new(&header(100), 4000), Vec::new());
            for row in rows.chunks(5) {
                plain.enter_step_of(row, 4000, &mut wanted);
                plain.add_any_row(row);
            }
            plain.end_step(&mut wanted);
            assert_eq!(cells(&thin(&header(100), 4000, &rows)), cells(&wanted), "seed {seed}");

            let (mut again, mut joined) = (Thinner::new(&header(100), 4000), Vec::new());
            again.add_thinned(&thin(&header(100), 1000, &rows), 1000, &mut joined);
            again.end_step(&mut joined);
            assert_eq!(cells(&joined), cells(&wanted), "seed {seed}");
        }
    }
}
