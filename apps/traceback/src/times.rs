//! Points in time as users write them, in flags and in HTTP requests. Each becomes UTC, in nanoseconds since 1970.

use std::ops::Range;

use traceback_engine::now_ns;
use traceback_read::date_ns;

use crate::durations;

/// The years from 2001 to 2096, in seconds, in milliseconds and in microseconds.
const DATES_IN_S: Range<u64> = 1_000_000_000..4_000_000_000;
const DATES_IN_MS: Range<u64> = 1_000_000_000_000..4_000_000_000_000;
const DATES_IN_US: Range<u64> = 1_000_000_000_000_000..4_000_000_000_000_000;

/// The start of a span. A date alone is its midnight.
pub fn parse_since(text: &str) -> Result<u64, &'static str> {
    parse_time(text, "00:00:00")
}

/// The end of a span. A date alone includes its whole day.
pub fn parse_until(text: &str) -> Result<u64, &'static str> {
    let ns = parse_time(text, "23:59:59.999999999")?;
    // The list shows microseconds, and a time that is copied from it must find its own event.
    Ok(if ns.is_multiple_of(1000) && text.contains(':') { ns.saturating_add(999) } else { ns })
}

/// Parses a time into nanoseconds since 1970. A date alone stands for `time_of_day` on that date.
fn parse_time(text: &str, time_of_day: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    parse_number(text.trim_start_matches('@'))
        .or_else(|| date_ns(text))
        .or_else(|| date_ns(&format!("{text} {time_of_day}")))
        .or_else(|| parse_age(text))
        .ok_or(
            "write a time such as 2026-03-01T12:00:00Z or 2026-03-01T14:00:00+02:00, a date, or an age such as 10m",
        )
}

/// A count since 1970, which is in nanoseconds unless another unit makes it a date of this century. One with
/// a fraction is in seconds.
fn parse_number(text: &str) -> Option<u64> {
    let Ok(number) = text.parse::<u64>() else {
        text.parse::<f64>().ok()?;
        return durations::with_unit_or_seconds(text).ok()?.as_nanos().try_into().ok();
    };
    let unit_ns = match number {
        _ if DATES_IN_S.contains(&number) => 1_000_000_000,
        _ if DATES_IN_MS.contains(&number) => 1_000_000,
        _ if DATES_IN_US.contains(&number) => 1000,
        _ => 1,
    };
    Some(number * unit_ns)
}

fn parse_age(text: &str) -> Option<u64> {
    if text == "now" {
        return Some(now_ns());
    }
    let age = durations::or_zero(text.trim_end_matches("ago")).ok()?;
    Some(now_ns().saturating_sub(age.as_nanos().try_into().unwrap_or(u64::MAX)))
}

/// By how much the first or last sample of a span may lie inside it, with the span still held whole. A few samples are
/// lost now and then, and thinned ones are a step apart.
pub fn edge_slack_ns(period_ns: u64) -> u64 {
    const LEAST_SLACK_NS: u64 = 50_000_000;
    period_ns.saturating_mul(3).max(LEAST_SLACK_NS)
}
