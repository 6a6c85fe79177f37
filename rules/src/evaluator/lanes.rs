//! The per-CPU back ends of the screen: a few operations on neighbouring words.
#![allow(unsafe_code)]

/// Which instructions screen the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

/// Private, so that a `Backend` proves that this CPU has its instructions.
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

    /// The fastest one on this CPU.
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

    pub(super) fn words(self) -> usize {
        if self == Self::PORTABLE { 1 } else { 4 }
    }

    /// Covers sorted `words` of a row with vectors: where each starts, with a flag for each of its lanes that
    /// is one of them. The last moves left to stay inside the row.
    pub(super) fn cover(self, words: impl IntoIterator<Item = usize>, width: usize) -> Vec<(usize, u32)> {
        let mut strips: Vec<(usize, u32)> = Vec::new();
        for word in words {
            if let Some((start, lanes)) = strips.last_mut().filter(|(start, _)| word < start + self.words()) {
                *lanes |= 1 << (word - *start);
            } else {
                let start = word.min(width - self.words());
                strips.push((start, 1 << (word - start)));
            }
        }
        strips
    }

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

/// Work that is written once for all back ends. `run` must inline, to take on its caller's instructions.
/// So must whatever touches a vector for it, which rules out closures.
pub(super) trait Job {
    fn run<V: Lanes>(self);
}

/// A flag is a lane's top bit.
pub(super) trait Lanes: Copy {
    const WORDS: usize;
    /// Added to both sides of [`Lanes::above`], for a CPU that compares only signed words.
    const BIAS: u64 = 0;
    /// The first `WORDS` words.
    fn load(words: &[u64]) -> Self;
    /// Asks for the word at `index` to be cached. It need not exist.
    fn prefetch(_words: &[u64], _index: usize) {}
    fn sub(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn above(self, other: Self) -> Self;
    /// Bit n is lane n's flag.
    fn flags(self) -> u32;
}

/// The words from `start`, ready for [`Lanes::above`].
#[inline(always)]
pub(super) fn ordered<V: Lanes>(words: &[u64], start: usize) -> V {
    V::load(&words[start..start + V::WORDS]).xor(V::load(&[V::BIAS; 4]))
}

impl Lanes for u64 {
    const WORDS: usize = 1;
    fn load(words: &[u64]) -> Self {
        words[0]
    }
    fn sub(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }
    fn or(self, other: Self) -> Self {
        self | other
    }
    fn xor(self, other: Self) -> Self {
        self ^ other
    }
    fn above(self, other: Self) -> Self {
        Self::from(self > other).wrapping_neg()
    }
    fn flags(self) -> u32 {
        (self >> 63) as u32
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Job, Lanes};

    #[target_feature(enable = "avx2")]
    pub(super) fn run(job: impl Job) {
        job.run::<Quad>();
    }

    /// Named by `run` alone, so its methods execute only where AVX2 exists.
    #[derive(Clone, Copy)]
    struct Quad(__m256i);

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
        const WORDS: usize = 4;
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

        binary!(sub: _mm256_sub_epi64, or: _mm256_or_si256, xor: _mm256_xor_si256, above: _mm256_cmpgt_epi64);

        #[inline(always)]
        fn flags(self) -> u32 {
            // SAFETY: AVX2 exists (see `Quad`).
            unsafe { _mm256_movemask_pd(_mm256_castsi256_pd(self.0)) as u32 }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use super::Lanes;

    /// Two registers, which the A78's two vector pipes work on side by side.
    /// Used only where the target has NEON, which `Backend::best` checks.
    #[derive(Clone, Copy)]
    pub(super) struct Quad(uint64x2_t, uint64x2_t);

    macro_rules! binary {
        ($($name:ident: $intrinsic:ident),*) => {$(
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                // SAFETY: NEON exists (see `Quad`).
                unsafe { Self($intrinsic(self.0, other.0), $intrinsic(self.1, other.1)) }
            }
        )*};
    }

    impl Lanes for Quad {
        const WORDS: usize = 4;

        #[inline(always)]
        fn load(words: &[u64]) -> Self {
            let words = &words[..4];
            // SAFETY: NEON exists, and each load reads two of the slice's four words.
            unsafe { Self(vld1q_u64(words.as_ptr()), vld1q_u64(words[2..].as_ptr())) }
        }

        #[inline(always)]
        fn prefetch(words: &[u64], index: usize) {
            let address = words.as_ptr().wrapping_add(index);
            // SAFETY: a prefetch never faults, whatever its address, and changes nothing.
            unsafe {
                std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
        }

        binary!(sub: vsubq_u64, or: vorrq_u64, xor: veorq_u64, above: vcgtq_u64);

        #[inline(always)]
        fn flags(self) -> u32 {
            // SAFETY: two vectors of two words have the size of four words, and every bit pattern is valid.
            let words: [u64; 4] = unsafe { std::mem::transmute([self.0, self.1]) };
            words.iter().rev().fold(0, |flags, word| flags * 2 + (word >> 63) as u32)
        }
    }
}
