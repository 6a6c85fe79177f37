//! The packer's first pass over four neighbouring columns: their differences, and the least and most of each.
#![allow(unsafe_code)]

use std::array::from_fn;

use super::cells::{Aligned, LANES, Lanes};

/// The least and the greatest difference in each of four columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub least: Lanes,
    pub most: Lanes,
}

impl Bounds {
    /// The bounds of no differences at all, which the first difference replaces.
    pub const NONE: Self = Self { least: [i64::MAX; LANES], most: [i64::MIN; LANES] };

    #[inline(always)]
    fn of(differences: Lanes) -> Self {
        Self { least: differences, most: differences }
    }

    #[cold]
    fn of_all(differences: &[Aligned]) -> Self {
        differences.iter().fold(Self::NONE, |bounds, &Aligned(lanes)| bounds.joined(Self::of(lanes)))
    }

    #[inline(always)]
    fn joined(self, other: Self) -> Self {
        Self {
            least: from_fn(|lane| self.least[lane].min(other.least[lane])),
            most: from_fn(|lane| self.most[lane].max(other.most[lane])),
        }
    }
}

/// Some whole rows, and the place of a strip in them and in its group.
#[derive(Clone, Copy)]
pub(super) struct Swath<'a> {
    pub rows: &'a [u64],
    /// How many rows those are.
    pub count: usize,
    /// The words in a row.
    pub width: usize,
    /// The column that is in the strip's first lane.
    pub first_column: usize,
    /// How many of the group's rows came before these.
    pub rows_before: usize,
}

impl Swath<'_> {
    /// Calls `take` with the strip's words in each row, and with that row's one of `slots`.
    #[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
    #[inline(always)]
    fn for_each_row(self, slots: &mut [Aligned], mut take: impl FnMut(&[u64], &mut Aligned)) {
        /// A turn of a loop costs a third as much as a row does, so it takes several.
        const ROWS_IN_A_TURN: usize = 4;

        let Self { mut rows, width, first_column, .. } = self;
        let (turns, last_slots) = slots.as_chunks_mut::<ROWS_IN_A_TURN>();
        for slots in turns {
            let several;
            (several, rows) = rows.split_at(ROWS_IN_A_TURN * width);
            for (row, slot) in slots.iter_mut().enumerate() {
                take(&several[row * width + first_column..][..LANES], slot);
            }
        }
        for (row, slot) in last_slots.iter_mut().enumerate() {
            take(&rows[row * width + first_column..][..LANES], slot);
        }
    }
}

/// A group's differences in four neighbouring columns.
#[derive(Clone)]
pub(super) struct Strip {
    /// The words of the latest row.
    pub latest: Lanes,
    /// The words from which the next row's differences are taken.
    references: Lanes,
    /// Each column's [`moving_mask`](super::Reference::moving_mask).
    moving: Lanes,
    /// The bounds of the group's differences so far.
    pub bounds: Bounds,
    /// One entry for each row of a full group.
    pub differences: Vec<Aligned>,
}

impl Strip {
    /// Makes a strip with room for so many `rows`.
    pub fn new(rows: usize) -> Self {
        // The differences do not start as zeros, so that their pages are present before sampling begins.
        let differences = vec![Aligned([1; LANES]); rows];
        let (latest, moving) = ([0; LANES], [-1; LANES]);
        Self { latest, references: latest, moving, bounds: Bounds::NONE, differences }
    }

    /// Forgets its differences, and begins a group below its latest row. `moving` has all ones for each column whose
    /// differences are to be steps, and zeros for each whose differences are to be levels.
    #[inline]
    pub fn begin(&mut self, moving: Lanes) {
        (self.references, self.moving, self.bounds) = (self.latest, moving, Bounds::NONE);
    }

    /// Makes `words` the row above the group, which must be empty.
    #[inline]
    pub fn follow(&mut self, words: Lanes) {
        (self.latest, self.references) = (words, words);
    }

    /// Takes its columns of some rows. `FILLED` is how many lanes hold a column; any other lane means nothing.
    #[inline]
    pub fn take<const FILLED: usize>(&mut self, swath: Swath) {
        if let Some(last_row) = swath.count.checked_sub(1) {
            let words = &swath.rows[last_row * swath.width + swath.first_column..][..FILLED];
            self.latest = from_fn(|lane| if lane < FILLED { words[lane] as i64 } else { 0 });
        }
        #[cfg(target_arch = "x86_64")]
        if FILLED == LANES && is_x86_feature_detected!("avx2") {
            // SAFETY: the function needs only AVX2, and this processor was just found to have it.
            return unsafe { avx2::take(self, swath) };
        }
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        if FILLED == LANES {
            // SAFETY: the function needs only NEON, which the whole program is compiled for.
            return unsafe { neon::take(self, swath) };
        }
        self.take_plainly::<FILLED>(swath);
    }

    /// Takes in the `bounds` of some rows, which have so many `rows_before` them in the group.
    #[cfg(any(target_arch = "x86_64", target_feature = "neon"))]
    #[inline(always)]
    fn widen_bounds(&mut self, bounds: Bounds, rows_before: usize) {
        self.bounds = if rows_before == 0 { bounds } else { self.bounds.joined(bounds) };
    }

    #[inline(always)]
    fn take_plainly<const FILLED: usize>(&mut self, swath: Swath) {
        let Swath { rows, count, width, first_column, rows_before } = swath;
        let slots = &mut self.differences[rows_before..rows_before + count];
        // These are copied out of the strip, so that they stay in registers for the whole loop.
        let (mut references, mut bounds) = (self.references, self.bounds);
        for (row, Aligned(differences)) in rows.chunks_exact(width).zip(slots) {
            for (lane, &word) in row[first_column..first_column + FILLED].iter().enumerate() {
                let difference = (word as i64).wrapping_sub(references[lane]);
                references[lane] = references[lane].wrapping_add(difference & self.moving[lane]);
                bounds.least[lane] = bounds.least[lane].min(difference);
                bounds.most[lane] = bounds.most[lane].max(difference);
                differences[lane] = difference;
            }
        }
        (self.references, self.bounds) = (references, bounds);
    }
}

/// AVX2 has no instruction for the lesser of two 64-bit numbers, but has one for 32 bits, and nearly every difference fits in those.
/// With 2^31 added, one that fits has a high half of 0. If any other shows in the bounds, they are found again.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{Aligned, Bounds, Strip, Swath};

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn take(strip: &mut Strip, swath: Swath) {
        let Swath { count, rows_before, .. } = swath;
        let slots = &mut strip.differences[rows_before..rows_before + count];
        let [mut references, moving]: [__m256i; 2] = cast([strip.references, strip.moving]);
        let (fixed, bias) = (references, _mm256_set1_epi64x(1 << 31));
        let (mut least, mut most) = (_mm256_set1_epi64x(u32::MAX.into()), _mm256_setzero_si256());
        swath.for_each_row(slots, |words, slot| {
            let words: __m256i = pod_read_unaligned(cast_slice(words));
            let differences = _mm256_sub_epi64(words, references);
            least = _mm256_min_epu32(least, _mm256_add_epi64(differences, bias));
            most = _mm256_max_epu32(most, _mm256_add_epi64(differences, bias));
            *slot = Aligned(cast(differences));
            references = _mm256_blendv_epi8(fixed, words, moving);
        });
        strip.references = cast(references);
        let is_exact = count > 0 && _mm256_testz_si256(most, _mm256_set1_epi64x(-1 << 32)) == 1;
        let unbiased = |lanes| cast(_mm256_sub_epi64(lanes, bias));
        let bounds = if is_exact {
            Bounds { least: unbiased(least), most: unbiased(most) }
        } else {
            Bounds::of_all(slots)
        };
        strip.widen_bounds(bounds, rows_before);
    }
}

/// NEON too compares only 32 bits at once. A difference that does not fit is clamped to the limit, which shows in the bounds.
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{Aligned, Bounds, LANES, Strip, Swath};

    #[inline]
    #[target_feature(enable = "neon")]
    pub fn take(strip: &mut Strip, swath: Swath) {
        let Swath { count, rows_before, .. } = swath;
        let slots = &mut strip.differences[rows_before..rows_before + count];
        // Each half has variables of its own, because the compiler would keep an array of vectors on the stack.
        let [mut low_references, mut high_references]: [int64x2_t; 2] = cast(strip.references);
        let [low_moving, high_moving]: [uint64x2_t; 2] = cast(strip.moving);
        let (mut least, mut most) = (vdupq_n_s32(i32::MAX), vdupq_n_s32(i32::MIN));
        swath.for_each_row(slots, |words, slot| {
            let load = |half: &[u64]| pod_read_unaligned::<int64x2_t>(cast_slice(half));
            let (low_words, high_words) = (load(&words[..2]), load(&words[2..]));
            let (low, high) = (vsubq_s64(low_words, low_references), vsubq_s64(high_words, high_references));
            let clamped = vqmovn_high_s64(vqmovn_s64(low), high);
            least = vminq_s32(least, clamped);
            most = vmaxq_s32(most, clamped);
            *slot = Aligned(cast([low, high]));
            low_references = vbslq_s64(low_moving, low_words, low_references);
            high_references = vbslq_s64(high_moving, high_words, high_references);
        });
        strip.references = cast([low_references, high_references]);
        let is_exact = count > 0 && vminvq_s32(least) > i32::MIN && vmaxvq_s32(most) < i32::MAX;
        let widened = |lanes: int32x4_t| cast::<_, [i32; LANES]>(lanes).map(i64::from);
        let bounds = if is_exact {
            Bounds { least: widened(least), most: widened(most) }
        } else {
            Bounds::of_all(slots)
        };
        strip.widen_bounds(bounds, rows_before);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_find_each_difference_and_its_bounds_on_either_side_of_32_bits() {
        const WIDTH: usize = 6;
        const FIRST_COLUMN: usize = 1;
        let edges = [0, i32::MAX.into(), i32::MIN.into(), u32::MAX.into(), i64::MAX, i64::MIN];
        let mut random = fastrand::Rng::with_seed(1);
        for (count, edge) in (1..=33).flat_map(|count| edges.map(|edge| (count, edge))) {
            // One difference is near an edge, and all others are small.
            let mut expected: Vec<Lanes> = (0..count).map(|_| from_fn(|_| random.i64(-99..99))).collect();
            expected[random.usize(..count)][random.usize(..LANES)] = edge.wrapping_add(random.i64(-2..=2));
            let moving: Lanes = from_fn(|_| random.i64(-1..=0));
            let mut row = [0u64; WIDTH];
            let mut rows = Vec::new();
            for differences in &expected {
                for (lane, word) in row[FIRST_COLUMN..][..LANES].iter_mut().enumerate() {
                    *word = (*word & moving[lane] as u64).wrapping_add_signed(differences[lane]);
                }
                rows.extend(row);
            }
            let bounds = Bounds {
                least: from_fn(|lane| expected.iter().map(|lanes| lanes[lane]).min().unwrap()),
                most: from_fn(|lane| expected.iter().map(|lanes| lanes[lane]).max().unwrap()),
            };
            for take in [Strip::take::<LANES>, Strip::take_plainly::<LANES>] {
                let mut strip = Strip::new(count);
                strip.begin(moving);
                let cut = random.usize(..=count);
                for part in [0..cut, cut..count] {
                    let rows = &rows[part.start * WIDTH..part.end * WIDTH];
                    let (count, rows_before) = (part.len(), part.start);
                    take(
                        &mut strip,
                        Swath { rows, count, width: WIDTH, first_column: FIRST_COLUMN, rows_before },
                    );
                }
                assert!(strip.differences.iter().map(|slot| &slot.0).eq(&expected), "{count} rows, {edge}");
                assert_eq!(strip.bounds, bounds, "{count} rows, {edge}");
            }
        }
    }
}
