//! Takes bad readings out of rows, and carries totals over their wraps. Live runs and replays both use it.
//!
//! A running total falls when it is reset, but also when a driver or a collector gives a bad reading. Passed on,
//! that would make the next good reading look like a huge rise. So rows are held back while a reading is *in
//! doubt*, until a later one shows which it was:
//!
//! ```text
//! read   50  0  0  51          the total came back, so the zeros were bad readings
//! read   50  ffffffff  51      so was this
//! read   50  0  3              the total stayed low, so it was reset
//! read   50  0  (the end)      nothing confirms the fall, so it is left out
//! ```
//!
//! Zeros and all ones may go on for 100 ms, because a driver may cache a bad reading. Any other fall is
//! settled by the next reading.
//!
//! A row with a bad reading is left out, because rules look across a lost sample at once, but wait a whole window
//! after a missing value. If a level changed in it, or another total did something unusual, the row is kept with
//! that one value missing.

mod findings;
mod held;
#[cfg(test)]
mod tests;
mod total;
mod treatment;

use traceback_rows::{Layout, value_word};

pub use findings::{Finding, Found, Tally};
use held::HeldRows;
use total::Total;
pub use treatment::{Column, Treatment};

/// The longest that a counter may read 0 or all ones, and still come back.
const LONGEST_DOUBT_NS: u64 = 100_000_000;
/// At very short periods, this bounds the rows that are held.
const MOST_SAMPLES_IN_DOUBT: u64 = 4096;

/// Passes masked rows on, mended. It takes all its memory at the start.
pub struct Mender {
    totals: Vec<Total>,
    held: HeldRows,
}

impl Mender {
    /// There is one treatment for each counter of a row.
    pub fn new(treatments: &[Treatment], period_ns: u64) -> Self {
        let patience = (LONGEST_DOUBT_NS / period_ns.max(1)).clamp(1, MOST_SAMPLES_IN_DOUBT);
        let mut totals = Vec::new();
        let mut levels = Vec::new();
        for (column, treatment) in treatments.iter().enumerate() {
            if treatment.is_total {
                totals.push(Total::new(column, *treatment, patience));
            } else {
                levels.push(column);
            }
        }
        // A doubt covers at most `patience` rows, and the row after them settles it.
        Self { totals, held: HeldRows::new(Layout::masked(treatments.len()), levels, patience as usize + 1) }
    }

    /// Takes the next row. Call [`Mender::pop`] until it gives `None` before the next call.
    pub fn push(&mut self, row: &[u64]) {
        self.held.push(row);
        let (sample, layout) = (traceback_rows::sample(row), self.held.layout());
        let has_every_value = row[layout.mask_words()].iter().all(|&mask| mask == 0);
        let mut first_in_doubt = None;
        for total in &mut self.totals {
            let value = if has_every_value {
                Some(row[value_word(total.column)])
            } else {
                layout.value(row, total.column)
            };
            if !total.follow_steadily(sample, value) {
                total.follow(&mut self.held);
                first_in_doubt = first_in_doubt.into_iter().chain(total.first_row_in_doubt()).min();
            }
        }
        self.held.release_before(first_in_doubt);
    }

    /// Says that no row will come that could settle a doubt, so that every row can be popped.
    pub fn flush(&mut self) {
        for total in &mut self.totals {
            total.give_up(&mut self.held);
        }
        self.held.release_before(None);
    }

    /// The next row that is settled, if there is one.
    pub fn pop(&mut self) -> Option<&[u64]> {
        self.held.pop()
    }

    /// Something that the user should know of a column. Each finding comes once for each column.
    pub fn take_finding(&mut self) -> Option<Found> {
        self.totals.iter_mut().find_map(Total::take_finding)
    }

    /// What has happened to a column so far. It is all zeros for one that is no total.
    pub fn tally(&self, column: usize) -> Tally {
        self.totals.iter().find(|total| total.column == column).map(Total::tally).unwrap_or_default()
    }
}
