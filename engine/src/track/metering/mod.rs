//! Measures what each counter does between two looks at it: its peaks, its count, and its time at each rate.
//!
//! A total's readings become a *count* that never falls. Two windows slide over the counts, and the greatest rate in
//! each is kept. With a period of 100 us:
//!
//! ```text
//! reading   700  700  900  20   50      the fall is a reset, and adds nothing
//! count     0    0    200  200  230
//!
//! 5 kB in one sample, and nothing else:   5 MB/s over 1 ms,   50 kB/s over 100 ms
//! ```
//!
//! A third window moves by its whole length, and sorts each millisecond of a total of bytes into a bin by its rate.
//! Totals are looked at no more often than every 100 us, so a shorter period adds only the gauges' cost.

mod counts;
pub(crate) mod dial;
mod fastest;
#[cfg(test)]
mod tests;
mod window;

use std::sync::Arc;
use std::time::Instant;

use traceback_eventlog::{CounterInfo, DerivedInfo, Header};
use traceback_rows::{Layout, STAMP_WORDS, Timeline};
use traceback_rules::Derived;

use counts::Counts;
use dial::{Dial, Peaks};
use fastest::Fastest;
pub(crate) use window::in_whole_periods;
use window::{Rises, Window};

pub(crate) const SHORT_WINDOW_NS: u64 = 1_000_000;
pub(crate) const LONG_WINDOW_NS: u64 = 100_000_000;
/// The short window moves by this much at a time, and the long one by the short one's length.
const SHORT_STEP_NS: u64 = 100_000;

/// Whether the counter has a histogram of its rates.
pub(crate) fn counts_bytes(counter: &CounterInfo) -> bool {
    counter.gauge != Some(true) && counter.unit.as_deref() == Some("bytes")
}

/// A derived counter, whose level is one column's rise over another's.
struct Quotient {
    dividend: usize,
    divisor: usize,
    scale: f64,
}

impl Quotient {
    fn of(derived: &DerivedInfo) -> Self {
        let scale = if derived.unit.as_deref() == Some(Derived::SHARE_UNIT) { 1e6 } else { 1.0 };
        Self { dividend: derived.counter, divisor: derived.per, scale }
    }

    fn level(&self, rises: &Rises) -> Option<f64> {
        let divisor = rises.of(self.divisor).filter(|&divisor| divisor > 0)?;
        Some(rises.of(self.dividend)? as f64 * self.scale / divisor as f64)
    }
}

/// A track's meters. It takes all its memory at the start.
pub(crate) struct Metering {
    layout: Layout,
    timeline: Timeline,
    /// One for each column, and then one for each derived counter.
    dials: Vec<Arc<Dial>>,
    /// For each dial, what it has not been told yet.
    peaks: Vec<Peaks>,
    has_news: bool,
    /// These are columns. One of unknown kind is among both the gauges and the totals.
    gauges: Vec<usize>,
    totals: Vec<usize>,
    byte_totals: Vec<usize>,
    quotients: Vec<Quotient>,
    counts: Counts,
    short_window: Window,
    long_window: Window,
    bin_window: Window,
    short_peaks: Fastest,
    long_peaks: Fastest,
    /// The latest row's number and time.
    stamp: Option<[u64; STAMP_WORDS]>,
    /// The time from the first row to that one. Setting a clock does not change it.
    elapsed_ns: u64,
}

impl Metering {
    /// There is a dial for each counter of `header`, and then for each derived one. Counts go on from what those show.
    pub fn new(header: &Header, dials: Vec<Arc<Dial>>) -> Self {
        let columns = header.counters.len();
        let columns_where = |is_wanted: fn(&CounterInfo) -> bool| {
            (0..columns).filter(|&column| is_wanted(&header.counters[column])).collect()
        };
        let counted = dials[..columns].iter().map(|dial| dial.counted().unwrap_or(0)).collect();
        let window = |length_ns, step_ns| Window::new(length_ns, step_ns, header.period_ns, columns);
        Self {
            layout: header.layout(),
            timeline: header.timeline(),
            peaks: vec![Peaks::NONE; dials.len()],
            has_news: false,
            gauges: columns_where(|counter| counter.gauge != Some(false)),
            totals: columns_where(|counter| counter.gauge != Some(true)),
            byte_totals: columns_where(counts_bytes),
            quotients: header.derived.iter().map(Quotient::of).collect(),
            counts: Counts::new(header.layout(), counted),
            short_window: window(SHORT_WINDOW_NS, SHORT_STEP_NS),
            long_window: window(LONG_WINDOW_NS, SHORT_WINDOW_NS),
            bin_window: window(SHORT_WINDOW_NS, SHORT_WINDOW_NS),
            short_peaks: Fastest::new(columns),
            long_peaks: Fastest::new(columns),
            stamp: None,
            elapsed_ns: 0,
            dials,
        }
    }

    /// Takes the track's next rows.
    pub fn take(&mut self, rows: &[u64]) {
        for row in self.layout.rows(rows) {
            for &column in &self.gauges {
                if let Some(value) = self.layout.value(row, column) {
                    self.peaks[column].add_level(value as f64);
                }
            }
            let has_a_time = self.move_to(row);
            if has_a_time && self.short_window.is_due(self.elapsed_ns) {
                self.slide_windows(row);
            }
        }
        // The counts are those of the very last row, even if no window wanted it.
        if let Some(last) = self.layout.rows(rows).next_back() {
            self.counts.add(last);
            self.has_news = true;
        }
    }

    /// Shows on the dials what the rows since the last call have had.
    pub fn publish(&mut self, now: Instant) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        for &column in &self.totals {
            self.peaks[column].short_rate = self.short_peaks.take(column);
            self.peaks[column].long_rate = self.long_peaks.take(column);
            if let Some(counted) = self.counts.of(column) {
                self.dials[column].set_counted(counted);
            }
        }
        for (dial, peaks) in self.dials.iter().zip(&mut self.peaks) {
            dial.add_peaks(std::mem::replace(peaks, Peaks::NONE), now);
        }
    }

    /// Brings the time up to `row`. Returns false if the run has no times.
    fn move_to(&mut self, row: &[u64]) -> bool {
        let stamp = std::array::from_fn(|word| row[word]);
        let Some(earlier) = self.stamp.replace(stamp) else { return true };
        let Some(step_ns) = self.timeline.elapsed_ns(&earlier, row) else { return false };
        self.elapsed_ns = self.elapsed_ns.saturating_add(step_ns);
        true
    }

    fn slide_windows(&mut self, row: &[u64]) {
        let counts = self.counts.add(row);
        if let Some(rises) = self.short_window.slide(self.elapsed_ns, counts) {
            self.short_peaks.add(&rises);
            for (quotient, peaks) in self.quotients.iter().zip(&mut self.peaks[counts.len()..]) {
                if let Some(level) = quotient.level(&rises) {
                    peaks.add_level(level);
                }
            }
        }
        if let Some(rises) = self.long_window.slide(self.elapsed_ns, counts) {
            self.long_peaks.add(&rises);
        }
        // Nothing is known of the rates inside a longer gap, so that time is in no bin.
        if let Some(rises) = self.bin_window.slide(self.elapsed_ns, counts)
            && rises.elapsed_ns / 2 <= rises.length_ns
        {
            for &column in &self.byte_totals {
                if let Some(bytes) = rises.of(column) {
                    self.dials[column].add_to_bin(bytes, rises.elapsed_ns);
                }
            }
        }
    }
}
