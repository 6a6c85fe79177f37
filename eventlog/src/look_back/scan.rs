//! Finds the least, the greatest and the sum of up to 255 cells of up to 25 bits, in one pass.
//!
//! A step cuts a group's columns into stretches of any length. A compiler's own loop would spend longer on each one's
//! last few cells than on all the others, so with vectors those are read as one more vector that overlaps the one before.
#![allow(unsafe_code)]

#[derive(Debug, PartialEq)]
pub(super) struct Scan {
    /// The least cell, once each has had a number taken off, modulo 2^32.
    pub lowest: u32,
    pub highest: u32,
    pub sum: u64,
}

impl Scan {
    #[inline]
    pub fn of(cells: &[u32], taken_off: u32) -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the function needs only AVX2, and this processor was just found to have it.
            return unsafe { avx2::scan(cells, taken_off) };
        }
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        if let Some(last) = cells.last_chunk() {
            // SAFETY: the function needs only NEON, which the whole program is compiled for.
            return unsafe { neon::scan(cells, last, taken_off) };
        }
        Self::plainly(cells, taken_off)
    }

    fn plainly(cells: &[u32], taken_off: u32) -> Self {
        let mut scan = Self { lowest: u32::MAX, highest: 0, sum: 0 };
        for &cell in cells {
            scan.lowest = scan.lowest.min(cell.wrapping_sub(taken_off));
            scan.highest = scan.highest.max(cell);
            scan.sum += u64::from(cell);
        }
        scan
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Scan;

    const LANES: usize = 8;

    #[target_feature(enable = "avx2")]
    pub fn scan(cells: &[u32], taken_off: u32) -> Scan {
        let Some(&last) = cells.last_chunk::<LANES>() else { return Scan::plainly(cells, taken_off) };
        let (batches, rest) = cells.as_chunks::<LANES>();
        let (last, taken_off): (__m256i, _) = (cast(last), _mm256_set1_epi32(taken_off as i32));
        // The other lanes of `last` are in a batch too, which only the sum minds.
        let from_the_end = _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0);
        let is_of_the_rest = _mm256_cmpgt_epi32(_mm256_set1_epi32(rest.len() as i32), from_the_end);
        let mut sums = _mm256_and_si256(last, is_of_the_rest);
        let (mut lowest, mut highest) = (_mm256_sub_epi32(last, taken_off), last);
        for &batch in batches {
            let batch = cast(batch);
            lowest = _mm256_min_epu32(lowest, _mm256_sub_epi32(batch, taken_off));
            highest = _mm256_max_epu32(highest, batch);
            sums = _mm256_add_epi32(sums, batch);
        }
        // The greatest is the least of the inverted numbers, so that both are folded at once, each in its own half.
        let inverted = _mm256_xor_si256(highest, _mm256_set1_epi32(-1));
        let both = _mm256_min_epu32(
            _mm256_permute2x128_si256::<0x20>(lowest, inverted),
            _mm256_permute2x128_si256::<0x31>(lowest, inverted),
        );
        let both = _mm256_min_epu32(both, _mm256_shuffle_epi32::<0b01_00_11_10>(both));
        let both: [u32; LANES] = cast(_mm256_min_epu32(both, _mm256_shuffle_epi32::<0b10_11_00_01>(both)));
        // A lane's sum has at most 30 bits, so two still add up within 32.
        let sums = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
        let sums: [u64; 4] = cast(_mm256_cvtepu32_epi64(sums));
        Scan { lowest: both[0], highest: !both[LANES / 2], sum: sums.iter().sum() }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::Scan;

    /// Two vectors are taken at a time, one for each of the core's two pipes.
    const LANES: usize = 8;
    type Pair = [uint32x4_t; 2];

    /// `last` is the end of `cells`.
    #[inline]
    #[target_feature(enable = "neon")]
    pub fn scan(cells: &[u32], last: &[u32; LANES], taken_off: u32) -> Scan {
        let (batches, rest) = cells.as_chunks::<LANES>();
        let taken_off = vdupq_n_u32(taken_off);
        let lowest_of =
            |[one, other]: Pair| vminq_u32(vsubq_u32(one, taken_off), vsubq_u32(other, taken_off));
        let last: Pair = cast(*last);
        // The other lanes of `last` are in a batch too, which only the sum minds.
        let from_the_end: Pair = cast([7u32, 6, 5, 4, 3, 2, 1, 0]);
        let rest_length = vdupq_n_u32(rest.len() as u32);
        let of_the_rest = |half: usize| vandq_u32(last[half], vcltq_u32(from_the_end[half], rest_length));
        // A lane adds up at most 64 cells of 25 bits, so it cannot overflow.
        let mut sums = vaddq_u32(of_the_rest(0), of_the_rest(1));
        let (mut lowest, mut highest) = (lowest_of(last), vmaxq_u32(last[0], last[1]));
        for &batch in batches {
            let [one, other]: Pair = cast(batch);
            lowest = vminq_u32(lowest, lowest_of([one, other]));
            highest = vmaxq_u32(highest, vmaxq_u32(one, other));
            sums = vaddq_u32(sums, vaddq_u32(one, other));
        }
        Scan { lowest: vminvq_u32(lowest), highest: vmaxvq_u32(highest), sum: vaddlvq_u32(sums) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_agree_at_every_length_even_on_the_greatest_cells() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, least) in (0..=255).flat_map(|length| [(length, 0), (length, (1 << 25) - 2)]) {
            let cells: Vec<u32> = (0..length).map(|_| random.u32(least..1 << 25)).collect();
            let taken_off = random.u32(..1 << 25);
            assert_eq!(Scan::of(&cells, taken_off), Scan::plainly(&cells, taken_off), "{length} cells");
        }
        assert_eq!(Scan::plainly(&[5, 1, 9], 2), Scan { lowest: 3, highest: 9, sum: 15 });
    }
}
