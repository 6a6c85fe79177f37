//! The samples that are left of some files once they have been narrowed to a span of time.

use std::ops::RangeInclusive;

use traceback_eventlog::Item;
use traceback_rows::{Layout, sample};

use super::SampleSet;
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
    /// The samples between those that are left out too.
    pub holes: SampleSet,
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

    fn stretch_of(&self, run: &Run) -> Option<&Stretch> {
        self.stretches.iter().find(|stretch| stretch.run.key() == run.key())
    }

    pub fn samples_of(&self, run: &Run) -> Option<RangeInclusive<u64>> {
        let stretch = self.stretch_of(run)?;
        Some(stretch.first.sample..=stretch.last.sample)
    }

    /// Those of the `wanted` samples of `run` that are left.
    pub fn narrow(&self, run: &Run, wanted: RangeInclusive<u64>) -> Option<RangeInclusive<u64>> {
        // A track with none left is still read, for its header. No block has the last number of all.
        let Some(own) = self.samples_of(run) else { return self.has(run).then_some(u64::MAX..=u64::MAX) };
        Some(*own.start().max(wanted.start())..=*own.end().min(wanted.end()))
    }

    pub fn holes_of(&self, run: &Run) -> Option<&SampleSet> {
        Some(&self.stretch_of(run)?.holes)
    }

    /// Gives `visit` what is left of `item`, whose rows have this `layout`.
    pub fn trim<E>(
        &self,
        run: &Run,
        layout: Layout,
        item: Item,
        mut visit: impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let Item::Rows(mut rows) = item else { return if self.has(run) { visit(item) } else { Ok(()) } };
        let Some(samples) = self.samples_of(run) else { return Ok(()) };
        let holes = self.holes_of(run);
        let is_left = |row: &[u64]| {
            samples.contains(&sample(row)) && holes.is_none_or(|holes| !holes.contains(sample(row)))
        };
        while let Some(first) = layout.rows(rows).position(is_left) {
            let from_first = &rows[first * layout.width()..];
            let count = layout.rows(from_first).take_while(|row| is_left(row)).count();
            let (left, later) = from_first.split_at(count * layout.width());
            visit(Item::Rows(left))?;
            rows = later;
        }
        Ok(())
    }
}
