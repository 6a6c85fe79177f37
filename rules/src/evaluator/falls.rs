//! Knows since when each watched word has not fallen. A running total hardly ever does, and while it does
//! not, two rows on each side of a window bound its rises over a whole chunk.

use super::bits;
use super::chunk::Chunk;
use super::lanes::{Backend, Lanes, ordered};

pub(super) struct Falls {
    /// Where each vector starts, with a flag for each of its lanes that is watched.
    strips: Vec<(usize, u32)>,
    /// For each word of a row, a sample since which it has not fallen.
    none_since: Vec<u64>,
    has_begun: bool,
}

impl Falls {
    /// Watches these words of a row.
    pub fn new(mut words: Vec<usize>, width: usize, backend: Backend) -> Self {
        words.sort_unstable();
        Self { strips: backend.cover(words, width), none_since: vec![u64::MAX; width], has_begun: false }
    }

    /// Must see every chunk, in order.
    #[inline(always)]
    pub fn watch<V: Lanes>(&mut self, chunk: &Chunk) {
        // After a reload there is a history, of which nothing is known.
        if !std::mem::replace(&mut self.has_begun, true) {
            self.none_since.fill(chunk.sample(0));
        }
        let before = chunk.row_at(chunk.held.saturating_sub(1));
        let [front, back] = chunk.halves();
        let before_back = (chunk.len / 2).checked_sub(1).map_or(before, |row| chunk.row(row));
        for &(start, watched) in &self.strips {
            let mut previous = [ordered::<V>(before, start), ordered(before_back, start)];
            let mut fell = [V::load(&[0; 4]); 2];
            for rows in front.clone().zip(back.clone()) {
                let now = [ordered::<V>(rows.0, start), ordered(rows.1, start)];
                fell = [fell[0].or(previous[0].above(now[0])), fell[1].or(previous[1].above(now[1]))];
                previous = now;
            }
            for lane in bits((fell[0].or(fell[1]).flags() & watched).into()) {
                self.none_since[start + lane] = chunk.sample(chunk.len - 1);
            }
        }
    }

    /// A flag for each watched word from `start` that may have fallen after `sample`.
    #[inline(always)]
    pub fn after<V: Lanes>(&self, sample: u64, start: usize) -> u32 {
        ordered::<V>(&self.none_since, start).above(ordered(&[sample; 4], 0)).flags()
    }
}
