//! The rules in the outputs' terms.

use traceback_eventlog::{ConditionInfo, CounterInfo, Header, RuleInfo};
use traceback_rules::{Condition, Counter, Kind, Rule, RuleSet, Test};

/// The parts of a header that the rules decide, and those of this host and moment.
pub(crate) fn header(set: &RuleSet) -> Header {
    let counter = |counter: &Counter| CounterInfo {
        name: counter.name.clone(),
        id: counter.id.clone(),
        gauge: counter.kind.map(|kind| kind == Kind::Gauge),
        unit: counter.unit.clone(),
    };
    let started_ns = crate::now_ns();
    Header {
        run: format!("{started_ns:x}-{:x}", std::process::id()),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        started_ns,
        period_ns: set.period_ns,
        depth: set.depth,
        counters: set.counters.iter().map(counter).collect(),
        rules: set.rules.iter().map(|rule| rule_info(rule, 0)).collect(),
        ..Header::default()
    }
}

pub(crate) fn rule_info(rule: &Rule, since: u32) -> RuleInfo {
    let condition = |condition: &Condition| ConditionInfo {
        counter: condition.column,
        comparison: condition.test.log_name().to_owned(),
        threshold: condition.threshold_text(),
        window: condition.test.window(),
        per: if let Test::RatioAbove { per, .. } = condition.test { Some(per) } else { None },
    };
    RuleInfo {
        name: rule.name.clone(),
        conditions: rule.conditions.iter().map(condition).collect(),
        begin_after: rule.begin_after,
        end_after: rule.end_after,
        cooldown: rule.cooldown,
        since,
        until: None,
    }
}

/// The size of a header as JSON.
pub(crate) fn header_bytes(header: &Header) -> u64 {
    serde_json::to_vec(header).map_or(0, |json| json.len() as u64)
}

/// A record of the recording holds 16 MiB.
pub(crate) const MAX_HEADER_BYTES: u64 = 15 << 20;
