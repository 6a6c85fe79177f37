//! The state of one rule, and what is done when a chunk visits it.

use super::agenda::NextVisit;
use super::chunk::Chunk;
use super::judge::{Judge, Verdicts};
use super::runs::Runs;
use super::screen::Screen;
use super::sets::{IndexSet, RowSet};
use super::sight::{Lack, Sight};
use crate::{Measure, Rule};

/// Watches for the events of one rule.
pub(super) struct Watch {
    rule: Rule,
    /// There is a judge for each of the rule's conditions, in their order.
    pub judges: Vec<Judge>,
    runs: Runs,
    /// Whether a condition on another track misses, so that every row does.
    pub is_barred: bool,
    /// Whether a visit since the last [`Watch::take_sight`] has met a row on which every condition had a verdict.
    was_judged: bool,
}

/// What a visit to a rule found.
pub(super) struct Visit {
    /// The rows on which the rule begins or ends an event.
    pub flips: RowSet,
    /// Whether the event that was open before the chunk may have a new peak in it.
    pub peak_may_move: bool,
    pub next: NextVisit,
}

impl Watch {
    pub fn new(rule: Rule, judges: Vec<Judge>) -> Self {
        Self { rule, judges, runs: Runs::default(), is_barred: false, was_judged: false }
    }

    /// Carries on where `old`, which watches an equal rule, left off.
    pub fn adopt(&mut self, old: &Self) {
        self.runs = old.runs;
        for (judge, old_judge) in self.judges.iter_mut().zip(&old.judges) {
            judge.adopt(old_judge);
        }
    }

    /// The judge of the first condition, whose measures the rule's events report.
    #[inline]
    pub fn first_judge(&mut self) -> &mut Judge {
        &mut self.judges[0]
    }

    pub fn peak(&self) -> Option<Measure> {
        self.judges.first()?.peak()
    }

    /// See [`Evaluator::take_sights`](super::Evaluator::take_sights).
    pub fn take_sight(&mut self, least_step: u64) -> Sight {
        let lack = self.judges.iter().filter_map(|judge| judge.lack(least_step)).max();
        // A window of one row does give verdicts, but none of them can be a match.
        let was_judged = std::mem::take(&mut self.was_judged) && lack != Some(Lack::Rows);
        Sight { lack, was_judged }
    }

    /// Judges a chunk that has been screened. The probe of each band that changes is added to `stale_probes`.
    #[inline]
    pub fn visit(&mut self, chunk: &Chunk, screen: &mut Screen, stale_probes: &mut IndexSet) -> Visit {
        let peak_may_move = self.runs.in_event() && !self.first_judge().is_calm();
        let verdicts = self.verdicts(chunk, screen, stale_probes);
        let flips = self.runs.advance(&self.rule, chunk, verdicts);
        if peak_may_move && flips.is_empty() {
            let judge = self.first_judge();
            judge.narrow_peak_candidates(chunk, screen.look_back(judge.group, chunk));
        }
        Visit { flips, peak_may_move, next: self.next_visit(chunk, verdicts) }
    }

    /// The rule matches where all its conditions match, and misses where any one misses.
    #[inline(always)]
    fn verdicts(&mut self, chunk: &Chunk, screen: &mut Screen, stale_probes: &mut IndexSet) -> Verdicts {
        let mut matched = chunk.all();
        let mut missed = RowSet::EMPTY;
        let mut known_to_all = chunk.all();
        for judge in &mut self.judges {
            let bands_before = judge.bands();
            let verdicts = judge.verdicts(chunk, screen.look_back(judge.group, chunk));
            matched &= verdicts.matched;
            missed |= verdicts.missed();
            known_to_all &= verdicts.known;
            if judge.bands() != bands_before {
                judge.mark_stale(stale_probes);
            }
        }
        self.was_judged |= !known_to_all.is_empty();
        if self.is_barred {
            return Verdicts { known: chunk.all(), matched: RowSet::EMPTY };
        }
        Verdicts { known: matched | missed, matched }
    }

    fn next_visit(&self, chunk: &Chunk, verdicts: Verdicts) -> NextVisit {
        if let Some(sample) = self.warming_until(chunk) {
            return NextVisit::AtSample(sample);
        }
        // A verdict against the rule's state flips it in the end, even if no row ever leaves its band.
        let run_under_way = verdicts.matched.contains(chunk.last_row()) != self.runs.in_event();
        if run_under_way || self.judges.iter().any(|judge| !judge.has_bands()) {
            return NextVisit::NextChunk;
        }
        NextVisit::WhenStirred
    }

    /// If the window of every condition is still filling, the sample at which the first is full.
    fn warming_until(&self, chunk: &Chunk) -> Option<u64> {
        let mut earliest = u64::MAX;
        for judge in &self.judges {
            earliest = earliest.min(judge.warming_until(chunk)?);
        }
        Some(earliest)
    }
}
