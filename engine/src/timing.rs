//! Latency histograms that one thread records and any thread reads, with no lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hdrhistogram::Histogram;

/// Bucket `n` holds times of up to 4^n microseconds; the last one holds the rest.
const BUCKETS: usize = 12;
const LONGEST_NS: u64 = 600_000_000_000;

/// How long something took, over the run so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latency {
    /// How many times it was measured.
    pub count: u64,
    /// All of them together.
    pub total: Duration,
    /// The median, to two digits. While the engine runs, this and `p99` lag by up to a second.
    pub p50: Duration,
    /// The 99th percentile, to two digits.
    pub p99: Duration,
    /// The longest.
    pub max: Duration,
    /// Rising bounds, each with how many took at most that long.
    pub buckets: Vec<(Duration, u64)>,
}

#[derive(Default)]
pub(crate) struct Published {
    buckets: [AtomicU64; BUCKETS],
    total: AtomicU64,
    max: AtomicU64,
    quantiles: [AtomicU64; 2],
}

impl Published {
    pub fn read(&self) -> Latency {
        let mut count = 0;
        let mut buckets: Vec<(Duration, u64)> = Vec::new();
        for (index, bucket) in self.buckets.iter().enumerate() {
            count += bucket.load(Relaxed);
            buckets.push((Duration::from_micros(1 << (2 * index)), count));
        }
        buckets.pop();
        let time = |ns: &AtomicU64| Duration::from_nanos(ns.load(Relaxed));
        let max = time(&self.max);
        let [p50, p99] = self.quantiles.each_ref().map(|quantile| time(quantile).min(max));
        Latency { count, total: time(&self.total), p50, p99, max, buckets }
    }
}

pub(crate) struct Timing {
    histogram: Option<Histogram<u64>>,
    published: Arc<Published>,
    is_stale: bool,
}

impl Timing {
    pub fn new(published: &Arc<Published>) -> Self {
        Self {
            histogram: Histogram::new_with_max(LONGEST_NS, 2).ok(),
            published: published.clone(),
            is_stale: false,
        }
    }

    pub fn record(&mut self, time: Duration) {
        let ns = (time.as_nanos() as u64).min(LONGEST_NS);
        self.histogram.iter_mut().for_each(|histogram| histogram.saturating_record(ns));
        let bucket = (ns.saturating_sub(1) / 1000).checked_ilog2().map_or(0, |bits| bits as usize / 2 + 1);
        // There is one writer, so no locked instruction is needed.
        let Published { buckets, total, max, .. } = &*self.published;
        let bucket = &buckets[bucket.min(BUCKETS - 1)];
        bucket.store(bucket.load(Relaxed) + 1, Relaxed);
        total.store(total.load(Relaxed).wrapping_add(ns), Relaxed);
        max.store(max.load(Relaxed).max(ns), Relaxed);
        self.is_stale = true;
    }

    pub fn publish_quantiles(&mut self) {
        if let Some(histogram) = self.histogram.as_ref().filter(|_| std::mem::take(&mut self.is_stale)) {
            for (published, quantile) in self.published.quantiles.iter().zip([0.5, 0.99]) {
                published.store(histogram.value_at_quantile(quantile), Relaxed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_on_a_bound_counts_below_it() {
        let published = Arc::default();
        let mut timing = Timing::new(&published);
        [1000, 1001, 4000, 4001, 9_000_000_000]
            .map(Duration::from_nanos)
            .into_iter()
            .for_each(|time| timing.record(time));
        timing.publish_quantiles();
        let latency = published.read();
        assert_eq!(
            latency.buckets.iter().map(|bucket| bucket.1).collect::<Vec<_>>(),
            [1, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4]
        );
        assert_eq!((latency.count, latency.p50.as_micros(), latency.max.as_secs()), (5, 4, 9));
    }
}
