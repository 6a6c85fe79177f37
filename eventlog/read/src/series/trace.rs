//! One counter's levels over some rows, which is what the analysis works on.

use std::ops::Range;

use super::meter::Weighted;

/// Only the rows on which the counter has a level are in it, so nothing is ever made up for the others.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    pub levels: Vec<f32>,
    weights: Vec<f32>,
    /// For each level, the row of the excerpt that it is from.
    pub rows: Vec<usize>,
}

impl Trace {
    /// `column` has an entry for every row.
    pub(super) fn of(column: impl Iterator<Item = Weighted>) -> Self {
        let mut trace = Self::default();
        for (row, entry) in column.enumerate().filter(|(_, entry)| !entry.level.is_nan()) {
            trace.levels.push(entry.level);
            trace.weights.push(entry.weight);
            trace.rows.push(row);
        }
        trace
    }

    /// A trace whose rows all count the same.
    #[cfg(test)]
    pub fn even(levels: &[f32]) -> Self {
        Self::of(levels.iter().map(|&level| Weighted { level, weight: 1.0 }))
    }

    /// The levels at `places`.
    pub fn part(&self, places: Range<usize>) -> Self {
        Self {
            levels: self.levels[places.clone()].to_vec(),
            weights: self.weights[places.clone()].to_vec(),
            rows: self.rows[places].to_vec(),
        }
    }

    /// How many levels come before the excerpt's `row`.
    pub fn count_before(&self, row: usize) -> usize {
        self.rows.partition_point(|&own| own < row)
    }

    /// The weighted mean of the levels at `places`, or zero if there are none.
    pub fn mean(&self, places: impl IntoIterator<Item = usize>) -> f32 {
        let mut sum = 0.0;
        let mut total_weight = 0.0;
        for place in places {
            let weight = f64::from(self.weights[place]);
            sum += f64::from(self.levels[place]) * weight;
            total_weight += weight;
        }
        if total_weight > 0.0 { (sum / total_weight) as f32 } else { 0.0 }
    }

    /// The share of the weight of `all` that the levels at `some` have.
    pub fn share(&self, some: &[usize], all: Range<usize>) -> f32 {
        let weight = |place: usize| f64::from(self.weights[place]);
        (some.iter().copied().map(weight).sum::<f64>() / all.map(weight).sum::<f64>()) as f32
    }
}
