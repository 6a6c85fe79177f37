//! Puts rules in force on a run's tracks, at the start and at each reload, and changes their labels.
//!
//! All the work is done on the caller's thread. The new header is published first, and the rules are handed
//! to the track after it. So by the time that the reload's note reaches an output, its header is there.
//!
//! A header has only the rules that are in force. Each output changes over at that note, so the markers that
//! are still on their way keep their names, and a reload costs the same however many came before it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use traceback_eventlog::{Header, RuleInfo, UNKNOWN_RULE};
use traceback_rules::{Backend, Evaluator, Join, Rule, RuleSet};

use super::describe::{MAX_HEADER_BYTES, header_bytes, rule_info};
use crate::error::Error;
use crate::sync::beacon::Beacon;
use crate::track::detector::{Reload, Rules};
use crate::track::peers::{Commons, Echo, Gate, Peers};
use crate::track::state::TrackState;
use crate::track::tally::{Role, Tally};

/// The name of the echo of triggers, which is that of their events.
const MANUAL: &str = "manual";

/// A track's rules, as the threads that control it know them. The run's lock on these is held for every change of
/// a header, so that two changes cannot cross.
#[derive(Default)]
pub(super) struct RulesInForce {
    pub set: RuleSet,
    /// One for each rule of `set`.
    pub tallies: Vec<Arc<Tally>>,
    /// The number of the echo of each name that a rule has on another track.
    echoes: BTreeMap<String, u32>,
    manual: Arc<Beacon>,
    reloads: u32,
    /// The number for the next new rule or echo. None is used twice in a run.
    next_rule: u32,
}

/// One track's rules, before and after a change.
pub(super) struct Change {
    pub next: RulesInForce,
    /// For each new rule, its index among the old ones if it is there unchanged.
    unchanged: Vec<Option<usize>>,
    /// It describes the new rules.
    pub header: Header,
}

impl Change {
    /// Hands the new rules to a running track.
    pub fn apply(self, track: &TrackState, rules: Rules) -> RulesInForce {
        let Self { next, unchanged, header } = self;
        let reload = Reload { rules, unchanged, number: next.reloads, listed_rules: header.rule_count() };
        track.header.replace(header, next.reloads);
        track.reloads.push(reload);
        next
    }
}

/// What each track's rules become with `sets`, given their headers so far. `reloads` is 0 at the start.
///
/// `None` if a header would be too large, or the run has used up its four billion numbers.
pub(super) fn changes(
    old: &[RulesInForce],
    sets: &[RuleSet],
    headers: Vec<Header>,
    reloads: u32,
) -> Option<Vec<Change>> {
    // For each name, the first two tracks on which a rule has it.
    let mut names: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (track, set) in sets.iter().enumerate() {
        let with_events = set.rules.iter().filter(|rule| rule.join != Join::Part);
        for name in with_events.map(|rule| rule.name.as_str()).chain([MANUAL]) {
            let tracks = names.entry(name).or_default();
            if tracks.len() < 2 && !tracks.contains(&track) {
                tracks.push(track);
            }
        }
    }
    let mut changes = Vec::new();
    for (track, ((old, set), header)) in old.iter().zip(sets).zip(headers).enumerate() {
        let echoed = names.iter().filter(|(_, tracks)| tracks[..] != [track]).map(|(&name, _)| name);
        changes.push(old.successor(set.clone(), echoed, header, reloads)?);
    }
    Some(changes)
}

/// Each track's rules as the track needs them, joined to those of the others.
pub(super) fn for_tracks(changes: &[Change], commons: &Arc<Commons>) -> Vec<Rules> {
    let mut beacons: HashMap<&str, Vec<(usize, &Arc<Beacon>)>> = HashMap::new();
    let mut parts: HashMap<&str, &Arc<Tally>> = HashMap::new();
    for (track, Change { next, .. }) in changes.iter().enumerate() {
        beacons.entry(MANUAL).or_default().push((track, &next.manual));
        for (rule, tally) in next.set.rules.iter().zip(&next.tallies) {
            if rule.join == Join::Part {
                parts.insert(&rule.name, tally);
            } else {
                beacons.entry(&rule.name).or_default().push((track, &tally.beacon));
            }
        }
    }
    let mut all_rules = Vec::new();
    for (track, Change { next, header, .. }) in changes.iter().enumerate() {
        let mut echoes = Vec::new();
        for (name, &number) in &next.echoes {
            let of_others =
                beacons.get(name.as_str()).into_iter().flatten().filter(|(owner, _)| *owner != track);
            echoes.push(Echo::new(number, of_others.map(|&(_, beacon)| beacon.clone()).collect()));
        }
        let mut gates = Vec::new();
        for (index, rule) in next.set.rules.iter().enumerate() {
            let awaited = rule.awaited().iter().filter_map(|awaited| parts.get(awaited.key.as_str()));
            gates.extend(awaited.map(|&part| Gate::new(index, part.clone())));
        }
        let peers = || {
            Peers::new(commons.clone(), changes.len(), next.set.period_ns, next.manual.clone(), echoes, gates)
        };
        all_rules.push(Rules {
            evaluator: Evaluator::new(&next.set, header.layout(), Backend::best())
                .with_timing(header.timeline().timing),
            tallies: next.tallies.clone(),
            peers: (changes.len() > 1).then(peers),
        });
    }
    all_rules
}

impl RulesInForce {
    /// The number of the next reload.
    pub fn next_reload(&self) -> Option<u32> {
        self.reloads.checked_add(1)
    }

    /// Whether `set` describes the same rows, so that its rules can replace these.
    pub fn has_rows_of(&self, set: &RuleSet) -> bool {
        let own = &self.set;
        set.period_ns == own.period_ns
            && set.depth == own.depth
            && set.counters == own.counters
            && set.derived == own.derived
    }

    fn successor<'a>(
        &self,
        set: RuleSet,
        echoed: impl Iterator<Item = &'a str>,
        mut header: Header,
        reloads: u32,
    ) -> Option<Change> {
        let unchanged = Evaluator::unchanged(&self.set.rules, &set.rules);
        let mut numbers = self.next_rule..UNKNOWN_RULE;
        let mut tallies = Vec::new();
        let mut described = BTreeMap::new();
        for (rule, old_index) in set.rules.iter().zip(&unchanged) {
            let tally = match *old_index {
                Some(old_index) => self.tallies[old_index].clone(),
                None if rule.join == Join::Part => {
                    Tally::new(Role::Part { column: rule.conditions.first()?.column })
                }
                None => self.new_tally(rule, numbers.next()?),
            };
            if let Some(number) = tally.number() {
                let earlier = old_index.and_then(|_| header.rule(number).cloned());
                described.insert(number, earlier.unwrap_or_else(|| rule_info(rule, reloads)));
            }
            tallies.push(tally);
        }
        let mut echoes = BTreeMap::new();
        for name in echoed {
            let number = self.echoes.get(name).copied().or_else(|| numbers.next())?;
            described.insert(number, RuleInfo { name: name.to_owned(), echo: true, ..RuleInfo::default() });
            echoes.insert(name.to_owned(), number);
        }
        header.set_rules(described);
        header.reloads = reloads;
        header.defuse();
        let next =
            Self { set, tallies, echoes, manual: self.manual.clone(), reloads, next_rule: numbers.start };
        (header_bytes(&header) <= MAX_HEADER_BYTES).then_some(Change { next, unchanged, header })
    }

    /// Until it has met a row, a new rule is taken to be as blind as an old one on its first counter, and by choice
    /// its namesake.
    fn new_tally(&self, rule: &Rule, number: u32) -> Arc<Tally> {
        let tally = Tally::new(Role::Rule(number));
        let column = |rule: &Rule| rule.conditions.first().map(|condition| condition.column);
        let on_counter =
            self.set.rules.iter().zip(&self.tallies).filter(|(old, _)| column(old) == column(rule));
        if let Some((_, earlier)) = on_counter.max_by_key(|(old, _)| old.name == rule.name) {
            tally.blind_spot.take_over_from(&earlier.blind_spot);
        }
        tally
    }

    /// Replaces the labels in the track's header, and returns whether that changed it.
    pub fn set_labels(&self, track: &TrackState, labels: &[(String, String)]) -> Result<bool, Error> {
        let old = track.header.get();
        let mut header = Header { labels: labels.iter().cloned().collect(), ..Header::clone(&old) };
        header.defuse();
        if header_bytes(&header) > MAX_HEADER_BYTES {
            return Err(Error::Config("the labels take over 15 MiB; use fewer".to_owned()));
        }
        if header == *old {
            return Ok(false);
        }
        track.header.replace(header, self.reloads);
        Ok(true)
    }
}
