//! Checks a whole chunk against bands, to find the few columns that need the exact code.
//!
//! A *probe* watches one word of a row, as a value or as a rise over one window, for all the conditions
//! on it. So the screen's cost depends on the columns and windows in use, and not on the number of rules.

use std::slice::ChunksExact;

use super::chunk::{CHUNK_ROWS, Chunk, LookBack};
use super::condition::Band;
use super::lanes::{Backend, Job, Lanes};

/// Probes on neighbouring words, which one vector checks.
struct Strip {
    start: usize,
    /// A word is inside when `word - low`, wrapping, is at most `span`.
    low: [u64; 4],
    span: [u64; 4],
    probes: [Option<usize>; 4],
}

/// The probes that share a window. Window 0 stands for plain values.
struct Group {
    back: LookBack,
    strips: Vec<Strip>,
}

pub(super) struct Screen {
    pub backend: Backend,
    groups: Vec<Group>,
    /// Each probe's group, strip and lane.
    places: Vec<(usize, usize, usize)>,
}

impl Screen {
    /// `probes` are `(window, word)`, sorted and distinct. Each starts with no bound.
    pub fn new(probes: &[(u64, usize)], width: usize, backend: Backend) -> Self {
        // One counter makes a row narrower than a vector, and leaves a vector nothing to gain.
        let backend = if width < backend.words() { Backend::PORTABLE } else { backend };
        let (mut groups, mut places) = (Vec::new(), Vec::new());
        for sharing in probes.chunk_by(|a, b| a.0 == b.0) {
            let mut strips: Vec<Strip> = Vec::new();
            for &(_, word) in sharing {
                if strips.last().is_none_or(|strip| word >= strip.start + backend.words()) {
                    let start = word.min(width - backend.words());
                    strips.push(Strip { start, low: [0; 4], span: [u64::MAX; 4], probes: [None; 4] });
                }
                let strip = strips.len() - 1;
                let lane = word - strips[strip].start;
                strips[strip].probes[lane] = Some(places.len());
                places.push((groups.len(), strip, lane));
            }
            groups.push(Group { back: LookBack::new(sharing[0].0), strips });
        }
        Self { backend, groups, places }
    }

    pub fn group_of(&self, probe: usize) -> usize {
        self.places[probe].0
    }

    /// A group's look-back for the chunk last checked.
    pub fn look_back(&self, group: usize) -> &LookBack {
        &self.groups[group].back
    }

    pub fn set_band(&mut self, probe: usize, band: Band) {
        let (group, strip, lane) = self.places[probe];
        let group = &mut self.groups[group];
        let band = band.within(match group.back.window {
            0 => Band { low: 0, high: u64::MAX.into() },
            _ => Band { low: (-i64::MAX).into(), high: i64::MAX.into() },
        });
        // A band of values holds the latest one, so only one of rises can be empty. No rise that
        // `check_rises` trusts is `i64::MIN`.
        let (low, high) =
            if band.low > band.high { (i64::MIN.into(), i64::MIN.into()) } else { (band.low, band.high) };
        group.strips[strip].low[lane] = low as u64;
        group.strips[strip].span[lane] = (high - low) as u64;
    }

    /// Calls `stir` with each probe that some row may have taken out of its band.
    pub fn check(&mut self, chunk: &Chunk, stir: impl FnMut(usize)) {
        self.backend.run(Check { groups: &mut self.groups, chunk, stir });
    }
}

struct Check<'a, F> {
    groups: &'a mut [Group],
    chunk: &'a Chunk<'a>,
    stir: F,
}

impl<F: FnMut(usize)> Job for Check<'_, F> {
    #[inline(always)]
    fn run<V: Lanes>(mut self) {
        let chunk = self.chunk;
        let rows = chunk.words.chunks_exact(chunk.width);
        // With an odd number of rows, both halves have the middle one.
        let half = chunk.len.div_ceil(2) * chunk.width;
        let halves = [&chunk.words[..half], &chunk.words[chunk.words.len() - half..]]
            .map(|half| half.chunks_exact(chunk.width));
        for Group { back, strips } in self.groups {
            if back.window > 0 && !back.aim(chunk) {
                continue;
            }
            let steady =
                back.steady.map(|at| chunk.ring[at..at + chunk.words.len()].chunks_exact(chunk.width));
            for strip in strips.iter() {
                let mut flags = if back.window == 0 {
                    check_values::<V>(strip, halves.clone())
                } else if let Some(old) = &steady {
                    check_rises::<V>(strip, rows.clone().zip(old.clone()))
                } else {
                    let old = |&at: &usize| &chunk.ring[at..at + chunk.width];
                    check_rises::<V>(strip, rows.clone().zip(back.earlier.iter().map(old)))
                        | check_rises::<V>(strip, rows.clone().zip(back.later.iter().map(old)))
                };
                while flags != 0 {
                    if let Some(probe) = strip.probes[flags.trailing_zeros() as usize] {
                        (self.stir)(probe);
                    }
                    flags &= flags - 1;
                }
            }
        }
    }
}

#[inline(always)]
fn bounds<V: Lanes>(strip: &Strip) -> (V, V) {
    let bias = V::load(&[V::BIAS; 4]);
    (V::load(&strip.low).xor(bias), V::load(&strip.span).xor(bias))
}

#[inline(always)]
fn check_values<V: Lanes>(strip: &Strip, [front, back]: [ChunksExact<u64>; 2]) -> u32 {
    let ((low, span), words) = (bounds::<V>(strip), strip.start..strip.start + V::WORDS);
    let mut outside = V::load(&[0; 4]);
    // Two halves at once: half the loop's overhead, and twice the loads in flight.
    for (one, other) in front.zip(back) {
        let (one, other) = (V::load(&one[words.clone()]), V::load(&other[words.clone()]));
        outside = outside.or(one.sub(low).above(span).or(other.sub(low).above(span)));
    }
    outside.flags()
}

#[inline(always)]
fn check_rises<'a, V: Lanes>(strip: &Strip, pairs: impl Iterator<Item = (&'a [u64], &'a [u64])>) -> u32 {
    let ((low, span), words) = (bounds::<V>(strip), strip.start..strip.start + V::WORDS);
    let mut outside = V::load(&[0; 4]);
    for (row, old) in pairs {
        // Rows a window old have left the near caches; these are the next chunk's.
        V::prefetch(old, strip.start + CHUNK_ROWS * row.len());
        let (now, old) = (V::load(&row[words.clone()]), V::load(&old[words.clone()]));
        // The wrapped difference is the true rise only if the top bits agree; the xor flags the rest.
        outside = outside.or(now.sub(old).sub(low).above(span).or(now.xor(old)));
    }
    outside.flags()
}
