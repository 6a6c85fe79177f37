//! Rules and quantities in plain words and real units.

use crate::{Condition, Counter, Derived, Kind, Rule, RuleSet, Test};

const NS_PER_US: f64 = 1e3;
const NS_PER_SECOND: f64 = 1e9;
const BITS_PER_BYTE: f64 = 8.0;
/// From here on three significant digits would read 1000, so the next prefix takes over.
const ROUNDS_TO_1000: f64 = 999.5;
const MAX_DECIMAL_PLACES: f64 = 12.0;
/// How the IDs of `pcie_link_latency_total_read_ns` and `..._packets` start. The rest names the link.
const READ_LATENCY_ID: &str = "0x1160000b";
const READS_ID: &str = "0x1160000c";
/// A counter of time that rises faster than this is a sum over several things, and no share of the time.
const LARGEST_SHARE: f64 = 1.5;
/// Only so much of a misspelt word is compared, which bounds the work.
const MAX_COMPARED_CHARS: usize = 80;

struct TimeUnit {
    name: &'static str,
    ns: f64,
    /// The shortest time that is written in this unit.
    from_ns: f64,
}

/// The units above a nanosecond, largest first.
const TIME_UNITS: [TimeUnit; 5] = [
    TimeUnit { name: "h", ns: 3600e9, from_ns: 7200e9 },
    TimeUnit { name: "min", ns: 60e9, from_ns: 120e9 },
    TimeUnit { name: "s", ns: 1e9, from_ns: 999.5e6 },
    TimeUnit { name: "ms", ns: 1e6, from_ns: 999.5e3 },
    TimeUnit { name: "us", ns: 1e3, from_ns: 999.5 },
];

/// `value` to three significant digits, without an exponent or trailing zeros.
pub fn digits(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return "0".to_owned();
    }
    // A value from 1 to 10 takes two decimal places, and each power of ten above that takes one fewer.
    let power_of_ten = value.abs().log10().floor();
    let places = (2.0 - power_of_ten).clamp(0.0, MAX_DECIMAL_PLACES) as usize;
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// A number under 1000, and the SI prefix that goes with it.
struct Scaled {
    number: String,
    prefix: &'static str,
}

fn scaled(mut value: f64) -> Scaled {
    for prefix in ["", "k", "M", "G", "T", "P"] {
        if value.abs() < ROUNDS_TO_1000 {
            return Scaled { number: digits(value), prefix };
        }
        value /= 1000.0;
    }
    Scaled { number: digits(value), prefix: "E" }
}

/// A length of time, such as `3.2 ms`.
pub fn duration(ns: f64) -> String {
    match TIME_UNITS.iter().find(|unit| ns.abs() >= unit.from_ns) {
        Some(unit) => format!("{} {}", digits(ns / unit.ns), unit.name),
        None => format!("{} ns", digits(ns)),
    }
}

/// A length in data that has no times: `1 sample`, `40 samples`.
pub fn samples_text(samples: u64) -> String {
    format!("{samples} {}", if samples == 1 { "sample" } else { "samples" })
}

/// A level or an amount of `unit`, such as `1.5 MB`.
pub fn amount(value: f64, unit: Option<&str>) -> String {
    let Scaled { number, prefix } = scaled(value);
    match unit {
        Some("ns") => duration(value),
        Some("us") => duration(value * NS_PER_US),
        Some("bytes") => format!("{number} {prefix}B"),
        Some("percent") => format!("{}%", digits(value)),
        Some(Derived::SHARE_UNIT) => format!("{}%", digits(value / 1e4)),
        // These carry a prefix of their own, or take none.
        Some(unit @ ("Gbit/s" | "Mbit/s" | "MT/s" | "Celsius" | "mV" | "uA" | "uW" | "ms")) => {
            format!("{value:.0} {unit}")
        }
        Some(unit) if number == "1" && prefix.is_empty() => format!("1 {}", singular(unit)),
        Some(unit) => format!("{number}{prefix} {unit}"),
        None => format!("{number}{prefix}"),
    }
}

/// One of `unit`: `packet` for `packets`. A unit that the catalogue does not have stays as the user wrote it.
pub fn singular(unit: &str) -> &str {
    match unit {
        "misses" => "miss",
        "bytes" | "packets" | "discards" | "CQEs" | "events" | "requests" | "hits" | "errors" | "frames"
        | "drops" | "pauses" => unit.trim_end_matches('s'),
        _ => unit,
    }
}

/// If the counter with this ID sums the latencies of reads, the ID of the one that counts the same reads.
pub fn reads_behind(id: &str) -> Option<String> {
    let (start, link) = id.split_at_checked(READ_LATENCY_ID.len())?;
    start.eq_ignore_ascii_case(READ_LATENCY_ID).then(|| format!("{READS_ID}{link}"))
}

/// The [`rate`] of the counter with this ID.
///
/// A sum of latencies gains a second each second for every read that is under way, so its rate is the mean
/// number of those.
pub fn rate_of(id: &str, per_second: f64, unit: Option<&str>) -> String {
    if reads_behind(id).is_none() {
        return rate(per_second, unit);
    }
    let reads = digits(per_second / NS_PER_SECOND);
    format!("{reads} {} in flight", if reads == "1" { "read" } else { "reads" })
}

/// The rate of a counter of `unit`: bits for bytes, and a share of the time for time.
pub fn rate(per_second: f64, unit: Option<&str>) -> String {
    match unit {
        Some("bytes") => {
            let Scaled { number, prefix } = scaled(per_second * BITS_PER_BYTE);
            format!("{number} {prefix}bit/s")
        }
        Some("ns") => share_of_time(per_second / NS_PER_SECOND),
        Some("us") => share_of_time(per_second * NS_PER_US / NS_PER_SECOND),
        _ => format!("{}/s", amount(per_second, unit)),
    }
}

fn share_of_time(share: f64) -> String {
    if share > LARGEST_SHARE {
        format!("{}x the elapsed time", digits(share))
    } else {
        format!("{}%", digits(share * 100.0))
    }
}

/// The nearest of `known` to a misspelt `word`.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(MAX_COMPARED_CHARS).flat_map(char::to_lowercase).collect();
    known.into_iter().min_by_key(|candidate| strsim::osa_distance(&word, &candidate.to_lowercase()))
}

impl RuleSet {
    /// How long `samples` periods take.
    pub fn span(&self, samples: u64) -> String {
        duration(samples as f64 * self.period_ns as f64)
    }

    /// Says when `rule` begins and ends an event.
    pub fn describe(&self, rule: &Rule) -> String {
        Wording { set: self, has_times: true }.describe(rule)
    }

    /// Says what `condition` tests.
    pub(crate) fn describe_condition(&self, condition: &Condition) -> String {
        Wording { set: self, has_times: true }.describe_condition(condition)
    }

    /// Says the same for data with no times: in samples and counts, with no durations or rates.
    pub fn describe_in_samples(&self, rule: &Rule) -> String {
        Wording { set: self, has_times: false }.describe(rule)
    }
}

/// Puts the rules of one set into words.
struct Wording<'a> {
    set: &'a RuleSet,
    has_times: bool,
}

impl Wording<'_> {
    fn length(&self, samples: u64, period_ns: u64) -> String {
        if self.has_times { duration(samples as f64 * period_ns as f64) } else { samples_text(samples) }
    }

    fn describe(&self, rule: &Rule) -> String {
        let period_ns = self.set.period_of_rule(rule);
        let mut conditions: Vec<String> =
            rule.conditions.iter().map(|condition| self.describe_condition(condition)).collect();
        conditions.extend(rule.awaited().iter().map(|awaited| awaited.words.clone()));
        let mut text = format!("begins when {}", conditions.join(" and "));
        if rule.begin_after > 1 {
            text += &format!(", for {} on end", self.length(rule.begin_after, period_ns));
        }
        if rule.end_after == 1 {
            text += "; ends on the first miss";
        } else if rule.end_after > 1 {
            text += &format!("; ends after {} without a match", self.length(rule.end_after, period_ns));
        }
        if rule.cooldown > 0 {
            text += &format!("; then rests for {}", self.length(rule.cooldown, period_ns));
        }
        text
    }

    fn describe_condition(&self, condition: &Condition) -> String {
        let Some(counter) = self.set.counters.get(condition.column) else { return String::new() };
        let name = &counter.name;
        let threshold = amount(condition.threshold as f64, counter.unit.as_deref());
        let is_gauge = counter.kind == Some(Kind::Gauge);
        let period_ns = self.set.period_of(condition.column);
        let pace = |window: u64| pace(counter, condition.threshold, window as f64 * period_ns as f64);
        let claim = match condition.test {
            Test::Above => format!("is above {threshold}"),
            Test::Below => format!("is below {threshold}"),
            Test::Changed => "changes".to_owned(),
            Test::Step => format!("has risen by {threshold} or more"),
            Test::RiseAbove { .. } if is_gauge => format!("rises by more than {threshold}"),
            Test::RiseBelow { .. } if is_gauge => format!("rises by less than {threshold}"),
            Test::RiseAbove { .. } if condition.threshold == 0 => "rises at all".to_owned(),
            Test::RiseAbove { .. } if !self.has_times => format!("rises by more than {threshold}"),
            Test::RiseBelow { .. } if !self.has_times => format!("rises by less than {threshold}"),
            Test::RiseAbove { window } => format!("rises faster than {}", pace(window)),
            Test::RiseBelow { window } => format!("rises slower than {}", pace(window)),
            Test::RatioAbove { per, min_per, .. } => {
                let divisor = self.set.counters.get(per).map_or("", |divisor| &divisor.name);
                let proviso = if min_per > 1 {
                    format!(" (if that rises by {min_per} or more)")
                } else {
                    String::new()
                };
                format!("per {divisor}{proviso} is above {}", condition.threshold_text())
            }
        };
        match condition.test.window() {
            Some(window) => format!("{name} {claim} over {}", self.length(window, period_ns)),
            None => format!("{name} {claim}"),
        }
    }
}

/// The rate at which `counter` gains `rise` in `window_ns`.
fn pace(counter: &Counter, rise: u64, window_ns: f64) -> String {
    rate_of(&counter.id, rise as f64 * NS_PER_SECOND / window_ns, counter.unit.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_as_people_write_them() {
        assert_eq!(rate(1_048_576.0, Some("bytes")), "8.39 Mbit/s");
        assert_eq!(rate(5000.0, Some("packets")), "5k packets/s");
        assert_eq!(rate(9e8, Some("ns")), "90%");
        assert_eq!(rate(0.0, None), "0/s");
        assert_eq!(duration(3_200_000.0), "3.2 ms");
        assert_eq!(duration(999_900.0), "1 ms");
        assert_eq!(duration(100_000.0), "100 us");
        assert_eq!(amount(-1500.0, Some("bytes")), "-1.5 kB");
    }

    #[test]
    fn one_of_a_unit_is_singular() {
        assert_eq!(amount(1.0, Some("packets")), "1 packet");
        assert_eq!(amount(1000.0, Some("packets")), "1k packets");
        assert_eq!(rate(1.0, Some("misses")), "1 miss/s");
        assert_eq!(amount(1.0, Some("ms")), "1 ms");
    }

    #[test]
    fn summed_time_is_no_share_of_the_time() {
        assert_eq!(rate_of("0x1160000b00100001", 82e9, Some("ns")), "82 reads in flight");
        assert_eq!(rate_of("0x1160000b00000000", 4e8, Some("ns")), "0.4 reads in flight");
        assert_eq!(rate_of("0x1160000500000000", 4e8, Some("ns")), "40%");
        assert_eq!(rate(3e6, Some("us")), "3x the elapsed time");
        assert_eq!(reads_behind("0x1160000B00100001").as_deref(), Some("0x1160000c00100001"));
    }
}
