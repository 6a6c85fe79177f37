//! Counters that many workers update, and the source that sums them on its period.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use traceback_diag_sampler::{Next, Pacer, Reply, Source, SourceError, SourceInfo, host_ns};
use traceback_eventlog::HEADER_WORDS;

/// Two cache lines on each side keep other workers, and the adjacent-line prefetcher, away.
const PADDING: usize = 16;

/// One worker's share of every counter. Made by [`Builder::start_counters`](crate::Builder::start_counters).
///
/// A counter is named by its position in the configuration; a position past the last is ignored. A sample
/// is the sum over all workers, and a share still counts after its worker has gone.
///
/// ```
/// # use std::time::Duration;
/// # use traceback_engine::{Config, Engine};
/// let config = Config::new(Duration::from_millis(1), 1000).counter("packets");
/// let (engine, workers) = Engine::builder(config).start_counters(4)?;
/// std::thread::scope(|scope| {
///     for mut counters in workers {
///         scope.spawn(move || counters.add(0, 32));
///     }
/// });
/// engine.stop();
/// # Ok::<(), traceback_engine::Error>(())
/// ```
pub struct Counters {
    padded: Arc<[AtomicU64]>,
}

impl Counters {
    #[inline]
    fn share(&self, counter: usize) -> Option<&AtomicU64> {
        // The padding at the end takes the first positions past the last, and nobody reads it.
        self.padded.get(counter.saturating_add(PADDING))
    }

    /// Adds to this worker's share, wrapping. A plain load and store: no locked instruction.
    #[inline]
    pub fn add(&mut self, counter: usize, amount: u64) {
        if let Some(share) = self.share(counter) {
            share.store(share.load(Relaxed).wrapping_add(amount), Relaxed);
        }
    }

    /// Sets this worker's share, for a gauge.
    #[inline]
    pub fn set(&mut self, counter: usize, value: u64) {
        if let Some(share) = self.share(counter) {
            share.store(value, Relaxed);
        }
    }
}

pub(crate) struct SummingSource {
    workers: Vec<Arc<[AtomicU64]>>,
    counters: usize,
    pacer: Pacer,
}

impl SummingSource {
    pub fn new(counters: usize, workers: usize, period_ns: u64) -> (Self, Vec<Counters>) {
        let padded = |_| (0..counters + 2 * PADDING).map(|_| AtomicU64::new(0)).collect();
        let workers: Vec<Arc<[AtomicU64]>> = (0..workers).map(padded).collect();
        let handles = workers.iter().map(|padded| Counters { padded: padded.clone() }).collect();
        (Self { workers, counters, pacer: Pacer::new(period_ns) }, handles)
    }
}

impl Source for SummingSource {
    fn info(&self) -> SourceInfo {
        let mut info = SourceInfo::default();
        info.device = "application".to_owned();
        info
    }

    fn read(&mut self, rows: &mut [u64]) -> Result<Reply, SourceError> {
        let (due, deadline) = self.pacer.tick(Instant::now());
        if let Some(sample) = due {
            let (header, sums) = rows[..HEADER_WORDS + self.counters].split_at_mut(HEADER_WORDS);
            header.copy_from_slice(&[sample, host_ns()]);
            sums.fill(0);
            for worker in &self.workers {
                sums.iter_mut()
                    .zip(&worker[PADDING..])
                    .for_each(|(sum, share)| *sum = sum.wrapping_add(share.load(Relaxed)));
            }
        }
        Ok(Reply::new(due.map_or(0, |_| 1), Next::At(deadline)))
    }
}
