//! Checks a whole chunk against bands, to find the few conditions that need to be judged exactly.
//!
//! The screen may raise a false alarm, which costs only time. It never misses a row that left its band.
//!
//! # The plain algorithm
//!
//! Take three conditions, none of which matched on the latest row. Each has a *band*: the values, or the
//! rises over its window, for which that verdict stands.
//!
//! ```text
//!     condition                            band
//! A   queue is above 900                   values up to 900
//! B   queue is below 100                   values from 100
//! C   rx rises by over 1200 in 8 samples   rises up to 1200
//! ```
//!
//! A *probe* watches one word of the row, as a value or as a rise over one window, for all the conditions on
//! it. Its band is the part that theirs have in common. So the cost follows the columns in use, and not the
//! number of rules. Here there are two probes: the value of `queue`, from 100 to 900, and the rise of `rx`,
//! up to 1200. Now a chunk arrives, of four rows rather than 64. Its *old* rows are those one window earlier.
//!
//! ```text
//!            old rows                      the chunk
//! sample     12    13    14    15    ...   20    21    22    23
//! rx         1200  1300  1400  1500  ...   2000  2100  2210  2300
//! queue                                    500   640   950   700
//! ```
//!
//! **A probe on a value** compares every row with its band. 950 is outside, so the probe is *stirred*. The
//! screen says no more than that: not on which row, nor for which condition.
//!
//! **A probe on a rise** could subtract each old row from its new one, which gives 800, 800, 810 and 800. But
//! the old rows have left the near caches, and among lost samples each takes a search. A running total offers
//! a short cut. If `rx` has not fallen since the oldest of these rows, which [`Falls`] keeps track of, then
//! four rows bound all its rises:
//!
//! ```text
//! least = first new - last old  = 2000 - 1500 =  500
//! most  = last new  - first old = 2300 - 1200 = 1100
//! ```
//!
//! Both are inside the band, so every rise is, and the other old rows are never read. Had C's threshold been
//! 1000, or had `rx` fallen, the probe would be *in doubt*. Only then is each rise worked out, and the probe
//! is stirred if one is outside. Where an old row was lost, the rows on both sides of the gap are tried,
//! because the conditions on one probe may differ in the side that they use.
//!
//! **When a probe is stirred**, the evaluator judges each of its conditions on each row: A matches on sample
//! 22 alone, and B never. Each then takes a new band from its verdict on the chunk's last row, and the probe
//! gets their common part through [`Screen::set_band`]. Here both miss on 700, so nothing changes. Had the
//! chunk ended on 950 and begun an event, A's band would be 901 to 950, so that the next stir is a miss or a
//! new peak.
//!
//! **A missing value** must stir its conditions too, whatever its word holds. A row that can lack values ends in
//! *mask words*, with a set bit for each that it lacks. So each mask word in use has a probe, whose band is 0
//! alone.
//!
//! **A condition with no band** does not go through the screen, and is judged on every chunk. Such is an
//! `inc_gt`, a rate or a ratio that has just matched.
//!
//! # The vector algorithm
//!
//! A vector loads four neighbouring words of a row, one into each *lane*, and such words are a *strip*. (The portable
//! back end has one lane.) With probes on words 2, 3, 5 and 9 of a row of ten:
//!
//! ```text
//! word     0   1 | 2   3   4   5 | 6   7   8   9 |
//! probed         | x   x       x |             x |
//!                |  first strip  |  second strip |
//! ```
//!
//! The second strip would pass the row's end if it began at word 9, so it slides left. Lanes with no probe are ignored.
//!
//! The [`Survey`] has the strips of values, and looks for the totals' falls in the same pass. Probes on rises that have
//! the same window form a *group*, which looks up its old rows once, and has a [`RiseStrip`] for each four words. No loop
//! branches on the values. Three tricks keep each test to a subtraction or two and a comparison.
//!
//! **Wrapping subtraction tests both edges at once.** A band is kept as `low` and `span = high - low`. A word
//! is outside if `word - low`, wrapping, is above `span`, because a word below `low` wraps to a huge number.
//! For `queue`, `low` is 100 and `span` is 800:
//!
//! ```text
//! 640 - 100 = 540          inside
//! 950 - 100 = 850          outside
//!  40 - 100 = 2^64 - 60    outside
//! ```
//!
//! **A bias makes a signed comparison do for an unsigned one**, which AVX2 lacks. Adding 2^63 to both sides
//! maps 0 to the least signed word and 2^64 - 1 to the greatest, and so keeps their order. It costs nothing
//! for each row. For rises, `low` and `span` are biased once, and `rise - (low + 2^63)` wraps to `(rise - low) + 2^63`.
//! For values, the survey keeps only the greatest difference, and biases and compares that once for each chunk.
//!
//! **The top bits show whether a rise can be trusted.** A rise can be negative, so it needs 65 bits, and
//! `new - old` keeps 64. If the two words have the same top bit, they are less than 2^63 apart, and the
//! difference read as a signed word is the true rise. The same wrapping test then serves, with a `low` that
//! may be negative. If the top bits differ, the lane is flagged regardless. A *flag* is a lane's top bit, so
//! that takes only ORing in `new ^ old`.

use traceback_rows::Layout;

use super::band::Band;
use super::chunk::Chunk;
use super::falls::Falls;
use super::lanes::{Backend, Job, Lanes};
use super::look_back::{LookBack, Reach};
use super::sets::LaneSet;
use super::strip::RiseStrip;
use super::survey::Survey;
use crate::window::Side;

/// Every value that a word can hold.
const ALL_VALUES: Band = Band { low: 0, high: u64::MAX as i128 };
/// Every rise between two words that have the same top bit. The screen flags any other.
const TRUSTED_RISES: Band = Band { low: -(i64::MAX as i128), high: i64::MAX as i128 };
/// Stands in for an empty band, which `low` and `span` cannot express: no trusted rise is inside it.
const NO_RISE: Band = Band::only(i64::MIN as i128);

/// The group of every probe on a value. It has no strips, and its look-back is never aimed or read.
const VALUES_GROUP: usize = 0;

/// One word of the row, watched as a value or as a rise. Probes sort by their window first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Probe {
    /// The window of the rise, or `None` for the value itself.
    pub window: Option<u64>,
    pub word: usize,
}

/// The probes that share a window.
struct Group {
    back: LookBack,
    strips: Vec<RiseStrip>,
}

/// Where in the screen a probe's band is kept.
#[derive(Clone, Copy)]
enum Place {
    /// The probe is on a value, and has the same index there.
    Survey,
    Rise {
        group: usize,
        strip: usize,
        lane: usize,
    },
}

pub(super) struct Screen {
    backend: Backend,
    survey: Survey,
    /// [`VALUES_GROUP`], and then one for each window.
    groups: Vec<Group>,
    falls: Falls,
    /// The place of each probe.
    places: Vec<Place>,
}

impl Screen {
    /// `probes` are sorted and distinct, and from here on are named by their index. Those on mask words have
    /// their band for good; the others start with no bound.
    pub fn new(probes: &[Probe], layout: Layout, backend: Backend) -> Self {
        let width = layout.width();
        // One counter makes a row narrower than a vector, and leaves a vector nothing to gain.
        let backend = if width < backend.lanes() { Backend::PORTABLE } else { backend };
        let (on_values, on_rises) = probes.split_at(probes.partition_point(|probe| probe.window.is_none()));
        let values: Vec<usize> = on_values.iter().map(|probe| probe.word).collect();
        let totals = on_rises.iter().map(|probe| probe.word).collect();
        let mut screen = Self {
            backend,
            survey: Survey::new(&values, &totals, backend, width),
            groups: vec![Group { back: LookBack::new(0), strips: Vec::new() }],
            falls: Falls::new(width),
            places: vec![Place::Survey; values.len()],
        };
        for sharing in on_rises.chunk_by(|one, other| one.window == other.window) {
            screen.add_group(sharing, width);
        }
        for (index, probe) in probes.iter().enumerate() {
            if layout.mask_words().contains(&probe.word) {
                screen.set_band(index, Band::only(0));
            }
        }
        screen
    }

    /// Adds the next `probes`, which are on rises over the same window.
    fn add_group(&mut self, probes: &[Probe], width: usize) {
        let mut strips = Vec::new();
        for cover in self.backend.cover(probes.iter().map(|probe| probe.word), width) {
            let mut strip = RiseStrip::new(cover);
            for lane in cover.lanes {
                strip.probes[lane] = self.places.len();
                self.places.push(Place::Rise { group: self.groups.len(), strip: strips.len(), lane });
            }
            strips.push(strip);
        }
        let window = probes.first().and_then(|probe| probe.window);
        self.groups.push(Group { back: LookBack::new(window.unwrap_or(0)), strips });
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    pub fn group_of(&self, probe: usize) -> usize {
        match self.places[probe] {
            Place::Survey => VALUES_GROUP,
            Place::Rise { group, .. } => group,
        }
    }

    /// A group's look-back, with every old row found. `chunk` is the one last checked.
    #[inline]
    pub fn look_back(&mut self, group: usize, chunk: &Chunk) -> &LookBack {
        let back = &mut self.groups[group].back;
        back.aim_each_row(chunk);
        back
    }

    pub fn set_band(&mut self, probe: usize, band: Band) {
        match self.places[probe] {
            // A band of values holds the latest value, so it is never empty.
            Place::Survey => self.survey.set_band(probe, band.intersection(ALL_VALUES)),
            // A band of rises can be: the latest rise may be too large to trust, or may differ between conditions that
            // use different sides of a gap.
            Place::Rise { group, strip, lane } => {
                let band = band.intersection(TRUSTED_RISES);
                self.groups[group].strips[strip].set_band(lane, if band.is_empty() { NO_RISE } else { band });
            }
        }
    }

    /// Calls `stir`, once or more, with each probe that some row may have taken out of its band. It must see every chunk.
    #[inline]
    pub fn check(&mut self, chunk: &Chunk, stir: impl FnMut(usize)) {
        self.backend.run(Check { screen: self, chunk, stir });
    }
}

/// The arguments of [`Screen::check`], on their way to the back end.
struct Check<'a, F> {
    screen: &'a mut Screen,
    chunk: &'a Chunk<'a>,
    stir: F,
}

impl<F: FnMut(usize)> Job for Check<'_, F> {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        let Self { screen: Screen { survey, groups, falls, .. }, chunk, mut stir } = self;
        falls.begin_chunk(chunk.sample(0));
        survey.check::<V>(chunk, falls, &mut stir);
        for Group { back, strips } in &mut groups[VALUES_GROUP + 1..] {
            let Some(Reach { oldest, newest }) = back.aim(chunk) else { continue };
            let bound = FourRows {
                first_new: chunk.row(0),
                last_new: chunk.row(chunk.last_row()),
                first_old: oldest,
                last_old: newest,
            };
            for strip in strips.iter() {
                if bound.leaves_doubt::<V>(strip, falls) {
                    strip.stir(each_rise_outside::<V>(strip, chunk, back), &mut stir);
                }
            }
        }
    }
}

/// The rows that bound all the rises of a chunk, for a word that has not fallen since the first old one.
struct FourRows<'a> {
    first_new: &'a [u64],
    last_new: &'a [u64],
    first_old: &'a [u64],
    last_old: &'a [u64],
}

impl FourRows<'_> {
    /// Whether these rows fail to show, for some probe of `strip`, that all its rises are inside its band.
    #[inline(always)]
    fn leaves_doubt<V: Lanes>(&self, strip: &RiseStrip, falls: &Falls) -> bool {
        let least = (self.first_new, self.last_old);
        let most = (self.last_new, self.first_old);
        let bound_outside = strip.rises_outside::<V>([least, most].into_iter());
        let fallen = falls.after::<V>(traceback_rows::sample(self.first_old), strip.cover.start);
        !((bound_outside | fallen) & strip.cover.lanes).is_empty()
    }
}

/// The lanes in which the rise of any row, from either side of a gap, may be outside the band.
#[inline(always)]
fn each_rise_outside<V: Lanes>(strip: &RiseStrip, chunk: &Chunk, back: &mut LookBack) -> LaneSet {
    if let Some(offset) = back.steady_offset() {
        return strip.rises_outside::<V>(chunk.rows().zip(chunk.rows_at_offset(offset)));
    }
    back.aim_each_row(chunk);
    strip.rises_outside::<V>(chunk.rows().zip(back.uneven_rows(chunk, Side::Earlier)))
        | strip.rises_outside::<V>(chunk.rows().zip(back.uneven_rows(chunk, Side::Later)))
}

#[cfg(test)]
mod tests {
    use traceback_rows::{Timeline, Timing, value_word};

    use super::*;
    use crate::Block;

    /// The two probes, by their index.
    const QUEUE: usize = 0;
    const RX: usize = 1;

    /// The probes that the chunk at the top of this file stirs, with these bands.
    fn stirred(backend: Backend, queue_band: Band, rx_band: Band) -> Vec<usize> {
        let rx = [1200, 1300, 1400, 1500, 1600, 1700, 1800, 1900, 2000, 2100, 2210, 2300];
        let queue = [500, 500, 500, 500, 500, 500, 500, 500, 500, 640, 950, 700];
        let ring: Vec<u64> = (0..12).flat_map(|row| [12 + row as u64, 0, rx[row], queue[row]]).collect();
        let layout = Layout::plain(2);
        let timeline = Timeline { period_ns: 1, timing: Timing::Paced };
        let probes =
            [Probe { window: None, word: value_word(1) }, Probe { window: Some(8), word: value_word(0) }];
        let mut screen = Screen::new(&probes, layout, backend);
        let history = Block { ring: &ring, rows: 0..8, held: 0 };
        screen.check(&history.chunk_from(0, layout, timeline).unwrap(), |_| {});

        screen.set_band(QUEUE, queue_band);
        screen.set_band(RX, rx_band);
        let block = Block { ring: &ring, rows: 8..12, held: 8 };
        let mut stirred = Vec::new();
        screen.check(&block.chunk_from(8, layout, timeline).unwrap(), |probe| stirred.push(probe));
        stirred
    }

    #[test]
    fn the_worked_example_stirs_only_a_probe_that_left_its_band() {
        for backend in [Backend::PORTABLE, Backend::best()] {
            assert_eq!(stirred(backend, Band { low: 100, high: 900 }, Band::at_most(1200)), [QUEUE]);
            assert_eq!(stirred(backend, Band { low: 501, high: 950 }, Band::at_most(1000)), [QUEUE]);
            assert_eq!(
                stirred(backend, Band { low: 500, high: 950 }, Band { low: 800, high: 810 }),
                [0usize; 0]
            );
            assert_eq!(stirred(backend, Band::ANY, Band::at_most(809)), [RX]);
        }
    }
}
