//! The ring of rows. Sources write straight into it, and the evaluator reads it in place.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Release;

use traceback_rules::Block;

use crate::black_box::BlackBox;
use crate::memory::{Atomics, Words};

/// Room for new rows beside the history, which they must not overwrite before they are judged.
const LANDING_ROWS: usize = 512;

/// Rows are named by their *ordinal*: how many came before them in the run.
pub(crate) struct History {
    words: Words,
    width: usize,
    capacity: usize,
    /// Twice the depth.
    kept: u64,
    landed: u64,
    judged: u64,
    /// The black box's copy of `landed`.
    published: Option<Atomics>,
}

impl History {
    pub fn capacity_for(depth: u64) -> usize {
        2 * depth as usize + LANDING_ROWS
    }

    pub fn new(width: usize, depth: u64, black_box: Option<&BlackBox>) -> io::Result<Self> {
        let capacity = Self::capacity_for(depth);
        let words = Words::new(capacity * width, black_box.map(BlackBox::history))?;
        let published =
            black_box.map(|black_box| Atomics::new(1, Some(black_box.history_count()))).transpose()?;
        Ok(Self { words, width, capacity, kept: 2 * depth, landed: 0, judged: 0, published })
    }

    fn slot(&self, ordinal: u64) -> usize {
        (ordinal % self.capacity as u64) as usize
    }

    /// Where the next rows go. Empty when those that have landed must be judged first.
    pub fn landing(&mut self) -> &mut [u64] {
        let (start, waiting) = (self.slot(self.judged), (self.landed - self.judged) as usize);
        &mut self.words
            [(start + waiting) * self.width..(start + LANDING_ROWS).min(self.capacity) * self.width]
    }

    pub fn land(&mut self, rows: usize) {
        self.landed += rows as u64;
        if let Some(published) = &self.published {
            published.all()[0].store(self.landed, Release);
        }
    }

    /// The rows that have landed and are not yet judged.
    pub fn unjudged(&self) -> Range<u64> {
        self.judged..self.landed
    }

    pub fn mark_judged(&mut self) {
        self.judged = self.landed;
    }

    /// Some of the unjudged rows.
    pub fn block(&self, ordinals: &Range<u64>) -> Block<'_> {
        let start = self.slot(ordinals.start);
        let rows = start..start + (ordinals.end - ordinals.start) as usize;
        Block { ring: &self.words, rows, held: ordinals.start.min(self.kept) as usize }
    }

    /// The oldest row in the history of row `ordinal`.
    pub fn oldest_for(&self, ordinal: u64) -> u64 {
        (ordinal + 1).saturating_sub(self.kept)
    }

    pub fn row(&self, ordinal: u64) -> &[u64] {
        &self.words[self.slot(ordinal) * self.width..][..self.width]
    }

    /// The rows, in two parts where the ring wraps.
    pub fn rows(&self, ordinals: Range<u64>) -> [&[u64]; 2] {
        let words = (ordinals.end - ordinals.start) as usize * self.width;
        let (front, back) = self.words.split_at(self.slot(ordinals.start) * self.width);
        [&back[..words.min(back.len())], &front[..words.saturating_sub(back.len())]]
    }
}
