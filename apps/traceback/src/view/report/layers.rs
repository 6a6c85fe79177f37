//! Reads the samples once, into the points of every chart. A *layer* is one track's points over one window. Each point
//! has a counter's least, mean and greatest level, so no spike is lost.

use std::collections::BTreeMap;
use std::ops::Range;

use traceback_read::{Counter, Entry, Error, Files, Run, Sample, Timing};

use super::grid::Grid;
use super::tracks::{Tracks, divisor};

/// A step of this many periods has lost samples in it, and is drawn as a gap.
const PERIODS_IN_A_GAP: u64 = 4;

#[derive(Clone)]
pub struct Layer {
    pub track: usize,
    window: Range<u64>,
    grid: Grid,
    /// For each point, the time that its samples cover. It is empty until the layer has any.
    pub times: Vec<Range<u64>>,
    /// For each point, one for each counter.
    pub cells: Vec<Cell>,
    /// The step of its thinned samples, if it has any.
    pub thinned_step_ns: Option<u64>,
    latest_point: usize,
}

/// One counter's levels in one point. With no weight, it has none.
#[derive(Clone, Copy)]
pub struct Cell {
    pub low: f32,
    pub high: f32,
    sum: f64,
    weight: f64,
}

impl Cell {
    const EMPTY: Self = Self { low: f32::NAN, high: f32::NAN, sum: 0.0, weight: 0.0 };

    fn new(level: f64, weight: f64) -> Self {
        Self { low: level as f32, high: level as f32, sum: level * weight, weight }
    }

    pub fn mean(&self) -> f32 {
        (self.sum / self.weight) as f32
    }

    #[inline]
    fn merge(&mut self, other: &Self) {
        *self = Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            sum: self.sum + other.sum,
            weight: self.weight + other.weight,
        };
    }
}

impl Layer {
    pub fn new(track: usize, window: Range<u64>, grid: Grid) -> Self {
        Self {
            track,
            window,
            grid,
            times: Vec::new(),
            cells: Vec::new(),
            thinned_step_ns: None,
            latest_point: 0,
        }
    }

    fn add(&mut self, times: &Range<u64>, levels: &[Cell], thinned_step_ns: Option<u64>) {
        let Some(point) = self.grid.point_of(times.end, self.latest_point) else { return };
        if self.times.is_empty() {
            self.times = vec![0..0; self.grid.points()];
            self.cells = vec![Cell::EMPTY; self.grid.points() * levels.len()];
        }
        self.latest_point = point;
        self.thinned_step_ns = self.thinned_step_ns.or(thinned_step_ns);
        self.add_to_point(point, times, levels);
    }

    #[inline]
    fn add_to_point(&mut self, point: usize, times: &Range<u64>, levels: &[Cell]) {
        let known = &mut self.times[point];
        *known = if known.end == 0 {
            times.clone()
        } else {
            known.start.min(times.start)..known.end.max(times.end)
        };
        self.cells[point * levels.len()..].iter_mut().zip(levels).for_each(|(cell, level)| cell.merge(level));
    }

    /// Takes in a copy of itself that was filled from other samples.
    fn merge(&mut self, copy: Self) {
        if self.times.is_empty() {
            *self = copy;
            return;
        }
        self.thinned_step_ns = self.thinned_step_ns.or(copy.thinned_step_ns);
        let counters = copy.cells.len() / copy.times.len().max(1);
        for (point, times) in copy.times.iter().enumerate().filter(|(_, times)| times.end > 0) {
            self.add_to_point(point, times, &copy.cells[point * counters..][..counters]);
        }
    }
}

/// Follows one run, and works out each counter's level in each step.
struct Meter {
    run: Run,
    offset_ns: i64,
    divisors: Vec<Option<usize>>,
    latest: Option<Latest>,
    values: Vec<Option<u64>>,
    rises: Vec<Option<f64>>,
    levels: Vec<Cell>,
    track: usize,
    /// Of its track's layers, those before `next` have begun, and `open` have not ended.
    next: usize,
    open: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Latest {
    number: u64,
    time_ns: u64,
}

impl Meter {
    fn new(run: &Run, offset_ns: i64, track: usize) -> Self {
        let counters = run.counters().len();
        Self {
            run: run.clone(),
            offset_ns,
            divisors: run
                .counters()
                .iter()
                .map(|counter| divisor(run, counter).map(Counter::index))
                .collect(),
            latest: None,
            values: vec![None; counters],
            rises: vec![None; counters],
            levels: vec![Cell::EMPTY; counters],
            track,
            next: 0,
            open: Vec::new(),
        }
    }

    /// `layers` are those of its track, by the starts of their windows.
    fn add(&mut self, sample: &Sample, layers: &mut [Layer]) {
        let now_ns =
            sample.clock().to_utc_ns(sample.time_ns()).saturating_add_signed(self.offset_ns.saturating_neg());
        let latest = self.latest.replace(Latest { number: sample.number(), time_ns: now_ns });
        if latest.is_some_and(|latest| now_ns < latest.time_ns) {
            // The clock was set back, so windows that had ended may begin again.
            (self.next, self.open) = (0, Vec::new());
        }
        while layers.get(self.next).is_some_and(|layer| layer.window.start <= now_ns) {
            self.open.push(self.next);
            self.next += 1;
        }
        self.open.retain(|&index| now_ns <= layers[index].window.end);

        let follows = |latest: &Latest| {
            let steps =
                sample.number().saturating_sub(latest.number).saturating_sub(sample.thinned().unwrap_or(1));
            latest.time_ns < now_ns && (steps < PERIODS_IN_A_GAP || self.run.timing() != Timing::Paced)
        };
        let step_ns = latest.filter(follows).map(|latest| now_ns - latest.time_ns);
        for (index, counter) in sample.run().counters().iter().enumerate() {
            let earlier = std::mem::replace(&mut self.values[index], sample.value(counter));
            self.rises[index] = self.values[index]
                .zip(earlier)
                .and_then(|(value, earlier)| value.checked_sub(earlier))
                .map(|rise| rise as f64);
        }
        if self.open.is_empty() {
            return;
        }
        for counter in sample.run().counters() {
            self.levels[counter.index()] = self.level(sample, counter, step_ns).unwrap_or(Cell::EMPTY);
        }
        let times = now_ns.saturating_sub(step_ns.unwrap_or(self.run.period_ns()))..now_ns;
        let thinned_step_ns = sample.thinned().and_then(|_| self.run.thinned_step_ns());
        self.open.iter().for_each(|&index| layers[index].add(&times, &self.levels, thinned_step_ns));
    }

    /// A rate is weighted by its time, and a mean for each read by its reads, so that a mean of means is right.
    #[inline]
    fn level(&self, sample: &Sample, counter: &Counter, step_ns: Option<u64>) -> Option<Cell> {
        let index = counter.index();
        let (mut cell, a_count) = if counter.is_gauge() {
            (Cell::new(self.values[index]? as f64, 1.0), 1.0)
        } else if let Some(divisor) = self.divisors[index] {
            let counts = self.rises[divisor].filter(|&counts| counts > 0.0 && step_ns.is_some())?;
            return Some(Cell::new(self.rises[index]? / counts, counts));
        } else {
            let seconds = if self.run.has_times() { step_ns? as f64 / 1e9 } else { step_ns.map(|_| 1.0)? };
            (Cell::new(self.rises[index]? / seconds, seconds), 1e9 / self.run.period_ns() as f64)
        };
        if let Some(extremes) = sample.thinned().and_then(|_| sample.extremes(counter)) {
            (cell.low, cell.high) =
                ((extremes.least as f64 * a_count) as f32, (extremes.greatest as f64 * a_count) as f32);
        }
        Some(cell)
    }
}

/// Fills `layers` from the samples of `files`.
pub fn fill(files: &Files, tracks: &Tracks, layers: &mut [Layer]) -> Result<(), Error> {
    let mut by_track = vec![Vec::new(); tracks.all.len()];
    let mut order: Vec<usize> = (0..layers.len()).collect();
    order.sort_by_key(|&index| layers[index].window.start);
    order.into_iter().for_each(|index| by_track[layers[index].track].push(index));
    let copies_for = |track: usize| by_track[track].iter().map(|&index| layers[index].clone()).collect();
    let shares = files.in_shares(|share| fill_copies(share, tracks, copies_for))?;
    for (track, copies) in shares.into_iter().flatten() {
        by_track[track].iter().zip(copies).for_each(|(&index, copy)| layers[index].merge(copy));
    }
    Ok(())
}

/// For each track that `files` have, its layers with their samples alone.
fn fill_copies(
    files: &Files,
    tracks: &Tracks,
    copies_for: impl Fn(usize) -> Vec<Layer>,
) -> Result<BTreeMap<usize, Vec<Layer>>, Error> {
    let mut by_track = BTreeMap::new();
    let mut meter: Option<Meter> = None;
    files.read(|entry| {
        match (entry, &mut meter) {
            (Entry::Run(run), known) if known.as_ref().is_none_or(|meter| !meter.run.is_same_run(run)) => {
                *known = tracks.index_of(run).map(|track| Meter::new(run, tracks.offset_of(run), track));
            }
            (Entry::Sample(sample), Some(meter)) => {
                let layers: &mut Vec<Layer> =
                    by_track.entry(meter.track).or_insert_with(|| copies_for(meter.track));
                meter.add(&sample, layers);
            }
            _ => {}
        }
        Ok::<(), Error>(())
    })?;
    Ok(by_track)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_that_are_filled_apart_and_merged_are_as_one_layer_filled_with_all() {
        let empty = Layer::new(0, 0..400, Grid::even(&(0..400), 4, 10));
        let filled = |ends: &[u64]| {
            let mut layer = empty.clone();
            for &end in ends {
                layer.add(&(end - 10..end), &[Cell::new(end as f64, 1.0), Cell::new(7.0, 2.0)], None);
            }
            layer
        };
        let mut merged = empty.clone();
        [&[20, 130][..], &[], &[170, 390]].into_iter().for_each(|ends| merged.merge(filled(ends)));
        let shown = |layer: &Layer| {
            let cells = Vec::from_iter(layer.cells.iter().map(|cell| [cell.low, cell.mean(), cell.high]));
            format!("{:?} {cells:?}", layer.times)
        };
        assert_eq!(shown(&merged), shown(&filled(&[20, 130, 170, 390])));
    }
}
