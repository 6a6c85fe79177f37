//! Moves a column's cells into bytes and out again. Cells lie end to end, lowest bit first.
//!
//! Eight cells of `b` bits fill exactly `b` bytes, so the pattern repeats with each *batch* of eight. With
//! 3 bits, cell `n` of every batch starts at bit `3 × n`:
//!
//! ```text
//! byte    0                 1                 2
//! cell    0 0 0 1 1 1 2 2   2 3 3 3 4 4 4 5   5 5 6 6 6 7 7 7     (one digit for each bit, lowest first)
//! ```
//!
//! The routines are therefore compiled once for each width, and work a batch at a time. That makes every
//! shift and offset a constant.

use std::slice::ChunksExactMut;

use seq_macro::seq;

use super::tag::Tag;

/// The cells in a batch.
pub(super) const BATCH: usize = 8;
/// How many neighbouring columns one vector register holds.
pub(super) const LANES: usize = 4;
/// One number for each of those columns.
pub(super) type Lanes = [i64; LANES];

/// Lanes as they are stored, so that none crosses a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Aligned(pub Lanes);

const WORD_BITS: usize = u64::BITS as usize;
const WORD_BYTES: usize = size_of::<u64>();

/// Calls the copy of `routine` that was compiled for `bits`, which is 0 to 56, or 64.
macro_rules! for_bits {
    ($bits:expr, $routine:ident $arguments:tt) => {
        seq!(BITS in 0..=56 {
            match $bits {
                #(BITS => $routine::<BITS> $arguments,)*
                _ => $routine::<64> $arguments,
            }
        })
    };
}

/// Writes the cells of the column that is one `lane` of these differences, as its `tag` describes them.
///
/// It writes whole words, so it may overwrite up to 7 bytes of `out` past the last batch.
pub(super) fn pack(out: &mut [u8], batches: &[[Aligned; BATCH]], lane: usize, tag: Tag) {
    for_bits!(tag.bits, pack_in(out, batches, lane, tag.least));
}

#[inline(never)]
fn pack_in<const BITS: usize>(out: &mut [u8], batches: &[[Aligned; BATCH]], lane: usize, least: i64) {
    // The remainder changes nothing, but it spares the loop a bounds check.
    let lane = lane % LANES;
    // Cells do not overlap, so they can be added into their words. That lets the least be taken off all of a word's
    // cells at once.
    let mut less_leasts = [0u64; BATCH];
    for n in 0..BATCH {
        let word = &mut less_leasts[n * BITS / WORD_BITS];
        *word = word.wrapping_sub((least as u64) << (n * BITS % WORD_BITS));
    }
    for (index, batch) in batches.iter().enumerate() {
        let mut words = less_leasts;
        for (n, Aligned(differences)) in batch.iter().enumerate() {
            let word = n * BITS / WORD_BITS;
            let shift = n * BITS % WORD_BITS;
            words[word] = words[word].wrapping_add((differences[lane] as u64) << shift);
            // What does not fit in that word starts the next.
            if shift + BITS > WORD_BITS {
                let cell = differences[lane].wrapping_sub(least) as u64;
                words[word + 1] = words[word + 1].wrapping_add(cell >> (WORD_BITS - shift));
            }
        }
        // A batch takes as many bytes as a cell has bits.
        let batch_bytes = &mut out[index * BITS..][..BITS.next_multiple_of(WORD_BYTES)];
        let (slots, _) = batch_bytes.as_chunks_mut::<WORD_BYTES>();
        for (slot, word) in slots.iter_mut().zip(words) {
            *slot = word.to_le_bytes();
        }
    }
}

/// The same word of each of some rows.
pub(super) struct Column<'a> {
    pub rows: ChunksExactMut<'a, u64>,
    /// Which word of each row.
    pub index: usize,
}

/// Makes each word of `out` the word above it, plus the tag's least, plus its cell. `word_above` is the one
/// above the first. The cells are at the start of `bytes`, and whatever follows them is ignored.
pub(super) fn unpack(bytes: &[u8], tag: Tag, word_above: u64, out: Column) {
    for_bits!(tag.bits, unpack_in(bytes, tag.least, word_above, out));
}

#[inline(never)]
fn unpack_in<const BITS: usize>(mut bytes: &[u8], least: i64, mut word: u64, mut out: Column) {
    let cell_mask = u64::MAX.unbounded_shr((WORD_BITS - BITS) as u32);
    let mut padded = [0; (BATCH + 1) * WORD_BYTES];
    loop {
        // Each cell is loaded as a whole word, so a batch is read with a word to spare. That word is
        // usually the next column's. Only at the very end must the bytes be copied to make room for it.
        let batch = bytes.get(..BITS + WORD_BYTES).unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded[..BITS + WORD_BYTES]
        });
        for n in 0..BATCH {
            let Some(row) = out.rows.next() else { return };
            let first_bit = n * BITS;
            let loaded = batch[first_bit / 8..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            let cell = (loaded >> (first_bit % 8)) & cell_mask;
            word = word.wrapping_add(cell.wrapping_add_signed(least));
            row[out.index] = word;
        }
        bytes = bytes.get(BITS..).unwrap_or_default();
    }
}
