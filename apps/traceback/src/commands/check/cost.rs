//! Measures what reading one track costs.

use std::time::{Duration, Instant};

use anyhow::Result;
use traceback_diag_sampler::{Next, OpenRequest, Selection};
use traceback_rows::Layout;
use traceback_rules::{RuleSet, words};

const TIMED_READS: usize = 5;
/// A polled source is timed at its own period, or at this if that is longer.
const LONGEST_PAUSE_NS: u64 = 20_000_000;
/// A recorder drains a device this often unless it is told otherwise, in queries of at most so many samples.
const POLL: Duration = Duration::from_millis(20);
const QUERY_ROWS: usize = 255;

/// Opens the track's source, which fails if a recorder's start would, and says in words what its reads take.
pub fn measure(set: &RuleSet, selection: &Selection, device: &str) -> Result<String> {
    // Hardware must grant the file's own period.
    let period_ns = if selection.is_hardware() { set.period_ns } else { set.period_ns.min(LONGEST_PAUSE_NS) };
    let mut source = selection.open(&OpenRequest { device, period_ns, force: false })?;
    // A first read sets up the one histogram that the device has, and the end of the check would stop it for a running recorder.
    if set.counters.iter().any(|counter| counter.id.starts_with("retx:")) {
        return Ok(
            "not measured, since a read would disturb another program that uses these counters".to_owned()
        );
    }
    source.start()?;
    let mut rows = vec![0; QUERY_ROWS * Layout::masked(set.counters.len()).width()];
    let mut timed_read = |pause: Duration| {
        std::thread::sleep(pause);
        let began = Instant::now();
        source.read(&mut rows).map(|reply| (began.elapsed(), reply.next))
    };
    let said = |time: Duration| words::duration(time.as_nanos() as f64);
    if selection.is_hardware() {
        let (time, _) = timed_read(POLL)?;
        let between = POLL.min(Duration::from_nanos(set.period_ns) * QUERY_ROWS as u32);
        return Ok(format!("a query takes {}, {}", said(time), share(time, between)));
    }
    let mut times = Vec::new();
    let mut pause = Duration::ZERO;
    while times.len() < TIMED_READS {
        let (time, next) = timed_read(pause)?;
        times.push(time);
        pause = if let Next::At(deadline) = next {
            deadline.saturating_duration_since(Instant::now())
        } else {
            POLL
        };
    }
    times.sort_unstable();
    let median = times[TIMED_READS / 2];
    Ok(format!("a read takes {}, {}", said(median), share(median, Duration::from_nanos(set.period_ns))))
}

fn share(time: Duration, between: Duration) -> String {
    format!("{:.2}% of the time", (100.0 * time.div_duration_f64(between)).min(100.0))
}
