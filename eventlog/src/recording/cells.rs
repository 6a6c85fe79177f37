//! Cells of a few bits each, lowest bit first. Eight cells of `b` bits fill exactly `b` bytes, so there is a
//! routine for each `b`, in which every shift is a constant.

use std::slice::ChunksExactMut;

use seq_macro::seq;

pub(super) const AT_ONCE: usize = 8;
/// Neighbouring columns, as many as one vector holds.
pub(super) const LANES: usize = 4;
pub(super) type Lanes = [i64; LANES];

/// Calls the routine for `bits`, which is 0 to 56, or 64.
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

/// Writes one lane of `rows`, less `least`, which must leave numbers of at most `bits`.
/// It may write up to 7 bytes more.
pub(super) fn pack(out: &mut [u8], rows: &[[Lanes; AT_ONCE]], lane: usize, least: i64, bits: usize) {
    for_bits!(bits, pack_in(out, rows, lane, least));
}

#[inline(never)]
fn pack_in<const BITS: usize>(out: &mut [u8], rows: &[[Lanes; AT_ONCE]], lane: usize, least: i64) {
    for (index, rows) in rows.iter().enumerate() {
        let mut words = [0u64; AT_ONCE];
        for (n, row) in rows.iter().enumerate() {
            let cell = row[lane % LANES].wrapping_sub(least) as u64;
            let (word, shift) = (n * BITS / 64, n * BITS % 64);
            words[word] |= cell << shift;
            if shift + BITS > 64 {
                words[word + 1] |= cell >> (64 - shift);
            }
        }
        let out = &mut out[index * BITS..][..BITS.next_multiple_of(8)];
        out.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    }
}

/// One word of each of some rows.
pub(super) struct Column<'a> {
    pub rows: ChunksExactMut<'a, u64>,
    pub index: usize,
}

/// Makes each word of `out` the one before, starting from `word`, plus `least`, plus its cell. Bytes past
/// the last cell are ignored.
pub(super) fn unpack(bytes: &[u8], bits: usize, least: i64, word: u64, out: Column) {
    for_bits!(bits, unpack_in(bytes, least, word, out));
}

#[inline(never)]
fn unpack_in<const BITS: usize>(mut bytes: &[u8], least: i64, mut word: u64, mut out: Column) {
    let mask = u64::MAX.unbounded_shr(64 - BITS as u32);
    let mut padded = [0; 64 + 8];
    loop {
        // Reading on into the next column's bytes keeps nearly every load whole.
        let eight = bytes.get(..BITS + 8).unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded[..BITS + 8]
        });
        for n in 0..AT_ONCE {
            let Some(row) = out.rows.next() else { return };
            let loaded = eight[n * BITS / 8..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            word = word.wrapping_add((loaded >> (n * BITS % 8) & mask).wrapping_add_signed(least));
            row[out.index] = word;
        }
        bytes = bytes.get(BITS..).unwrap_or_default();
    }
}
