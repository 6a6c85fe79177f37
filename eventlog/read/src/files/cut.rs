//! The samples that are left of some files once they have been narrowed to a span of time.

use std::ops::RangeInclusive;

use traceback_eventlog::Item;
use traceback_rows::{Layout, sample};

use crate::clock::LocalClock;
use crate::run::Run;

/// A sample's number and its own time.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub sample: u64,
    pub ns: u64,
}

/// Some samples of one run, from the first to the last.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub run: Run,
    /// The clock at the first.
    pub clock: LocalClock,
    pub first: Stamp,
    pub last: Stamp,
}

/// A stretch of each run that has any samples left.
#[derive(Debug)]
pub struct Cut {
    pub stretches: Vec<Stretch>,
}

impl Cut {
    /// Whether `run` has samples left, or was recorded together with a track that has.
    pub fn has(&self, run: &Run) -> bool {
        self.stretches.iter().any(|stretch| stretch.run.is_recorded_with(run))
    }

    pub fn samples_of(&self, run: &Run) -> Option<RangeInclusive<u64>> {
        let stretch = self.stretches.iter().find(|stretch| stretch.run.key() == run.key())?;
        Some(stretch.first.sample..=stretch.last.sample)
    }

    /// Those of the `wanted` samples of `run` that are left.
    pub fn narrow(&self, run: &Run, wanted: RangeInclusive<u64>) -> Option<RangeInclusive<u64>> {
        // A track with none left is still read, for its header. No block has the last number of all.
        let Some(own) = self.samples_of(run) else { return self.has(run).then_some(u64::MAX..=u64::MAX) };
        Some(*own.start().max(wanted.start())..=*own.end().min(wanted.end()))
    }

    /// What is left of `item`, whose rows have this `layout`.
    pub fn trim<'a>(&self, run: &Run, layout: Layout, item: Item<'a>) -> Option<Item<'a>> {
        let Item::Rows(rows) = item else { return self.has(run).then_some(item) };
        let samples = self.samples_of(run)?;
        let first = layout.rows(rows).position(|row| sample(row) >= *samples.start())?;
        let last = layout.rows(rows).rposition(|row| sample(row) <= *samples.end())?;
        (first <= last).then(|| Item::Rows(&rows[first * layout.width()..(last + 1) * layout.width()]))
    }
}
