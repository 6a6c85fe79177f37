//! Judges how long an interface's statistics take to read.
//!
//! On mlx5 such a read may wait for the firmware, and ethtool holds the kernel's RTNL lock meanwhile. Every
//! change of a link, an address or a route on the host waits for that lock.

use std::fmt;
use std::time::Duration;

use crate::linux::reader::Moment;

/// Reads may take one part in this many of the time.
const PARTS_OF_TIME: u32 = 20;
/// A read this quick has not waited for any firmware, and keeps nobody waiting.
const QUICK: Duration = Duration::from_micros(50);
/// A verdict needs this long a stretch of the run, and this many reads in it.
const LEAST_STRETCH: Duration = Duration::from_millis(250);
const LEAST_READS: u32 = 8;
/// Fewer slow reads in a stretch than this are accidents, such as the thread losing its CPU.
const LEAST_SLOW_READS: u32 = 4;

/// What it costs to read an interface's statistics at some period. It is displayed as a sentence.
#[derive(Clone, Debug)]
pub struct ReadCost {
    /// The time of one read, on average.
    pub read: Duration,
    /// The time between reads.
    pub period: Duration,
    /// Whether the driver's own statistics are among those read.
    pub(super) has_ethtool: bool,
}

impl ReadCost {
    fn is_high(read: Duration, period: Duration) -> bool {
        read > QUICK && read > period / PARTS_OF_TIME
    }

    /// If the reads take too much of the time, the shortest period, in whole milliseconds, at which they would not.
    pub fn longer_period(&self) -> Option<Duration> {
        let period_ms = (self.read * PARTS_OF_TIME).as_micros().div_ceil(1000);
        Self::is_high(self.read, self.period).then(|| Duration::from_millis(period_ms as u64))
    }

    /// What to tell the operator if the reads take too much of the time.
    pub fn warning(&self) -> Option<String> {
        let period_ms = self.longer_period()?.as_millis();
        let harm = if self.has_ethtool {
            "ethtool holds the kernel's RTNL lock meanwhile, which delays every change of a link, address or route"
        } else {
            "the driver may be asking its firmware each time, and holding kernel locks meanwhile"
        };
        Some(format!(
            "{self}; {harm}. Set diag_sample_period_ns to {} or more, or give those columns \"period\": \"{period_ms}ms\"",
            period_ms * 1_000_000
        ))
    }
}

impl fmt::Display for ReadCost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let source = if self.has_ethtool { "ethtool" } else { "netdev" };
        let microseconds = self.read.as_secs_f64() * 1e6;
        let percent = (100.0 * self.read.div_duration_f64(self.period)).min(100.0);
        write!(out, "a read of the {source} statistics takes {microseconds:.0} us, {percent:.1}% of the time")
    }
}

/// The reads since some moment.
#[derive(Default)]
struct Stretch {
    began_ns: u64,
    reads: u32,
    slow_reads: u32,
    busy: Duration,
}

/// Looks for the first stretch of a run in which the reads cost too much.
#[derive(Default)]
pub(super) struct CostWatch {
    stretch: Stretch,
    /// The cost that was found, until it has been taken.
    untold: Option<ReadCost>,
    has_found: bool,
}

impl CostWatch {
    /// Notes that the read at `moment` took so long.
    pub fn note(&mut self, moment: Moment, took: Duration, has_ethtool: bool) {
        if self.has_found {
            return;
        }
        let period = Duration::from_nanos(moment.period_ns);
        let stretch = &mut self.stretch;
        stretch.reads += 1;
        stretch.slow_reads += u32::from(ReadCost::is_high(took, period));
        stretch.busy += took;
        let length = Duration::from_nanos(moment.time_ns().saturating_sub(stretch.began_ns));
        if length < LEAST_STRETCH || stretch.reads < LEAST_READS {
            return;
        }
        let read = stretch.busy / stretch.reads;
        if stretch.slow_reads >= LEAST_SLOW_READS && ReadCost::is_high(read, period) {
            self.untold = Some(ReadCost { read, period, has_ethtool });
            self.has_found = true;
        }
        self.stretch = Stretch { began_ns: moment.time_ns(), ..Stretch::default() };
    }

    pub fn take_warning(&mut self) -> Option<String> {
        self.untold.take()?.warning()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The warnings of 10 s of samples, a millisecond apart, whose reads take so many microseconds.
    fn warnings(microseconds: impl Fn(u64) -> u64) -> Vec<String> {
        let mut watch = CostWatch::default();
        let mut said = Vec::new();
        for sample in 0..10_000 {
            let took = Duration::from_micros(microseconds(sample));
            watch.note(Moment { sample, period_ns: 1_000_000 }, took, true);
            said.extend(watch.take_warning());
        }
        said
    }

    #[test]
    fn slow_reads_are_told_of_once_and_one_late_read_is_not() {
        let said = warnings(|sample| if sample <= 5000 { 10 } else { 400 });
        assert_eq!(said.len(), 1);
        assert!(said[0].contains("400 us, 40.0%") && said[0].contains("8000000 or more"), "{said:?}");
        assert!(warnings(|sample| if sample == 700 { 100_000 } else { 10 }).is_empty());
    }
}
