//! Opens the source for a moment, to see that it has the counters, how often they change and what a read costs.
//!
//! Many drivers cache their counters. A window that is shorter than the cache's refresh sees no rise at all,
//! and then the whole of it at once.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use traceback_diag_sampler::mend::{Finding, Treatment};
use traceback_diag_sampler::{Column, discover};
use traceback_engine::{Config, Engine};
use traceback_rules::{Counter, Kind, RuleSet};

use super::cost;
use traceback_columns::selection_of;
use traceback_diag_sampler::catalogue::CounterId;

const LOOK_EVERY: Duration = Duration::from_millis(1);
/// A pause of this length or less may be only the time between our own looks.
const SHORTEST_REFRESH: Duration = Duration::from_millis(3);
/// So many changes of a counter are enough to tell its refresh.
const ENOUGH_CHANGES: usize = 6;
/// Some drivers refresh only once in two seconds. A counter that has not moved in this time is idle.
const IDLE_AFTER: Duration = Duration::from_millis(2100);
/// A counter that has changed only once gets until this time to change again.
const LONGEST_WATCH: Duration = Duration::from_millis(4200);
/// A read is followed by a pause of several times its length, so that looking hogs no lock.
const READS_IN_A_PERIOD: u32 = 4;

/// What the counters were seen to do.
#[derive(Default)]
pub struct Findings {
    /// The time between a counter's changes, by its column. Only counters that were seen to lag are here.
    pub refresh_times: BTreeMap<usize, Duration>,
    /// What is worth knowing, a line each.
    pub facts: Vec<String>,
    pub warnings: Vec<String>,
}

/// Watches counters that need no device, such as files. Those may be on another host, so a failure is no fault.
pub fn without_device(set: &RuleSet) -> Findings {
    let is_watchable = |counter: &Counter| !counter.origin.is_pattern && !counter.is_optional;
    match selection_of(&set.counters) {
        Ok(selection) if !selection.needs_device() && set.counters.iter().all(is_watchable) => {
            Findings { facts: Vec::new(), ..on_device(set, "").unwrap_or_default() }
        }
        _ => Findings::default(),
    }
}

/// Fails if the device cannot be opened, or lacks a counter.
pub fn on_device(set: &RuleSet, device: &str) -> Result<Findings> {
    let mut findings = Findings::default();
    let selection = selection_of(&set.counters)?;
    if selection.is_hardware() || set.counters.iter().any(waits_for_firmware) {
        // There is no cache to watch, and these must not be read many times as often as a run would.
        findings.facts.push(format!("cost: {}", cost::measure(set, &selection, device)?));
        return Ok(findings);
    }
    let mut period = LOOK_EVERY / 2;
    let ids = set.counters.iter().map(|counter| counter.id.as_str());
    let interface_cost = discover::read_cost(device, ids, set.period_ns);
    if let Some(cost) = &interface_cost {
        period = period.max(cost.read * READS_IN_A_PERIOD);
        match cost.warning() {
            Some(warning) => findings.warnings.push(warning),
            None => findings.facts.push(format!("cost: {cost}")),
        }
    }
    let is_of_interface =
        |counter: &Counter| CounterId::parse(&counter.id).is_ok_and(|id| id.is_of_interface());
    if !set.counters.iter().all(is_of_interface) {
        findings.facts.push(format!("cost: {}", cost::measure(set, &selection, device)?));
    }
    let engine = start_without_rules(set, device, period.as_nanos() as u64)?;
    for (column, watch) in watch(&engine, set).iter().enumerate() {
        if let Some(refresh) = watch.refresh().filter(|&refresh| refresh > period * 2) {
            findings.refresh_times.insert(column, refresh);
        }
        findings.warnings.extend(warning_if_stuck(&set.counters[column], watch));
    }
    Ok(findings)
}

fn waits_for_firmware(counter: &Counter) -> bool {
    CounterId::parse(&counter.id).is_ok_and(|id| id.source().may_be_lacking())
        || counter.id.starts_with("sysfs:")
}

fn column_of(counter: &Counter) -> Column<'_> {
    Column { id: &counter.id, is_total: counter.kind == Some(Kind::Counter), bits: counter.bits }
}

/// The warning for a running total that has stayed at the top of its bits.
fn warning_if_stuck(counter: &Counter, watch: &Watch) -> Option<String> {
    let column = column_of(counter);
    let value = watch.latest.filter(|_| column.is_total && watch.changed_at.is_empty())?;
    Treatment::of(column).is_top(value).then(|| Finding::Stuck(value).warning(&counter.name))
}

fn start_without_rules(set: &RuleSet, device: &str, period_ns: u64) -> Result<Engine> {
    let counters_only = RuleSet { rules: Vec::new(), depth: 1, period_ns, ..set.clone() };
    Ok(Engine::builder(Config::from(counters_only)).poll_interval(LOOK_EVERY / 2).start_device(device)?)
}

/// Watches every counter, until each has had a value and enough is known of those that have a short window.
fn watch(engine: &Engine, set: &RuleSet) -> Vec<Watch> {
    let columns_at_risk = columns_with_short_windows(set);
    let mut watches = vec![Watch::default(); set.counters.len()];
    let started = Instant::now();
    while columns_at_risk.iter().any(|&column| watches[column].needs_more(started.elapsed()))
        || (watches.iter().any(|watch| watch.latest.is_none()) && started.elapsed() < IDLE_AFTER)
    {
        std::thread::sleep(LOOK_EVERY);
        for (watch, (_name, value)) in watches.iter_mut().zip(engine.handle().stats().latest) {
            watch.see(value);
        }
    }
    watches
}

/// The counters under a window that a driver's refresh could be longer than.
fn columns_with_short_windows(set: &RuleSet) -> Vec<usize> {
    let is_short = |window: u64| Duration::from_nanos(window.saturating_mul(set.period_ns)) < IDLE_AFTER;
    let conditions = set.rules.iter().flat_map(|rule| &rule.conditions);
    let at_risk = conditions.filter(|condition| condition.test.window().is_some_and(is_short));
    at_risk.map(|condition| condition.column).collect()
}

/// What has been seen of one counter.
#[derive(Clone, Default)]
struct Watch {
    /// Its value at the latest look, if it had one.
    latest: Option<u64>,
    changed_at: Vec<Instant>,
}

impl Watch {
    fn see(&mut self, value: Option<u64>) {
        if self.latest.is_some() && value != self.latest {
            self.changed_at.push(Instant::now());
        }
        self.latest = value;
    }

    fn needs_more(&self, watched_for: Duration) -> bool {
        if watched_for < IDLE_AFTER {
            self.changed_at.len() < ENOUGH_CHANGES
        } else {
            self.changed_at.len() == 1 && watched_for < LONGEST_WATCH
        }
    }

    /// The lower quartile of the pauses between changes. Sparse traffic has some short pauses, and a cache
    /// has none.
    fn refresh(&self) -> Option<Duration> {
        let mut pauses: Vec<Duration> = self.changed_at.windows(2).map(|pair| pair[1] - pair[0]).collect();
        pauses.sort_unstable();
        let lower_quartile = *pauses.get(pauses.len() / 4)?;
        if lower_quartile > SHORTEST_REFRESH { Some(lower_quartile) } else { None }
    }
}
