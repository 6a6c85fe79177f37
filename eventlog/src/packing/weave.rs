//! Weaves the cells of four neighbouring columns into rows. It is the reverse of the packer's first pass and of its split.
//!
//! With vectors, four cells of each column are turned into the cells of four rows. Each row's four words are then one addition.
#![allow(unsafe_code)]

use std::slice::ChunksExactMut;

use super::cells::{Cells, LANES, Lanes};

/// Up to four neighbouring columns of a group. Each word is its reference, plus the least, plus its cell.
#[derive(Clone, Copy)]
pub(super) struct Threads<'a> {
    pub cells: [&'a Cells; LANES],
    pub leasts: Lanes,
    /// The words in the row above the group.
    pub references: Lanes,
    /// Each column's [`moving_mask`](super::Reference::moving_mask).
    pub moving: Lanes,
    /// The word of each row that the first column goes to.
    pub first_column: usize,
}

/// Fills in these columns of `rows`, which have `width` words each.
#[inline]
pub(super) fn weave(threads: Threads, rows: &mut [u64], width: usize) {
    #[cfg(target_arch = "x86_64")]
    if width >= LANES && is_x86_feature_detected!("avx2") {
        // SAFETY: the function needs only AVX2, and this processor was just found to have it.
        return unsafe { avx2::weave(threads, rows.chunks_exact_mut(width)) };
    }
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    if width >= LANES {
        // SAFETY: the function needs only NEON, which the whole program is compiled for.
        return unsafe { neon::weave(threads, rows.chunks_exact_mut(width)) };
    }
    weave_plainly(threads, rows, width);
}

fn weave_plainly(threads: Threads, rows: &mut [u64], width: usize) {
    for lane in 0..LANES.min(width) {
        let cells = threads.cells[lane].0.iter().map(|&cell| cell.into());
        let thread = Thread {
            least: threads.leasts[lane],
            reference: threads.references[lane],
            moving: threads.moving[lane],
            column: threads.first_column + lane,
        };
        thread.weave(cells, rows.chunks_exact_mut(width));
    }
}

/// One lane of [`Threads`], for cells of any width.
pub(super) struct Thread {
    pub least: i64,
    pub reference: i64,
    pub moving: i64,
    pub column: usize,
}

impl Thread {
    #[inline]
    pub fn weave(mut self, cells: impl Iterator<Item = u64>, rows: ChunksExactMut<u64>) {
        for (row, cell) in rows.zip(cells) {
            let difference = self.least.wrapping_add_unsigned(cell);
            row[self.column] = self.reference.wrapping_add(difference) as u64;
            self.reference = self.reference.wrapping_add(difference & self.moving);
        }
    }
}

/// `turn` makes four cells of each column into the cells of four rows, and `words_of` makes one row's cells into its words.
#[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
#[inline(always)]
fn for_each_row<V: bytemuck::Pod>(
    threads: &Threads,
    mut rows: ChunksExactMut<u64>,
    turn: impl Fn([V; LANES]) -> [V; LANES],
    mut words_of: impl FnMut(V) -> [u64; LANES],
) {
    let columns = threads.first_column..threads.first_column + LANES;
    let fours = threads.cells.map(|cells| cells.0.as_chunks::<LANES>().0);
    for index in 0..fours[0].len() {
        for cells in turn(fours.map(|column| bytemuck::cast(column[index]))) {
            let Some(row) = rows.next() else { return };
            row[columns.clone()].copy_from_slice(&words_of(cells));
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{ChunksExactMut, LANES, Threads, for_each_row};

    #[target_feature(enable = "avx2")]
    pub fn weave(threads: Threads, rows: ChunksExactMut<u64>) {
        let [leasts, mut references, moving]: [__m256i; 3] =
            cast([threads.leasts, threads.references, threads.moving]);
        let turn = |[a, b, c, d]: [__m128i; LANES]| {
            let (early_ac, early_bd) = (_mm_unpacklo_epi32(a, c), _mm_unpacklo_epi32(b, d));
            let (late_ac, late_bd) = (_mm_unpackhi_epi32(a, c), _mm_unpackhi_epi32(b, d));
            [
                _mm_unpacklo_epi32(early_ac, early_bd),
                _mm_unpackhi_epi32(early_ac, early_bd),
                _mm_unpacklo_epi32(late_ac, late_bd),
                _mm_unpackhi_epi32(late_ac, late_bd),
            ]
        };
        for_each_row(&threads, rows, turn, |cells| {
            let differences = _mm256_add_epi64(leasts, _mm256_cvtepu32_epi64(cells));
            let words = _mm256_add_epi64(references, differences);
            references = _mm256_add_epi64(references, _mm256_and_si256(differences, moving));
            cast(words)
        });
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use std::arch::aarch64::*;
    use std::array::from_fn;

    use bytemuck::cast;

    use super::{ChunksExactMut, LANES, Threads, for_each_row};

    #[target_feature(enable = "neon")]
    pub fn weave(threads: Threads, rows: ChunksExactMut<u64>) {
        let [leasts, mut references, moving]: [[uint64x2_t; 2]; 3] =
            cast([threads.leasts, threads.references, threads.moving]);
        let turn = |[a, b, c, d]: [uint32x4_t; LANES]| {
            let (ac, bd) = (vzipq_u32(a, c), vzipq_u32(b, d));
            let (early, late) = (vzipq_u32(ac.0, bd.0), vzipq_u32(ac.1, bd.1));
            [early.0, early.1, late.0, late.1]
        };
        for_each_row(&threads, rows, turn, |cells| {
            let differences = [vaddw_u32(leasts[0], vget_low_u32(cells)), vaddw_high_u32(leasts[1], cells)];
            let words: [uint64x2_t; 2] = from_fn(|half| vaddq_u64(references[half], differences[half]));
            references = from_fn(|half| vbslq_u64(moving[half], words[half], references[half]));
            cast(words)
        });
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn both_ways_make_the_same_rows_and_leave_the_other_columns() {
        const WIDTH: usize = 7;
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 3, 4, 5, 128, 255] {
            let cells: [Cells; LANES] = from_fn(|_| Cells(from_fn(|_| random.u32(..))));
            let threads = Threads {
                cells: cells.each_ref(),
                leasts: from_fn(|_| random.i64(..)),
                references: from_fn(|_| random.i64(..)),
                moving: from_fn(|_| random.i64(-1..=0)),
                first_column: 2,
            };
            let [fast, plain] = [weave, weave_plainly].map(|way| {
                let mut rows = vec![7; count * WIDTH];
                way(threads, &mut rows, WIDTH);
                rows
            });
            assert_eq!(fast, plain, "{count} rows");
            assert!(plain.chunks(WIDTH).all(|row| [row[0], row[1], row[6]] == [7; 3] && row[5] != 7));
        }
    }
}
