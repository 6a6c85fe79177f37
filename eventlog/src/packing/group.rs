//! Packs one group of rows, in two passes.
//!
//! [`Group::take`] works out the differences as rows arrive, and keeps each column's least and most. Once
//! those are final, [`Group::pack`] knows how wide each column's cells must be. It splits the differences into
//! the cells of each column, looks for exceptions, and writes them.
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

use super::bits;
use super::cells::{BATCH, Cells, LANES, NARROW_BITS, ones};
use super::exceptions::Exceptions;
use super::habit::{GROUPS_PER_REVIEW, Habit};
use super::split::split;
use super::squeeze::squeeze;
use super::strip::{Strip, Swath};
use super::tag::{Reference, Tag};

/// About how many words a group holds. With so few, it stays in the L1 cache while its strips are packed.
const GROUP_WORDS: usize = 3072;
/// However wide the rows are, a group has room for so many, or its tags would cost too much.
const LEAST_CAPACITY: usize = 64;
/// However narrow the rows are, a group has room for no more. Their number must fit in a byte.
const MOST_CAPACITY: usize = 128;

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
    /// One for each lane of each strip.
    habits: Vec<[Habit; LANES]>,
    /// How many more groups are packed before the habits are reviewed.
    groups_before_review: usize,
    /// Room for the cells of one strip.
    cells: Box<[Cells; LANES]>,
}

/// Does `work` with the widest vector instructions that this processor has. On x86 it is compiled a second time for AVX2,
/// which only the functions that are inlined into it gain from.
#[allow(unsafe_code)]
#[inline(always)]
fn with_vectors(work: impl FnOnce() -> usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce() -> usize) -> usize {
            work()
        }
        // SAFETY: the function needs only AVX2, and this processor was just found to have it.
        return unsafe { with_avx2(work) };
    }
    work()
}

impl Group {
    /// Makes an empty group for rows of `width` words.
    pub fn new(width: usize) -> Self {
        let capacity = (GROUP_WORDS / width).clamp(LEAST_CAPACITY, MOST_CAPACITY) / BATCH * BATCH;
        Self {
            width,
            capacity,
            rows: 0,
            strips: vec![Strip::new(capacity); width.div_ceil(LANES)],
            habits: vec![Default::default(); width.div_ceil(LANES)],
            groups_before_review: 0,
            cells: Box::new([Cells::ZEROS; LANES]),
        }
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
    /// Narrower cells leave the bytes to spare that writing them needs.
    pub fn most_bytes(&self) -> usize {
        1 + self.width * (Tag::MAX_BYTES + self.capacity * size_of::<u64>())
    }

    /// The sample number of the latest row that it took or followed.
    pub fn last_sample(&self) -> u64 {
        self.strips[SAMPLE_WORD / LANES].latest[SAMPLE_WORD % LANES] as u64
    }

    /// The column that is in the first lane of the strip with this index.
    fn first_column_of(&self, strip: usize) -> usize {
        (strip * LANES).min(self.width.saturating_sub(LANES))
    }

    /// Makes `row` the row above the group, which must be empty.
    pub fn follow(&mut self, row: &[u64]) {
        for index in 0..self.strips.len() {
            let words = &row[self.first_column_of(index)..];
            self.strips[index].follow(from_fn(|lane| words.get(lane).map_or(0, |&word| word as i64)));
        }
    }

    /// Takes rows from the front until it is full, and returns how many words that was.
    pub fn take(&mut self, rows: &[u64]) -> usize {
        let room = (self.capacity - self.rows) * self.width;
        let rows = &rows[..rows.len().min(room)];
        for index in 0..self.strips.len() {
            self.take_strip(index, rows, self.rows);
        }
        self.rows += rows.len() / self.width;
        rows.len()
    }

    /// The first pass of one strip, over `rows`, which follow so many `rows_before` in the group.
    #[inline(always)]
    fn take_strip(&mut self, index: usize, rows: &[u64], rows_before: usize) {
        let (width, first_column) = (self.width, self.first_column_of(index));
        let swath = Swath { rows, count: rows.len() / width, width, first_column, rows_before };
        if width < LANES {
            self.strips[index].take::<NARROWEST_WIDTH>(swath);
        } else {
            self.strips[index].take::<LANES>(swath);
        }
    }

    /// The second pass. Writes the group, which must have rows, at the start of `out`, and returns how many
    /// bytes that took. The group is then empty, and follows its own last row.
    pub fn pack(&mut self, out: &mut [u8]) -> usize {
        with_vectors(
            #[inline(always)]
            || {
                let mut length = 1;
                for index in 0..self.strips.len() {
                    length += self.pack_strip(index, &mut out[length..]);
                }
                self.end(out);
                length
            },
        )
    }

    /// Does what [`Group::take`] and [`Group::pack`] would, for `rows` that fill no more than the group, which must be empty.
    ///
    /// Each strip goes through both passes before the next begins, and all use the same room for their differences.
    /// So those never leave the nearest cache.
    pub fn pack_at_once(&mut self, rows: &[u64], out: &mut [u8]) -> usize {
        self.rows = rows.len() / self.width;
        with_vectors(
            #[inline(always)]
            || {
                let mut length = 1;
                for index in 0..self.strips.len() {
                    self.swap_room_with_first(index);
                    self.take_strip(index, rows, 0);
                    length += self.pack_strip(index, &mut out[length..]);
                    self.swap_room_with_first(index);
                }
                self.end(out);
                length
            },
        )
    }

    #[inline(always)]
    fn swap_room_with_first(&mut self, index: usize) {
        if let [first, .., own] = &mut self.strips[..=index] {
            std::mem::swap(&mut first.differences, &mut own.differences);
        }
    }

    /// Writes the count of rows, which comes before the columns, and empties the group.
    fn end(&mut self, out: &mut [u8]) {
        out[0] = std::mem::take(&mut self.rows) as u8;
        self.groups_before_review = self.groups_before_review.checked_sub(1).unwrap_or(GROUPS_PER_REVIEW - 1);
    }

    /// Writes the columns of one strip, begins its next group, and returns how many bytes it wrote.
    #[inline(always)]
    fn pack_strip(&mut self, index: usize, out: &mut [u8]) -> usize {
        let first_column = self.first_column_of(index);
        let own_lanes = index * LANES - first_column..LANES.min(self.width);
        let (rows, strip, habits) = (self.rows, &mut self.strips[index], &mut self.habits[index]);
        let bounds = strip.bounds;
        if own_lanes.clone().any(|lane| bounds.least[lane] != bounds.most[lane]) {
            let (batches, _) = strip.differences[..rows.next_multiple_of(BATCH)].as_chunks();
            split(batches, bounds.least.map(|least| least as u32), &mut self.cells);
        }
        let mut length = 0;
        for lane in own_lanes {
            let (habit, out) = (&mut habits[lane], &mut out[length..]);
            let (least, most) = (bounds.least[lane], bounds.most[lane]);
            let tag = Tag::for_differences(least, most, habit.reference);
            if self.groups_before_review == 0 {
                habit.review(least, most, &strip.differences[..rows], lane);
            }
            if tag.has_narrow_cells() && habit.is_search_due(tag.bits) {
                let cells = &mut self.cells[lane];
                let exceptions =
                    Exceptions::worth_keeping(cells.of(0..rows), most.wrapping_sub(least) as u32);
                habit.note_search(tag.bits, exceptions.is_some());
                if let Some(exceptions) = exceptions {
                    length += write_with_exceptions(tag, most, exceptions, cells, rows, out);
                    continue;
                }
            }
            let tag_bytes = tag.write(out);
            if tag.bits <= NARROW_BITS {
                squeeze(&self.cells[lane], rows, tag.bits, &mut out[tag_bytes..]);
            } else {
                let cells =
                    strip.differences[..rows].iter().map(|row| row.0[lane].wrapping_sub(least) as u64);
                bits::write(cells, tag.bits, &mut out[tag_bytes..]);
            }
            length += tag_bytes + tag.body_bytes(rows);
        }
        strip.begin(habits.map(|habit| habit.reference.moving_mask()));
        length
    }

    /// Writes what [`Group::pack`] would for `row` alone, which needs no cells. The group must be empty.
    pub fn pack_lone_row(&mut self, row: &[u64], out: &mut [u8]) -> usize {
        out[0] = 1;
        let mut length = 1;
        for (column, &word) in row.iter().enumerate() {
            let above = self.strips[column / LANES].latest[column - self.first_column_of(column / LANES)];
            let step = (word as i64).wrapping_sub(above);
            length += Tag::for_differences(step, step, Reference::RowAbove).write(&mut out[length..]);
        }
        self.follow(row);
        length
    }
}

/// Writes a column whose greatest difference is `most`, and returns how many bytes that took.
#[inline(always)]
fn write_with_exceptions(
    mut tag: Tag,
    most: i64,
    exceptions: Exceptions,
    cells: &mut Cells,
    rows: usize,
    out: &mut [u8],
) -> usize {
    tag.exceptions = Some(exceptions);
    if exceptions.usually_ones {
        let lift = ones(tag.bits) as u32 - most.wrapping_sub(tag.least) as u32;
        cells.0[..rows].iter_mut().for_each(|cell| *cell = cell.wrapping_add(lift));
        tag.least = tag.least.wrapping_sub(lift.into());
    }
    let tag_bytes = tag.write(out);
    exceptions.write(cells, rows, tag.bits, &mut out[tag_bytes..]);
    tag_bytes + tag.body_bytes(rows)
}
