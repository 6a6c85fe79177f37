//! Judges rules on blocks of rows, and reports where events begin and end.
//!
//! On nearly every row nothing happens, so the evaluator is built to prove that cheaply, and to work out
//! exact verdicts only where the proof fails. A *verdict* says that a row matches or misses. A row with a
//! missing value, or with too little history for a window, has none.
//!
//! # The way of one chunk
//!
//! [`Evaluator::judge`] cuts a block into *chunks* of up to 64 rows ([`chunk`]), so that one word holds a
//! fact about every row ([`sets`]). Each chunk goes through five steps.
//!
//! 1. **Screen.** Each condition has a *band* of values or rises inside which its last verdict stands
//!    ([`band`]), and a [`ratio`] has two. The [`screen`] checks the chunk against all the bands, and *stirs* the conditions on any
//!    column that left its band ([`wiring`]). A condition on a rate is also stirred where its window took
//!    much more or less time than it should ([`evenness`]).
//! 2. **Choose.** The [`agenda`] lists the rules that are *due*: those with a stirred condition, a condition
//!    that has no band, a run under way, or a window that has just filled. Usually there are none, and the
//!    chunk is done.
//! 3. **Visit.** For each due rule ([`watch`]), each condition's [`judge`] gives its verdicts on all the
//!    rows. Together they make the rule's verdicts, in which [`runs`] finds the *flips*: the rows on which
//!    an event begins or ends.
//! 4. **Report.** The flips of all the rules are reported in the order of their rows, each with the measure
//!    that began the event or with the event's peak.
//! 5. **Refresh.** The bands that have changed are given to the screen, for the next chunk.
//!
//! `plain.rs` has the same rules one sample at a time, and the tests require the same transitions of both.

mod agenda;
mod band;
mod chunk;
mod compare;
mod evenness;
mod falls;
mod judge;
mod lanes;
mod look_back;
mod ratio;
mod runs;
mod screen;
mod sets;
mod sight;
mod steps;
mod strip;
mod survey;
mod warm_up;
mod watch;
mod wiring;

use std::collections::{BTreeMap, HashMap};

use traceback_rows::{Layout, Timeline, Timing};

use crate::{Measure, Rule, RuleSet, Transition};
use agenda::Agenda;
use band::Band;
pub use chunk::Block;
use chunk::Chunk;
use evenness::RateWindow;
use judge::{Flip, Judge};
pub use lanes::Backend;
use screen::Screen;
use sets::{IndexSet, RowSet};
pub use sight::{Lack, Sight};
use watch::Watch;
use wiring::{ConditionPlace, Wiring};

/// Turns rows into transitions, for one set of rules.
pub struct Evaluator {
    layout: Layout,
    timeline: Timeline,
    /// The state of each rule, in the order of [`RuleSet::rules`].
    watches: Vec<Watch>,
    screen: Screen,
    wiring: Wiring,
    rate_windows: Vec<RateWindow>,
    agenda: Agenda,
    /// The probes whose band in the screen is out of date. It is empty between chunks.
    stale_probes: IndexSet,
    /// The rules that flip in this chunk or may have a new peak, in order. It has room for every rule.
    flips: Vec<RuleFlips>,
}

/// The rows of a chunk on which one rule flips. There are none if only its peak may have moved.
struct RuleFlips {
    rule: usize,
    rows: RowSet,
}

impl Evaluator {
    /// `set` has one period, and `layout` has one value for each of its counters. The rows
    /// are taken to be paced, unless [`Evaluator::with_timing`] says otherwise.
    pub fn new(set: &RuleSet, layout: Layout, backend: Backend) -> Self {
        let wiring = Wiring::new(&set.rules, layout);
        let screen = Screen::new(wiring.probes(), layout, backend);
        let mut watches = Vec::with_capacity(set.rules.len());
        for rule in &set.rules {
            let judges = rule.conditions.iter().map(|condition| {
                let probes = wiring.probes_of(condition);
                Judge::new(*condition, probes, screen.group_of(probes.own))
            });
            watches.push(Watch::new(rule.clone(), judges.collect()));
        }
        Self {
            layout,
            timeline: Timeline { period_ns: set.period_ns, timing: Timing::Paced },
            rate_windows: rate_windows(&set.rules, &watches),
            agenda: Agenda::with_all_due(watches.len()),
            stale_probes: IndexSet::with_room_for(wiring.probes().len()),
            flips: Vec::with_capacity(watches.len()),
            watches,
            screen,
            wiring,
        }
    }

    /// Says what tells the time between rows, which rates depend on.
    pub fn with_timing(mut self, timing: Timing) -> Self {
        self.timeline.timing = timing;
        self
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        self.screen.backend()
    }

    /// For each of `new`, its index in `old` if it is there unchanged. Equal rules are paired in order.
    pub fn unchanged(old: &[Rule], new: &[Rule]) -> Vec<Option<usize>> {
        let mut unpaired: HashMap<&Rule, Vec<usize>> = HashMap::new();
        for (index, rule) in old.iter().enumerate().rev() {
            unpaired.entry(rule).or_default().push(index);
        }
        new.iter().map(|rule| unpaired.get_mut(rule)?.pop()).collect()
    }

    /// Before its first block, takes over the state of the rules that [`Evaluator::unchanged`] found.
    pub fn adopt(&mut self, old: &Self, unchanged: &[Option<usize>]) {
        for (watch, old_index) in self.watches.iter_mut().zip(unchanged) {
            if let Some(old_watch) = old_index.and_then(|index| old.watches.get(index)) {
                watch.adopt(old_watch);
            }
        }
    }

    /// Says whether `rule` misses on the rows to come because a condition on another track does.
    pub fn set_barred(&mut self, rule: usize, is_barred: bool) {
        if let Some(watch) = self.watches.get_mut(rule)
            && watch.is_barred != is_barred
        {
            watch.is_barred = is_barred;
            self.agenda.make_due(rule);
        }
    }

    /// The peak so far of the event that `rule` has open, if it has one.
    pub fn peak(&self, rule: usize) -> Option<Measure> {
        self.watches.get(rule)?.peak()
    }

    /// How well each rule can be judged, in the rules' order. `least_step` is the least difference between the
    /// sample numbers of two recent rows that follow each other, which is 1 unless samples keep being lost.
    pub fn take_sights(&mut self, least_step: u64) -> impl Iterator<Item = Sight> {
        self.watches.iter_mut().map(move |watch| watch.take_sight(least_step))
    }

    /// Judges the block's rows, and reports transitions by row and then in the rules' order.
    pub fn judge(&mut self, block: &Block, mut report: impl FnMut(Transition)) {
        let mut first = block.rows.start;
        while let Some(chunk) = block.chunk_from(first, self.layout, self.timeline) {
            self.stir_conditions(&chunk);
            self.agenda.wake_warmed(chunk.last_sample());
            if self.agenda.has_due() {
                self.visit_due_rules(&chunk);
                self.report_flips(&chunk, &mut report);
                self.refresh_bands();
            }
            first += chunk.len;
        }
    }

    /// Screens the chunk, and makes each rule due that has a condition whose band may not hold.
    #[inline]
    fn stir_conditions(&mut self, chunk: &Chunk) {
        let mut stir = |places: &[ConditionPlace]| {
            for place in places {
                self.watches[place.rule].judges[place.condition].stir();
                self.agenda.make_due(place.rule);
            }
        };
        self.screen.check(chunk, |probe| stir(self.wiring.conditions_on(probe)));
        for rates in &self.rate_windows {
            if !rates.is_even(chunk, self.screen.look_back(rates.group, chunk)) {
                stir(&rates.conditions);
            }
        }
    }

    fn visit_due_rules(&mut self, chunk: &Chunk) {
        self.agenda.visit_due(|rule| {
            let watch = &mut self.watches[rule];
            let visit = watch.visit(chunk, &mut self.screen, &mut self.stale_probes);
            if !visit.flips.is_empty() || visit.peak_may_move {
                self.flips.push(RuleFlips { rule, rows: visit.flips });
            }
            visit.next
        });
    }

    /// Reports the flips, and then brings the peaks of the events that stay open up to the chunk's end.
    fn report_flips(&mut self, chunk: &Chunk, report: &mut impl FnMut(Transition)) {
        let rows_with_flips = self.flips.iter().fold(RowSet::EMPTY, |rows, flips| rows | flips.rows);
        for row in rows_with_flips {
            for &RuleFlips { rule, .. } in self.flips.iter().filter(|flips| flips.rows.contains(row)) {
                let judge = self.watches[rule].first_judge();
                let back = self.screen.look_back(judge.group, chunk);
                let Flip { begins, measure } = judge.flip(chunk, back, row);
                report(Transition { row: chunk.first + row, rule, begins, measure });
            }
        }
        for RuleFlips { rule, .. } in self.flips.drain(..) {
            let judge = self.watches[rule].first_judge();
            judge.settle_peak(chunk, self.screen.look_back(judge.group, chunk));
            judge.mark_stale(&mut self.stale_probes);
        }
    }

    /// Gives each stale probe the band that its conditions have in common.
    fn refresh_bands(&mut self) {
        self.stale_probes.drain(|probe| {
            let places = self.wiring.conditions_on(probe).iter();
            let bands = places.map(|place| self.watches[place.rule].judges[place.condition].band_on(probe));
            self.screen.set_band(probe, bands.fold(Band::ANY, Band::intersection));
        });
    }
}

/// Gathers the conditions on a rate by their window. There is one of `watches` for each of `rules`.
fn rate_windows(rules: &[Rule], watches: &[Watch]) -> Vec<RateWindow> {
    let mut by_window = BTreeMap::new();
    for (rule_index, (rule, watch)) in rules.iter().zip(watches).enumerate() {
        for (index, (condition, judge)) in rule.conditions.iter().zip(&watch.judges).enumerate() {
            if let (Some(_), Some(window)) = (condition.rate, condition.test.window()) {
                let first = RateWindow { window, group: judge.group, conditions: Vec::new() };
                let place = ConditionPlace { rule: rule_index, condition: index };
                by_window.entry(window).or_insert(first).conditions.push(place);
            }
        }
    }
    by_window.into_values().collect()
}
