//! Judges rules on blocks of rows.
//!
//! Each condition has a band inside which its verdict stands. The screen checks 64 rows at a time against
//! the bands, and only the rules on a column that left its band, or with a run under way, cost anything more.

mod chunk;
mod condition;
mod falls;
mod lanes;
mod look_back;
mod runs;
mod screen;

use std::collections::HashMap;
use std::ops::Range;

use crate::{Condition, HEADER_WORDS, Rule, RuleSet, Test};
use chunk::{CHUNK_ROWS, Chunk};
use condition::{Band, Judge, Memory, Verdicts};
pub use lanes::Backend;
use runs::Runs;
use screen::Screen;

/// New rows, in the ring that holds the rows before them. Sample numbers rise from row to row.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    /// Whole rows.
    pub ring: &'a [u64],
    /// The new ones, which do not wrap.
    pub rows: Range<usize>,
    /// How many rows before them, wrapping, are intact: all there have been, or at least the depth.
    pub held: usize,
}

/// A rule begins or ends an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The ring's row on which it does.
    pub row: usize,
    /// Index into [`RuleSet::rules`].
    pub rule: usize,
    /// False for an end.
    pub begins: bool,
    /// For the rule's first condition: at a begin what tripped it, and at an end the event's peak.
    pub measure: Measure,
}

/// What a condition compared with its threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// A value or a rise.
    pub value: i128,
    /// What a ratio divides it by; otherwise 0.
    pub per: u64,
}

impl Measure {
    /// Whether this lies further past the threshold of `test` than `other`.
    pub fn is_beyond(self, other: Self, test: Test) -> bool {
        let times = |value: i128, per: u64| u128::from(value.max(0) as u64) * u128::from(per);
        match test {
            Test::Below | Test::RiseBelow { .. } => self.value < other.value,
            Test::RatioAbove { .. } => times(self.value, other.per) > times(other.value, self.per),
            _ => self.value > other.value,
        }
    }
}

struct Watch {
    rule: Rule,
    judges: Range<usize>,
    runs: Runs,
}

/// Rows in, transitions out.
pub struct Evaluator {
    width: usize,
    masks: Option<usize>,
    watches: Vec<Watch>,
    judges: Vec<Judge>,
    screen: Screen,
    /// For each probe, the judges that it wakes.
    woken_by: Vec<Vec<usize>>,
    /// A bit for each rule that the next chunk must visit.
    due: Vec<u64>,
    /// A bit for each rule whose windows are still filling, and the sample at which the first is full.
    warming: (Vec<u64>, u64),
    /// A bit for each probe whose band is out of date.
    stale: Vec<u64>,
    /// This chunk's flipping rules, each with its rows; and, with none, those whose peak may have moved.
    flips: Vec<(usize, u64)>,
}

impl Evaluator {
    /// `masked` says whether rows end in mask words. `set` is as [`RuleSet::parse`] made it.
    pub fn new(set: &RuleSet, masked: bool, backend: Backend) -> Self {
        let values_end = HEADER_WORDS + set.counters.len();
        let masks = masked.then_some(values_end);
        let own =
            |condition: &Condition| (condition.test.window().unwrap_or(0), HEADER_WORDS + condition.column);
        let mask = |condition: &Condition| masks.map(|masks| (0, masks + condition.column / 64));

        let conditions = || set.rules.iter().flat_map(|rule| &rule.conditions);
        let mut probes: Vec<_> = conditions().map(own).chain(conditions().filter_map(mask)).collect();
        probes.sort_unstable();
        probes.dedup();
        let width = values_end + if masked { set.counters.len().div_ceil(64) } else { 0 };
        let mut screen = Screen::new(&probes, width, backend);
        let probe_of = |key| probes.partition_point(|probe| *probe < key);

        let (mut watches, mut judges) = (Vec::new(), Vec::new());
        let mut woken_by = vec![Vec::new(); probes.len()];
        let mut due = vec![0; set.rules.len().div_ceil(64)];
        for (index, rule) in set.rules.iter().enumerate() {
            let first = judges.len();
            for &condition in &rule.conditions {
                let probe = probe_of(own(&condition));
                woken_by[probe].push(judges.len());
                if let Some(probe) = mask(&condition).map(probe_of) {
                    woken_by[probe].push(judges.len());
                    screen.set_band(probe, Band { low: 0, high: 0 });
                }
                judges.push(Judge {
                    condition,
                    rule: index,
                    group: screen.group_of(probe),
                    probe,
                    memory: Memory::default(),
                    matched: false,
                    band: None,
                    stirred: false,
                    unscanned: 0,
                    steps: vec![0; if condition.test == Test::Step { CHUNK_ROWS } else { 0 }],
                });
            }
            watches.push(Watch { rule: rule.clone(), judges: first..judges.len(), runs: Runs::default() });
            set_bit(&mut due, index);
        }
        let (stale, flips) = (vec![0; probes.len().div_ceil(64)], Vec::with_capacity(watches.len()));
        let warming = (vec![0; due.len()], u64::MAX);
        Self { width, masks, watches, judges, screen, woken_by, due, warming, stale, flips }
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        self.screen.backend
    }

    /// For each of `new`, its index in `old` if it is there unchanged.
    pub fn unchanged(old: &[Rule], new: &[Rule]) -> Vec<Option<usize>> {
        let mut places: HashMap<&Rule, Vec<usize>> = HashMap::new();
        for (index, rule) in old.iter().enumerate().rev() {
            places.entry(rule).or_default().push(index);
        }
        new.iter().map(|rule| places.get_mut(rule)?.pop()).collect()
    }

    /// Before its first block, takes over the state of the rules that [`Evaluator::unchanged`] found.
    pub fn adopt(&mut self, old: &Self, unchanged: &[Option<usize>]) {
        for (watch, before) in self.watches.iter_mut().zip(unchanged) {
            let Some(before) = before.and_then(|index| old.watches.get(index)) else { continue };
            watch.runs = before.runs;
            for (judge, before) in watch.judges.clone().zip(before.judges.clone()) {
                self.judges[judge].memory = old.judges[before].memory;
            }
        }
    }

    /// Judges the block's rows, and reports transitions by row and then in the rules' order.
    pub fn judge(&mut self, block: &Block, mut report: impl FnMut(Transition)) {
        let mut first = block.rows.start;
        while first < block.rows.end {
            let len = CHUNK_ROWS.min(block.rows.end - first);
            let Some(words) = block.ring.get(first * self.width..(first + len) * self.width) else { return };
            let held = block.held + (first - block.rows.start);
            let chunk =
                Chunk { ring: block.ring, words, width: self.width, len, first, held, masks: self.masks };
            self.screen.check(&chunk, |probe| {
                for &judge in &self.woken_by[probe] {
                    self.judges[judge].stirred = true;
                    set_bit(&mut self.due, self.judges[judge].rule);
                }
            });
            if chunk.sample(len - 1) >= self.warming.1 {
                self.due
                    .iter_mut()
                    .zip(&mut self.warming.0)
                    .for_each(|(due, warming)| *due |= std::mem::take(warming));
                self.warming.1 = u64::MAX;
            }
            if self.due.iter().any(|&bits| bits != 0) {
                self.visit_due_rules(&chunk);
                self.report_flips(&chunk, &mut report);
                self.refresh_bands();
            }
            first += len;
        }
    }

    fn visit_due_rules(&mut self, chunk: &Chunk) {
        for word in 0..self.due.len() {
            for bit in bits(std::mem::take(&mut self.due[word])) {
                let index = word * 64 + bit;
                let watch = &mut self.watches[index];
                let peak_may_move = watch.runs.active && !self.judges[watch.judges.start].is_calm();
                let (mut matched, mut missed, mut banded) = (chunk.all(), 0, true);
                for judge in &mut self.judges[watch.judges.clone()] {
                    let band = judge.band;
                    let verdicts = judge.verdicts(chunk, self.screen.look_back(judge.group, chunk));
                    matched &= verdicts.matched;
                    missed |= verdicts.known & !verdicts.matched;
                    banded &= judge.band.is_some();
                    if judge.band != band {
                        set_bit(&mut self.stale, judge.probe);
                    }
                }
                let flips =
                    watch.runs.advance(&watch.rule, chunk, Verdicts { known: matched | missed, matched });
                if flips == 0 && peak_may_move {
                    let first = &mut self.judges[watch.judges.start];
                    first.narrow_peak_scan(chunk, self.screen.look_back(first.group, chunk));
                }
                if flips != 0 || peak_may_move {
                    self.flips.push((index, flips));
                }
                let mut judges = self.judges[watch.judges.clone()].iter();
                if let Some(from) =
                    judges.try_fold(u64::MAX, |from, judge| Some(from.min(judge.warm_from(chunk)?)))
                {
                    set_bit(&mut self.warming.0, index);
                    self.warming.1 = self.warming.1.min(from);
                } else if !banded || (matched >> (chunk.len - 1) == 1) != watch.runs.active {
                    set_bit(&mut self.due, index);
                }
            }
        }
    }

    fn refresh_bands(&mut self) {
        for word in 0..self.stale.len() {
            for probe in bits(std::mem::take(&mut self.stale[word])).map(|bit| word * 64 + bit) {
                let bands = self.woken_by[probe].iter().filter_map(|&judge| self.judges[judge].band);
                self.screen.set_band(probe, bands.fold(Band::ANY, Band::within));
            }
        }
    }

    fn report_flips(&mut self, chunk: &Chunk, report: &mut impl FnMut(Transition)) {
        for row in bits(self.flips.iter().fold(0, |rows, flips| rows | flips.1)) {
            for &(rule, _) in self.flips.iter().filter(|flips| flips.1 >> row & 1 == 1) {
                let judge = &mut self.judges[self.watches[rule].judges.start];
                let back = self.screen.look_back(judge.group, chunk);
                judge.scan_for_peak(chunk, back, u64::MAX >> (63 - row));
                let ended = judge.memory.peak.take();
                let measure =
                    ended.unwrap_or_else(|| *judge.memory.peak.insert(judge.compared(chunk, back, row)));
                report(Transition { row: chunk.first + row, rule, begins: ended.is_none(), measure });
            }
        }
        for (rule, _) in self.flips.drain(..) {
            let judge = &mut self.judges[self.watches[rule].judges.start];
            judge.scan_for_peak(chunk, self.screen.look_back(judge.group, chunk), u64::MAX);
            judge.band = judge.band.and(judge.band());
            set_bit(&mut self.stale, judge.probe);
        }
    }

    /// The peak so far of the event that `rule` has open, if it has one.
    pub fn peak(&self, rule: usize) -> Option<Measure> {
        self.judges.get(self.watches.get(rule)?.judges.start)?.memory.peak
    }
}

fn set_bit(words: &mut [u64], index: usize) {
    words[index / 64] |= 1 << (index % 64);
}

/// The places of the set bits, lowest first.
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}
