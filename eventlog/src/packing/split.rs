//! Splits a strip's differences, which lie row by row, into the cells of its four columns.
//!
//! Only the low 32 bits of each difference are used, so the cells of a column that is not narrow mean nothing.
//! With vectors, this is picking out every other 32-bit number, three times over.
#![allow(unsafe_code)]

use super::cells::{Aligned, BATCH, Cells, LANES};

/// Makes each of `out` the differences in one lane of `batches`, less that lane of `leasts`.
#[inline(always)]
pub(super) fn split(batches: &[[Aligned; BATCH]], leasts: [u32; LANES], out: &mut [Cells; LANES]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the function needs only AVX2, and this processor was just found to have it.
        return unsafe { avx2::split(batches, leasts, out) };
    }
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    if !batches.is_empty() {
        // SAFETY: the function needs only NEON, which the whole program is compiled for.
        return unsafe { neon::split(batches, leasts, out) };
    }
    split_plainly(batches, leasts, out);
}

fn split_plainly(batches: &[[Aligned; BATCH]], leasts: [u32; LANES], out: &mut [Cells; LANES]) {
    for (lane, cells) in out.iter_mut().enumerate() {
        for (cell, Aligned(differences)) in cells.0.iter_mut().zip(batches.as_flattened()) {
            *cell = (differences[lane] as u32).wrapping_sub(leasts[lane]);
        }
    }
}

/// Stores what `columns_of` makes of each batch of rows.
#[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
#[inline(always)]
fn for_each_batch(
    batches: &[[Aligned; BATCH]],
    out: &mut [Cells; LANES],
    columns_of: impl Fn(&[Aligned; BATCH]) -> [[u32; BATCH]; LANES],
) {
    let places = out[0].0.len() / BATCH;
    for (index, batch) in batches[..batches.len().min(places)].iter().enumerate() {
        for (cells, column) in out.iter_mut().zip(columns_of(batch)) {
            cells.0.as_chunks_mut().0[index] = column;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Aligned, BATCH, Cells, LANES, for_each_batch};

    #[target_feature(enable = "avx2")]
    pub fn split(batches: &[[Aligned; BATCH]], leasts: [u32; LANES], out: &mut [Cells; LANES]) {
        // A shuffle works within each half of a vector, so columns 0 and 2 come out side by side, as do 1 and 3.
        let evens = |one, other| _mm256_shuffle_ps::<0b10_00_10_00>(one, other);
        let odds = |one, other| _mm256_shuffle_ps::<0b11_01_11_01>(one, other);
        let less = |cells: __m256, lane: usize| {
            cast(_mm256_sub_epi32(cast(cells), _mm256_set1_epi32(leasts[lane] as i32)))
        };
        for_each_batch(batches, out, |rows| {
            let pair = |first: usize| evens(cast(rows[first].0), cast(rows[first + 1].0));
            let (early_0_2, early_1_3) = (evens(pair(0), pair(2)), odds(pair(0), pair(2)));
            let (late_0_2, late_1_3) = (evens(pair(4), pair(6)), odds(pair(4), pair(6)));
            [
                less(_mm256_permute2f128_ps::<0x20>(early_0_2, late_0_2), 0),
                less(_mm256_permute2f128_ps::<0x20>(early_1_3, late_1_3), 1),
                less(_mm256_permute2f128_ps::<0x31>(early_0_2, late_0_2), 2),
                less(_mm256_permute2f128_ps::<0x31>(early_1_3, late_1_3), 3),
            ]
        });
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{Aligned, BATCH, Cells, LANES, for_each_batch};

    #[target_feature(enable = "neon")]
    pub fn split(batches: &[[Aligned; BATCH]], leasts: [u32; LANES], out: &mut [Cells; LANES]) {
        let leasts: uint32x4_t = cast(leasts);
        for_each_batch(batches, out, |rows| {
            let cells_of = |row: usize| {
                let [low, high]: [uint32x4_t; 2] = cast(rows[row].0);
                vsubq_u32(vuzp1q_u32(low, high), leasts)
            };
            let four_rows = |first: usize| {
                let early = vuzpq_u32(cells_of(first), cells_of(first + 1));
                let late = vuzpq_u32(cells_of(first + 2), cells_of(first + 3));
                let (even, odd) = (vuzpq_u32(early.0, late.0), vuzpq_u32(early.1, late.1));
                [even.0, odd.0, even.1, odd.1]
            };
            let (early, late) = (four_rows(0), four_rows(4));
            std::array::from_fn(|lane| cast([early[lane], late[lane]]))
        });
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn both_ways_give_each_column_its_own_cells() {
        let mut random = fastrand::Rng::with_seed(1);
        let batches: [_; 5] = from_fn(|_| from_fn(|_| Aligned(from_fn(|_| random.i64(..)))));
        let leasts = from_fn(|_| random.u32(..));
        for way in [split, split_plainly] {
            let mut out = [Cells::ZEROS; LANES];
            way(&batches, leasts, &mut out);
            for (row, Aligned(differences)) in batches.as_flattened().iter().enumerate() {
                let given: [u32; LANES] = from_fn(|lane| out[lane].0[row].wrapping_add(leasts[lane]));
                assert_eq!(given, differences.map(|difference| difference as u32));
            }
        }
    }
}
