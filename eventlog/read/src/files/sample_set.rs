//! A set of sample numbers, held as its stretches.

use std::ops::RangeInclusive;

/// Its stretches are in order, and none touches the next.
#[derive(Clone, Debug, Default)]
pub struct SampleSet(Vec<RangeInclusive<u64>>);

impl SampleSet {
    pub fn contains(&self, sample: u64) -> bool {
        let index = self.0.partition_point(|stretch| *stretch.end() < sample);
        self.0.get(index).is_some_and(|stretch| stretch.contains(&sample))
    }

    /// Adds the part of `samples` that comes after all that it has.
    pub fn push(&mut self, samples: RangeInclusive<u64>) {
        match self.0.last_mut().filter(|last| last.end().saturating_add(1) >= *samples.start()) {
            Some(last) => *last = *last.start()..=*last.end().max(samples.end()),
            None => self.0.push(samples),
        }
    }

    /// Adds those of `other` that come before `end`.
    pub fn add_before(&mut self, other: &Self, end: u64) {
        let mut all = std::mem::take(&mut self.0);
        let earlier = other.0.iter().filter(|stretch| *stretch.start() < end);
        all.extend(earlier.map(|stretch| *stretch.start()..=(end - 1).min(*stretch.end())));
        all.sort_by_key(|stretch| *stretch.start());
        all.into_iter().for_each(|stretch| self.push(stretch));
    }

    pub fn add(&mut self, other: &Self) {
        self.add_before(other, u64::MAX);
    }
}
