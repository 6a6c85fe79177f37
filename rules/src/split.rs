//! Divides one device's rules into *tracks*: the columns that are read together, with the rules on them.
//!
//! A rule whose conditions lie on several tracks stays on its [home](RuleSet::home_among) track, and leaves a
//! [part](Join::Part) on each of the others:
//!
//! ```text
//! in the file    all_of [rx_bytes dt_lt, ack_timeouts dt_gt]
//! Diag track     rx_bytes dt_lt, awaiting "mlx5_0: ack_timeouts rises at all over 20 ms"
//! rdma track     "mlx5_0: ack_timeouts rises at all over 20 ms", a part
//! ```

use crate::{Awaited, Condition, Counter, Derived, Join, Pace, Rule, RuleSet};

/// What the columns of one track have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TrackKey {
    is_host_wide: bool,
    reader: &'static str,
    period_ns: u64,
}

impl RuleSet {
    pub(crate) fn track_of(&self, column: usize) -> TrackKey {
        let origin = &self.counters[column].origin;
        TrackKey {
            is_host_wide: origin.is_host_wide,
            reader: origin.reader,
            period_ns: self.period_of(column),
        }
    }

    /// A set of one period for each track: the hardware's first, the host-wide ones last, and otherwise in the
    /// order of their columns. `device` tells the parts of its rules from those of other devices.
    pub fn split(&self, device: &str) -> Vec<Self> {
        let mut columns: Vec<usize> = (0..self.counters.len()).collect();
        columns.sort_by_key(|&column| {
            let origin = &self.counters[column].origin;
            (origin.is_host_wide, origin.pace != Pace::OfHardware)
        });
        let mut keys: Vec<TrackKey> = Vec::new();
        for key in columns.into_iter().map(|column| self.track_of(column)) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys.into_iter().map(|key| self.track(key, device)).collect()
    }

    fn track(&self, key: TrackKey, device: &str) -> Self {
        let columns: Vec<usize> =
            (0..self.counters.len()).filter(|&column| self.track_of(column) == key).collect();
        let place_of = |column: usize| columns.binary_search(&column).ok();
        let mut track =
            Self { period_ns: key.period_ns, depth: self.depth_at(key.period_ns), ..Self::default() };
        for &column in &columns {
            track.counters.push(Counter { period_ns: None, ..self.counters[column].clone() });
        }
        for derived in &self.derived {
            if let (Some(column), Some(per)) = (place_of(derived.column), place_of(derived.per)) {
                track.derived.push(Derived { column, per, ..derived.clone() });
            }
        }
        let mut parts = Vec::new();
        for rule in &self.rules {
            let home = self.home_among(rule.conditions.iter().map(|condition| condition.column));
            let mut conditions = Vec::new();
            let mut awaited = Vec::new();
            for condition in &rule.conditions {
                match (condition.on_columns(place_of), home.and_then(place_of)) {
                    (Some(moved), Some(_)) => conditions.push(moved),
                    (None, Some(_)) => awaited.push(self.awaited(condition, device)),
                    (Some(moved), None) => parts.push(part(self.awaited(condition, device), moved)),
                    (None, None) => {}
                }
            }
            if !conditions.is_empty() {
                let join = if awaited.is_empty() { rule.join.clone() } else { Join::Awaits(awaited) };
                track.rules.push(Rule { conditions, join, ..rule.clone() });
            }
        }
        track.add_parts(parts);
        track
    }

    fn awaited(&self, condition: &Condition, device: &str) -> Awaited {
        let counter = &self.counters[condition.column];
        let owner = if counter.origin.is_host_wide { "" } else { device };
        let words = self.describe_condition(condition);
        // The words round their numbers, so the exact ones are in the key too.
        let Condition { test, threshold, rate, .. } = condition;
        let window = test.window();
        Awaited {
            key: format!("{owner}: {words} ({}, {threshold}, {window:?}, {rate:?})", counter.id),
            words,
        }
    }

    /// Adds those of `rules` that are parts, and that this track lacks. Parts come after all other rules.
    pub fn add_parts(&mut self, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            if rule.join == Join::Part && !self.rules.contains(&rule) {
                self.rules.push(rule);
            }
        }
    }
}

/// A part is in an event exactly while its condition matches.
fn part(awaited: Awaited, condition: Condition) -> Rule {
    Rule {
        name: awaited.key,
        conditions: vec![condition],
        begin_after: 1,
        end_after: 1,
        cooldown: 0,
        join: Join::Part,
    }
}
