//! Picks a slow track's samples out of data that has many more rows.
//!
//! A table may repeat a slow counter's value in every row, or leave its cell empty between readings. Either way,
//! judging it at the table's period would turn each refresh into a burst.

use traceback_read::{Counter, Sample};

pub struct Slower {
    /// The data's samples in one period of the track.
    stride: u64,
    /// Whether the cells are empty between readings, so that a sample is taken where there is one.
    is_sparse: bool,
    /// The data's number for the latest sample that was taken, and the track's own.
    latest: Option<Taken>,
    /// Each column's latest value. Columns of one period need not have theirs in the same row.
    values: Vec<Option<Reading>>,
}

#[derive(Clone, Copy)]
struct Taken {
    in_data: u64,
    own: u64,
}

#[derive(Clone, Copy)]
struct Reading {
    sample: u64,
    value: u64,
}

impl Slower {
    pub fn new(stride: u64, is_sparse: bool, columns: usize) -> Self {
        Self { stride, is_sparse, latest: None, values: vec![None; columns] }
    }

    /// Takes the data's next row, and returns the track's number for it if it is a sample of the track.
    pub fn pick<'a>(
        &mut self,
        sample: Sample,
        sources: impl Iterator<Item = Option<&'a Counter>>,
    ) -> Option<u64> {
        let number = sample.number();
        let mut has_a_value = false;
        for (latest, source) in self.values.iter_mut().zip(sources) {
            if let Some(value) = source.and_then(|counter| sample.value(counter)) {
                *latest = Some(Reading { sample: number, value });
                has_a_value = true;
            }
        }
        if self.is_sparse && !has_a_value {
            return None;
        }
        // Readings come a little early or late.
        let least_step = if self.is_sparse { self.stride - self.stride / 4 } else { self.stride };
        let own = match self.latest {
            None => 0,
            Some(latest) if number - latest.in_data < least_step => return None,
            Some(latest) => {
                latest.own + ((number - latest.in_data).saturating_add(self.stride / 2) / self.stride).max(1)
            }
        };
        self.latest = Some(Taken { in_data: number, own });
        Some(own)
    }

    /// A column's value in the sample that was just picked. One from before the last sample's is no reading.
    pub fn value(&self, column: usize) -> Option<u64> {
        let now = self.latest?.in_data;
        self.values[column].filter(|reading| now - reading.sample < self.stride).map(|reading| reading.value)
    }
}
