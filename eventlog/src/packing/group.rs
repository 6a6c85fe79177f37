//! Packs one group of rows, in two passes.
//!
//! [`Group::take`] works out the differences as rows arrive, and keeps each column's least and most. Once
//! those are final, [`Group::pack`] knows how wide each column's cells must be, and writes them.
//!
//! The first pass works on *strips* of four neighbouring columns, so that each step is one vector
//! instruction. If the width is no multiple of four, the last strip moves left to stay inside the row. The
//! columns that it then shares with its neighbour are worked out twice, and packed once:
//!
//! ```text
//! column    0  1  2  3  4  5
//! strip 0   0  1  2  3            (the lane that holds each column)
//! strip 1         0  1  2  3
//! ```

use std::array::from_fn;

use traceback_rows::{Layout, SAMPLE_WORD};

use super::cells::{self, Aligned, BATCH, LANES};
use super::strip::{Bounds, Strip, Sweep};
use super::tag::Tag;

/// About how many words a group holds. Short groups follow on/off traffic closely, and stay in the L1 cache
/// between the two passes.
const GROUP_WORDS: usize = 3072;
/// However wide the rows are, a group has room for so many, or its tags would cost too much.
const LEAST_CAPACITY: usize = 32;
/// However narrow the rows are, a group has room for no more. Their number must fit in a byte.
const MOST_CAPACITY: usize = 128;
/// Every strip goes over so many rows before any goes on, so that they are fetched into the L1 cache only once.
const ROWS_IN_A_SWEEP: usize = 32;
/// The width of a row of one counter, which is the only row that does not fill a strip.
const NARROWEST_WIDTH: usize = Layout::plain(1).width();

/// The rows that will be packed together. It allocates only when it is made.
#[derive(Clone)]
pub(crate) struct Group {
    /// The words in a row.
    width: usize,
    /// The rows of a full group, which are a whole number of batches.
    capacity: usize,
    /// The rows taken since it was last packed.
    rows: usize,
    strips: Vec<Strip>,
}

impl Group {
    /// Makes an empty group for rows of `width` words.
    pub fn new(width: usize) -> Self {
        let capacity = (GROUP_WORDS / width).clamp(LEAST_CAPACITY, MOST_CAPACITY) / BATCH * BATCH;
        Self { width, capacity, rows: 0, strips: vec![Strip::new(capacity); width.div_ceil(LANES)] }
    }

    /// The rows of a full group.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn is_full(&self) -> bool {
        self.rows == self.capacity
    }

    /// The room that [`Group::pack`] needs: the count of rows, and for each column a tag and whole words.
    pub fn most_bytes(&self) -> usize {
        1 + self.width * (Tag::MAX_BYTES + self.capacity * size_of::<u64>())
    }

    /// The sample number of the latest row that it took or followed.
    pub fn last_sample(&self) -> u64 {
        self.strips[SAMPLE_WORD / LANES].previous[SAMPLE_WORD % LANES] as u64
    }

    /// The column that is in the first lane of the strip with this index.
    fn first_column_of(&self, strip: usize) -> usize {
        (strip * LANES).min(self.width.saturating_sub(LANES))
    }

    /// Makes `row` the row above the group, which must be empty.
    pub fn follow(&mut self, row: &[u64]) {
        for index in 0..self.strips.len() {
            let words = &row[self.first_column_of(index)..];
            self.strips[index].previous = from_fn(|lane| words.get(lane).map_or(0, |&word| word as i64));
        }
    }

    /// Takes rows from the front until it is full, and returns how many words that was.
    #[allow(unsafe_code)]
    pub fn take(&mut self, rows: &[u64]) -> usize {
        let room = (self.capacity - self.rows) * self.width;
        let rows = &rows[..rows.len().min(room)];
        // On x86, comparing vectors of 64-bit numbers needs AVX2, so the loop is compiled a second time for
        // processors that have it.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn take_all_with_avx2(group: &mut Group, rows: &[u64]) -> usize {
                group.take_all(rows)
            }
            // SAFETY: the function needs only AVX2, and this processor was just found to have it.
            return unsafe { take_all_with_avx2(self, rows) };
        }
        self.take_all(rows)
    }

    /// Takes rows for which there is room, and returns how many words that was. It is always inlined, so
    /// that it is compiled with its caller's vector instructions.
    #[inline(always)]
    fn take_all(&mut self, rows: &[u64]) -> usize {
        for rows in rows.chunks(ROWS_IN_A_SWEEP * self.width) {
            if self.width < LANES {
                self.take_differences::<NARROWEST_WIDTH>(rows);
            } else {
                self.take_differences::<LANES>(rows);
            }
        }
        rows.len()
    }

    /// The first pass. `FILLED` is how many lanes of a strip hold a column; any other lane holds zeros.
    #[inline(always)]
    fn take_differences<const FILLED: usize>(&mut self, rows: &[u64]) {
        let (width, count) = (self.width, rows.len() / self.width);
        for index in 0..self.strips.len() {
            let first_column = self.first_column_of(index);
            self.strips[index].take::<FILLED>(Sweep {
                rows,
                count,
                width,
                first_column,
                rows_before: self.rows,
            });
        }
        self.rows += count;
    }

    /// The second pass. Writes the group, which must have rows, at the start of `out`, and returns how many
    /// bytes that took. The group is then empty, and follows its own last row.
    pub fn pack(&mut self, out: &mut [u8]) -> usize {
        // Cells are written in whole batches, so the last is filled with differences whose cells are 0.
        let padded_rows = self.rows.next_multiple_of(BATCH);
        for strip in &mut self.strips {
            strip.differences[self.rows..padded_rows].fill(Aligned(strip.bounds.least));
        }
        out[0] = self.rows as u8;
        let mut length = 1;
        for column in 0..self.width {
            let strip = &self.strips[column / LANES];
            let lane = column - self.first_column_of(column / LANES);
            let tag = Tag::for_differences(strip.bounds.least[lane], strip.bounds.most[lane]);
            length += tag.write(&mut out[length..]);
            if tag.bits > 0 {
                let (batches, _) = strip.differences[..padded_rows].as_chunks();
                cells::pack(&mut out[length..], batches, lane, tag);
                length += tag.cell_bytes(self.rows);
            }
        }
        self.clear();
        length
    }

    /// Writes what [`Group::pack`] would for `row` alone, which needs no cells. The group must be empty.
    pub fn pack_lone_row(&mut self, row: &[u64], out: &mut [u8]) -> usize {
        out[0] = 1;
        let mut length = 1;
        for (column, &word) in row.iter().enumerate() {
            let above = self.strips[column / LANES].previous[column - self.first_column_of(column / LANES)];
            length += Tag { bits: 0, least: (word as i64).wrapping_sub(above) }.write(&mut out[length..]);
        }
        self.follow(row);
        length
    }

    fn clear(&mut self) {
        for strip in &mut self.strips {
            strip.bounds = Bounds::NONE;
        }
        self.rows = 0;
    }
}
