//! Knows since when each watched word has not fallen.
//!
//! A running total hardly ever falls, and while it does not, the screen can bound a whole chunk's rises from
//! four rows. Finding falls takes only the new rows, which are in the near caches.
//!
//! A word's *step* is its difference from the word above, wrapping. A [`Trail`] only ORs the steps together. If each is
//! below 2^57, the 64 steps of a chunk cannot go all the way round, so a word that ends no lower than it began has
//! never fallen. A larger step is taken for a fall, which errs on the safe side.

use super::chunk::CHUNK_ROWS;
use super::lanes::Lanes;
use super::sets::LaneSet;

/// The greatest step that is trusted to be a rise.
const GREATEST_STEP: u64 = (1 << 63) / CHUNK_ROWS as u64 - 1;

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

/// Follows one vector of words down the rows of at most one chunk.
pub(super) struct Trail<V> {
    first: V,
    latest: V,
    /// Every bit that any step has had.
    steps: V,
}

impl<V: Lanes> Trail<V> {
    #[inline(always)]
    pub fn after(words: V) -> Self {
        Self { first: words, latest: words, steps: V::splat(0) }
    }

    #[inline(always)]
    pub fn follow(&mut self, words: V) {
        self.steps = self.steps.or(words.sub(self.latest));
        self.latest = words;
    }

    /// The lanes that may have fallen.
    #[inline(always)]
    pub fn fallen(self) -> LaneSet {
        let has_leapt = self.steps.biased().above(V::splat(GREATEST_STEP).biased());
        has_leapt.or(self.first.biased().above(self.latest.biased())).flagged()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fall_is_seen_however_deep_it_is_and_however_it_is_made_up_for() {
        let has_fallen = |words: &[u64]| {
            let mut trail = Trail::after(words[0]);
            words.iter().for_each(|&word| trail.follow(word));
            !trail.fallen().is_empty()
        };
        assert!(!has_fallen(&[5, 5, 1 << 50, (1 << 63) / 64]));
        assert!(has_fallen(&[5, 4, 9]));
        assert!(has_fallen(&[u64::MAX - 1, 3]));
        assert!(has_fallen(&[5, 1 << 62, 1 << 63, 3 << 62, 6]));
    }
}
