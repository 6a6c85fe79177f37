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
//!
//! Nearly all of a device's rows are *regular*: each comes a period after the last, and has every value. Their
//! rises are the very differences that a packed group holds, so such a group is thinned without being unpacked.

use std::ops::Range;

use traceback_rows::{Layout, SAMPLE_WORD, TIME_WORD, Timeline, sample, time_ns, value_word};

use super::extremes::{Differences, Extremes, GREATEST_RISE, Levels, MOST_LEVEL_BITS, MOST_STEP_BITS};
use super::scan::Scan;
use crate::header::Header;
use crate::packing::{Cells, PackedColumn, PackedGroup, Reference, unpack_groups};
use crate::recording::Block;
use crate::window_info::StepColumns;

/// Two readings are a period apart if they miss that by no more than one part in this many.
const PERIOD_TOLERANCE: u64 = 64;

/// The layout of the thinned rows of so many counters.
pub(super) fn thinned_layout(counters: usize) -> Layout {
    Layout::masked(StepColumns::after(counters).samples() + 1)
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
    /// Its value in the row above the present group.
    above_group: u64,
}

/// Where the rows of a group end that are in one step.
struct Piece {
    end: usize,
    last_ns: u64,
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
    /// Room for each column of a group.
    cells: Vec<Cells>,
    /// Room for the steps between a column's levels.
    steps: Vec<u32>,
}

impl Thinner {
    /// For the whole rows that `header` describes, and for what an earlier thinning made of them.
    pub fn new(header: &Header, step_ns: u64) -> Self {
        let column_for =
            |is_gauge| Column { is_gauge, latest: None, extremes: Extremes::NONE, above_group: 0 };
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
            cells: vec![Cells::ZEROS; header.width()],
            steps: Vec::new(),
        }
    }

    /// Takes whole rows, and appends a row to `out` for each step that they end.
    pub fn add_whole(&mut self, rows: &[u64], out: &mut Vec<u64>) {
        for row in self.whole.rows(rows) {
            self.enter_step_at(time_ns(row), self.step_ns, out);
            self.add_row(row);
        }
    }

    /// The same for a packed block of them.
    pub fn add_block(&mut self, block: Block, out: &mut Vec<u64>) {
        let width = self.whole.width();
        // This starts with the latest row, and has room after it for a group that has to be unpacked.
        let mut rows = Vec::new();
        let Some(mut groups) = block.first_row(&mut rows) else { return };
        self.add_whole(&rows, out);
        let mut group = PackedGroup::default();
        while group.read_next(&mut groups, width).is_some() {
            if self.is_regular(&group, &rows) {
                self.add_regular(&group, &mut rows, out);
                continue;
            }
            rows.resize((1 + group.rows) * width, 0);
            if unpack_groups(group.bytes, width, &mut rows).is_some() {
                self.add_whole(&rows[width..], out);
            }
            rows.drain(..group.rows * width);
        }
    }

    /// The same for rows that are thinned already. Their steps are `shortest_ns` long, and are joined but never split.
    pub fn add_thinned(&mut self, rows: &[u64], shortest_ns: u64, out: &mut Vec<u64>) {
        let (layout, at) = (self.thinned, StepColumns::after(self.columns.len()));
        for row in layout.rows(rows) {
            self.enter_step_at(time_ns(row), self.step_ns.max(shortest_ns), out);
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

    fn enter_step_at(&mut self, ns: u64, step_ns: u64, out: &mut Vec<u64>) {
        if !self.step.contains(&ns) {
            self.end_step(out);
            let start = ns / step_ns * step_ns;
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

    /// Whether all rows of `group` are regular, and so is the row `above` it. If so, its times have been spread.
    fn is_regular(&mut self, group: &PackedGroup, above: &[u64]) -> bool {
        let has_no_mask = |word: usize| above[word] == 0 && group.columns[word].constant() == Some(0);
        let is_narrow = |column: &PackedColumn| match column.reference() {
            Reference::RowAbove => column.bits() <= MOST_STEP_BITS,
            Reference::GroupStart => column.bits() <= MOST_LEVEL_BITS,
        };
        let times = &group.columns[TIME_WORD];
        if group.columns[SAMPLE_WORD].constant() != Some(1)
            || times.reference() != Reference::RowAbove
            || !self.whole.mask_words().all(has_no_mask)
            || !group.columns.iter().all(is_narrow)
        {
            return false;
        }
        times.spread(group.rows, &mut self.cells[TIME_WORD]);
        let Scan { lowest, highest, .. } = Scan::of(self.cells[TIME_WORD].of(0..group.rows), 0);
        let is_a_period = |cell: u32| self.is_a_period((times.least() as u64).wrapping_add(cell.into()));
        is_a_period(lowest) && is_a_period(highest)
    }

    /// Does for a regular group what [`Thinner::add_whole`] would. `latest` is the row above it, and becomes its last.
    fn add_regular(&mut self, group: &PackedGroup, latest: &mut [u64], out: &mut Vec<u64>) {
        for (word, column) in self.whole.value_words().zip(&mut self.columns) {
            let packed = &group.columns[word];
            column.above_group = latest[word];
            if packed.constant().is_none_or(|difference| difference != 0 && column.is_gauge) {
                packed.spread(group.rows, &mut self.cells[word]);
            }
        }
        let mut first = 0;
        while first < group.rows {
            let Piece { end, last_ns: ns } = self.enter_piece(group, first, time_ns(latest), out);
            self.add_values(group, first..end, latest);
            let elapsed_ns = self.elapsed_ns.unwrap_or(0).saturating_add(ns.wrapping_sub(time_ns(latest)));
            traceback_rows::stamp(latest, sample(latest) + (end - first) as u64, ns);
            self.remember(self.whole, latest, elapsed_ns);
            first = end;
        }
    }

    /// Enters the step of row `first` of a regular group, and finds how many more rows lie in that.
    fn enter_piece(&mut self, group: &PackedGroup, first: usize, above_ns: u64, out: &mut Vec<u64>) -> Piece {
        let times = &group.columns[TIME_WORD];
        let after = |ns: u64, cell: u32| ns.wrapping_add_signed(times.least()).wrapping_add(cell.into());
        let first_ns = after(above_ns, self.cells[TIME_WORD].of(0..group.rows)[first]);
        self.enter_step_at(first_ns, self.step_ns, out);
        // However they jitter, so many are sure to be in it. Only those after them are looked at one by one.
        let longest_ns = self.timeline.period_ns + self.timeline.period_ns / PERIOD_TOLERANCE;
        let sure = (self.step.end - 1).saturating_sub(first_ns) / longest_ns.max(1);
        let later = self.cells[TIME_WORD].of(first + 1..group.rows);
        let (sure, unsure) = later.split_at(later.len().min(sure as usize));
        let mut piece = Piece { end: first + 1 + sure.len(), last_ns: first_ns };
        Differences { least: times.least(), cells: sure }.of_total(&mut piece.last_ns);
        for &cell in unsure {
            if !self.step.contains(&after(piece.last_ns, cell)) {
                break;
            }
            piece = Piece { end: piece.end + 1, last_ns: after(piece.last_ns, cell) };
        }
        piece
    }

    /// Adds these `rows` of a regular group to the present step, and brings the values of `latest` up to date.
    fn add_values(&mut self, group: &PackedGroup, rows: Range<usize>, latest: &mut [u64]) {
        for (index, column) in self.columns.iter_mut().enumerate() {
            let word = value_word(index);
            let (packed, value) = (&group.columns[word], &mut latest[word]);
            let cells = self.cells[word].of(rows.clone());
            let differences = Differences { least: packed.least(), cells };
            let levels = Levels { floor: column.above_group.wrapping_add_signed(packed.least()), cells };
            let own = match (packed.reference(), packed.constant(), column.is_gauge) {
                (Reference::GroupStart, _, true) => levels.of_gauge(value),
                (Reference::GroupStart, _, false) => levels.of_total(value, &mut self.steps),
                (Reference::RowAbove, Some(0), true) => Extremes::of(*value),
                (Reference::RowAbove, Some(rise), false) => {
                    Extremes::of_steady_total(rise, rows.len(), value)
                }
                (Reference::RowAbove, _, true) => differences.of_gauge(value),
                (Reference::RowAbove, None, false) => differences.of_total(value),
            };
            column.extremes = column.extremes.with(own);
        }
        self.samples += rows.len() as u64;
    }

    fn add_row(&mut self, row: &[u64]) {
        let now_ns = self.elapsed_at(row);
        for index in 0..self.columns.len() {
            let Some(value) = self.whole.value(row, index) else { continue };
            let Column { is_gauge, latest, extremes, .. } = self.columns[index];
            let own = match latest {
                _ if is_gauge => Extremes::of(value),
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
            return Extremes::of(rise);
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
    use crate::recording::BlockEncoder;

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

    /// Rows that are mostly regular, with lost samples, late ones, missing values, resets and leaps.
    fn rough_rows(random: &mut fastrand::Rng) -> Vec<u64> {
        let (mut number, mut total, mut gauge, mut rows) = (0, u64::MAX - 500_000, 0, Vec::new());
        let most_rise = 1 << random.u32(..34);
        let (most_fall, jitter_ns) =
            (if random.bool() { random.u64(..2 * most_rise) } else { 0 }, random.u64(1..3));
        let (below_zero, jumps_about) = (random.u64(..2) * 25, random.u8(..4) == 0);
        for _ in 0..3000 {
            let mut now_and_then = |what: u64| if random.u16(..900) == 0 { what } else { 0 };
            number += 1 + now_and_then(3);
            let (late_ns, mask, is_reset) =
                (now_and_then(60), now_and_then(1) | now_and_then(2), now_and_then(1) > 0);
            total = if is_reset {
                0
            } else {
                total.wrapping_add(random.u64(..most_rise)).wrapping_sub(most_fall)
            };
            gauge = [random.u64(..50).wrapping_sub(below_zero), gauge, gauge.wrapping_add(1)]
                [number as usize / 400 % 3];
            // What the header calls a total may jump about as a gauge does.
            total = if jumps_about { random.u64(..most_rise) } else { total };
            rows.extend([number, number * 100 + late_ns + random.u64(..jitter_ns), total, gauge, mask]);
        }
        rows
    }

    #[test]
    fn packed_rows_come_out_as_they_do_one_at_a_time_and_steps_can_be_joined() {
        for seed in 0..200 {
            let rows = rough_rows(&mut fastrand::Rng::with_seed(seed));
            let wanted = thin(&header(100), 4000, &rows);
            let mut block = BlockEncoder::new(5);
            let mut rest = &rows[..];
            while !rest.is_empty() {
                rest = &rest[block.push(rest)..];
            }
            let (mut thinner, mut thinned) = (Thinner::new(&header(100), 4000), Vec::new());
            thinner.add_block(Block::open(&block.payload(), 5).unwrap(), &mut thinned);
            thinner.end_step(&mut thinned);
            assert_eq!(cells(&thinned), cells(&wanted), "seed {seed}");

            let (mut again, mut joined) = (Thinner::new(&header(100), 4000), Vec::new());
            again.add_thinned(&thin(&header(100), 1000, &rows), 1000, &mut joined);
            again.end_step(&mut joined);
            assert_eq!(cells(&joined), cells(&wanted), "seed {seed}");
        }
    }
}
