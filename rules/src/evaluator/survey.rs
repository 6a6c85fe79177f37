//! The screen's one pass over every new row, which finds the values that left their bands and the totals that fell.
//!
//! Both are the same test: take something from a word, and see whether what is left is too large. For a value that is
//! the lower edge of its band, as `screen.rs` explains. For a total it is the word in the row above, which leaves
//! its *step*. A fall wraps to a huge step. So each lane keeps only its greatest *remainder*, and compares that once,
//! when the chunk is over.
//!
//! ```text
//!                 words              taken away         remainders       greatest   limit
//! queue, a value  500   640   950    100   100   100    400  540  850    850        800       outside its band
//! rx, a total     2100  2210  2300   2000  2100  2210   100  110  90     110        2^57 - 1  has not fallen
//! ```
//!
//! The rows are read in *sweeps* of eight, each from left to right. That is nearly the order in which they lie, so the
//! CPU fetches them ahead, and each is finished with before it can be pushed out of the nearest cache.

use std::array::from_fn;
use std::collections::BTreeSet;

use traceback_rows::Layout;

use super::band::Band;
use super::chunk::{CHUNK_ROWS, Chunk};
use super::falls::Falls;
use super::lanes::{Backend, Cover, Lanes, MAX_LANES};
use super::sets::LaneSet;

/// Any address has at least so many places in the nearest cache, so these rows never push each other out, whatever their width.
const SWEEP_ROWS: usize = 8;
const NARROWEST_WIDTH: usize = Layout::plain(1).width();
/// The greatest step that is trusted to be a rise. A chunk of such steps cannot go all the way round, so a word that ends no
/// lower than it began has never fallen. A larger step is taken for a fall, which errs on the safe side.
const GREATEST_STEP: u64 = (1 << 63) / CHUNK_ROWS as u64 - 1;

/// Neighbouring words, which one vector surveys. Each array has an entry for each lane.
#[repr(align(32))]
#[repr(C)]
struct Strip {
    /// For a value, the lower edge of its band.
    low: [u64; MAX_LANES],
    /// All ones for a total, and otherwise zeros.
    is_total: [u64; MAX_LANES],
    /// The greatest remainder in this chunk so far, or more.
    greatest: [u64; MAX_LANES],
    /// The greatest remainder that is no news.
    limit: [u64; MAX_LANES],
    /// For a value, the index of its probe.
    probes: [usize; MAX_LANES],
    /// The word of the row that lane 0 holds.
    start: usize,
    values: LaneSet,
    totals: LaneSet,
}

/// Where the band of a probe on a value is kept.
#[derive(Clone, Copy)]
struct Place {
    strip: usize,
    lane: usize,
}

pub(super) struct Survey {
    strips: Vec<Strip>,
    /// The place of each probe.
    places: Vec<Place>,
}

impl Survey {
    /// `values` has the word of each probe on a value, in order, and those start with no bound. `totals` are watched for falls.
    pub fn new(values: &[usize], totals: &BTreeSet<usize>, backend: Backend, width: usize) -> Self {
        let probed: BTreeSet<usize> = values.iter().copied().collect();
        let mut survey = Self { strips: Vec::new(), places: Vec::new() };
        for Cover { start, lanes } in backend.cover(probed.union(totals).copied(), width) {
            let mut strip = Strip::new(start);
            for lane in lanes {
                if probed.contains(&(start + lane)) {
                    strip.add_value(lane, survey.places.len());
                    survey.places.push(Place { strip: survey.strips.len(), lane });
                } else {
                    strip.add_total(lane);
                }
            }
            survey.strips.push(strip);
        }
        // A lane has one test, so a word that needs both is loaded twice.
        for Cover { start, lanes } in backend.cover(probed.intersection(totals).copied(), width) {
            let mut strip = Strip::new(start);
            lanes.into_iter().for_each(|lane| strip.add_total(lane));
            survey.strips.push(strip);
        }
        survey
    }

    /// `band` is not empty, and holds only numbers that a word can.
    pub fn set_band(&mut self, probe: usize, band: Band) {
        let Place { strip, lane } = self.places[probe];
        self.strips[strip].low[lane] = band.low as u64;
        self.strips[strip].limit[lane] = (band.high - band.low) as u64;
    }

    /// Calls `stir` with each probe that some row may have taken out of its band, and notes each total that may have fallen.
    #[inline(always)]
    pub fn check<V: Lanes>(&mut self, chunk: &Chunk, falls: &mut Falls, stir: &mut impl FnMut(usize)) {
        // The very first row has none above it, and is compared with itself.
        let above_chunk = chunk.row_at(chunk.held.saturating_sub(1));
        // With the width of a lone counter's row known to the compiler, finding the rows costs nothing.
        if V::COUNT == 1 && above_chunk.len() == NARROWEST_WIDTH {
            self.sweep_all::<V>(above_chunk, chunk.words(), NARROWEST_WIDTH);
        } else {
            self.sweep_all::<V>(above_chunk, chunk.words(), above_chunk.len());
        }

        let last_row = chunk.row(chunk.last_row());
        for strip in &mut self.strips {
            let too_large = strip.take_too_large::<V>();
            for lane in too_large & strip.values {
                stir(strip.probes[lane]);
            }
            let (first, last) = (V::load_at(above_chunk, strip.start), V::load_at(last_row, strip.start));
            let ends_lower = first.biased().above(last.biased()).flagged();
            falls.note(strip.start, (too_large | ends_lower) & strip.totals, chunk.last_sample());
        }
    }

    #[inline(always)]
    fn sweep_all<'a, V: Lanes>(&mut self, mut above: &'a [u64], mut rest: &'a [u64], width: usize) {
        while let Some((words, after)) = rest.split_at_checked(SWEEP_ROWS * width) {
            let rows = from_fn(|row| &words[row * width..][..width]);
            self.sweep::<V>(&above[..width], rows);
            (above, rest) = (rows[SWEEP_ROWS - 1], after);
        }
        if let Some(last_at) = rest.len().checked_sub(width) {
            // The last row is repeated to fill the sweep, which changes nothing that is found.
            self.sweep::<V>(&above[..width], from_fn(|row| &rest[last_at.min(row * width)..][..width]));
        }
    }

    #[inline(always)]
    fn sweep<V: Lanes>(&mut self, above: &[u64], rows: [&[u64]; SWEEP_ROWS]) {
        for strip in &mut self.strips {
            if strip.values.is_empty() {
                strip.sweep::<V, false>(above, rows);
            } else {
                strip.sweep::<V, true>(above, rows);
            }
        }
    }
}

impl Strip {
    fn new(start: usize) -> Self {
        Self {
            low: [0; MAX_LANES],
            is_total: [0; MAX_LANES],
            greatest: [0; MAX_LANES],
            limit: [u64::MAX; MAX_LANES],
            probes: [0; MAX_LANES],
            start,
            values: LaneSet::EMPTY,
            totals: LaneSet::EMPTY,
        }
    }

    fn add_value(&mut self, lane: usize, probe: usize) {
        self.values.insert(lane);
        self.probes[lane] = probe;
    }

    fn add_total(&mut self, lane: usize) {
        self.totals.insert(lane);
        self.is_total[lane] = u64::MAX;
        self.limit[lane] = GREATEST_STEP;
    }

    /// Takes its words of `rows`, which follow the row `above`.
    #[inline(always)]
    fn sweep<V: Lanes, const HAS_VALUES: bool>(&mut self, above: &[u64], rows: [&[u64]; SWEEP_ROWS]) {
        let (low, is_total) = (V::load(&self.low), V::load(&self.is_total));
        let mut greatest = V::load(&self.greatest);
        let mut words_above = V::load_at(above, self.start);
        for row in rows {
            let words = V::load_at(row, self.start);
            greatest = if HAS_VALUES {
                greatest.ceiling(words.sub(is_total.choose(words_above, low)))
            } else {
                // The limit of a step is all ones, so the steps pass it together only if one does alone.
                greatest.or(words.sub(words_above))
            };
            words_above = words;
        }
        greatest.store(&mut self.greatest);
    }

    /// Ends a chunk, and returns the lanes in which some remainder may have been past the limit.
    #[inline(always)]
    fn take_too_large<V: Lanes>(&mut self) -> LaneSet {
        let greatest = V::load(&self.greatest);
        V::splat(0).store(&mut self.greatest);
        greatest.biased().above(V::load(&self.limit).biased()).flagged()
    }
}
