//! The shapes in which a group's numbers are held while they are worked on.

use std::ops::Range;

/// Eight cells of `b` bits fill exactly `b` bytes, so cells are moved in *batches* of eight.
pub(super) const BATCH: usize = 8;
/// How many neighbouring columns are worked on together.
pub(super) const LANES: usize = 4;
/// One number for each of those columns.
pub(super) type Lanes = [i64; LANES];
/// The widest *narrow* cells, which are held in 32 bits and compared as signed numbers. Nearly all columns have such cells.
pub(super) const NARROW_BITS: usize = 31;
/// The widest cells that vectors move in and out of bytes. One of these lies within four bytes, wherever in a byte it starts.
pub(super) const VECTOR_BITS: usize = 25;
/// A group's count of rows is one byte.
const ROOM: usize = 256;

/// Lanes as they are stored, so that none crosses a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Aligned(pub Lanes);

/// The narrow cells of one column of a group. No batch of them crosses a cache line.
#[derive(Clone)]
#[repr(align(32))]
pub(crate) struct Cells(pub(super) [u32; ROOM]);

impl Cells {
    pub const ZEROS: Self = Self([0; ROOM]);

    pub fn of(&self, rows: Range<usize>) -> &[u32] {
        &self.0[rows]
    }

    /// The batches that hold so many `rows`.
    #[inline]
    pub(super) fn batches(&self, rows: usize) -> &[[u32; BATCH]] {
        &self.0.as_chunks().0[..rows.div_ceil(BATCH)]
    }

    #[inline]
    pub(super) fn batches_mut(&mut self, rows: usize) -> &mut [[u32; BATCH]] {
        &mut self.0.as_chunks_mut().0[..rows.div_ceil(BATCH)]
    }

    /// One bit for each of the first `rows`, which are at most 128, that is set if its cell passes the `test`.
    #[inline(always)]
    pub(super) fn marks(&self, rows: usize, test: impl Fn(u32) -> bool) -> u128 {
        const WORD: usize = u32::BITS as usize;
        let mut marks = 0;
        for (index, cells) in self.0.as_chunks::<WORD>().0.iter().take(rows.div_ceil(WORD)).enumerate() {
            let word = (0..WORD).fold(0u32, |word, n| word | if test(cells[n]) { 1 << n } else { 0 });
            marks |= u128::from(word) << (index * WORD);
        }
        marks & !u128::MAX.unbounded_shl(rows as u32)
    }
}

/// The greatest number of so many bits.
#[inline]
pub(super) const fn ones(bits: usize) -> u64 {
    !u64::MAX.unbounded_shl(bits as u32)
}

/// How many bytes so many cells take.
#[inline]
pub(super) fn bytes_of(cells: usize, bits: usize) -> usize {
    (cells * bits).div_ceil(8)
}
