//! Turns the readings of running totals into counts that never fall.
//!
//! It treats every column alike, gauges too, since that makes one loop with no branch, which the compiler vectorises.

use traceback_rows::Layout;

use super::window::MISSING;

/// No total rises by 2^62 between two readings. That is what a fall looks like, and so does a failed read of all ones.
const RISE_BITS: u32 = 62;
const TOP_BIT: u64 = 1 << 63;

pub(super) struct Counts {
    layout: Layout,
    /// Each column's latest value, which a missing one does not replace. Before the first it is [`MISSING`].
    latest: Vec<u64>,
    sums: Vec<u64>,
    /// Room for the sums with [`MISSING`] in place of some.
    masked_sums: Vec<u64>,
}

/// How far a total rose from `earlier` to `later`. It is 0 after a fall.
#[inline(always)]
fn rise(earlier: u64, later: u64) -> u64 {
    let difference = later.wrapping_sub(earlier);
    // A fall from near the top of the range, as from `MISSING`, would otherwise wrap round to a small rise.
    let fell_from_the_top = earlier & !later & TOP_BIT;
    if (difference | fell_from_the_top) >> RISE_BITS == 0 { difference } else { 0 }
}

impl Counts {
    /// The counts go on from `sums`, which has one for each column.
    pub fn new(layout: Layout, sums: Vec<u64>) -> Self {
        Self { layout, latest: vec![MISSING; sums.len()], masked_sums: sums.clone(), sums }
    }

    /// Returns each column's count on `row`, or [`MISSING`] where that has no value.
    #[inline]
    pub fn add(&mut self, row: &[u64]) -> &[u64] {
        if row[self.layout.mask_words()].iter().any(|&mask| mask != 0) {
            return self.add_with_gaps(row);
        }
        let values = &row[self.layout.value_words()];
        for ((sum, latest), &value) in self.sums.iter_mut().zip(&mut self.latest).zip(values) {
            *sum = sum.wrapping_add(rise(*latest, value));
            *latest = value;
        }
        &self.sums
    }

    fn add_with_gaps(&mut self, row: &[u64]) -> &[u64] {
        for column in 0..self.sums.len() {
            self.masked_sums[column] = MISSING;
            if let Some(value) = self.layout.value(row, column) {
                self.sums[column] = self.sums[column].wrapping_add(rise(self.latest[column], value));
                self.latest[column] = value;
                self.masked_sums[column] = self.sums[column];
            }
        }
        &self.masked_sums
    }

    /// `None` until the column has had a value.
    pub fn of(&self, column: usize) -> Option<u64> {
        (self.latest[column] != MISSING).then_some(self.sums[column])
    }
}
