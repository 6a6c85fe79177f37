//! Knows since when each watched word has not fallen.
//!
//! A running total hardly ever falls, and while it does not, the screen can bound a whole chunk's rises from
//! four rows. The [`survey`](super::survey) finds the falls, from the new rows alone, which are in the near caches.

use super::lanes::Lanes;
use super::sets::LaneSet;

pub(super) struct Falls {
    /// For each word of a row, a sample since which it has not fallen. After a fall this is the last sample
    /// of that chunk, which errs on the safe side.
    none_since: Vec<u64>,
    /// Whether any chunk has been watched.
    has_begun: bool,
}

impl Falls {
    /// For rows that have `width` words.
    pub fn new(width: usize) -> Self {
        Self { none_since: vec![u64::MAX; width], has_begun: false }
    }

    /// Comes before each chunk is watched. After a reload there is already a history, in which any word may have fallen.
    #[inline(always)]
    pub fn begin_chunk(&mut self, first_sample: u64) {
        if !self.has_begun {
            self.none_since.fill(first_sample);
            self.has_begun = true;
        }
    }

    /// Says that these `lanes` of the vector at word `start` may have fallen, on `sample` at the latest.
    #[inline(always)]
    pub fn note(&mut self, start: usize, lanes: LaneSet, sample: u64) {
        for lane in lanes {
            self.none_since[start + lane] = sample;
        }
    }

    /// The lanes of the vector at word `start` that may have fallen after `sample`.
    /// Only the answers for watched words mean anything.
    #[inline(always)]
    pub fn after<V: Lanes>(&self, sample: u64, start: usize) -> LaneSet {
        V::load_at(&self.none_since, start).biased().above(V::splat(sample).biased()).flagged()
    }
}
