//! What a run recorded: everything needed to read its rows and notes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use traceback_rows::{Layout, MAX_COUNTERS, Timeline, Timing};

use crate::note::MANUAL_RULE;
use crate::window_info::{HostClock, StepColumns, WINDOW_MARK, WindowInfo};

/// A number that no rule has, and that all rules' numbers are below. It counts what is known of no one rule.
pub const UNKNOWN_RULE: u32 = MANUAL_RULE - 1;
/// The records of a saved span's tracks are numbered from this, apart from those of the run that goes on around them.
pub const FIRST_SAVED_TRACK: u16 = 0x8000;
/// No run has a larger history, so a header that claims one cannot make a reader allocate it.
const MAX_HISTORY_BYTES: u64 = 2 << 30;
/// The name that stands for [`MANUAL_RULE`] wherever a rule's name would.
pub(crate) const MANUAL_RULE_NAME: &str = "manual";
/// Stands where a rule's name would for the rows outside captures. A rule of this name shares with them.
pub(crate) const ALL_ROWS_NAME: &str = "record-all";
/// The device of a run whose counters are a program's own.
const APPLICATION: &str = "application";
/// Each timing under the name that a header gives it.
const TIMING_NAMES: [(Timing, &str); 3] =
    [(Timing::Paced, "paced"), (Timing::Stamped, "stamped"), (Timing::Untimed, "untimed")];

/// A run's description, or that of one of its tracks. It is stored as JSON, so a later release may add fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The run's ID, which is the same in all of its files.
    pub run: String,
    /// The release that wrote it.
    pub version: String,
    /// The host's name.
    pub host: String,
    /// The device, as the user named it.
    pub device: String,
    /// The host's UTC when the run began.
    pub started_ns: u64,
    /// Time between samples.
    pub period_ns: u64,
    /// The history holds twice this many rows.
    pub depth: u64,
    /// The form of the text log's first column.
    pub timestamps: Timestamps,
    /// What tells the time between rows, unless the device implies it. Use [`Header::timeline`] to read it, and
    /// [`Header::set_timing`] to set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<String>,
    /// Whether rows end in mask words.
    pub masked: bool,
    /// Whether bad readings were taken out of the rows, so that a replay must not look for more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mended: bool,
    /// Whether rows outside captures are kept too.
    pub record_all: bool,
    /// The columns.
    pub counters: Vec<CounterInfo>,
    /// The rules that are numbered 0, 1, 2 and so on, up to the first number that this header lacks.
    ///
    /// A marker names its rule by a number that no other rule of the run ever has. A header describes the rules
    /// of the markers that follow it, and need not have those that a reload has removed. Use [`Header::rule`]
    /// and [`Header::numbered_rules`], which look in [`Header::later_rules`] too.
    pub rules: Vec<RuleInfo>,
    /// The other rules, by number. They are apart because the first release takes a place in `rules` for a number.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub later_rules: BTreeMap<u32, RuleInfo>,
    /// The number of the reload whose rules these are. It is 0 before any, and where the file does not say.
    #[serde(skip_serializing_if = "is_zero")]
    pub reloads: u32,
    /// Where the device is, in the site's own terms.
    pub labels: BTreeMap<String, String>,
    /// The counters that a reader works out from two columns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedInfo>,
    /// Its place among the tracks of its run. A run of one track has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<TrackInfo>,
    /// Whether the run has a look-back, so that spans which were saved from it may lie anywhere in its files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub look_back: bool,
    /// Present if the rows were copied out of a look-back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<WindowInfo>,
    /// How its host's UTC stood against that of the host which fetched the rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_clock: Option<HostClock>,
    /// Present if rows may be thinned. `counters` then ends in the [`StepColumns`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinned: Option<ThinnedInfo>,
}

/// How a run's rows were thinned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThinnedInfo {
    /// The longest time that one row stands for.
    pub step_ns: u64,
    /// How many of the columns are the counters that were sampled.
    pub counters: usize,
}

/// One of several tracks that were recorded together. Each has a header, rows and notes of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrackInfo {
    /// Its number, from 0.
    pub number: u16,
    /// The [`Header::run`] of track 0.
    pub of_run: String,
    /// Whether its counters are the host's, and so belong with every device.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub host_wide: bool,
}

/// A level that is the rise of one column over that of another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DerivedInfo {
    /// The user's name for it.
    pub name: String,
    /// Its ID in the catalogue, if it has one.
    pub id: String,
    /// The column that is divided, as an index into [`Header::counters`].
    pub counter: usize,
    /// The column that it is divided by.
    pub per: usize,
    /// The quotient's unit. With `ppm`, the quotient is multiplied by a million.
    pub unit: Option<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// The form of the text log's first column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Timestamps {
    /// Nanoseconds since 1970.
    #[default]
    Ns,
    /// `(seconds << 32) | nanoseconds`.
    Doca,
}

/// One column.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CounterInfo {
    /// The user's name for it.
    pub name: String,
    /// The ID by which its source knows it.
    pub id: String,
    /// True for a level and false for a running total, where that is known.
    pub gauge: Option<bool>,
    /// What it counts, such as bytes, where that is known.
    pub unit: Option<String>,
}

/// One rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleInfo {
    /// The user's name for it.
    pub name: String,
    /// The conditions that must all hold for a sample to match.
    pub conditions: Vec<ConditionInfo>,
    /// Matches in a row that begin an event.
    pub begin_after: u64,
    /// Misses in a row that end it.
    pub end_after: u64,
    /// Samples of rest after an end.
    pub cooldown: u64,
    /// How many reloads came before it was added.
    pub since: u32,
    /// The number of the reload that removed it, in a header that has kept it after that.
    pub until: Option<u32>,
    /// Its conditions on other tracks, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub elsewhere: Vec<String>,
    /// Whether it is an *echo*: it has no conditions, and its markers are no events. They say for how long this
    /// track was captured because a rule of this name had an event on another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub echo: bool,
}

/// One condition of a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConditionInfo {
    /// The counter that it tests, as an index into [`Header::counters`].
    pub counter: usize,
    /// The comparison, as the text log's header names it.
    pub comparison: String,
    /// What the counter is compared with, in decimal digits.
    pub threshold: String,
    /// How many samples the comparison looks back, if it is one that does.
    pub window: Option<u64>,
    /// A ratio's divisor: an index into [`Header::counters`].
    pub per: Option<usize>,
    /// The least rise of a ratio's divisor that gives a verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_per: Option<u64>,
    /// Whether the threshold was written as a rate, and so was held against the real time between readings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rate: bool,
}

impl ConditionInfo {
    /// Whether a header with so many counters has every counter that this condition names.
    fn fits(&self, counters: usize) -> bool {
        self.counter < counters && self.per.is_none_or(|per| per < counters)
    }
}

impl RuleInfo {
    /// Whether it was in force after that many reloads.
    pub fn in_force(&self, reloads: u32) -> bool {
        self.since <= reloads && self.until.is_none_or(|until| reloads < until)
    }
}

impl Header {
    /// The shape of its rows.
    #[inline]
    pub fn layout(&self) -> Layout {
        Layout::new(self.counters.len(), self.masked)
    }

    /// What tells the time between its rows.
    #[inline]
    pub fn timeline(&self) -> Timeline {
        let stated = TIMING_NAMES.iter().find(|(_, name)| self.timing.as_deref() == Some(name));
        let timing = stated.map_or_else(|| self.implied_timing(), |&(timing, _)| timing);
        Timeline { period_ns: self.period_ns, timing }
    }

    /// States the timing of its rows. The device must have been set.
    pub fn set_timing(&mut self, timing: Timing) {
        let stated =
            TIMING_NAMES.iter().find(|&&(known, _)| known == timing && timing != self.implied_timing());
        self.timing = stated.map(|&(_, name)| name.to_owned());
    }

    /// An application pushes rows whenever it likes, and every other device is read by the clock.
    fn implied_timing(&self) -> Timing {
        if self.device == APPLICATION { Timing::Stamped } else { Timing::Paced }
    }

    /// Words in a row.
    #[inline]
    pub fn width(&self) -> usize {
        self.layout().width()
    }

    /// A counter's value in `row`, unless it is missing.
    #[inline]
    pub fn value(&self, row: &[u64], counter: usize) -> Option<u64> {
        self.layout().value(row, counter)
    }

    /// The rule that a marker refers to.
    pub fn rule(&self, number: u32) -> Option<&RuleInfo> {
        self.rules.get(number as usize).or_else(|| self.later_rules.get(&number))
    }

    /// Whether the markers with this number are an [echo's](RuleInfo::echo).
    pub fn is_echo(&self, number: u32) -> bool {
        self.track.is_some() && self.rule(number).is_some_and(|rule| rule.echo)
    }

    /// The number that its records bear. That is 0 in a run of one track, unless it is a saved span.
    pub fn track_number(&self) -> u16 {
        let number = self.track.as_ref().map_or(0, |track| track.number);
        if self.is_saved() { FIRST_SAVED_TRACK | number } else { number }
    }

    /// Whether it describes a span that was saved into another run's recording.
    pub fn is_saved(&self) -> bool {
        self.window.as_ref().is_some_and(|window| window.saved)
    }

    /// Where its rows sum up their steps, if they may be thinned. Those are always the last columns.
    #[inline]
    pub fn step_columns(&self) -> Option<StepColumns> {
        let counters = self.thinned?.counters;
        let first = self.counters.len().checked_sub(counters.checked_mul(2)?.checked_add(1)?)?;
        Some(StepColumns { counters, first })
    }

    /// Its counters without any [`StepColumns`].
    pub fn own_counters(&self) -> &[CounterInfo] {
        &self.counters[..self.step_columns().map_or(self.counters.len(), |columns| columns.first)]
    }

    /// How many samples `row` stands for, if it is thinned.
    #[inline]
    pub fn thinned_samples(&self, row: &[u64]) -> Option<u64> {
        Some(self.value(row, self.step_columns()?.samples())?.max(1))
    }

    /// The first of the samples that `row` stands for, if none of them was lost.
    #[inline]
    pub fn first_sample_in(&self, row: &[u64]) -> u64 {
        traceback_rows::sample(row).saturating_sub(self.thinned_samples(row).map_or(0, |samples| samples - 1))
    }

    /// The sources of its counters, which tell one device's tracks apart: `doca`, or `netdev+rdma`.
    pub fn sources(&self) -> String {
        let mut sources: Vec<&str> = Vec::new();
        for counter in self.own_counters() {
            let prefix = counter.id.split(':').next().unwrap_or_default();
            let source = if prefix.starts_with("0x") || prefix.contains('*') { "doca" } else { prefix };
            if !source.is_empty() && !sources.contains(&source) {
                sources.push(source);
            }
        }
        sources.join("+")
    }

    /// The ID that all tracks of its run have in common.
    pub fn whole_run(&self) -> &str {
        self.track.as_ref().map_or(&self.run, |track| &track.of_run)
    }

    /// The same, but for a window that of the run which it was copied from.
    pub fn source_run(&self) -> &str {
        let own = self.whole_run();
        own.rsplit_once(WINDOW_MARK).filter(|_| self.window.is_some()).map_or(own, |(source, _)| source)
    }

    /// Whether it shows, by coming in a file, that the run of an `earlier` header is over on all its tracks. A run
    /// goes on around the spans that are saved from it, and its headers may come in the middle of one.
    pub fn ends_run_of(&self, earlier: &Self) -> bool {
        earlier.is_saved() == self.is_saved() && earlier.whole_run() != self.whole_run()
    }

    /// Each rule with its number, in the order of those.
    pub fn numbered_rules(&self) -> impl Iterator<Item = (u32, &RuleInfo)> {
        (0..).zip(&self.rules).chain(self.later_rules.iter().map(|(&number, rule)| (number, rule)))
    }

    /// How many rules it has.
    pub fn rule_count(&self) -> usize {
        self.rules.len() + self.later_rules.len()
    }

    /// Replaces all its rules with these, which are given by number.
    pub fn set_rules(&mut self, mut rules: BTreeMap<u32, RuleInfo>) {
        self.rules = (0..).map_while(|number| rules.remove(&number)).collect();
        self.later_rules = rules;
    }

    /// Whether it has the same rules as `other`, from the same reload.
    pub(crate) fn same_rules(&self, other: &Self) -> bool {
        self.reloads == other.reloads && self.rules == other.rules && self.later_rules == other.later_rules
    }

    /// Drops the rules that were removed by reload number `reloads` or an earlier one.
    pub(crate) fn forget_rules_removed_by(&mut self, reloads: u32) {
        let is_removed = |rule: &RuleInfo| rule.until.is_some_and(|until| until <= reloads);
        if self.numbered_rules().any(|(_, rule)| is_removed(rule)) {
            let all = (0..).zip(std::mem::take(&mut self.rules)).chain(std::mem::take(&mut self.later_rules));
            self.set_rules(all.filter(|(_, rule)| !is_removed(rule)).collect());
        }
    }

    /// The name of the rule that a marker refers to.
    pub fn rule_name(&self, rule: u32) -> &str {
        match self.rule(rule) {
            Some(listed) => &listed.name,
            None if rule == MANUAL_RULE => MANUAL_RULE_NAME,
            None => "unknown",
        }
    }

    /// The ID of the counter that a rule's markers measure. It is empty if there is no such rule.
    pub fn measured_id(&self, rule: u32) -> &str {
        let condition = self.rule(rule).and_then(|listed| listed.conditions.first());
        condition.and_then(|first| self.counters.get(first.counter)).map_or("", |counter| &counter.id)
    }

    /// Whether `other` describes the same rows, so that its file continues this one's.
    pub fn same_run(&self, other: &Self) -> bool {
        self.run == other.run
            && self.counters == other.counters
            && self.masked == other.masked
            && self.depth == other.depth
    }

    /// How many rows a capture's history has.
    pub(crate) fn history_rows(&self) -> u64 {
        self.depth.saturating_mul(2)
    }

    /// Makes a header from a file safe to use. `None` if it breaks a limit that every writer keeps to.
    pub fn validated(mut self) -> Option<Self> {
        if !self.keeps_to_limits() {
            return None;
        }
        self.defuse();
        Some(self)
    }

    fn keeps_to_limits(&self) -> bool {
        let counters = self.own_counters().len();
        let history_bytes = self.history_rows().saturating_mul(Layout::plain(counters).row_bytes());
        let mut conditions = self.numbered_rules().flat_map(|(_, rule)| &rule.conditions);
        (1..=MAX_COUNTERS).contains(&counters)
            && (1..=MAX_HISTORY_BYTES).contains(&history_bytes)
            && self.period_ns > 0
            && self.step_columns() == self.thinned.map(|_| StepColumns::after(counters))
            && self.derived.len() <= MAX_COUNTERS
            && self.derived.iter().all(|derived| derived.counter.max(derived.per) < counters)
            && self
                .later_rules
                .keys()
                .all(|&number| number as usize >= self.rules.len() && number < UNKNOWN_RULE)
            && conditions.all(|condition| condition.fits(counters))
    }

    /// Replaces control characters with spaces, so that no name can forge a line or steer a terminal.
    pub fn defuse(&mut self) {
        for text in [&mut self.run, &mut self.version, &mut self.host, &mut self.device] {
            defuse(text);
        }
        if let Some(clock) = &mut self.host_clock {
            defuse(&mut clock.against);
        }
        for counter in &mut self.counters {
            defuse(&mut counter.name);
            defuse(&mut counter.id);
            if let Some(unit) = &mut counter.unit {
                defuse(unit);
            }
        }
        for derived in &mut self.derived {
            [&mut derived.name, &mut derived.id].into_iter().chain(&mut derived.unit).for_each(defuse);
        }
        for rule in self.rules.iter_mut().chain(self.later_rules.values_mut()) {
            defuse(&mut rule.name);
            rule.elsewhere.iter_mut().for_each(defuse);
            for condition in &mut rule.conditions {
                defuse(&mut condition.comparison);
                defuse(&mut condition.threshold);
            }
        }
        // A map's keys cannot be changed in place, so the labels are put in again.
        for (mut key, mut value) in std::mem::take(&mut self.labels) {
            defuse(&mut key);
            defuse(&mut value);
            self.labels.insert(key, value);
        }
    }
}

pub(crate) fn defuse(text: &mut String) {
    if text.contains(char::is_control) {
        *text = text.replace(char::is_control, " ");
    }
}
