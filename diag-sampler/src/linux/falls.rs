//! Tells a counter's reset from one bad read, by holding a row in which a total falls until the next.

use crate::HEADER_WORDS;

pub(super) struct Falls {
    counters: usize,
    /// The cumulative columns, each with its latest accepted value.
    totals: Vec<(usize, u64)>,
    held: Vec<u64>,
    holding: bool,
}

impl Falls {
    pub fn new(cumulative: &[bool], width: usize) -> Self {
        let totals =
            (0..cumulative.len()).filter(|&column| cumulative[column]).map(|column| (column, 0)).collect();
        Self { counters: cumulative.len(), totals, held: vec![0; width], holding: false }
    }

    /// Takes a new row, and returns how many it wrote to `out`. A bad read becomes a lost sample.
    pub fn pass(&mut self, row: &[u64], out: &mut [u64]) -> usize {
        let counters = self.counters;
        let value = |row: &[u64], column: usize| {
            let missing = row[HEADER_WORDS + counters + column / 64] >> (column % 64) & 1 == 1;
            (!missing).then_some(row[HEADER_WORDS + column])
        };
        let falls = |row: &[u64], &(column, latest): &(usize, u64)| {
            value(row, column).is_some_and(|now| now < latest)
        };
        let accept = |totals: &mut [(usize, u64)], row: &[u64], slot: &mut [u64]| {
            for (column, latest) in totals {
                *latest = value(row, *column).unwrap_or(*latest);
            }
            slot.copy_from_slice(row);
        };

        let (mut slots, mut written) = (out.chunks_exact_mut(row.len()), 0);
        let bad_read = |total| falls(&self.held, total) && !falls(row, total);
        if self.holding
            && !self.totals.iter().any(bad_read)
            && let Some(slot) = slots.next()
        {
            accept(&mut self.totals, &self.held, slot);
            written += 1;
        }
        let slot = slots.next().filter(|_| !self.totals.iter().any(|total| falls(row, total)));
        self.holding = slot.is_none();
        match slot {
            Some(slot) => accept(&mut self.totals, row, slot),
            None => self.held.copy_from_slice(row),
        }
        written + usize::from(!self.holding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(cumulative: bool, room: usize, values: &[u64]) -> Vec<(u64, u64)> {
        let (mut falls, mut rows) = (Falls::new(&[cumulative], 4), Vec::new());
        for (sample, &value) in (0..).zip(values) {
            let mut out = vec![0; room * 4];
            let count = falls.pass(&[sample, 0, value, 0], &mut out);
            rows.extend(out.chunks(4).take(count).map(|row| (row[0], row[2])));
        }
        rows
    }

    #[test]
    fn one_low_reading_is_lost_and_two_are_a_reset() {
        assert_eq!(passed(true, 2, &[50, 0, 51]), [(0, 50), (2, 51)]);
        assert_eq!(passed(true, 2, &[50, 0, 3, 4]), [(0, 50), (1, 0), (2, 3), (3, 4)]);
        assert_eq!(passed(true, 1, &[50, 0, 3, 4]), [(0, 50), (1, 0), (2, 3)]);
        assert_eq!(passed(false, 2, &[50, 0, 51]), [(0, 50), (1, 0), (2, 51)]);
    }
}
