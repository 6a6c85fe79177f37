//! Moves cells of any width into bytes and out again, one at a time. This is the plain way, against which
//! [`squeeze`](super::squeeze) and [`spread`](super::spread) are tested, and it serves the cells that are too wide for those.
//!
//! Cells lie end to end, lowest bit first. With 3 bits:
//!
//! ```text
//! byte    0                 1                 2
//! cell    0 0 0 1 1 1 2 2   2 3 3 3 4 4 4 5   5 5 6 6 6 7 7 7     (one digit for each bit, lowest first)
//! ```
//!
//! A width is 0 to 56, or 64, so that a cell always lies within the 8 bytes that it starts in.

use super::cells::ones;

const WORD_BYTES: usize = size_of::<u64>();

/// Writes the lowest `bits` of each of `cells`. It writes whole words, so `out` needs 8 bytes to spare.
#[inline]
pub(super) fn write(cells: impl Iterator<Item = u64>, bits: usize, out: &mut [u8]) {
    // These are the bits of the byte that is being filled.
    let mut pending = 0;
    for (index, cell) in cells.enumerate() {
        let (byte, shift) = (index * bits / 8, index * bits % 8);
        let word = pending | (cell & ones(bits)) << shift;
        out[byte..byte + WORD_BYTES].copy_from_slice(&word.to_le_bytes());
        pending = word.unbounded_shr(((shift + bits) / 8 * 8) as u32);
    }
}

/// The cell with this `index`. Past the end of `bytes`, all bits are zeros.
#[inline]
pub(super) fn read(bytes: &[u8], bits: usize, index: usize) -> u64 {
    let onward = bytes.get(index * bits / 8..).unwrap_or_default();
    let word = onward.first_chunk().copied().unwrap_or_else(|| padded(onward));
    u64::from_le_bytes(word) >> (index * bits % 8) & ones(bits)
}

/// `bytes`, which are too few, with zeros after them.
#[cold]
pub(super) fn padded<const LENGTH: usize>(bytes: &[u8]) -> [u8; LENGTH] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_lie_end_to_end_lowest_bit_first_at_every_width() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in (0..=56).chain([64]) {
            let cells: Vec<u64> = (0..19).map(|_| random.u64(..)).collect();
            let mut bytes = vec![0xff; cells.len() * WORD_BYTES + WORD_BYTES];
            write(cells.iter().copied(), bits, &mut bytes);
            bytes.truncate((cells.len() * bits).div_ceil(8));
            for place in 0..cells.len() * bits {
                let written = u64::from(bytes[place / 8] >> (place % 8) & 1);
                assert_eq!(written, cells[place / bits] >> (place % bits) & 1, "{bits} bits");
            }
            for (index, cell) in cells.iter().enumerate() {
                assert_eq!(read(&bytes, bits, index), cell & ones(bits), "{bits} bits");
            }
        }
    }
}
