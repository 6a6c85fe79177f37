//! Samples folded into buckets that keep each counter's extremes, so that a spike of one sample survives.

use super::meter::Weighted;
use crate::run::{Counter, RunKey};

/// When one sample of an [`Excerpt`](crate::Excerpt) was taken.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moment {
    /// The sample's number in its run.
    pub sample: u64,
    /// The sample's own time.
    pub time_ns: u64,
    /// The time since the excerpt's first sample, which a step of the clock does not change. If the excerpt
    /// lacks its event's first samples, it is the time since the event's begin.
    pub elapsed_ns: f64,
}

/// One counter's levels over some samples. The default one has no samples.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// `min` and `max` are NaN while there is no level. That saves a test, since `f32::min` passes over NaN.
    min: f32,
    max: f32,
    /// The sum of the levels, each times its weight.
    sum: f32,
    weight: f32,
}

impl Default for Summary {
    fn default() -> Self {
        Self { min: f32::NAN, max: f32::NAN, sum: 0.0, weight: 0.0 }
    }
}

impl Summary {
    /// Summarises one row's level, if it has one.
    #[inline]
    pub(super) fn of(Weighted { level, weight }: Weighted) -> Self {
        if level.is_nan() {
            Self::default()
        } else {
            Self { min: level, max: level, sum: level * weight, weight }
        }
    }

    /// The same with other extremes, which are those of the samples that a thinned row stands for.
    pub(super) fn between(self, min: f32, max: f32) -> Self {
        // The first row of an excerpt has extremes and no rise. It must count for something, to be seen at all.
        let with_weight = if self.weight > 0.0 {
            self
        } else {
            Self::of(Weighted { level: min.midpoint(max), weight: 1.0 })
        };
        Self { min, max, ..with_weight }
    }

    /// The least level, if there is any.
    #[inline]
    pub fn min(&self) -> Option<f32> {
        (self.weight > 0.0).then_some(self.min)
    }

    /// The greatest level, if there is any.
    #[inline]
    pub fn max(&self) -> Option<f32> {
        (self.weight > 0.0).then_some(self.max)
    }

    /// The mean level, if there is any. A total's is its whole rise over the whole time.
    #[inline]
    pub fn mean(&self) -> Option<f32> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }

    /// Takes in the samples of `other` too.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
        self.weight += other.weight;
    }
}

/// Neighbouring samples of an [`Excerpt`](crate::Excerpt), as a [`Summary`] for each counter.
#[derive(Clone, Debug)]
pub struct Bucket {
    run: RunKey,
    first: Moment,
    last: Moment,
    summaries: Vec<Summary>,
}

impl Bucket {
    /// Its first sample.
    pub fn first(&self) -> Moment {
        self.first
    }

    /// Its last sample, which may be its first too.
    pub fn last(&self) -> Moment {
        self.last
    }

    /// The levels of a counter. Another run's counter has none.
    #[inline]
    pub fn summary(&self, counter: &Counter) -> Summary {
        counter.index_in(self.run).and_then(|index| self.summaries.get(index)).copied().unwrap_or_default()
    }

    fn extend_to(&mut self, last: Moment, summaries: impl Iterator<Item = Summary>) {
        self.last = last;
        for (own, other) in self.summaries.iter_mut().zip(summaries) {
            own.merge(other);
        }
    }
}

/// Buckets that are filled in order of time.
#[derive(Clone, Debug)]
pub(super) struct Thinned {
    run: RunKey,
    pub buckets: Vec<Bucket>,
    /// The most sample numbers that a bucket spans. Lost samples count, so that no bucket bridges a long gap.
    span: u64,
}

impl Thinned {
    pub fn new(run: RunKey, span: u64) -> Self {
        Self { run, buckets: Vec::new(), span }
    }

    /// Adds one sample, with a level for each counter.
    pub fn push(&mut self, moment: Moment, levels: &[Weighted]) {
        let summaries = levels.iter().copied().map(Summary::of);
        match self.bucket_with_room_for(moment) {
            Some(bucket) => bucket.extend_to(moment, summaries),
            None => self.buckets.push(Bucket {
                run: self.run,
                first: moment,
                last: moment,
                summaries: summaries.collect(),
            }),
        }
    }

    /// Adds the samples from `first` to `last`, with a summary for each counter.
    pub fn push_step(&mut self, first: Moment, last: Moment, summaries: &[Summary]) {
        match self.bucket_with_room_for(last) {
            Some(bucket) => bucket.extend_to(last, summaries.iter().copied()),
            None => self.buckets.push(Bucket { run: self.run, first, last, summaries: summaries.to_vec() }),
        }
    }

    pub fn push_bucket(&mut self, other: &Bucket) {
        match self.bucket_with_room_for(other.last) {
            Some(bucket) => bucket.extend_to(other.last, other.summaries.iter().copied()),
            None => self.buckets.push(other.clone()),
        }
    }

    /// Doubles the span, and merges neighbours to match, until there are no more buckets than this.
    pub fn coarsen_to(&mut self, max_buckets: usize) {
        while self.buckets.len() > max_buckets {
            self.span = self.span.saturating_mul(2);
            for bucket in std::mem::take(&mut self.buckets) {
                self.push_bucket(&bucket);
            }
        }
    }

    fn bucket_with_room_for(&mut self, moment: Moment) -> Option<&mut Bucket> {
        self.buckets.last_mut().filter(|bucket| moment.sample.saturating_sub(bucket.first.sample) < self.span)
    }
}
