//! Turns what the evaluator finds, manual triggers and reloads into events.

use std::ops::Range;
use std::sync::Arc;

use traceback_eventlog::Note;
use traceback_rules::Evaluator;

use super::blind_spot;
use super::capture::Captures;
use super::history::History;
use super::peers::{Peers, Poll};
use super::tally::Tally;
use crate::sync::trigger::Trigger;

/// A set of rules, ready to judge.
pub(crate) struct Rules {
    pub evaluator: Evaluator,
    /// One for each rule, in the evaluator's order.
    pub tallies: Vec<Arc<Tally>>,
    /// A run of one track has none.
    pub peers: Option<Peers>,
}

/// New rules on their way to a track. The thread that asked for them has done the building.
pub(crate) struct Reload {
    pub rules: Rules,
    /// For each new rule, its index among the old ones if it is there unchanged.
    pub unchanged: Vec<Option<usize>>,
    /// Which of the run's reloads this is, from 1.
    pub number: u32,
    /// How many rules and echoes its header has.
    pub listed_rules: usize,
}

pub(super) struct Detector {
    pub captures: Captures,
    rules: Rules,
    /// While a manual event is open, the sample number on which it ends.
    manual_ends_at: Option<u64>,
}

impl Detector {
    pub fn new(rules: Rules, captures: Captures) -> Self {
        Self { captures, rules, manual_ends_at: None }
    }

    /// Comes before the rows of a poll are judged.
    #[inline]
    pub fn begin_poll(&mut self, history: &History) {
        if let Some(peers) = &mut self.rules.peers {
            peers.begin_poll(history, &self.captures, &mut self.rules.evaluator);
        }
    }

    /// Comes after that.
    #[inline]
    pub fn end_poll(&mut self, poll: Poll) {
        if let Some(peers) = &mut self.rules.peers {
            peers.end_poll(poll, &self.rules.tallies, &mut self.captures);
        }
    }

    pub fn peers(&self) -> Option<&Peers> {
        self.rules.peers.as_ref()
    }

    /// Judges the next rows, and ends a manual event that is due among them.
    pub fn judge(&mut self, history: &History, mut ordinals: Range<u64>) {
        if let Some(end_sample) = self.manual_ends_at
            && let Some(last) = ordinals.clone().find(|&ordinal| history.sample(ordinal) >= end_sample)
        {
            self.judge_by_rules(history, ordinals.start..last + 1);
            self.captures.end_event(history, last, self.captures.manual_marker(history, last));
            self.manual_ends_at = None;
            ordinals.start = last + 1;
        }
        self.judge_by_rules(history, ordinals);
    }

    fn judge_by_rules(&mut self, history: &History, ordinals: Range<u64>) {
        // With no row to judge, the source may still have a window on the ring.
        if ordinals.is_empty() {
            return self.captures.catch_up(history, ordinals.end);
        }
        let block = history.block(&ordinals);
        self.rules.evaluator.judge(&block, |flip| {
            let ordinal = ordinals.start + (flip.row - block.rows.start) as u64;
            let tally = &self.rules.tallies[flip.rule];
            tally.count_flip();
            if let Some(peers) = &mut self.rules.peers {
                peers.tell(&tally.beacon, history.row(ordinal), flip.begins);
            }
            let Some(number) = tally.number() else { return };
            let marker = self.captures.marker(history, ordinal, number, flip.measure);
            if flip.begins {
                self.captures.begin_event(history, ordinal, &Note::Begin(marker));
            } else {
                self.captures.end_event(history, ordinal, marker);
            }
        });
        self.captures.catch_up(history, ordinals.end);
    }

    /// Begins a manual event on `ordinal`, the latest row judged. It takes over from one that is open, and
    /// lasts at least as long as that would have.
    pub fn trigger(&mut self, history: &History, ordinal: u64, trigger: &Trigger) {
        let marker = self.captures.manual_marker(history, ordinal);
        let note = Note::Trigger(marker, trigger.reason);
        if let Some(peers) = &mut self.rules.peers {
            peers.tell_of_trigger(history.row(ordinal), trigger.samples);
        }
        let ends_at = marker.sample.saturating_add(trigger.samples);
        if let Some(earlier_end) = self.manual_ends_at {
            self.captures.replace_event(history, marker, &note);
            self.manual_ends_at = Some(ends_at.max(earlier_end));
        } else {
            self.captures.begin_event(history, ordinal, &note);
            self.manual_ends_at = Some(ends_at);
        }
    }

    /// Swaps the rules after the latest row judged. The events of rules that are gone end on that row.
    pub fn reload(&mut self, history: &History, reload: Reload) {
        let Reload { mut rules, unchanged, number, listed_rules } = reload;
        rules.evaluator.adopt(&self.rules.evaluator, &unchanged);
        self.captures.outlets().for_each(|outlet| outlet.make_room_for(listed_rules));
        let mut stays = vec![false; self.rules.tallies.len()];
        for &old_index in unchanged.iter().flatten() {
            stays[old_index] = true;
        }
        for (index, tally) in self.rules.tallies.iter().enumerate() {
            if !stays[index]
                && let Some(rule) = tally.number()
                && let Some(peak) = self.rules.evaluator.peak(index)
                && let Some(latest) = history.latest_judged()
            {
                self.captures.end_event(history, latest, self.captures.marker(history, latest, rule, peak));
            }
        }
        if let (Some(new), Some(old)) = (&mut rules.peers, &mut self.rules.peers) {
            new.adopt(old, history, &mut self.captures);
        }
        self.captures.note(history, &Note::Reload(number));
        self.rules = rules;
    }

    /// Publishes which rules cannot be judged. `now_ns` counts from when the track was made.
    pub fn update_blind_spots(&mut self, history: &History, now_ns: u64) {
        let sights = self.rules.evaluator.take_sights(blind_spot::least_step(history));
        for (sight, tally) in sights.zip(&self.rules.tallies) {
            tally.blind_spot.update(sight, now_ns);
        }
    }

    /// Notes each event that is open as the run ends, with its peak so far.
    pub fn note_open_events(&mut self, history: &History) {
        let Some(latest) = history.latest_judged() else { return };
        for (index, tally) in self.rules.tallies.iter().enumerate() {
            if let (Some(peak), Some(rule)) = (self.rules.evaluator.peak(index), tally.number()) {
                self.captures
                    .note(history, &Note::StillOpen(self.captures.marker(history, latest, rule, peak)));
            }
        }
        if self.manual_ends_at.is_some() {
            self.captures.note(history, &Note::StillOpen(self.captures.manual_marker(history, latest)));
        }
    }
}
