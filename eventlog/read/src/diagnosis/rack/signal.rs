//! One counter on the axis.

use std::ops::Range;

use super::axis::Axis;
use crate::diagnosis::knowledge::Role;
use crate::run::Counter;

/// It takes this many changes to tell that a driver refreshes a counter only now and then.
const CHANGES_TO_TELL_A_REFRESH: usize = 20;
/// Changes that are always further apart than this are rare things, and no refreshes.
const LONGEST_REFRESH_NS: u64 = 2_500_000_000;

/// For each slice, what a total counted in it, or a gauge's value. Time is in nanoseconds.
#[derive(Debug)]
pub struct Signal {
    pub role: Role,
    pub counter: Counter,
    /// From the first slice that has a value to the last.
    pub covered: Range<usize>,
    /// The values of those slices, with NaN for none. Most counters of faults count nothing, and then this is empty.
    values: Vec<f32>,
    /// While `values` is empty, the slices among those that have no value, in order.
    holes: Vec<Range<usize>>,
    /// How many slices have a value.
    known: usize,
    /// A gauge's first reading, which lies before its first slice.
    pub first_reading: f64,
    /// How finely it tells when something happened. That is never finer than a slice.
    pub step_ns: u64,
    /// The sum of its values.
    pub total: f64,
}

impl Signal {
    pub fn new(role: Role, counter: Counter) -> Self {
        Self {
            role,
            counter,
            covered: 0..0,
            values: Vec::new(),
            holes: Vec::new(),
            known: 0,
            first_reading: f64::NAN,
            step_ns: 0,
            total: 0.0,
        }
    }

    /// The value of a slice. It is NaN if there is none, so that every comparison with it is false.
    #[inline]
    pub fn at(&self, slice: usize) -> f64 {
        if !self.covered.contains(&slice) {
            return f64::NAN;
        }
        if let Some(&value) = self.values.get(slice - self.covered.start) {
            return value.into();
        }
        let next_hole = self.holes.get(self.holes.partition_point(|hole| hole.end <= slice));
        if next_hole.is_some_and(|hole| hole.contains(&slice)) { f64::NAN } else { 0.0 }
    }

    /// The same, with 0 for none.
    #[inline]
    pub fn or_zero(&self, slice: usize) -> f64 {
        self.at(slice).max(0.0)
    }

    pub fn sum(&self, slices: &Range<usize>) -> f64 {
        let index_of = |slice: usize| slice.saturating_sub(self.covered.start).min(self.values.len());
        let values = self.values.get(index_of(slices.start)..index_of(slices.end)).unwrap_or_default();
        values.iter().fold(0.0, |sum, value| sum + f64::from(value.max(0.0)))
    }

    /// The mean of those of `slices` that have a value, or NaN if none has.
    pub fn mean(&self, slices: impl Iterator<Item = usize>) -> f64 {
        let (mut sum, mut count) = (0.0, 0.0);
        for value in slices.map(|slice| self.at(slice)).filter(|value| !value.is_nan()) {
            sum += value;
            count += 1.0;
        }
        sum / count
    }

    /// The mean of all slices but `slices`.
    pub fn mean_outside(&self, slices: &Range<usize>) -> f64 {
        let inside = slices.clone().filter(|&slice| !self.at(slice).is_nan()).count();
        if inside == self.known {
            f64::NAN
        } else {
            (self.total - self.sum(slices)).max(0.0) / (self.known - inside) as f64
        }
    }

    /// Whether it never counted anything.
    pub fn is_silent(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether it has a value in any of `slices`.
    pub fn has_any_of(&self, slices: &Range<usize>) -> bool {
        (slices.start.max(self.covered.start)..slices.end.min(self.covered.end))
            .any(|slice| !self.at(slice).is_nan())
    }

    /// Adds `amount` to a total's slice, or sets a gauge's. A slice before the latest is passed over.
    #[inline]
    pub fn add(&mut self, slice: usize, amount: f64) {
        // Several samples fall in each slice, so most add to the latest.
        let is_the_latest = slice + 1 == self.covered.end;
        match self.values.last_mut() {
            Some(latest) if is_the_latest => *latest = combined(self.role, *latest, amount),
            None if is_the_latest && amount == 0.0 => {}
            _ => self.add_anywhere(slice, amount),
        }
    }

    #[inline(never)]
    fn add_anywhere(&mut self, slice: usize, amount: f64) {
        if self.covered.is_empty() {
            self.covered = slice..slice;
        }
        if slice + 1 < self.covered.end {
            return;
        }
        let index = slice - self.covered.start;
        if amount == 0.0 && self.is_silent() {
            self.holes.extend(Some(self.covered.end..slice).filter(|hole| !hole.is_empty()));
        } else {
            if self.is_silent() {
                self.values = self.covered.clone().map(|earlier| self.at(earlier) as f32).collect();
                self.holes = Vec::new();
            }
            self.values.resize(index + 1, f32::NAN);
            self.values[index] = combined(self.role, self.values[index], amount);
        }
        self.covered.end = slice + 1;
    }

    /// Ends the adding. `step_ns` is the mean time between its readings.
    pub fn finish(&mut self, axis: &Axis, step_ns: u64) {
        self.values.shrink_to_fit();
        self.step_ns = step_ns.max(axis.width_ns);
        // A device that takes the samples itself has no cache in between.
        if !self.role.is_gauge() && !self.counter.id().starts_with("0x") {
            self.even_out_refreshes(axis);
        }
        self.take_stock();
    }

    fn take_stock(&mut self) {
        self.total = self.sum(&self.covered);
        self.known = self.covered.clone().filter(|&slice| !self.at(slice).is_nan()).count();
    }

    /// A cached counter that is read often stands still and then leaps. This spreads each leap over the time since the
    /// refresh before, so that it does not pass for a burst and a silence.
    fn even_out_refreshes(&mut self, axis: &Axis) {
        let is_a_leap =
            |&index: &usize| self.values[index] > 0.0 && (index == 0 || self.values[index - 1] == 0.0);
        let leaps: Vec<usize> = (0..self.values.len()).filter(is_a_leap).collect();
        let gaps = || leaps.array_windows().map(|[earlier, later]| later - earlier);
        let Some(refresh) = gaps().min().filter(|_| leaps.len() >= CHANGES_TO_TELL_A_REFRESH) else { return };
        // One reading's rise lies in the slices of one step, and one more where it straddles their edges.
        let leap_slices = axis.count_for(self.step_ns) + 1;
        let counting_slices = self.values.iter().filter(|&&value| value > 0.0).count();
        let is_regular = 2 * gaps().filter(|&gap| gap <= refresh + refresh / 4 + 2).count() >= leaps.len();
        let refresh_ns = (refresh as u64).saturating_mul(axis.width_ns);
        if !is_regular
            || refresh <= leap_slices
            || counting_slices > leaps.len() * leap_slices
            || refresh_ns > LONGEST_REFRESH_NS
        {
            return;
        }
        for (place, &leap) in leaps.iter().enumerate() {
            let end = (leap + leap_slices).min(self.values.len());
            let since =
                place.checked_sub(1).map(|earlier| leap - leaps[earlier]).filter(|&gap| gap < 2 * refresh);
            let spread = (leap + 1).saturating_sub(since.unwrap_or(refresh))..leap + 1;
            let amount: f32 = self.values[leap..end].iter().map(|value| value.max(0.0)).sum();
            self.values[leap..end].fill(0.0);
            self.values[spread.clone()].fill(amount / spread.len() as f32);
        }
        self.step_ns = refresh_ns;
    }

    /// One signal from `pieces` of the same counter, as from several runs. Where they overlap, the finer one counts,
    /// or of two alike the greater.
    pub fn joined(mut pieces: Vec<Self>) -> Option<Self> {
        if pieces.len() <= 1 {
            return pieces.pop();
        }
        pieces.sort_by_key(|piece| piece.step_ns);
        let earliest = pieces.iter().min_by_key(|piece| piece.covered.start)?;
        let mut whole = Self::new(earliest.role, earliest.counter.clone());
        whole.first_reading = earliest.first_reading;
        whole.step_ns = pieces.iter().rev().max_by_key(|piece| piece.known)?.step_ns;
        let covered = earliest.covered.start..pieces.iter().map(|piece| piece.covered.end).max()?;
        let mut values = vec![f64::NAN; covered.len()];
        let mut steps_ns = vec![0; covered.len()];
        for piece in &pieces {
            for slice in piece.covered.clone().filter(|&slice| !piece.at(slice).is_nan()) {
                let index = slice - covered.start;
                // A piece may have only a part of its first and its last slice, so those never shut another out.
                let is_whole = slice > piece.covered.start && slice + 1 < piece.covered.end;
                if steps_ns[index] == 0 || piece.step_ns / 2 < steps_ns[index] {
                    values[index] = values[index].max(piece.at(slice));
                    steps_ns[index] = if is_whole { piece.step_ns } else { steps_ns[index] };
                }
            }
        }
        for (slice, value) in covered.zip(values).filter(|(_, value)| !value.is_nan()) {
            whole.add(slice, value);
        }
        whole.take_stock();
        Some(whole)
    }
}

/// What a slice holds once `amount` has been added to it. `earlier` is NaN if it had nothing.
#[inline]
fn combined(role: Role, earlier: f32, amount: f64) -> f32 {
    if role.is_gauge() { amount as f32 } else { earlier.max(0.0) + amount as f32 }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use traceback_eventlog::{CounterInfo, Header};

    use super::*;
    use crate::run::Run;

    #[test]
    fn the_quick_ways_to_add_and_to_sum_agree_with_the_plain_ones() {
        let run = Run::new(Arc::new(Header { counters: vec![CounterInfo::default()], ..Header::default() }));
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let role = if random.bool() { Role::Temperature } else { Role::PausesSent };
            let [mut quick, mut plain] = [(); 2].map(|()| Signal::new(role, run.counters()[0].clone()));
            let mut slice = random.usize(..4);
            for _ in 0..random.usize(..30) {
                // Most stay in their slice, but some go back, and some leave a hole.
                slice = slice.saturating_add_signed(random.choice([-1, 0, 0, 0, 1, 3]).unwrap());
                let amount = random.choice([0.0, 0.0, 0.0, 1.0, 7.5]).unwrap();
                quick.add(slice, amount);
                plain.add_anywhere(slice, amount);
            }
            let end = slice + 5;
            assert!((0..end).all(|at| quick.at(at).total_cmp(&plain.at(at)).is_eq()), "seed {seed}");
            let slices = random.usize(..end)..random.usize(..end);
            let sum: f64 = slices.clone().map(|slice| plain.or_zero(slice)).sum();
            assert_eq!(quick.sum(&slices), sum, "seed {seed}");
        }
    }
}
