//! Rows folded into buckets that keep each counter's extremes, so that a one-sample spike survives.

use super::excerpt::Stamp;

/// When there are this many, neighbours merge.
const MAX_BUCKETS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Cell {
    /// NaN where the counter had no value.
    pub min: f32,
    pub max: f32,
    pub sum: f32,
    pub count: f32,
}

impl Cell {
    pub const EMPTY: Self = Self { min: f32::NAN, max: f32::NAN, sum: 0.0, count: 0.0 };

    fn of(value: f32) -> Self {
        if value.is_nan() { Self::EMPTY } else { Self { min: value, max: value, sum: value, count: 1.0 } }
    }

    pub fn merge(&mut self, other: Self) {
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }
}

#[derive(Clone)]
pub struct Bucket {
    pub first: Stamp,
    pub last: Stamp,
    pub cells: Vec<Cell>,
}

impl Bucket {
    pub fn of(stamp: Stamp, values: &[f32]) -> Self {
        Self { first: stamp, last: stamp, cells: values.iter().copied().map(Cell::of).collect() }
    }

    fn merge(&mut self, last: Stamp, cells: impl Iterator<Item = Cell>) {
        self.last = last;
        self.cells.iter_mut().zip(cells).for_each(|(cell, other)| cell.merge(other));
    }
}

pub struct Thinned {
    pub buckets: Vec<Bucket>,
    /// Sample numbers that a bucket spans at most, so that none bridges a longer gap.
    samples: u64,
}

impl Thinned {
    pub fn new() -> Self {
        Self::spanning(1)
    }

    pub fn spanning(samples: u64) -> Self {
        Self { buckets: Vec::new(), samples }
    }

    fn open_for(&mut self, last: Stamp) -> Option<&mut Bucket> {
        self.buckets
            .last_mut()
            .filter(|bucket| last.sample.saturating_sub(bucket.first.sample) < self.samples)
    }

    /// Adds a row, and halves the detail whenever there are too many buckets.
    pub fn add(&mut self, stamp: Stamp, values: &[f32]) {
        self.push(stamp, values);
        while self.buckets.len() > MAX_BUCKETS {
            let buckets = std::mem::replace(self, Self::spanning(self.samples.saturating_mul(2))).buckets;
            buckets.iter().for_each(|bucket| self.push_bucket(bucket));
        }
    }

    pub fn push(&mut self, stamp: Stamp, values: &[f32]) {
        match self.open_for(stamp) {
            Some(bucket) => bucket.merge(stamp, values.iter().copied().map(Cell::of)),
            None => self.buckets.push(Bucket::of(stamp, values)),
        }
    }

    pub fn push_bucket(&mut self, other: &Bucket) {
        match self.open_for(other.last) {
            Some(bucket) => bucket.merge(other.last, other.cells.iter().copied()),
            None => self.buckets.push(other.clone()),
        }
    }
}
