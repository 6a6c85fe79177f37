//! Tests the rises of neighbouring words against their bands, with one vector.
//!
//! `screen.rs` explains the arithmetic, and [`Job`](super::lanes::Job) why these functions must inline.

use super::band::Band;
use super::chunk::CHUNK_ROWS;
use super::lanes::{Cover, Lanes, MAX_LANES};
use super::sets::LaneSet;

/// Probes on the rises of neighbouring words, which one vector checks. Each array has an entry for each lane.
pub(super) struct RiseStrip {
    /// The words that the vector loads, and the lanes that have a probe.
    pub cover: Cover,

    /// The index of the lane's probe, if it has one.
    pub probes: [usize; MAX_LANES],
    /// The band's lower edge, in two's complement if it is negative.
    low: [u64; MAX_LANES],
    /// How far the band's upper edge is above the lower.
    span: [u64; MAX_LANES],
}

impl RiseStrip {
    /// Each lane starts with a band that holds every word.
    pub fn new(cover: Cover) -> Self {
        Self { cover, probes: [0; MAX_LANES], low: [0; MAX_LANES], span: [u64::MAX; MAX_LANES] }
    }

    /// `band` is not empty, and spans at most 2^64 numbers.
    pub fn set_band(&mut self, lane: usize, band: Band) {
        self.low[lane] = band.low as u64;
        self.span[lane] = (band.high - band.low) as u64;
    }

    /// Calls `stir` with the probe of each of `lanes` that has one.
    #[inline(always)]
    pub fn stir(&self, lanes: LaneSet, stir: &mut impl FnMut(usize)) {
        for lane in lanes & self.cover.lanes {
            stir(self.probes[lane]);
        }
    }

    /// The lanes in which some rise is outside the band, or cannot be trusted.
    /// Each of `pairs` is a new row and then an old one.
    #[inline(always)]
    pub fn rises_outside<'a, V: Lanes>(
        &self,
        pairs: impl Iterator<Item = (&'a [u64], &'a [u64])>,
    ) -> LaneSet {
        let (low, span) = (V::load(&self.low).biased(), V::load(&self.span).biased());
        let start = self.cover.start;
        let mut outside = V::splat(0);
        for (new_row, old_row) in pairs {
            // Rows a window old have left the near caches, so this asks early for the next chunk's.
            V::prefetch(old_row, start + CHUNK_ROWS * new_row.len());
            let new = V::load_at(new_row, start);
            let old = V::load_at(old_row, start);
            let top_bits_differ = new.xor(old);
            // The difference takes its bias from `low`.
            outside = outside.or(new.sub(old).sub(low).above(span).or(top_bits_differ));
        }
        outside.flagged()
    }
}
