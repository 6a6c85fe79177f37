//! Checks a whole chunk against bands, to find the few columns that need the exact code.
//!
//! A *probe* watches one word of a row, as a value or as a rise over one window, for all the conditions
//! on it. So the screen's cost depends on the columns in use, and not on the number of rules. It scans the
//! history only for a word that has fallen, or whose rise is within a chunk's growth of its band's edge.

use std::slice::ChunksExact;

use super::bits;
use super::chunk::{CHUNK_ROWS, Chunk};
use super::condition::Band;
use super::falls::Falls;
use super::lanes::{Backend, Job, Lanes, ordered};
use super::look_back::LookBack;

/// Probes on neighbouring words, which one vector checks.
struct Strip {
    start: usize,
    /// A word is inside when `word - low`, wrapping, is at most `span`.
    low: [u64; 4],
    span: [u64; 4],
    /// A flag for each lane that has a probe.
    probed: u32,
    probes: [usize; 4],
}

/// The probes that share a window. Window 0 stands for plain values.
struct Group {
    back: LookBack,
    strips: Vec<Strip>,
}

pub(super) struct Screen {
    pub backend: Backend,
    groups: Vec<Group>,
    falls: Falls,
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
            for (start, probed) in backend.cover(sharing.iter().map(|probe| probe.1), width) {
                let mut strip = Strip { start, low: [0; 4], span: [u64::MAX; 4], probed, probes: [0; 4] };
                for lane in bits(probed.into()) {
                    strip.probes[lane] = places.len();
                    places.push((groups.len(), strips.len(), lane));
                }
                strips.push(strip);
            }
            groups.push(Group { back: LookBack::new(sharing[0].0), strips });
        }
        let rising = probes.iter().filter(|probe| probe.0 > 0).map(|probe| probe.1).collect();
        Self { backend, groups, falls: Falls::new(rising, width, backend), places }
    }

    pub fn group_of(&self, probe: usize) -> usize {
        self.places[probe].0
    }

    /// A group's look-back for `chunk`, which is the one last checked.
    pub fn look_back(&mut self, group: usize, chunk: &Chunk) -> &LookBack {
        let back = &mut self.groups[group].back;
        back.aim_each_row(chunk);
        back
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
        self.backend.run(Check { groups: &mut self.groups, falls: &mut self.falls, chunk, stir });
    }
}

struct Check<'a, F> {
    groups: &'a mut [Group],
    falls: &'a mut Falls,
    chunk: &'a Chunk<'a>,
    stir: F,
}

impl<F: FnMut(usize)> Job for Check<'_, F> {
    #[inline(always)]
    fn run<V: Lanes>(mut self) {
        let chunk = self.chunk;
        let halves = chunk.halves();
        let mut stir = |strip: &Strip, flags: u32| {
            bits((flags & strip.probed).into()).for_each(|lane| (self.stir)(strip.probes[lane]))
        };
        self.falls.watch::<V>(chunk);
        for Group { back, strips } in self.groups {
            if back.window == 0 {
                for strip in strips.iter() {
                    stir(strip, check_values::<V>(strip, halves.clone()));
                }
            } else if let Some([oldest, newest]) = back.aim(chunk) {
                // The least and the most that a word which has not fallen can have risen.
                let extremes = [(chunk.row(0), newest), (chunk.row(chunk.len - 1), oldest)];
                for strip in strips.iter() {
                    let doubts = check_rises::<V>(strip, extremes.into_iter())
                        | self.falls.after::<V>(oldest[0], strip.start);
                    if doubts & strip.probed != 0 {
                        stir(strip, check_each_rise::<V>(strip, chunk, back));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn bounds<V: Lanes>(strip: &Strip) -> (V, V) {
    (ordered(&strip.low, 0), ordered(&strip.span, 0))
}

#[inline(always)]
fn check_values<V: Lanes>(strip: &Strip, [front, back]: [ChunksExact<u64>; 2]) -> u32 {
    let ((low, span), words) = (bounds::<V>(strip), strip.start..strip.start + V::WORDS);
    let mut outside = [V::load(&[0; 4]); 2];
    for (one, other) in front.zip(back) {
        let (one, other) = (V::load(&one[words.clone()]), V::load(&other[words.clone()]));
        outside = [outside[0].or(one.sub(low).above(span)), outside[1].or(other.sub(low).above(span))];
    }
    outside[0].or(outside[1]).flags()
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

#[inline(always)]
fn check_each_rise<V: Lanes>(strip: &Strip, chunk: &Chunk, back: &mut LookBack) -> u32 {
    let rows = chunk.words.chunks_exact(chunk.width);
    if let Some(at) = back.steady {
        let old = chunk.ring[at..at + chunk.words.len()].chunks_exact(chunk.width);
        return check_rises::<V>(strip, rows.zip(old));
    }
    back.aim_each_row(chunk);
    let old = |&at: &usize| &chunk.ring[at..at + chunk.width];
    check_rises::<V>(strip, rows.clone().zip(back.earlier.iter().map(old)))
        | check_rises::<V>(strip, rows.zip(back.later.iter().map(old)))
}
