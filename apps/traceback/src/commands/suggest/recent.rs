//! Keeps the latest rows, and measures on the newest what the evaluator would.

use std::collections::VecDeque;

use traceback_rows::{Layout, Timeline, Timing, sample, value_word};
use traceback_rules::{Condition, Test};

pub struct Recent {
    layout: Layout,
    timeline: Timeline,
    /// The oldest is first. There is room for the newest row and for the longest window before it.
    rows: VecDeque<Vec<u64>>,
    capacity: u64,
    /// For each column, the sample since which it has had no missing value.
    present_since: Vec<Option<u64>>,
}

/// The newest row, and the row from which its rises over one window start.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    recent: &'a Recent,
    /// The sample that lies one window back, which may have been lost.
    start: u64,
    old: &'a [u64],
    now: &'a [u64],
    /// The window's nominal length over its real one. `None` if no rate can be judged over it.
    to_nominal: Option<f64>,
}

/// Where a rise starts, when the sample one window back was lost.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Earlier,
    Later,
}

impl Recent {
    pub fn new(layout: Layout, timeline: Timeline, longest_window: u64) -> Self {
        let present_since = vec![None; layout.counters()];
        Self { layout, timeline, rows: VecDeque::new(), capacity: longest_window + 1, present_since }
    }

    pub fn push(&mut self, row: &[u64]) {
        // Once there is no more room, the oldest copy's memory is used again for the newest.
        let is_full = self.rows.len() as u64 == self.capacity;
        let mut copy = if is_full { self.rows.pop_front().unwrap_or_default() } else { Vec::new() };
        row.clone_into(&mut copy);
        self.rows.push_back(copy);
        for (column, since) in self.present_since.iter_mut().enumerate() {
            *since = if self.layout.is_missing(row, column) { None } else { since.or(Some(sample(row))) };
        }
    }

    /// The time from the newest row to `row`, which follows it.
    pub fn time_until(&self, row: &[u64]) -> Option<u64> {
        self.timeline.elapsed_ns(self.rows.back()?, row)
    }

    /// A column's value in the newest row.
    pub fn value(&self, column: usize) -> Option<u64> {
        self.layout.value(self.rows.back()?, column)
    }

    /// The window of so many samples that ends on the newest row, if the data is that long yet.
    pub fn window(&self, samples: u64, side: Side) -> Option<Window<'_>> {
        let now = self.rows.back()?;
        let start = sample(now).checked_sub(samples)?;
        let old = self.row_near(start, samples, side)?;
        let nominal_ns = samples.saturating_mul(self.timeline.period_ns);
        // As in the evaluator, a reading just after a late one gives no rate.
        let is_a_sliver = |elapsed_ns| self.timeline.timing == Timing::Paced && elapsed_ns < nominal_ns / 2;
        let elapsed_ns = self.timeline.elapsed_ns(old, now).filter(|&elapsed_ns| !is_a_sliver(elapsed_ns));
        let to_nominal = elapsed_ns.map(|elapsed_ns| nominal_ns as f64 / elapsed_ns as f64);
        Some(Window { recent: self, start, old, now, to_nominal })
    }

    fn row_near(&self, wanted: u64, samples_back: u64, side: Side) -> Option<&[u64]> {
        // Where no sample was lost, there is no need to search.
        let unbroken = (self.rows.len() - 1).saturating_sub(samples_back as usize);
        if sample(&self.rows[unbroken]) == wanted {
            return Some(&self.rows[unbroken]);
        }
        let index = match side {
            Side::Earlier => self.rows.partition_point(|row| sample(row) <= wanted).checked_sub(1)?,
            Side::Later => self.rows.partition_point(|row| sample(row) < wanted),
        };
        self.rows.get(index).map(Vec::as_slice)
    }

    /// What `condition` holds against its threshold on the newest row. A rate is the rise in a nominal window.
    pub fn measure(&self, condition: &Condition) -> Option<f64> {
        let column = condition.column;
        match condition.test {
            Test::Above | Test::Below | Test::Step | Test::Changed => {
                self.value(column).map(|value| value as f64)
            }
            Test::RiseAbove { window } | Test::RiseBelow { window } if condition.rate.is_some() => {
                self.window(window, Side::Earlier)?.rise_at_its_pace(column)
            }
            Test::RiseAbove { window } => self.window(window, Side::Later)?.rise(column),
            Test::RiseBelow { window } => self.window(window, Side::Earlier)?.rise(column),
            Test::RatioAbove { window, per, min_per, .. } => {
                let window = self.window(window, Side::Later)?;
                let divisor = window.rise(per).filter(|&rise| rise >= min_per as f64)?;
                Some(window.rise(column)? / divisor)
            }
        }
    }
}

impl Window<'_> {
    /// How far a column rose, which is negative for a fall. `None` if it lacked a value anywhere in the window.
    pub fn rise(self, column: usize) -> Option<f64> {
        if self.recent.present_since[column]? > self.start {
            return None;
        }
        let word = value_word(column);
        let (now, old) = (self.now[word], self.old[word]);
        Some(if now >= old { (now - old) as f64 } else { -((old - now) as f64) })
    }

    /// How far it would have risen at the same pace, had the window been of its nominal length.
    pub fn rise_at_its_pace(self, column: usize) -> Option<f64> {
        Some(self.rise(column)? * self.to_nominal?)
    }
}
