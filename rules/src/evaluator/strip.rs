//! The screen's inner loops, which test neighbouring words against their bands with one vector.
//!
//! `screen.rs` explains the arithmetic, and [`Job`](super::lanes::Job) why these functions must inline.

use super::band::Band;
use super::chunk::{CHUNK_ROWS, Chunk};
use super::falls::Trail;
use super::lanes::{Cover, Lanes, MAX_LANES};
use super::sets::LaneSet;

/// A turn of a loop costs as much as the tests of one row, so it takes several.
const ROWS_IN_A_TURN: usize = 4;
/// From this width, a chunk does not fit the nearest cache, and each row's next words are asked for early.
const WIDE_ROW_WORDS: usize = 64;
/// That is two cache lines.
const FETCH_AHEAD_WORDS: usize = 16;

/// Probes on neighbouring words, which one vector checks. Each array has an entry for each lane.
pub(super) struct Strip {
    /// The words that the vector loads, and the lanes that have a probe.
    pub cover: Cover,
    /// In a strip of values, the lanes that are watched for falls.
    pub totals: LaneSet,
    /// The index of the lane's probe, if it has one.
    pub probes: [usize; MAX_LANES],
    /// The band's lower edge, in two's complement if it is negative.
    low: [u64; MAX_LANES],
    /// How far the band's upper edge is above the lower.
    span: [u64; MAX_LANES],
}

/// What a strip of values found in some rows.
pub(super) struct Survey {
    /// The lanes in which some value is outside the band.
    pub outside: LaneSet,
    /// Those of its totals that may have fallen.
    pub fallen: LaneSet,
}

impl Strip {
    /// Each lane starts with a band that holds every word.
    pub fn new(cover: Cover) -> Self {
        Self {
            cover,
            totals: LaneSet::EMPTY,
            probes: [0; MAX_LANES],
            low: [0; MAX_LANES],
            span: [u64::MAX; MAX_LANES],
        }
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

    /// Goes down the rows of `chunk`, which follow the row `above`.
    #[inline(always)]
    pub fn survey<V: Lanes>(&self, above: &[u64], chunk: &Chunk) -> Survey {
        if self.totals.is_empty() {
            self.survey_for::<V, true, false>(above, chunk)
        } else if self.cover.lanes.is_empty() {
            self.survey_for::<V, false, true>(above, chunk)
        } else {
            self.survey_for::<V, true, true>(above, chunk)
        }
    }

    /// Each word is loaded once for both tests, and a test that no lane needs is compiled out.
    #[inline(always)]
    fn survey_for<V: Lanes, const VALUES: bool, const FALLS: bool>(
        &self,
        above: &[u64],
        chunk: &Chunk,
    ) -> Survey {
        let start = self.cover.start;
        let mut pass = Pass::<V, VALUES, FALLS> {
            bands: self.bands(),
            outside: V::splat(0),
            trail: Trail::after(V::load_at(above, start)),
        };
        let (mut rows, width) = (chunk.words(), above.len());
        let is_wide = width >= WIDE_ROW_WORDS;
        while let Some((several, rest)) = rows.split_at_checked(ROWS_IN_A_TURN * width) {
            for row in 0..ROWS_IN_A_TURN {
                if is_wide {
                    V::prefetch_near(several, row * width + start + FETCH_AHEAD_WORDS);
                }
                pass.take(V::load_at(several, row * width + start));
            }
            rows = rest;
        }
        for row in rows.chunks_exact(width) {
            pass.take(V::load_at(row, start));
        }
        Survey { outside: pass.outside.flagged(), fallen: pass.trail.fallen() & self.totals }
    }

    /// The lanes in which some rise is outside the band, or cannot be trusted.
    /// Each of `pairs` is a new row and then an old one.
    #[inline(always)]
    pub fn rises_outside<'a, V: Lanes>(
        &self,
        pairs: impl Iterator<Item = (&'a [u64], &'a [u64])>,
    ) -> LaneSet {
        let bands = self.bands::<V>();
        let start = self.cover.start;
        let mut outside = V::splat(0);
        for (new_row, old_row) in pairs {
            // Rows a window old have left the near caches, so this asks early for the next chunk's.
            V::prefetch(old_row, start + CHUNK_ROWS * new_row.len());
            let new = V::load_at(new_row, start);
            let old = V::load_at(old_row, start);
            let top_bits_differ = new.xor(old);
            outside = outside.or(bands.flag_outside(new.sub(old)).or(top_bits_differ));
        }
        outside.flagged()
    }

    #[inline(always)]
    fn bands<V: Lanes>(&self) -> BiasedBands<V> {
        BiasedBands { low: V::load(&self.low).biased(), span: V::load(&self.span).biased() }
    }
}

/// A survey under way.
struct Pass<V, const VALUES: bool, const FALLS: bool> {
    bands: BiasedBands<V>,
    outside: V,
    trail: Trail<V>,
}

impl<V: Lanes, const VALUES: bool, const FALLS: bool> Pass<V, VALUES, FALLS> {
    #[inline(always)]
    fn take(&mut self, words: V) {
        if VALUES {
            self.outside = self.outside.or(self.bands.flag_outside(words));
        }
        if FALLS {
            self.trail.follow(words);
        }
    }
}

/// A strip's bands in vectors, with the back end's bias added to both.
#[derive(Clone, Copy)]
struct BiasedBands<V> {
    low: V,
    span: V,
}

impl<V: Lanes> BiasedBands<V> {
    /// Flags each lane of `words` that is outside its band. The difference takes its bias from `low`.
    #[inline(always)]
    fn flag_outside(self, words: V) -> V {
        words.sub(self.low).above(self.span)
    }
}
