//! The rows to be judged: a block as the caller gives it, and the chunks that it is cut into.
//!
//! There are three ways to name a row. A *row* counts from the chunk's first. A *position* counts from the
//! oldest row held, so the chunk's first is at position `held`. An *offset* counts words from the ring's
//! start.

use std::ops::Range;
use std::slice::ChunksExact;

use traceback_rows::{Layout, SAMPLE_WORD, Timeline};

use super::sets::RowSet;

/// The most rows in a chunk.
pub(super) const CHUNK_ROWS: usize = RowSet::CAPACITY;

/// New rows, in the ring that holds the rows before them. Sample numbers rise from row to row.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    /// The whole ring, as rows back to back.
    pub ring: &'a [u64],
    /// The ring's new rows, which do not wrap.
    pub rows: Range<usize>,
    /// How many rows before them, wrapping, are intact: all there have been, or at least the depth.
    pub held: usize,
}

impl<'a> Block<'a> {
    /// The chunk that starts at the ring's row `first`. There is none past the block's end, or the ring's.
    #[inline]
    pub(super) fn chunk_from(&self, first: usize, layout: Layout, timeline: Timeline) -> Option<Chunk<'a>> {
        if first >= self.rows.end {
            return None;
        }
        let len = CHUNK_ROWS.min(self.rows.end - first);
        let width = layout.width();
        let words = self.ring.get(first * width..(first + len) * width)?;
        let held = self.held + (first - self.rows.start);
        Some(Chunk { ring: self.ring, words, layout, timeline, width, len, first, held })
    }
}

/// From 1 to [`CHUNK_ROWS`] neighbouring rows, and the history before them.
pub(super) struct Chunk<'a> {
    ring: &'a [u64],
    /// The part of the ring that holds the chunk's own rows.
    words: &'a [u64],
    layout: Layout,
    pub timeline: Timeline,
    /// The layout's width, worked out once.
    width: usize,
    /// How many rows the chunk has.
    pub len: usize,
    /// The ring's row at which the chunk starts.
    pub first: usize,
    /// How many rows of history there are before it.
    pub held: usize,
}

impl<'a> Chunk<'a> {
    #[inline]
    pub fn last_row(&self) -> usize {
        self.len - 1
    }

    #[inline]
    pub fn sample(&self, row: usize) -> u64 {
        self.words[row * self.width + SAMPLE_WORD]
    }

    #[inline]
    pub fn last_sample(&self) -> u64 {
        self.sample(self.last_row())
    }

    #[inline]
    pub fn row(&self, row: usize) -> &'a [u64] {
        &self.words[row * self.width..(row + 1) * self.width]
    }

    /// All its rows, back to back.
    #[inline(always)]
    pub fn words(&self) -> &'a [u64] {
        self.words
    }

    #[inline(always)]
    pub fn rows(&self) -> ChunksExact<'a, u64> {
        self.words.chunks_exact(self.width)
    }

    #[inline]
    pub fn all(&self) -> RowSet {
        RowSet::up_to(self.last_row())
    }

    /// The rows for which `test` holds.
    #[inline]
    pub fn rows_where(&self, test: impl Fn(&[u64]) -> bool) -> RowSet {
        RowSet::matching(self.rows(), test)
    }

    /// The rows numbered `sample` or later.
    #[inline(always)]
    pub fn rows_from(&self, sample: u64) -> RowSet {
        if self.sample(0) >= sample {
            self.all()
        } else if self.last_sample() < sample {
            RowSet::EMPTY
        } else {
            self.rows_where(|row| traceback_rows::sample(row) >= sample)
        }
    }

    pub fn can_miss_values(&self) -> bool {
        self.layout.is_masked()
    }

    /// The rows that lack a value for `column`.
    pub fn missing(&self, column: usize) -> RowSet {
        match self.layout.mask_bit(column) {
            Some(mask) => self.rows_where(|row| mask.is_set(row)),
            None => RowSet::EMPTY,
        }
    }

    /// Where in the ring the row at `position` starts.
    #[inline]
    pub fn offset(&self, position: usize) -> usize {
        let ahead = (self.first + position) * self.width;
        let behind = self.held * self.width;
        if ahead >= behind { ahead - behind } else { ahead + self.ring.len() - behind }
    }

    #[inline]
    pub fn row_at(&self, position: usize) -> &'a [u64] {
        &self.ring[self.offset(position)..][..self.width]
    }

    #[inline]
    pub fn sample_at(&self, position: usize) -> u64 {
        self.ring[self.offset(position) + SAMPLE_WORD]
    }

    #[inline(always)]
    pub fn row_at_offset(&self, offset: usize) -> &'a [u64] {
        &self.ring[offset..offset + self.width]
    }

    /// Whether as many rows as the chunk has lie between `offset` and the ring's end.
    #[inline]
    pub fn fits_at_offset(&self, offset: usize) -> bool {
        offset + self.words.len() <= self.ring.len()
    }

    /// As many rows as the chunk has, from an `offset` at which they fit.
    #[inline(always)]
    pub fn rows_at_offset(&self, offset: usize) -> ChunksExact<'a, u64> {
        self.ring[offset..offset + self.words.len()].chunks_exact(self.width)
    }

    /// The offset so many `rows` after `offset`, where the ring does not wrap between them.
    #[inline]
    pub fn offset_after(&self, offset: usize, rows: usize) -> usize {
        offset + rows * self.width
    }
}
