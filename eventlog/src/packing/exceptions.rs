//! Keeps a column's few far cells apart, so that they do not widen all the others.
//!
//! Each cell is cut into its *low* bits and its *high* bits. In most cells the high bits are all zeros, and then only the low
//! bits are stored. The other cells are the *exceptions*. Their places and their high bits follow the low bits of all cells:
//!
//! ```text
//! cells        2  0  3  41  1  2  0  3       6 bits each
//! low bits     2  0  3  1   1  2  0  3       2 bits each
//! places       3                             a byte for each exception, or a bit for each row if that is less
//! high bits    10                            4 bits each
//! ```
//!
//! A port at its line rate is the other way up: most rises are near the greatest, and the exceptions lie below. Its cells are
//! then moved up until the greatest is all ones, so that the usual high bits are all ones too.

use super::cells::{Cells, bytes_of, ones};
use super::spread::spread;
use super::squeeze::squeeze;

/// The bytes that a tag grows by.
const TAG_BYTES: usize = 3;
/// Exceptions take time to write and to read, so they must spare at least one byte in so many.
const LEAST_GAIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Exceptions {
    /// How many of its bits every cell stores.
    pub low_bits: usize,
    pub count: usize,
    /// Whether the high bits of the other cells are all ones, and not all zeros.
    pub usually_ones: bool,
}

/// Where the parts of a column lie, in bytes from its low bits.
pub(super) struct Parts {
    places: usize,
    high_bits: usize,
    pub end: usize,
}

/// The cells that lie near one end of their range.
struct Crowd {
    count: usize,
    /// The bits that the farthest of them needs for its distance from that end.
    bits: usize,
}

impl Crowd {
    /// Those of `cells` whose `distance` from the end has at most so many `bits`.
    #[inline(always)]
    fn within(bits: usize, cells: &[u32], distance: impl Fn(u32) -> u32) -> Self {
        let (mut count, mut bits_in_use) = (0u32, 0u32);
        for &cell in cells {
            // AVX2 compares only signed numbers, and narrow cells are the same either way.
            let is_near = (distance(cell) as i32) < 1 << bits;
            count += u32::from(is_near);
            bits_in_use |= if is_near { distance(cell) } else { 0 };
        }
        Self { count: count as usize, bits: (u32::BITS - bits_in_use.leading_zeros()) as usize }
    }
}

/// The search for the cut that makes a column smallest.
struct Search<'a> {
    cells: &'a [u32],
    bits: usize,
    best: Option<Exceptions>,
    /// The size that a cut must get below to become the best.
    bytes_to_beat: usize,
}

impl Search<'_> {
    /// Tries fewer and fewer low bits. A narrower crowd has no more cells than a wider one, so each
    /// count rules out all cuts that could not win even with so many. Two counts settle most columns.
    #[inline(always)]
    fn near_one_end(&mut self, usually_ones: bool, distance: impl Fn(u32) -> u32) {
        let rows = self.cells.len();
        let mut crowd = Crowd { count: rows - 1, bits: self.bits };
        while crowd.count > 0 {
            // A cut spares each cell of its crowd the high bits. To win, that must make up for the exceptions' places, and
            // for all that the best so far spares. And only a cut that is narrower than this crowd is new.
            let best_saving = bytes_of(rows, self.bits) - self.bytes_to_beat;
            let bits_to_make_up = 8 * (best_saving + place_bytes(rows, rows - crowd.count));
            let least_high_bits = 1 + (bits_to_make_up / crowd.count).max(self.bits - crowd.bits);
            let Some(low_bits) = self.bits.checked_sub(least_high_bits) else { return };
            crowd = Crowd::within(low_bits, self.cells, &distance);
            let cut = Exceptions { low_bits: crowd.bits, count: rows - crowd.count, usually_ones };
            let bytes = cut.parts(rows, self.bits).end;
            if bytes < self.bytes_to_beat {
                (self.best, self.bytes_to_beat) = (Some(cut), bytes);
            }
        }
    }
}

#[inline]
fn place_bytes(rows: usize, count: usize) -> usize {
    count.min(rows.div_ceil(8))
}

impl Exceptions {
    /// The exceptions that make `cells` smallest, if any are worth it. The cells are narrow, and run from 0 to `largest`.
    #[inline(always)]
    pub fn worth_keeping(cells: &[u32], largest: u32) -> Option<Self> {
        let bits = (u32::BITS - largest.leading_zeros()) as usize;
        let plain_bytes = bytes_of(cells.len(), bits);
        let bytes_to_beat = plain_bytes.checked_sub(TAG_BYTES + plain_bytes / LEAST_GAIN)?;
        let mut search = Search { cells, bits, best: None, bytes_to_beat };
        search.near_one_end(false, |cell| cell);
        search.near_one_end(true, |cell| largest.wrapping_sub(cell));
        search.best
    }

    /// For a column of so many `rows`, whose whole cells have so many `bits`.
    #[inline]
    pub fn parts(self, rows: usize, bits: usize) -> Parts {
        let Self { low_bits, count, .. } = self;
        let places = bytes_of(rows, low_bits);
        let high_bits = places + place_bytes(rows, count);
        Parts { places, high_bits, end: high_bits + bytes_of(count, bits - low_bits) }
    }

    /// Whether their places are listed, and not marked with a bit for each row.
    #[inline]
    fn are_listed(self, rows: usize) -> bool {
        self.count <= rows.div_ceil(8)
    }

    #[inline]
    fn usual_high_bits(self, bits: usize) -> u32 {
        if self.usually_ones { ones(bits - self.low_bits) as u32 } else { 0 }
    }

    /// Writes the three parts of a column of at most 128 `rows`. `out` needs bytes to spare, and `cells` are spoilt.
    #[inline(always)]
    pub fn write(self, cells: &mut Cells, rows: usize, bits: usize, out: &mut [u8]) {
        let (parts, usual) = (self.parts(rows, bits), self.usual_high_bits(bits));
        let mut marks = cells.marks(rows, |cell| cell >> self.low_bits != usual);
        squeeze(cells, rows, self.low_bits, out);
        out[parts.places..][..size_of::<u128>()].copy_from_slice(&marks.to_le_bytes());
        // No exception lies before its own number, so their high bits can be gathered in place.
        for number in 0..self.count {
            let row = marks.trailing_zeros() as usize;
            marks &= marks.wrapping_sub(1);
            cells.0[number] = cells.0[row] >> self.low_bits;
            if self.are_listed(rows) {
                out[parts.places + number] = row as u8;
            }
        }
        squeeze(cells, self.count, bits - self.low_bits, &mut out[parts.high_bits..]);
    }

    /// The reverse of [`Exceptions::write`]. `bytes` must have all three parts.
    pub fn read(self, bytes: &[u8], rows: usize, bits: usize, out: &mut Cells) {
        let (parts, usual) = (self.parts(rows, bits), self.usual_high_bits(bits));
        let low_bits = self.low_bits;
        spread(bytes, low_bits, out.batches_mut(rows));
        if self.usually_ones {
            out.0[..rows].iter_mut().for_each(|cell| *cell |= usual << low_bits);
        }
        let mut high_bits = Cells::ZEROS;
        spread(&bytes[parts.high_bits..], bits - low_bits, high_bits.batches_mut(self.count));
        let mut high_bits = high_bits.of(0..self.count).iter();
        let mut patch = |row: usize| {
            out.0[row] ^= high_bits.next().map_or(0, |own| (own ^ usual) << low_bits);
        };
        let places = &bytes[parts.places..parts.high_bits];
        if self.are_listed(rows) {
            return places.iter().for_each(|&row| patch(row.into()));
        }
        for (index, bytes) in places.chunks(size_of::<u64>()).enumerate() {
            let mut marks = bytes.iter().rev().fold(0, |marks, &byte| marks << 8 | u64::from(byte));
            while marks != 0 {
                patch(index * u64::BITS as usize + marks.trailing_zeros() as usize);
                marks &= marks - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_is_written_as_it_says() {
        let mut cells = Cells::ZEROS;
        cells.0[..8].copy_from_slice(&[2, 0, 3, 41, 1, 2, 0, 3]);
        let exceptions = Exceptions { low_bits: 2, count: 1, usually_ones: false };
        let mut bytes = [0; 64];
        exceptions.write(&mut cells, 8, 6, &mut bytes);
        assert_eq!(bytes[..exceptions.parts(8, 6).end], [0b01_11_00_10, 0b11_00_10_01, 3, 10]);
    }

    #[test]
    fn the_search_is_within_two_bytes_of_trying_every_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (rows, bits) = (random.usize(2..=128), random.usize(1..=31));
            let largest = random.u32(1 << (bits - 1)..=ones(bits) as u32);
            let (near, one_in, is_high) = (largest >> random.usize(..=bits), random.u8(1..40), random.bool());
            let mut cells = vec![0, largest];
            for _ in 2..rows {
                let is_far = random.u8(..one_in) == 0;
                let distance = random.u32(..=if is_far { largest } else { near });
                cells.push(if is_high { largest - distance } else { distance });
            }
            let plain = bytes_of(rows, bits).saturating_sub(TAG_BYTES + bytes_of(rows, bits) / LEAST_GAIN);
            let mut least = plain;
            for (low_bits, usually_ones) in (0..bits).flat_map(|low| [(low, false), (low, true)]) {
                let distance = |&cell: &u32| if usually_ones { largest - cell } else { cell };
                let count = cells.iter().filter(|cell| distance(cell) >> low_bits != 0).count();
                least = least.min(Exceptions { low_bits, count, usually_ones }.parts(rows, bits).end);
            }
            let found =
                Exceptions::worth_keeping(&cells, largest).map_or(plain, |it| it.parts(rows, bits).end);
            assert!((least..=least + 2).contains(&found), "{found} for {least}: {cells:?}");
        }
    }
}
