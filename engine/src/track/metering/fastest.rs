//! Keeps each total's greatest rate over one window.

use super::window::Rises;

/// Nearly every rise is smaller than the best so far, which one comparison of whole numbers shows. Only the others are
/// turned into rates.
pub(super) struct Fastest {
    /// For each total, a rise below which no rate can beat its peak.
    bars: Vec<u64>,
    /// Each total's peak, as a rise a second. It is NaN while there is none.
    rates: Vec<f64>,
}

impl Fastest {
    pub fn new(totals: usize) -> Self {
        Self { bars: vec![0; totals], rates: vec![f64::NAN; totals] }
    }

    #[inline]
    pub fn add(&mut self, rises: &Rises) {
        // A reading that is on time may follow a late one closely, and a rise is never taken for faster than it surely was.
        let over_ns = rises.elapsed_ns.max(rises.length_ns) as f64;
        for (column, (bar, difference)) in self.bars.iter_mut().zip(rises.differences()).enumerate() {
            if difference >= *bar
                && let Some(rise) = rises.of(column)
            {
                self.rates[column] = self.rates[column].max(rise as f64 * 1e9 / over_ns);
                let in_one_length = (rise as f64 * (rises.length_ns as f64 / over_ns)) as u64;
                *bar = in_one_length.saturating_add(1).max(*bar);
            }
        }
    }

    /// The peak of `column`, which then starts anew.
    pub fn take(&mut self, column: usize) -> f64 {
        self.bars[column] = 0;
        std::mem::replace(&mut self.rates[column], f64::NAN)
    }
}
