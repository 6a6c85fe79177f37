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

pub(crate) mod dial;
mod fastest;
#[cfg(test)]
mod tests;
mod window;

use std::sync::Arc;
use std::time::Instant;

use traceback_eventlog::{CounterInfo, Header};
use traceback_rows::{Layout, STAMP_WORDS, Timeline, value_word};
use traceback_rules::Derived;

use dial::{Dial, Peaks};
use fastest::Fastest;
use window::{MISSING, Window};

pub(crate) const SHORT_WINDOW_NS: u64 = 1_000_000;
pub(crate) const LONG_WINDOW_NS: u64 = 100_000_000;
/// The short window moves by this much at a time, and the long one by the short one's length.
const SHORT_STEP_NS: u64 = 100_000;
/// No total rises by this much between two readings. It is what a failed read of all ones looks like.
const ABSURD_RISE: u64 = 1 << 62;

/// Whether the counter has a histogram of its rates.
pub(crate) fn counts_bytes(counter: &CounterInfo) -> bool {
    counter.gauge != Some(true) && counter.unit.as_deref() == Some("bytes")
}

struct Total {
    column: usize,
    /// Its latest value, which a missing one does not replace. Before the first it is [`MISSING`], from which nothing rises.
    latest: u64,
    count: u64,
}

/// A derived counter, whose level is one total's rise over another's.
struct Quotient {
    /// Its place among the dials.
    dial: usize,
    /// Places among the totals.
    dividend: usize,
    divisor: usize,
    scale: f64,
}

/// A track's meters. It takes all its memory at the start.
pub(crate) struct Metering {
    layout: Layout,
    timeline: Timeline,
    /// One for each counter, and then one for each derived counter.
    dials: Vec<Arc<Dial>>,
    /// For each dial, what it has not been told yet.
    peaks: Vec<Peaks>,
    has_news: bool,
    /// A counter of unknown kind is among both the gauges, which are columns, and the totals.
    gauges: Vec<usize>,
    totals: Vec<Total>,
    /// The places among the totals of those that count bytes.
    byte_totals: Vec<usize>,
    quotients: Vec<Quotient>,
    /// Each total's count on the latest row that was counted, or [`MISSING`].
    counts: Vec<u64>,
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
        let columns_that_may_be = |is_gauge: bool| {
            (0..header.counters.len()).filter(move |&column| header.counters[column].gauge != Some(!is_gauge))
        };
        let total_for =
            |column: usize| Total { column, latest: MISSING, count: dials[column].counted().unwrap_or(0) };
        let totals: Vec<Total> = columns_that_may_be(false).map(total_for).collect();
        let is_of_bytes = |&place: &usize| counts_bytes(&header.counters[totals[place].column]);
        let window = |length_ns, step_ns| Window::new(length_ns, step_ns, header.period_ns, totals.len());
        Self {
            layout: header.layout(),
            timeline: header.timeline(),
            peaks: vec![Peaks::NONE; dials.len()],
            has_news: false,
            gauges: columns_that_may_be(true).collect(),
            byte_totals: (0..totals.len()).filter(is_of_bytes).collect(),
            quotients: quotients(header, &totals),
            counts: vec![MISSING; totals.len()],
            short_window: window(SHORT_WINDOW_NS, SHORT_STEP_NS),
            long_window: window(LONG_WINDOW_NS, SHORT_WINDOW_NS),
            bin_window: window(SHORT_WINDOW_NS, SHORT_WINDOW_NS),
            short_peaks: Fastest::new(totals.len()),
            long_peaks: Fastest::new(totals.len()),
            stamp: None,
            elapsed_ns: 0,
            totals,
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
                self.count(row);
                self.slide_windows();
            }
        }
        if let Some(last) = self.layout.rows(rows).next_back() {
            self.count(last);
            self.has_news = true;
        }
    }

    /// Shows on the dials what the rows since the last call have had.
    pub fn publish(&mut self, now: Instant) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        for (place, total) in self.totals.iter().enumerate() {
            self.peaks[total.column].short_rate = self.short_peaks.take(place);
            self.peaks[total.column].long_rate = self.long_peaks.take(place);
        }
        for (dial, peaks) in self.dials.iter().zip(&mut self.peaks) {
            dial.add_peaks(std::mem::replace(peaks, Peaks::NONE), now);
        }
        for total in self.totals.iter().filter(|total| total.latest != MISSING) {
            self.dials[total.column].set_counted(total.count);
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

    fn count(&mut self, row: &[u64]) {
        let layout = self.layout;
        let lacks_a_value = row[layout.mask_words()].iter().any(|&mask| mask != 0);
        for (total, count) in self.totals.iter_mut().zip(&mut self.counts) {
            if lacks_a_value && layout.is_missing(row, total.column) {
                *count = MISSING;
                continue;
            }
            let value = row[value_word(total.column)];
            let rise = value.saturating_sub(std::mem::replace(&mut total.latest, value));
            if rise < ABSURD_RISE {
                total.count = total.count.saturating_add(rise);
            }
            *count = total.count;
        }
    }

    fn slide_windows(&mut self) {
        if let Some(rises) = self.short_window.slide(self.elapsed_ns, &self.counts) {
            self.short_peaks.add(&rises);
            for quotient in &self.quotients {
                if let Some(dividend) = rises.of(quotient.dividend)
                    && let Some(divisor @ 1..) = rises.of(quotient.divisor)
                {
                    self.peaks[quotient.dial].add_level(dividend as f64 * quotient.scale / divisor as f64);
                }
            }
        }
        if let Some(rises) = self.long_window.slide(self.elapsed_ns, &self.counts) {
            self.long_peaks.add(&rises);
        }
        // Nothing is known of the rates inside a longer gap, so that time is in no bin.
        if let Some(rises) = self.bin_window.slide(self.elapsed_ns, &self.counts)
            && rises.elapsed_ns / 2 <= rises.length_ns
        {
            for &place in &self.byte_totals {
                if let Some(bytes) = rises.of(place) {
                    self.dials[self.totals[place].column].add_to_bin(bytes, rises.elapsed_ns);
                }
            }
        }
    }
}

fn quotients(header: &Header, totals: &[Total]) -> Vec<Quotient> {
    let place_of = |column| totals.iter().position(|total| total.column == column);
    let mut quotients = Vec::new();
    for (index, derived) in header.derived.iter().enumerate() {
        if let (Some(dividend), Some(divisor)) = (place_of(derived.counter), place_of(derived.per)) {
            let scale = if derived.unit.as_deref() == Some(Derived::SHARE_UNIT) { 1e6 } else { 1.0 };
            quotients.push(Quotient { dial: header.counters.len() + index, dividend, divisor, scale });
        }
    }
    quotients
}
