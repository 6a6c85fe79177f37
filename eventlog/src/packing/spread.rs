//! Gives each of a column's cells a 32-bit number of its own, and adds nothing to them.
//!
//! A cell of up to 25 bits lies within four bytes, wherever in a byte it starts. So with vectors, one shuffle brings each of
//! a batch's eight cells the four bytes that it lies in, one shift moves them all down, and a mask cuts them to size.
#![allow(unsafe_code)]

use super::bits;
use super::cells::{BATCH, VECTOR_BITS};

/// A batch is read with bytes to spare, which are usually those of the next.
const READ_BYTES: usize = 32;

/// Fills `out` with the narrow cells at the start of `bytes`. Past the column's last cell, it gets any numbers.
#[inline]
pub(super) fn spread(bytes: &[u8], bits: usize, out: &mut [[u32; BATCH]]) {
    match bits {
        0 => out.fill([0; BATCH]),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the function needs only AVX2, and this processor was just found to have it.
        ..=VECTOR_BITS if is_x86_feature_detected!("avx2") => unsafe { avx2::spread(bytes, bits, out) },
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        // SAFETY: the function needs only NEON, which the whole program is compiled for.
        ..=VECTOR_BITS => unsafe { neon::spread(bytes, bits, out) },
        _ => spread_plainly(bytes, bits, out),
    }
}

fn spread_plainly(bytes: &[u8], bits: usize, out: &mut [[u32; BATCH]]) {
    for (index, cell) in out.as_flattened_mut().iter_mut().enumerate() {
        *cell = bits::read(bytes, bits, index) as u32;
    }
}

/// Makes each of `out` of the bytes that its batch starts with. A batch takes as many bytes as a cell has `bits`.
#[inline(always)]
fn for_each_batch(
    bytes: &[u8],
    bits: usize,
    out: &mut [[u32; BATCH]],
    cells_of: impl Fn(&[u8; READ_BYTES]) -> [u32; BATCH],
) {
    let mut start = 0;
    let mut out = out.iter_mut();
    // The first loop has no call in it, so that its constants stay in registers.
    while let Some(batch) = bytes.get(start..start + READ_BYTES).and_then(<[u8]>::first_chunk) {
        let Some(cells) = out.next() else { return };
        *cells = cells_of(batch);
        start += bits;
    }
    for cells in out {
        *cells = cells_of(&bits::padded(bytes.get(start..).unwrap_or_default()));
        start += bits;
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{BATCH, for_each_batch};

    /// A shuffle works within each half of a vector, so each half is loaded from where its own four cells start.
    const HALF_BYTES: usize = 16;
    /// What is spread is minutes old, and in no cache. This is about a group ahead.
    const FETCH_AHEAD_BYTES: usize = 4096;

    #[target_feature(enable = "avx2")]
    pub fn spread(bytes: &[u8], bits: usize, out: &mut [[u32; BATCH]]) {
        let second_half = (BATCH / 2 * bits / 8).min(HALF_BYTES);
        let starts =
            _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(bits as i32));
        let halves = _mm256_set_m128i(_mm_set1_epi32(second_half as i32), _mm_setzero_si128());
        let first_bytes = _mm256_sub_epi32(_mm256_srli_epi32::<3>(starts), halves);
        // Each cell takes its first byte and the three after it.
        let shuffle = _mm256_add_epi32(
            _mm256_mullo_epi32(first_bytes, _mm256_set1_epi32(0x0101_0101)),
            _mm256_set1_epi32(0x0302_0100),
        );
        let shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
        let mask = _mm256_set1_epi32((1 << bits) - 1);
        for_each_batch(bytes, bits, out, |batch| {
            _mm_prefetch::<_MM_HINT_T0>(batch.as_ptr().wrapping_add(FETCH_AHEAD_BYTES).cast());
            let low = pod_read_unaligned(&batch[..HALF_BYTES]);
            let high = pod_read_unaligned(&batch[second_half..second_half + HALF_BYTES]);
            let words = _mm256_shuffle_epi8(_mm256_set_m128i(high, low), shuffle);
            cast(_mm256_and_si256(_mm256_srlv_epi32(words, shifts), mask))
        });
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use std::arch::aarch64::*;
    use std::array::from_fn;

    use bytemuck::cast;

    use super::{BATCH, for_each_batch};

    #[target_feature(enable = "neon")]
    pub fn spread(bytes: &[u8], bits: usize, out: &mut [[u32; BATCH]]) {
        let starts: [u32; BATCH] = from_fn(|n| (n * bits) as u32);
        // Each cell takes its first byte and the three after it.
        let shuffles: [uint8x16_t; 2] = cast(starts.map(|start| start / 8 * 0x0101_0101 + 0x0302_0100));
        // A shift to the left by a negative number is one to the right.
        let shifts: [int32x4_t; 2] = cast(starts.map(|start| -((start % 8) as i32)));
        let mask = vdupq_n_u32((1 << bits) - 1);
        for_each_batch(bytes, bits, out, |&batch| {
            let [low, high]: [uint8x16_t; 2] = cast(batch);
            let cells_of = |half: usize| {
                let words = vreinterpretq_u32_u8(vqtbl2q_u8(uint8x16x2_t(low, high), shuffles[half]));
                vandq_u32(vshlq_u32(words, shifts[half]), mask)
            };
            cast([cells_of(0), cells_of(1)])
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_give_the_cells_bit_for_bit_at_every_width_and_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for (bits, batches) in (0..=super::super::cells::NARROW_BITS)
            .flat_map(|bits| [1, 2, 5, 32].map(|batches| (bits, batches)))
        {
            let bytes: Vec<u8> = (0..bits * batches).map(|_| random.u8(..)).collect();
            let bit = |place: usize| u32::from(bytes[place / 8] >> (place % 8) & 1);
            let cell = |n: usize| (0..bits).map(|place| bit(n * bits + place) << place).sum::<u32>();
            for way in [spread, spread_plainly] {
                let mut out = vec![[u32::MAX; BATCH]; batches];
                way(&bytes, bits, &mut out);
                assert!(out.as_flattened().iter().copied().eq((0..batches * BATCH).map(cell)), "{bits} bits");
            }
        }
    }
}
