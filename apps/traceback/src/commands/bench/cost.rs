//! Times single queries of a DOCA device, and single reads of an interface.
//!
//! Each is timed after a pause, as a recorder makes it, since one in a tight loop would find the caches warm.

use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};
use traceback_columns::selection_of;
use traceback_diag_sampler::trial::{MAX_QUERY_SAMPLES, Trial};
use traceback_diag_sampler::{Next, OpenRequest};
use traceback_rows::Layout;

use super::progress::Progress;
use super::subject::Subject;

/// How many times each kind of call is timed.
pub const ROUNDS: usize = 21;
/// The pause before a read of an interface, and the least before a query.
const PAUSE: Duration = Duration::from_millis(10);
/// The longest wait for a full query's samples. At a long period, the larger query is therefore not full.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A read may hand over rows that its source had held back.
const ROWS_OF_A_READ: usize = 16;

/// The CPU time that this thread or this process has used, in the kernel too.
pub fn cpu_time(clock: ClockId) -> Duration {
    Duration::try_from(clock_gettime(clock)).unwrap_or_default()
}

/// The middle of some times, and the bounds of their middle half.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    low: Duration,
    pub median: Duration,
    high: Duration,
}

impl Spread {
    fn of(times: impl Iterator<Item = Duration>) -> Self {
        let mut times: Vec<Duration> = times.collect();
        times.sort_unstable();
        let quartile = |number: usize| times.get(times.len() * number / 4).copied().unwrap_or_default();
        Self { low: quartile(1), median: quartile(2), high: quartile(3) }
    }
}

/// One timed call.
struct Call {
    samples: usize,
    wall: Duration,
    cpu: Duration,
}

impl Call {
    /// `work` returns how many samples it has got.
    fn time(work: impl FnOnce() -> Result<usize>) -> Result<Self> {
        // Reading the CPU's clock is a system call. The first warms that up, and the next two say what it costs.
        let [_, earlier, cpu_before] = [(); 3].map(|()| cpu_time(ClockId::ThreadCPUTime));
        let began = Instant::now();
        let samples = work()?;
        let wall = began.elapsed();
        let cpu = cpu_time(ClockId::ThreadCPUTime).saturating_sub(cpu_before);
        // One thread cannot use more CPU time than passes, so any excess is the clocks' own.
        Ok(Self { samples, wall, cpu: cpu.saturating_sub(cpu_before.saturating_sub(earlier)).min(wall) })
    }
}

/// What one kind of call takes.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The samples that it usually gave.
    pub samples: usize,
    pub wall: Spread,
    pub cpu: Spread,
}

impl Cost {
    fn of(calls: &[Call]) -> Self {
        let mut counts: Vec<usize> = calls.iter().map(|call| call.samples).collect();
        counts.sort_unstable();
        Self {
            samples: counts.get(counts.len() / 2).copied().unwrap_or(0),
            wall: Spread::of(calls.iter().map(|call| call.wall)),
            cpu: Spread::of(calls.iter().map(|call| call.cpu)),
        }
    }
}

/// The cost of a query for one sample, and of one for as many as a recorder asks for.
pub struct Queries {
    pub small: Cost,
    pub large: Cost,
}

/// A query's time, as a part that every query takes and a part for each sample.
#[derive(Debug, PartialEq)]
pub struct Parts {
    pub fixed_ns: f64,
    pub each_sample_ns: f64,
}

impl Queries {
    /// Draws a line through the two sizes' medians of `time`. It is `None` if noise could explain their difference.
    pub fn parts(&self, time: impl Fn(&Cost) -> Spread) -> Option<Parts> {
        let (small, large) = (time(&self.small), time(&self.large));
        if self.large.samples <= self.small.samples || large.low <= small.high {
            return None;
        }
        let more_samples = self.large.samples - self.small.samples;
        let each_sample_ns =
            large.median.saturating_sub(small.median).as_nanos() as f64 / more_samples as f64;
        let fixed_ns = small.median.as_nanos() as f64 - each_sample_ns * self.small.samples as f64;
        Some(Parts { fixed_ns: fixed_ns.max(0.0), each_sample_ns })
    }
}

/// Times queries at the rules' own period.
pub fn of_queries(subject: &Subject, progress: &Progress) -> Result<Queries> {
    progress.begin("Timing queries")?;
    let mut trial = Trial::start(&subject.device, &subject.ids(), subject.set.period_ns)?;
    let time_to_fill = Duration::from_nanos(trial.period_ns.saturating_mul(MAX_QUERY_SAMPLES as u64 + 1));
    let pause = (time_to_fill.min(LONGEST_PAUSE) / 2).max(PAUSE);
    let (mut small, mut large) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        for (calls, most_samples) in [(&mut small, 1), (&mut large, MAX_QUERY_SAMPLES)] {
            progress.wait(pause)?;
            calls.push(Call::time(|| Ok(trial.query(most_samples)?.samples))?);
        }
    }
    Ok(Queries { small: Cost::of(&small), large: Cost::of(&large) })
}

/// Times reads of all the interface's counters.
pub fn of_read(subject: &Subject, progress: &Progress) -> Result<Cost> {
    progress.begin("Timing reads")?;
    let request = OpenRequest { device: &subject.device, period_ns: PAUSE.as_nanos() as u64, force: false };
    let mut source = selection_of(&subject.set.counters)?.open(&request)?;
    source.start()?;
    let mut rows = vec![0; ROWS_OF_A_READ * Layout::masked(subject.set.counters.len()).width()];
    let mut calls = Vec::new();
    let mut next = Next::Now;
    for _ in 0..ROUNDS {
        // A read before its deadline would take no sample.
        if let Next::At(deadline) = next {
            progress.wait(deadline.saturating_duration_since(Instant::now()))?;
        }
        let call = Call::time(|| {
            let reply = source.read(&mut rows)?;
            next = reply.next;
            Ok(reply.rows)
        })?;
        // A slow driver may hold a kernel lock, which must be free for most of the time.
        progress.wait(call.wall * 4)?;
        calls.push(call);
    }
    Ok(Cost::of(&calls))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(samples: usize, microseconds: [u64; 5]) -> Cost {
        let call = |us| Call { samples, wall: Duration::from_micros(us), cpu: Duration::ZERO };
        Cost::of(&microseconds.map(call))
    }

    #[test]
    fn a_query_is_split_in_two_parts_only_if_its_size_shows_above_the_noise() {
        let parts = |large| Queries { small: cost(1, [60, 61, 62, 70, 9000]), large }.parts(|cost| cost.wall);
        assert_eq!(
            parts(cost(101, [250, 260, 262, 270, 280])),
            Some(Parts { fixed_ns: 60_000.0, each_sample_ns: 2000.0 })
        );
        assert_eq!(parts(cost(101, [60, 65, 75, 80, 90])), None);
        assert_eq!(parts(cost(1, [250, 260, 262, 270, 280])), None);
    }
}
