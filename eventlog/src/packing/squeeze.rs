//! Writes narrow cells end to end, as [`bits`] does, but a batch at a time.
//!
//! With vectors, two multiplications join each two cells into a *pair*, and move that up to the bit within a byte at which it
//! starts. Shuffles then bring the bytes of each pair to their places. Neighbouring pairs may share a byte, so the even and
//! the odd pairs are shuffled apart and then joined. With 3 bits:
//!
//! ```text
//! byte         0                 1                 2
//! even pairs   0 0 0 1 1 1 . .   . . . . 4 4 4 5   5 5 . . . . . .     (one digit for each bit of a cell, lowest first)
//! odd pairs    . . . . . . 2 2   2 3 3 3 . . . .   . . 6 6 6 7 7 7
//! ```
#![allow(unsafe_code)]

use super::bits;
use super::cells::Cells;

/// Writes the lowest `bits` of the first `count` cells, which are at most 128. `out` needs 32 bytes to spare.
#[inline(always)]
pub(super) fn squeeze(cells: &Cells, count: usize, bits: usize, out: &mut [u8]) {
    match bits {
        0 => {}
        1 => {
            let marks = cells.marks(count, |cell| cell & 1 != 0).to_le_bytes();
            out[..marks.len()].copy_from_slice(&marks);
        }
        #[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
        2..=super::cells::VECTOR_BITS if vector::is_available() => {
            // SAFETY: the function needs only the instructions that were just found to be available.
            unsafe { vector::squeeze(cells.batches(count), bits, out) };
            // Whatever came after the last cell was written too, and must not show in the last byte.
            let (whole_bytes, last_bits) = (count * bits / 8, count * bits % 8);
            out[whole_bytes] &= (1 << last_bits) - 1;
        }
        _ => squeeze_plainly(cells, count, bits, out),
    }
}

fn squeeze_plainly(cells: &Cells, count: usize, bits: usize, out: &mut [u8]) {
    bits::write(cells.of(0..count).iter().map(|&cell| cell.into()), bits, out);
}

#[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
mod plan {
    use super::super::cells::{BATCH, VECTOR_BITS};

    /// What is written for each batch, of which the next batch overwrites all but the first `bits`.
    pub const WRITTEN_BYTES: usize = 32;
    /// A shuffle gives a zero for this, on both architectures.
    const NO_BYTE: u8 = 0xff;

    /// The constants for one width.
    #[derive(Clone, Copy)]
    pub struct Plan {
        /// The power of two that moves each cell to its place in its pair.
        pub factors: [u32; BATCH],
        /// For the even pairs and for the odd: which of their 16 bytes each written byte is.
        pub shuffles: [[u8; WRITTEN_BYTES]; 2],
    }

    /// By width. Those of 0 and 1 bits are not used, since two even pairs would share a byte.
    pub static PLANS: [Plan; VECTOR_BITS + 1] = {
        let empty = Plan { factors: [0; BATCH], shuffles: [[NO_BYTE; WRITTEN_BYTES]; 2] };
        let mut plans = [empty; VECTOR_BITS + 1];
        let mut bits = 2;
        while bits <= VECTOR_BITS {
            let mut pair = 0;
            while pair < BATCH / 2 {
                add_pair(&mut plans[bits], pair, bits);
                pair += 1;
            }
            bits += 1;
        }
        plans
    };

    const fn add_pair(plan: &mut Plan, pair: usize, bits: usize) {
        let (first_byte, shift) = (2 * pair * bits / 8, 2 * pair * bits % 8);
        plan.factors[2 * pair] = 1 << shift;
        plan.factors[2 * pair + 1] = 1 << (shift + bits);
        let mut byte = 0;
        while 8 * byte < shift + 2 * bits {
            plan.shuffles[pair % 2][first_byte + byte] = (pair / 2 * size_of::<u64>() + byte) as u8;
            byte += 1;
        }
    }

    /// Writes what `bytes_of` makes of each batch. A batch takes as many bytes as a cell has `bits`.
    #[inline(always)]
    pub fn for_each_batch(
        batches: &[[u32; BATCH]],
        bits: usize,
        out: &mut [u8],
        bytes_of: impl Fn([u32; BATCH]) -> [u8; WRITTEN_BYTES],
    ) {
        let mut start = 0;
        for &batch in batches {
            out[start..start + WRITTEN_BYTES].copy_from_slice(&bytes_of(batch));
            start += bits;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::super::cells::{BATCH, ones};
    use super::plan::{PLANS, for_each_batch};

    #[inline]
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
    }

    #[target_feature(enable = "avx2")]
    pub fn squeeze(batches: &[[u32; BATCH]], bits: usize, out: &mut [u8]) {
        let factors: __m256i = cast(PLANS[bits].factors);
        let [even_places, odd_places]: [__m256i; 2] = cast(PLANS[bits].shuffles);
        let mask = _mm256_set1_epi32(ones(bits) as i32);
        // A multiplication takes the first of each two numbers.
        let seconds = |numbers| _mm256_srli_epi64::<32>(numbers);
        for_each_batch(batches, bits, out, |batch| {
            let cells = _mm256_and_si256(cast(batch), mask);
            let pairs = _mm256_or_si256(
                _mm256_mul_epu32(cells, factors),
                _mm256_mul_epu32(seconds(cells), seconds(factors)),
            );
            // A shuffle works within each half of a vector, so both halves get both pairs.
            let even = _mm256_shuffle_epi8(_mm256_permute4x64_epi64::<0b10_00_10_00>(pairs), even_places);
            let odd = _mm256_shuffle_epi8(_mm256_permute4x64_epi64::<0b11_01_11_01>(pairs), odd_places);
            cast(_mm256_or_si256(even, odd))
        });
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod vector {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::super::cells::{BATCH, ones};
    use super::plan::{PLANS, for_each_batch};

    #[inline]
    pub fn is_available() -> bool {
        true
    }

    #[target_feature(enable = "neon")]
    pub fn squeeze(batches: &[[u32; BATCH]], bits: usize, out: &mut [u8]) {
        // This gives numbers 0, 4, 1, 5, which are the even pairs, and then 2, 6, 3, 7, which are the odd.
        let zipped = |numbers: [u32; BATCH]| {
            let [early, late]: [uint32x4_t; 2] = cast(numbers);
            [vzip1q_u32(early, late), vzip2q_u32(early, late)]
        };
        let factors = zipped(PLANS[bits].factors);
        let places: [[uint8x16_t; 2]; 2] = cast(PLANS[bits].shuffles);
        let mask = vdupq_n_u32(ones(bits) as u32);
        for_each_batch(batches, bits, out, |batch| {
            let pairs_of = |kind: usize| {
                let cells = vandq_u32(zipped(batch)[kind], mask);
                let firsts = vmull_u32(vget_low_u32(cells), vget_low_u32(factors[kind]));
                vreinterpretq_u8_u64(vmlal_high_u32(firsts, cells, factors[kind]))
            };
            let (even, odd) = (pairs_of(0), pairs_of(1));
            let half =
                |half: usize| vorrq_u8(vqtbl1q_u8(even, places[0][half]), vqtbl1q_u8(odd, places[1][half]));
            cast([half(0), half(1)])
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::cells::{NARROW_BITS, bytes_of};
    use super::*;

    #[test]
    fn both_ways_write_the_same_bytes_at_every_width_and_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for (bits, count) in (0..=NARROW_BITS).flat_map(|bits| [1, 7, 8, 43, 128].map(|count| (bits, count)))
        {
            let cells = Cells(std::array::from_fn(|_| random.u32(..)));
            let [fast, plain] = [squeeze, squeeze_plainly].map(|way| {
                let mut out = vec![0xff; bytes_of(count, bits) + 32];
                way(&cells, count, bits, &mut out);
                out[..bytes_of(count, bits)].to_vec()
            });
            assert_eq!(fast, plain, "{count} cells of {bits} bits");
        }
    }
}
