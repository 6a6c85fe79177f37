//! Finds rules and conditions that are valid, and yet cannot do what was meant.

use std::time::Duration;

use traceback_rules::{Condition, Kind, Rule, RuleSet, Test, words};

use crate::mended::IMPOSSIBLE_BYTES_A_SECOND;

/// What is wrong with the condition, if anything. `refresh` is how often its counter was seen to change.
pub fn doubt(set: &RuleSet, condition: &Condition, refresh: Option<Duration>) -> Option<String> {
    doubt_of_threshold(set, condition).or_else(|| doubt_of_window(set, condition, refresh?))
}

/// Finds a rule that begins so long after its first match that the history has lost that sample.
pub fn doubt_of_onset(set: &RuleSet, rule: &Rule) -> Option<String> {
    let history = 2 * set.depth;
    if rule.begin_after <= history {
        return None;
    }
    Some(format!(
        "its begin_after of {} is longer than the history of {}, so the onset would not be in the capture; \
         shorten it, or raise sample_history_depth to {} or more",
        set.span(rule.begin_after),
        set.span(history),
        rule.begin_after.div_ceil(2)
    ))
}

/// Finds a comparison whose verdict hardly depends on the data.
fn doubt_of_threshold(set: &RuleSet, condition: &Condition) -> Option<String> {
    let name = &set.counters[condition.column].name;
    let is_total = is_total(set, condition);
    let is_zero = condition.threshold == 0;
    let is_out_of_reach = is_out_of_reach(set, condition);
    let doubt = match condition.test {
        Test::Above | Test::Below if is_total => format!(
            "{name} is a cumulative counter, so once past the threshold it stays there; use dt_gt, dt_lt or inc_gt"
        ),
        Test::Changed if is_total => {
            format!("{name} is a cumulative counter; for one that should not rise, use inc_gt")
        }
        Test::Step if is_zero => "inc_gt with a threshold of 0 always matches; use 1 or more".to_owned(),
        Test::Below | Test::RiseBelow { .. } if is_out_of_reach => {
            format!("{name} cannot reach this threshold, so it always matches")
        }
        Test::Above | Test::RiseAbove { .. } if is_out_of_reach => {
            format!("{name} cannot pass this threshold, so it never matches")
        }
        Test::Below if is_zero => "no value is below 0, so it never matches".to_owned(),
        Test::RiseBelow { .. } if is_zero && is_total => {
            format!("it matches only when {name} is reset; for \"does not rise\", use a threshold of 1")
        }
        Test::RatioAbove { per, .. } if per == condition.column => {
            "a counter per itself is always 1".to_owned()
        }
        _ => return None,
    };
    Some(doubt)
}

/// Finds a window that fits between two changes of its counter.
fn doubt_of_window(set: &RuleSet, condition: &Condition, refresh: Duration) -> Option<String> {
    let window_ns = window_ns(set, condition)?;
    let refresh_ns = refresh.as_nanos() as f64;
    if window_ns >= refresh_ns {
        return None;
    }
    Some(format!(
        "its window of {} is shorter than the refresh of {}, which changes only about every {}; it will \
         see zeros and then a spike, so lengthen the window",
        words::duration(window_ns),
        set.counters[condition.column].name,
        words::duration(refresh_ns)
    ))
}

/// Whether the threshold is the largest number there is, or more bytes a second than any port carries.
fn is_out_of_reach(set: &RuleSet, condition: &Condition) -> bool {
    if condition.threshold == u64::MAX {
        return true;
    }
    let Some(window_ns) = window_ns(set, condition) else { return false };
    let counts_bytes = set.counters[condition.column].unit.as_deref() == Some("bytes");
    let per_second = condition.threshold as f64 * 1e9 / window_ns;
    counts_bytes && is_total(set, condition) && per_second > IMPOSSIBLE_BYTES_A_SECOND
}

fn is_total(set: &RuleSet, condition: &Condition) -> bool {
    set.counters[condition.column].kind == Some(Kind::Counter)
}

fn window_ns(set: &RuleSet, condition: &Condition) -> Option<f64> {
    Some(condition.test.window()? as f64 * set.period_ns as f64)
}
