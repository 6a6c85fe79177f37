//! The screen's one pass over every new row, which finds the values that left their bands and the totals that fell.
//!
//! Both are the same test: take something from a word, and see whether what is left is too large. For a value that is
//! the lower edge of its band, as `screen.rs` explains. For a total it is the word in the row above, which leaves
//! its *step*. A fall wraps to a huge step. So each lane keeps only its greatest *remainder*, and compares that once,
//! when the chunk is over. A vector may make it [a little too large](Lanes::ceiling), which at worst is a false alarm.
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
/// The width of a row of one counter.
const NARROWEST_WIDTH: usize = Layout::plain(1).width();
/// The greatest step that is trusted to be a rise. A chunk of such steps cannot go all the way round, so a word that ends no
/// lower than it began has never fallen. A larger step is taken for a fall, which errs on the safe side.
/// It must be one less than a power of two, so that steps can be tested together by ORing them.
const GREATEST_STEP: u64 = (1 << 63) / CHUNK_ROWS as u64 - 1;

/// Neighbouring words, which one vector surveys. Each array has an entry for each lane, and none crosses a cache line.
#[repr(C, align(32))]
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

    /// Takes `rest`, which are rows of `width` words that follow the row `above`.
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
                // Together the steps pass `GREATEST_STEP` only if one does alone.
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

#[cfg(test)]
mod tests {
    use traceback_rows::{Timeline, Timing, value_word};

    use super::super::lanes::Job;
    use super::*;
    use crate::Block;

    #[derive(Debug, Default, PartialEq)]
    struct Found {
        is_stirred: bool,
        has_fallen: bool,
    }

    /// One chunk of rows, in which the last counter is both a value and a total.
    struct Trial<'a> {
        backend: Backend,
        layout: Layout,
        words: &'a [u64],
        band: Band,
        found: &'a mut Found,
    }

    impl Job for Trial<'_> {
        fn run<V: Lanes>(self) {
            let Self { backend, layout, words, band, found } = self;
            let (width, word) = (layout.width(), value_word(layout.counters() - 1));
            let mut ring = vec![0; words.len() * width];
            for (sample, (row, &value)) in (1..).zip(layout.rows_mut(&mut ring).zip(words)) {
                traceback_rows::stamp(row, sample, sample);
                row[word] = value;
            }
            // The first row is the history, and the chunk is all the others.
            let timeline = Timeline { period_ns: 1, timing: Timing::Paced };
            let chunk = Block { ring: &ring, rows: 1..words.len(), held: 1 }.chunk_from(1, layout, timeline);
            let mut survey = Survey::new(&[word], &layout.value_words().collect(), backend, width);
            survey.set_band(0, band);
            let mut falls = Falls::new(width);
            falls.begin_chunk(0);
            survey.check::<V>(&chunk.unwrap(), &mut falls, &mut |_| found.is_stirred = true);
            found.has_fallen = !falls.after::<u64>(0, word).is_empty();
        }
    }

    /// What each back end finds, in narrow rows and in wide ones.
    fn survey(words: &[u64], low: u64, high: u64) -> Vec<Found> {
        let band = Band { low: low.into(), high: high.into() };
        let ways =
            [(Backend::PORTABLE, 1), (Backend::PORTABLE, 5), (Backend::best(), 2), (Backend::best(), 126)];
        let find = |(backend, counters): (Backend, usize)| {
            let mut found = Found::default();
            backend.run(Trial { backend, layout: Layout::plain(counters), words, band, found: &mut found });
            found
        };
        ways.map(find).into()
    }

    #[test]
    fn a_fall_or_a_value_outside_is_seen_on_any_row_of_a_chunk_of_any_length() {
        for (length, odd_one) in (1..=64).flat_map(|length| (0..=length).map(move |row| (length, row))) {
            let mut words: Vec<u64> = (0..=length as u64).map(|row| 100 + row).collect();
            words[odd_one] = 99;
            let is_in_chunk = odd_one > 0;
            for found in survey(&words, 100, 164) {
                assert_eq!(found, Found { is_stirred: is_in_chunk, has_fallen: is_in_chunk }, "{words:?}");
            }
        }
    }

    #[test]
    fn a_fall_is_seen_however_deep_it_is_and_however_it_is_made_up_for() {
        let has_fallen = |words: &[u64]| survey(words, 0, u64::MAX).into_iter().map(|found| found.has_fallen);
        assert!(has_fallen(&[5, 5, 1 << 50, (1 << 63) / 64]).all(|fell| !fell));
        assert!(has_fallen(&[5, 4, 9]).all(|fell| fell));
        assert!(has_fallen(&[u64::MAX - 1, 3]).all(|fell| fell));
        assert!(has_fallen(&[5, 1 << 62, 1 << 63, 3 << 62, 6]).all(|fell| fell));
    }

    #[test]
    fn no_value_outside_is_missed_and_a_false_alarm_is_within_32_bits_of_the_edge() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let spread = u64::MAX >> random.u8(..64);
            let least = random.u64(..=u64::MAX - spread);
            let words: Vec<u64> = (0..random.usize(2..20)).map(|_| least + random.u64(..=spread)).collect();
            let low = least.saturating_sub(random.u64(..3));
            let high =
                words[1..].iter().max().unwrap().saturating_add_signed(random.i64(-1..2) << random.u8(..40));
            let is_outside = |margin: u64| words[1..].iter().any(|&word| word.saturating_add(margin) > high);
            for found in survey(&words, low, high.max(low)).iter().filter(|_| high >= low) {
                assert!(
                    found.is_stirred >= is_outside(0) && found.is_stirred <= is_outside(1 << 32),
                    "{words:?}"
                );
            }
        }
    }
}
