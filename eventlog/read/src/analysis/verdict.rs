//! Decides what can be said of one counter: that it moved, that it did not, or that neither is clear.

use super::blips::find_blips;
use super::onset::{Direction, Onset, find_onset};
use super::sudden::{Proof, brief_lead, find_change, find_first_counts, is_beyond};
use super::turns;
use crate::run::Counter;
use crate::series::{Excerpt, Trace};

/// A counter is not called unmoved if, in the event, it went this many times as far as ever before.
const NOTABLE: f32 = 1.5;

/// Every counter gets exactly one of these.
pub enum Verdict {
    Moved(Onset),
    /// It had blips, and nothing else.
    Blipped,
    Unmoved,
    /// No onset was found, and yet the rule uses it, or it left its earlier range.
    Unclear,
    /// It has no level before the event, or none in it.
    Unread,
}

/// One counter around one event. Positions are rows of its trace.
pub struct Case<'a> {
    excerpt: &'a Excerpt,
    counter: &'a Counter,
    pub trace: Trace,
    /// The first row that counted towards the event's begin.
    first_match: usize,
    /// The row on which the event began.
    trigger: usize,
}

impl<'a> Case<'a> {
    pub fn new(excerpt: &'a Excerpt, counter: &'a Counter, trace: Trace) -> Self {
        let event = excerpt.event();
        let first_match = trace.count_before(excerpt.row_of(*event.matching_samples().start()));
        let trigger = trace.count_before(excerpt.row_of(event.begin_sample()));
        Self { excerpt, counter, trace, first_match, trigger }
    }

    pub fn verdict(&self) -> Verdict {
        let during = self.excerpt.while_matching(self.counter);
        let (Some(trough), Some(peak), 1..) = (during.min(), during.max(), self.trigger) else {
            return Verdict::Unread;
        };
        let onset = self.onset();
        // Nothing tripped a manual event, so traffic that merely goes on is no finding there.
        let is_manual = self.excerpt.event().rule().is_manual();
        if let Some(onset) = onset.filter(|onset| !is_manual || onset.direction != Direction::Stayed) {
            return Verdict::Moved(onset);
        }
        if !self.blips(None).is_empty() {
            return Verdict::Blipped;
        }
        let earlier = &self.trace.levels[..self.first_match.max(self.trigger / 2).max(1)];
        let left_its_range = is_beyond(earlier, peak, NOTABLE) || is_beyond(earlier, trough, NOTABLE);
        if self.is_used_by_rule() || left_its_range || onset.is_some() {
            Verdict::Unclear
        } else {
            Verdict::Unmoved
        }
    }

    /// The rows of the blips that the counter had before its `onset`, or at any time if it has none.
    pub fn blips(&self, onset: Option<&Onset>) -> Vec<usize> {
        let calm_rows = onset.map_or(self.trace.levels.len(), |onset| onset.row);
        find_blips(&self.trace.levels[..calm_rows])
    }

    fn onset(&self) -> Option<Onset> {
        if self.excerpt.event().run().is_a_saved_span() {
            return turns::find_move(&self.trace, self.trigger, self.sudden_onset());
        }
        let Some(held) = find_onset(&self.trace, self.trigger) else { return self.sudden_onset() };
        if self.is_used_by_rule() && held.row > self.trigger {
            // What the counter did after the trigger cannot be what tripped the rule.
            return self.sudden_onset().filter(|sudden| sudden.row <= self.trigger).or(Some(held));
        }
        Some(held)
    }

    fn sudden_onset(&self) -> Option<Onset> {
        let counts_things = !self.counter.is_gauge() && self.counter.divisor().is_none();
        if counts_things && let Some(first) = find_first_counts(&self.trace, self.first_match) {
            return Some(first);
        }
        if !self.is_used_by_rule() {
            return find_change(&self.trace, brief_lead(self.trigger), Proof::Unprecedented);
        }
        let is_alone = self.excerpt.event().rule().counter_indexes().all(|used| used == self.counter.index());
        let proof = if is_alone { Proof::AboveNoise } else { Proof::Unprecedented };
        find_change(&self.trace, self.first_match..=self.trigger, proof)
    }

    fn is_used_by_rule(&self) -> bool {
        self.excerpt.event().rule().counter_indexes().any(|used| used == self.counter.index())
    }
}
