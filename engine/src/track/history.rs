//! The ring of a track's latest rows. Its source writes straight into it, and the evaluator reads it in place.
//!
//! Rows are named by their *ordinal*: how many rows came before them in the run. That is their sample number
//! less the samples lost so far. A new row first *lands*, and is *judged* later, with others, as a block:
//!
//! ```text
//!  ... | the history: 2 × depth judged rows | landed, not judged | room to land | ...
//!                                            ^ judged             ^ landed
//! ```

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Release;

use traceback_eventlog::Anchor;
use traceback_rows::Layout;
use traceback_rules::Block;

use super::boxed_clock;
use crate::sync::memory::{Atomics, Backing, Window, Words};

/// The ring has this much room beside the history, so that new rows overwrite none of what they are
/// judged against.
const LANDING_ROWS: usize = 512;

/// Where in a black box a history lies.
#[derive(Clone, Copy)]
pub(crate) struct InBlackBox<'a> {
    /// One word for the count of rows that have landed, and then those of [`boxed_clock`].
    pub count: Backing<'a>,
    pub ring: Backing<'a>,
}

pub(crate) struct History {
    words: Words,
    layout: Layout,
    width: usize,
    capacity_rows: usize,
    /// Twice the depth.
    kept_rows: u64,
    /// So many older rows are kept too, for an event of another track that this one hears of late.
    spare_rows: u64,
    /// How many rows have landed. It is at most `LANDING_ROWS` past `judged`.
    landed: u64,
    /// How many rows have been judged.
    judged: u64,
    /// The black box's copy of `landed`, and of the source's clock.
    landed_in_box: Option<Atomics>,
}

impl History {
    /// The rows in the ring of a track of this depth.
    pub fn capacity_for(depth: u64, spare_rows: u64) -> u64 {
        depth.saturating_mul(2).saturating_add(spare_rows + LANDING_ROWS as u64)
    }

    pub fn new(
        layout: Layout,
        depth: u64,
        spare_rows: u64,
        black_box: Option<InBlackBox>,
    ) -> io::Result<Self> {
        let capacity_rows = Self::capacity_for(depth, spare_rows) as usize;
        let backing = black_box.map_or(Backing::Present, |black_box| black_box.ring);
        let landed_in_box = match black_box {
            Some(black_box) => Some(Atomics::new(boxed_clock::PART_WORDS, black_box.count)?),
            None => None,
        };
        Ok(Self {
            words: Words::new(capacity_rows * layout.width(), backing)?,
            layout,
            width: layout.width(),
            capacity_rows,
            kept_rows: 2 * depth,
            spare_rows,
            landed: 0,
            judged: 0,
            landed_in_box,
        })
    }

    fn slot_of(&self, ordinal: u64) -> usize {
        (ordinal % self.capacity_rows as u64) as usize
    }

    /// The words where the next rows go. They stop at the ring's end, so that a block never wraps. If there are
    /// none, the rows that have landed must be judged first.
    pub fn room_to_land(&self) -> Range<usize> {
        let first_unjudged = self.slot_of(self.judged);
        let start = first_unjudged + (self.landed - self.judged) as usize;
        let end = (first_unjudged + LANDING_ROWS).min(self.capacity_rows);
        start * self.width..end * self.width
    }

    pub fn most_room_words(&self) -> usize {
        LANDING_ROWS * self.width
    }

    /// A closed window on the ring.
    pub fn window(&self) -> Window {
        self.words.window()
    }

    /// Gives `window` the room to land. Until it is closed, rows can be read but no block can be judged.
    pub fn open_window(&mut self, window: &mut Window) {
        self.words.open(window, self.room_to_land());
    }

    pub fn close_window(&mut self, window: &mut Window) {
        self.words.close(window);
    }

    /// Writes the first `rows` rows of `words` to the room to land.
    pub fn copy_in(&mut self, words: &[u64], rows: usize) {
        let words = &words[..rows * self.width];
        self.words.get_mut(self.room_to_land())[..words.len()].copy_from_slice(words);
    }

    /// Says that so many rows have been written to [`History::room_to_land`].
    pub fn land(&mut self, rows: usize) {
        self.landed += rows as u64;
        if let Some(count) = &self.landed_in_box {
            count.word(0).store(self.landed, Release);
        }
    }

    /// Stores the source's clock in the black box, if there is one.
    pub fn keep_clock(&self, anchor: &Anchor) {
        if let Some(part) = &self.landed_in_box {
            boxed_clock::store(part, anchor);
        }
    }

    pub fn landed(&self) -> u64 {
        self.landed
    }

    pub fn judged(&self) -> u64 {
        self.judged
    }

    /// The ordinal of the latest row that has been judged, if any has.
    pub fn latest_judged(&self) -> Option<u64> {
        self.judged.checked_sub(1)
    }

    /// The ordinals of the rows that have landed and are not yet judged.
    pub fn unjudged(&self) -> Range<u64> {
        self.judged..self.landed
    }

    pub fn mark_judged(&mut self) {
        self.judged = self.landed;
    }

    /// Some of the unjudged rows, as the evaluator takes them.
    pub fn block(&self, ordinals: &Range<u64>) -> Block<'_> {
        let start = self.slot_of(ordinals.start);
        let rows = start..start + (ordinals.end - ordinals.start) as usize;
        let ring = self.words.get(0..self.capacity_rows * self.width);
        Block { ring, rows, held: ordinals.start.min(self.kept_rows) as usize }
    }

    /// The oldest row in the history of row `ordinal`. A history includes that row itself.
    pub fn oldest_for(&self, ordinal: u64) -> u64 {
        (ordinal + 1).saturating_sub(self.kept_rows)
    }

    /// The oldest row that the room to land leaves alone. Those before it may be overwritten by the next read.
    pub fn oldest_safe(&self) -> u64 {
        self.judged.saturating_sub(self.kept_rows + self.spare_rows)
    }

    /// The oldest judged row whose whole history is still in the ring.
    pub fn oldest_with_whole_history(&self) -> u64 {
        self.judged.saturating_sub(1 + self.spare_rows)
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn row(&self, ordinal: u64) -> &[u64] {
        let start = self.slot_of(ordinal) * self.width;
        self.words.get(start..start + self.width)
    }

    /// The sample number of row `ordinal`.
    pub fn sample(&self, ordinal: u64) -> u64 {
        traceback_rows::sample(self.row(ordinal))
    }

    /// How many samples the source had lost before row `ordinal`.
    pub fn lost_before(&self, ordinal: u64) -> u64 {
        self.sample(ordinal).saturating_sub(ordinal)
    }

    /// Takes up to `most` rows off the front of `ordinals`. They stop at the ring's end.
    pub fn take_rows(&self, ordinals: &mut Range<u64>, most: usize) -> &[u64] {
        let start = self.slot_of(ordinals.start);
        let rows = ((ordinals.end - ordinals.start) as usize).min(most).min(self.capacity_rows - start);
        ordinals.start += rows as u64;
        self.words.get(start * self.width..(start + rows) * self.width)
    }
}
