//! The back ends of the screen: the few vector operations that it needs, for each kind of CPU.
#![allow(unsafe_code)]

use super::sets::LaneSet;

/// The words in a vector of AVX2 or NEON. No back end has more.
pub(super) const MAX_LANES: usize = 4;

/// Which instructions screen the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

/// An instruction set. It is private, so that holding a [`Backend`] proves that this CPU has its
/// instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Backend {
    /// Plain integer code, for any CPU.
    pub const PORTABLE: Self = Self(Isa::Portable);

    /// The fastest back end on this CPU.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return Self(Isa::Avx2);
        }
        #[cfg(target_arch = "aarch64")]
        if cfg!(target_feature = "neon") {
            return Self(Isa::Neon);
        }
        Self::PORTABLE
    }

    /// `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => "neon",
        }
    }

    /// How many words a vector holds.
    pub(super) fn lanes(self) -> usize {
        if self == Self::PORTABLE { 1 } else { MAX_LANES }
    }

    /// Covers sorted `words` of a row with as few vectors as it can. A vector starts at the first word that
    /// is not yet covered, or further left if it would otherwise pass the row's `width`.
    pub(super) fn cover(self, words: impl IntoIterator<Item = usize>, width: usize) -> Vec<Cover> {
        let mut covers: Vec<Cover> = Vec::new();
        for word in words {
            match covers.last_mut() {
                Some(cover) if word < cover.start + self.lanes() => cover.add(word),
                _ => {
                    let mut cover = Cover { start: word.min(width - self.lanes()), lanes: LaneSet::EMPTY };
                    cover.add(word);
                    covers.push(cover);
                }
            }
        }
        covers
    }

    /// Runs `job` with this back end's vectors.
    pub(super) fn run(self, job: impl Job) {
        match self.0 {
            Isa::Portable => job.run::<u64>(),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `best` alone makes this variant, after it has detected AVX2.
            Isa::Avx2 => unsafe { avx2::run(job) },
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => job.run::<neon::Quad>(),
        }
    }
}

/// The place of one vector in a row.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    /// The word of the row that lane 0 holds.
    pub start: usize,
    /// The lanes whose words are wanted.
    pub lanes: LaneSet,
}

impl Cover {
    fn add(&mut self, word: usize) {
        self.lanes.insert(word - self.start);
    }
}

/// Work that is written once for all back ends.
///
/// AVX2 is enabled for one function alone, and code gets its instructions only by being inlined there.
/// Anywhere else each vector operation becomes a call. So `run`, and whatever touches a vector for it, must
/// be `#[inline(always)]`, and no closure may hold a vector operation.
pub(super) trait Job {
    fn run<V: Lanes>(self);
}

/// A vector of neighbouring words, one in each *lane*. Each operation works on every lane by itself.
/// A lane is *flagged* if its top bit is set, whatever its other bits are.
pub(super) trait Lanes: Copy {
    /// How many lanes there are.
    const COUNT: usize;
    /// It is 2^63 for a CPU that compares only signed words, and otherwise 0.
    const BIAS: u64 = 0;

    /// Loads the first [`Lanes::COUNT`] words.
    fn load(words: &[u64]) -> Self;
    /// Asks for the word at `index` to be cached. It need not exist.
    fn prefetch(_words: &[u64], _index: usize) {}
    /// Stores to the first [`Lanes::COUNT`] words.
    fn store(self, words: &mut [u64; MAX_LANES]);
    /// Subtracts, wrapping.
    fn sub(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// Gives `if_ones` in the lanes that are all ones, and `if_zeros` in those that are all zeros.
    fn choose(self, if_ones: Self, if_zeros: Self) -> Self;
    /// Gives a word that is no less than either. Neither AVX2 nor NEON can take the greater of two words in one step, so
    /// they take the greater of each half. That is exact where the high halves are equal, and otherwise too large by under 2^32.
    fn ceiling(self, other: Self) -> Self;
    /// Flags the lanes that are greater than those of `other`, as unsigned words. Both must be biased.
    fn above(self, other: Self) -> Self;
    fn flagged(self) -> LaneSet;

    /// Loads the words of `row` from `start` on.
    #[inline(always)]
    fn load_at(row: &[u64], start: usize) -> Self {
        Self::load(&row[start..start + Self::COUNT])
    }

    /// Puts `word` in every lane.
    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self::load(&[word; MAX_LANES])
    }

    /// Adds [`Lanes::BIAS`], ready for [`Lanes::above`]. Adding 2^63, wrapping, only flips the top bit.
    #[inline(always)]
    fn biased(self) -> Self {
        self.xor(Self::splat(Self::BIAS))
    }
}

/// The portable back end's vector is a single word.
impl Lanes for u64 {
    const COUNT: usize = 1;

    #[inline(always)]
    fn load(words: &[u64]) -> Self {
        words[0]
    }

    #[inline(always)]
    fn store(self, words: &mut [u64; MAX_LANES]) {
        words[0] = self;
    }

    #[inline(always)]
    fn choose(self, if_ones: Self, if_zeros: Self) -> Self {
        if self == 0 { if_zeros } else { if_ones }
    }

    #[inline(always)]
    fn ceiling(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn above(self, other: Self) -> Self {
        // Negating 1 sets every bit, and so the top one.
        Self::from(self > other).wrapping_neg()
    }

    #[inline(always)]
    fn flagged(self) -> LaneSet {
        LaneSet::from_bits(top_bit(self))
    }
}

#[inline(always)]
fn top_bit(word: u64) -> u32 {
    (word >> (u64::BITS - 1)) as u32
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Job, LaneSet, Lanes, MAX_LANES};

    #[target_feature(enable = "avx2")]
    pub(super) fn run(job: impl Job) {
        job.run::<Quad>();
    }

    /// Four words in one register. Only `run` names this type, so its methods execute only where AVX2 exists.
    #[derive(Clone, Copy)]
    struct Quad(__m256i);

    /// Defines each named method of two vectors as one intrinsic.
    macro_rules! binary {
        ($($name:ident: $intrinsic:ident),*) => {$(
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                // SAFETY: AVX2 exists (see `Quad`).
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        )*};
    }

    impl Lanes for Quad {
        const COUNT: usize = MAX_LANES;
        const BIAS: u64 = 1 << 63;

        #[inline(always)]
        fn load(words: &[u64]) -> Self {
            // SAFETY: AVX2 exists, the slice has four words, and this load needs no alignment.
            Self(unsafe { _mm256_loadu_si256(words[..4].as_ptr().cast()) })
        }

        #[inline(always)]
        fn prefetch(words: &[u64], index: usize) {
            // SAFETY: a prefetch never faults, whatever its address.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(words.as_ptr().wrapping_add(index).cast()) }
        }

        #[inline(always)]
        fn store(self, words: &mut [u64; MAX_LANES]) {
            // SAFETY: AVX2 exists, the array has four words, and this store needs no alignment.
            unsafe { _mm256_storeu_si256(words.as_mut_ptr().cast(), self.0) }
        }

        #[inline(always)]
        fn choose(self, if_ones: Self, if_zeros: Self) -> Self {
            // SAFETY: AVX2 exists (see `Quad`).
            Self(unsafe { _mm256_blendv_epi8(if_zeros.0, if_ones.0, self.0) })
        }

        binary!(ceiling: _mm256_max_epu32);

        binary!(sub: _mm256_sub_epi64, or: _mm256_or_si256, xor: _mm256_xor_si256, above: _mm256_cmpgt_epi64);

        #[inline(always)]
        fn flagged(self) -> LaneSet {
            // SAFETY: AVX2 exists (see `Quad`).
            let top_bits = unsafe { _mm256_movemask_pd(_mm256_castsi256_pd(self.0)) };
            LaneSet::from_bits(top_bits as u32)
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use super::{LaneSet, Lanes, MAX_LANES, top_bit};

    /// Four words in two registers, which the Cortex-A78's two vector pipes work on side by side.
    /// It is used only where the target has NEON, which `Backend::best` checks.
    #[derive(Clone, Copy)]
    pub(super) struct Quad {
        low: uint64x2_t,
        high: uint64x2_t,
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn greater_halves(one: uint64x2_t, other: uint64x2_t) -> uint64x2_t {
        vreinterpretq_u64_u32(vmaxq_u32(vreinterpretq_u32_u64(one), vreinterpretq_u32_u64(other)))
    }

    /// Defines each named method of two vectors as one intrinsic.
    macro_rules! binary {
        ($($name:ident: $intrinsic:ident),*) => {$(
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                // SAFETY: NEON exists (see `Quad`).
                unsafe {
                    Self { low: $intrinsic(self.low, other.low), high: $intrinsic(self.high, other.high) }
                }
            }
        )*};
    }

    impl Lanes for Quad {
        const COUNT: usize = MAX_LANES;

        #[inline(always)]
        fn load(words: &[u64]) -> Self {
            let words = &words[..4];
            // SAFETY: NEON exists, and each load reads two of the slice's four words.
            unsafe { Self { low: vld1q_u64(words.as_ptr()), high: vld1q_u64(words[2..].as_ptr()) } }
        }

        #[inline(always)]
        fn prefetch(words: &[u64], index: usize) {
            let address = words.as_ptr().wrapping_add(index);
            // SAFETY: a prefetch never faults, whatever its address, and changes nothing.
            unsafe {
                std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
        }

        #[inline(always)]
        fn store(self, words: &mut [u64; MAX_LANES]) {
            // SAFETY: NEON exists, and each store writes two of the array's four words.
            unsafe {
                vst1q_u64(words.as_mut_ptr(), self.low);
                vst1q_u64(words[2..].as_mut_ptr(), self.high);
            }
        }

        #[inline(always)]
        fn choose(self, if_ones: Self, if_zeros: Self) -> Self {
            // SAFETY: NEON exists (see `Quad`).
            unsafe {
                Self {
                    low: vbslq_u64(self.low, if_ones.low, if_zeros.low),
                    high: vbslq_u64(self.high, if_ones.high, if_zeros.high),
                }
            }
        }

        binary!(ceiling: greater_halves);

        binary!(sub: vsubq_u64, or: vorrq_u64, xor: veorq_u64, above: vcgtq_u64);

        #[inline(always)]
        fn flagged(self) -> LaneSet {
            // SAFETY: two vectors of two words have the size of four words, and every bit pattern is valid.
            let words: [u64; 4] = unsafe { std::mem::transmute([self.low, self.high]) };
            LaneSet::from_bits(words.iter().rev().fold(0, |bits, &word| bits * 2 + top_bit(word)))
        }
    }
}
