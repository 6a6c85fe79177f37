//! The rows that wait for a doubt to be settled, in a ring. A row is named by its *ordinal*: how many rows were
//! pushed before it.

use std::ops::Range;

use traceback_rows::{Layout, value_word};

#[derive(Clone, Copy, Default)]
struct Marks {
    had_bad_reading: bool,
    /// Whether a total did something in it that it had not done before.
    is_notable: bool,
}

pub(super) struct HeldRows {
    layout: Layout,
    ring: Vec<u64>,
    /// What is known of each row of the ring.
    marks: Vec<Marks>,
    /// The columns that are no totals.
    levels: Vec<usize>,
    /// The ordinals of the rows in the ring.
    ordinals: Range<u64>,
    /// The rows before this ordinal are settled.
    released: u64,
    /// The row that was popped last. Before the first, it has no values.
    popped: Vec<u64>,
}

impl HeldRows {
    pub fn new(layout: Layout, levels: Vec<usize>, capacity: usize) -> Self {
        let mut popped = vec![0; layout.width()];
        layout.set_all_missing(&mut popped);
        Self {
            layout,
            ring: vec![0; capacity * layout.width()],
            marks: vec![Marks::default(); capacity],
            levels,
            ordinals: 0..0,
            released: 0,
            popped,
        }
    }

    pub fn push(&mut self, row: &[u64]) {
        // While nothing is in doubt, every row takes the same slot, which stays in the cache.
        if self.ordinals.is_empty() {
            self.ordinals = 0..0;
            self.released = 0;
        }
        let ordinal = self.ordinals.end;
        self.ordinals.end += 1;
        let slot = self.slot(ordinal);
        self.marks[slot] = Marks::default();
        self.row_mut(ordinal).copy_from_slice(row);
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The ordinal of the next row to be pushed.
    pub fn end(&self) -> u64 {
        self.ordinals.end
    }

    pub fn sample(&self, ordinal: u64) -> u64 {
        traceback_rows::sample(self.row(ordinal))
    }

    pub fn value(&self, ordinal: u64, column: usize) -> Option<u64> {
        self.layout.value(self.row(ordinal), column)
    }

    pub fn set_value(&mut self, ordinal: u64, column: usize, value: u64) {
        self.layout.set_value(self.row_mut(ordinal), column, value);
    }

    pub fn set_missing(&mut self, ordinal: u64, column: usize) {
        // An unchanged word under the mask costs the recording nothing.
        let unchanged = self.popped[value_word(column)];
        self.set_value(ordinal, column, unchanged);
        self.layout.set_missing(self.row_mut(ordinal), column);
    }

    /// Makes the value missing, and lets its row go if that has nothing else to tell.
    pub fn set_bad(&mut self, ordinal: u64, column: usize) {
        self.set_missing(ordinal, column);
        let slot = self.slot(ordinal);
        self.marks[slot].had_bad_reading = true;
    }

    /// Keeps the row even if another of its readings is bad.
    pub fn set_notable(&mut self, ordinal: u64) {
        let slot = self.slot(ordinal);
        self.marks[slot].is_notable = true;
    }

    /// Lets the rows before `ordinal` be popped, or with `None` all of them.
    pub fn release_before(&mut self, ordinal: Option<u64>) {
        self.released = ordinal.unwrap_or(self.ordinals.end);
    }

    pub fn pop(&mut self) -> Option<&[u64]> {
        while self.ordinals.start < self.released {
            let ordinal = self.ordinals.start;
            self.ordinals.start += 1;
            let marks = self.marks[self.slot(ordinal)];
            if !marks.had_bad_reading || marks.is_notable || self.has_news(ordinal) {
                let words = self.words(ordinal);
                self.popped.copy_from_slice(&self.ring[words]);
                return Some(&self.popped);
            }
        }
        None
    }

    /// Whether the row has a level that the row popped before it lacks. The first sample is always news, since a
    /// run starts with it.
    fn has_news(&self, ordinal: u64) -> bool {
        let is_new = |column| {
            let value = self.value(ordinal, column);
            value.is_some() && value != self.layout.value(&self.popped, column)
        };
        self.sample(ordinal) == 0 || self.levels.iter().copied().any(is_new)
    }

    fn slot(&self, ordinal: u64) -> usize {
        // While nothing is in doubt the ordinal is 0, and a division would be a good part of a row's cost.
        if ordinal == 0 { 0 } else { (ordinal % self.marks.len() as u64) as usize }
    }

    fn words(&self, ordinal: u64) -> Range<usize> {
        let start = self.slot(ordinal) * self.layout.width();
        start..start + self.layout.width()
    }

    fn row(&self, ordinal: u64) -> &[u64] {
        &self.ring[self.words(ordinal)]
    }

    fn row_mut(&mut self, ordinal: u64) -> &mut [u64] {
        let words = self.words(ordinal);
        &mut self.ring[words]
    }
}
