//! Describes counters and rules in the terms of the files' header.

use traceback_eventlog::{ConditionInfo, CounterInfo, DerivedInfo, Header, RuleInfo};
use traceback_rules::{Condition, Counter, Derived, Kind, Rule, RuleSet, Test};

/// The largest header. It must fit in one record of the recording, which holds 16 MiB.
pub(super) const MAX_HEADER_BYTES: u64 = 15 << 20;

/// The parts of a header that the columns decide, and those of this host and of the run's start.
pub(super) fn header(set: &RuleSet, started_ns: u64) -> Header {
    Header {
        run: format!("{started_ns:x}-{:x}", std::process::id()),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        started_ns,
        period_ns: set.period_ns,
        depth: set.depth,
        counters: set.counters.iter().map(counter_info).collect(),
        derived: set.derived.iter().map(derived_info).collect(),

        ..Header::default()
    }
}

fn counter_info(counter: &Counter) -> CounterInfo {
    CounterInfo {
        name: counter.name.clone(),
        id: counter.id.clone(),
        gauge: counter.kind.map(|kind| kind == Kind::Gauge),
        unit: counter.unit.clone(),
    }
}

fn derived_info(derived: &Derived) -> DerivedInfo {
    let Derived { name, id, column, per, unit } = derived.clone();
    DerivedInfo { name, id, counter: column, per, unit }
}

/// A rule that is in force from reload number `since`, or from the start if that is 0.
pub(super) fn rule_info(rule: &Rule, since: u32) -> RuleInfo {
    RuleInfo {
        name: rule.name.clone(),
        conditions: rule.conditions.iter().map(condition_info).collect(),
        begin_after: rule.begin_after,
        end_after: rule.end_after,
        cooldown: rule.cooldown,
        since,
        elsewhere: rule.awaited().iter().map(|awaited| awaited.words.clone()).collect(),
        ..RuleInfo::default()
    }
}

fn condition_info(condition: &Condition) -> ConditionInfo {
    let mut info = ConditionInfo {
        counter: condition.column,
        comparison: condition.test.log_name().to_owned(),
        threshold: condition.threshold_text(),
        window: condition.test.window(),
        is_rate: condition.rate.is_some(),
        ..ConditionInfo::default()
    };
    if let Test::RatioAbove { per, min_per, .. } = condition.test {
        info.per = Some(per);
        info.min_per = Some(min_per);
    }
    info
}

/// The size of a header as the recording stores it.
pub(super) fn header_bytes(header: &Header) -> u64 {
    serde_json::to_vec(header).map_or(0, |json| json.len() as u64)
}
