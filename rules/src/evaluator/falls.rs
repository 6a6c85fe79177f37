//! Knows since when each watched word has not fallen.
//!
//! A running total hardly ever falls, and while it does not, the screen can bound a whole chunk's rises from
//! four rows. Finding falls takes only the new rows, which are in the near caches.

use super::chunk::Chunk;
use super::lanes::{Backend, Cover, Lanes};
use super::sets::LaneSet;

pub(super) struct Falls {
    /// The vectors that cover the watched words.
    covers: Vec<Cover>,
    /// For each word of a row, a sample since which it has not fallen. After a fall this is the last sample
    /// of that chunk, which errs on the safe side.
    none_since: Vec<u64>,
    /// Whether any chunk has been watched.
    has_begun: bool,
}

impl Falls {
    /// Watches these `words` of rows that have `width` words.
    pub fn new(mut words: Vec<usize>, width: usize, backend: Backend) -> Self {
        words.sort_unstable();
        Self { covers: backend.cover(words, width), none_since: vec![u64::MAX; width], has_begun: false }
    }

    /// Compares each row of `chunk` with the one before it. It must see every row, in order.
    #[inline(always)]
    pub fn watch<V: Lanes>(&mut self, chunk: &Chunk) {
        if !self.has_begun {
            // After a reload there is already a history, in which any word may have fallen.
            self.none_since.fill(chunk.sample(0));
            self.has_begun = true;
        }
        // The very first row has none before it, and is compared with itself.
        let before_front = chunk.row_at(chunk.held.saturating_sub(1));
        let before_back = match chunk.len / 2 {
            0 => before_front,
            first_of_back => chunk.row(first_of_back - 1),
        };
        let halves = chunk.halves();
        for &Cover { start, lanes } in &self.covers {
            let mut front = Trail::<V>::after(before_front, start);
            let mut back = Trail::<V>::after(before_back, start);
            for (front_row, back_row) in halves.front.clone().zip(halves.back.clone()) {
                front.follow(front_row, start);
                back.follow(back_row, start);
            }
            for lane in front.fell.or(back.fell).flagged() & lanes {
                self.none_since[start + lane] = chunk.last_sample();
            }
        }
    }

    /// The lanes of the vector at word `start` that may have fallen after `sample`.
    /// Only the answers for watched words mean anything.
    #[inline(always)]
    pub fn after<V: Lanes>(&self, sample: u64, start: usize) -> LaneSet {
        V::load_at(&self.none_since, start).biased().above(V::splat(sample).biased()).flagged()
    }
}

/// Follows one vector of words down neighbouring rows.
struct Trail<V> {
    /// The words of the latest row, biased.
    previous: V,
    /// Flags each lane that has fallen so far.
    fell: V,
}

impl<V: Lanes> Trail<V> {
    #[inline(always)]
    fn after(row: &[u64], start: usize) -> Self {
        Self { previous: V::load_at(row, start).biased(), fell: V::splat(0) }
    }

    #[inline(always)]
    fn follow(&mut self, row: &[u64], start: usize) {
        let words = V::load_at(row, start).biased();
        self.fell = self.fell.or(self.previous.above(words));
        self.previous = words;
    }
}

#[cfg(test)]
mod tests {
    use traceback_rows::{Layout, Timeline, Timing, value_word};

    use super::*;
    use crate::Block;

    #[test]
    fn a_fall_is_seen_on_any_row_of_any_sweep() {
        let (layout, word) = (Layout::plain(254), value_word(7));
        let timeline = Timeline { period_ns: 1, timing: Timing::Paced };
        for falls_at in 1..=64 {
            let mut ring = vec![0; 64 * layout.width()];
            for (sample, row) in (0..).zip(layout.rows_mut(&mut ring)) {
                traceback_rows::stamp(row, sample, sample);
                row[word] = 100 + sample * 10 - if sample >= falls_at { 11 } else { 0 };
            }
            let chunk = Block { ring: &ring, rows: 0..64, held: 0 }.chunk_from(0, layout, timeline).unwrap();
            let mut falls = Falls::new(vec![word], layout.width(), Backend::PORTABLE);
            assert_eq!(chunk.sweeps().count(), 4);
            chunk.sweeps().for_each(|sweep| falls.watch::<u64>(&sweep));
            assert_eq!(falls.after::<u64>(0, word).is_empty(), falls_at == 64, "{falls_at}");
        }
    }
}
