//! Picks a slow track's samples out of data that has many more rows.
//!
//! A table may repeat a slow counter's value in every row, or leave its cell empty between readings. Either way,
//! judging it at the table's period would turn each refresh into a burst.

use traceback_read::{Counter, Sample, Timing};

/// When a sample was taken, from some start of its run's own. Where tracks have rows of their own between each
/// other's, the rows keep no pace, and their numbers do not tell that.
pub fn position_ns(sample: Sample) -> u64 {
    let run = sample.run();
    if run.timing() == Timing::Stamped {
        sample.time_ns()
    } else {
        sample.number().saturating_mul(run.period_ns())
    }
}

pub struct Slower {
    period_ns: u64,
    /// A row is a sample of the track only this long after the last.
    least_step_ns: u64,
    /// Whether the cells are empty between readings, so that a sample is taken where there is one.
    is_sparse: bool,
    latest: Option<Taken>,
    /// Each column's latest value. Columns of one period need not have theirs in the same row.
    values: Vec<Option<Reading>>,
}

/// A sample of the track.
#[derive(Clone, Copy)]
struct Taken {
    at_ns: u64,
    number: u64,
}

#[derive(Clone, Copy)]
struct Reading {
    at_ns: u64,
    value: u64,
}

impl Slower {
    /// For a track of `period_ns` in data that has a row every `data_period_ns`.
    pub fn new(period_ns: u64, data_period_ns: u64, is_sparse: bool, columns: usize) -> Self {
        // Readings come a little early or late.
        let least_step_ns =
            period_ns.saturating_sub(if is_sparse { period_ns / 4 } else { data_period_ns / 2 });
        Self { period_ns, least_step_ns, is_sparse, latest: None, values: vec![None; columns] }
    }

    /// Takes the data's next row, and returns the track's number for it if it is a sample of the track.
    pub fn pick<'a>(
        &mut self,
        sample: Sample,
        sources: impl Iterator<Item = Option<&'a Counter>>,
    ) -> Option<u64> {
        let at_ns = position_ns(sample);
        let mut has_a_value = false;
        for (latest, source) in self.values.iter_mut().zip(sources) {
            if let Some(value) = source.and_then(|counter| sample.value(counter)) {
                *latest = Some(Reading { at_ns, value });
                has_a_value = true;
            }
        }
        if self.is_sparse && !has_a_value {
            return None;
        }
        let number = match self.latest {
            None => 0,
            Some(latest) => {
                let step_ns =
                    Some(at_ns.abs_diff(latest.at_ns)).filter(|&step_ns| step_ns >= self.least_step_ns)?;
                latest
                    .number
                    .saturating_add((step_ns.saturating_add(self.period_ns / 2) / self.period_ns).max(1))
            }
        };
        self.latest = Some(Taken { at_ns, number });
        Some(number)
    }

    /// A column's value in the sample that was just picked. One from before the last sample's is no reading.
    pub fn value(&self, column: usize) -> Option<u64> {
        let now_ns = self.latest?.at_ns;
        let is_fresh = |reading: &Reading| now_ns.abs_diff(reading.at_ns) < self.period_ns;
        self.values[column].filter(is_fresh).map(|reading| reading.value)
    }
}
