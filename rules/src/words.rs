//! Rules and quantities in plain words and real units.

use crate::{Condition, Counter, Kind, Rule, RuleSet, Test};

/// `value` to three significant digits, without an exponent or trailing zeros.
pub fn digits(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return "0".to_owned();
    }
    let places = (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// `value` scaled to under 1000, and the SI prefix that goes with it.
fn scaled(mut value: f64) -> (String, &'static str) {
    for prefix in ["", "k", "M", "G", "T", "P"] {
        if value.abs() < 999.5 {
            return (digits(value), prefix);
        }
        value /= 1000.0;
    }
    (digits(value), "E")
}

/// A length of time, such as `3.2 ms`.
pub fn duration(ns: f64) -> String {
    let units = [
        (7200e9, 3600e9, "h"),
        (120e9, 60e9, "min"),
        (999.5e6, 1e9, "s"),
        (999.5e3, 1e6, "ms"),
        (999.5, 1e3, "us"),
    ];
    match units.into_iter().find(|&(least, ..)| ns.abs() >= least) {
        Some((_, size, name)) => format!("{} {name}", digits(ns / size)),
        None => format!("{} ns", digits(ns)),
    }
}

/// A level or an amount of `unit`, such as `1.5 MB`.
pub fn amount(value: f64, unit: Option<&str>) -> String {
    let (number, prefix) = scaled(value);
    match unit {
        Some("ns") => duration(value),
        Some("us") => duration(value * 1e3),
        Some("bytes") => format!("{number} {prefix}B"),
        Some("percent") => format!("{}%", digits(value)),
        Some(unit) => format!("{number}{prefix} {unit}"),
        None => format!("{number}{prefix}"),
    }
}

/// The rate of a counter of `unit`: bits for bytes, and a share of the time for time.
pub fn rate(per_second: f64, unit: Option<&str>) -> String {
    match unit {
        Some("bytes") => {
            let (number, prefix) = scaled(per_second * 8.0);
            format!("{number} {prefix}bit/s")
        }
        // A sum of latencies passes 100%, and is no share of anything.
        Some("ns") if per_second > 1.5e9 => format!("{} s/s", digits(per_second / 1e9)),
        Some("ns") => format!("{}%", digits(per_second / 1e7)),
        Some("us") => format!("{}%", digits(per_second / 1e4)),
        _ => format!("{}/s", amount(per_second, unit)),
    }
}

/// The nearest of `known` to a misspelt `word`.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(80).flat_map(char::to_lowercase).collect();
    known.into_iter().min_by_key(|candidate| strsim::osa_distance(&word, &candidate.to_lowercase()))
}

impl RuleSet {
    /// How long `samples` periods take.
    pub fn span(&self, samples: u64) -> String {
        duration(samples as f64 * self.period_ns as f64)
    }

    /// Says when `rule` begins and ends an event.
    pub fn describe(&self, rule: &Rule) -> String {
        let conditions: Vec<String> = rule.conditions.iter().map(|c| self.describe_condition(c)).collect();
        let mut text = format!("begins when {}", conditions.join(" and "));
        if rule.begin_after > 1 {
            text += &format!(", for {} on end", self.span(rule.begin_after));
        }
        text += &match rule.end_after {
            0 => String::new(),
            1 => "; ends on the first miss".to_owned(),
            run => format!("; ends after {} without a match", self.span(run)),
        };
        if rule.cooldown > 0 {
            text += &format!("; then rests for {}", self.span(rule.cooldown));
        }
        text
    }

    fn describe_condition(&self, condition: &Condition) -> String {
        let Some(Counter { name, unit, kind, .. }) = self.counters.get(condition.column) else {
            return String::new();
        };
        let (unit, threshold) = (unit.as_deref(), condition.threshold as f64);
        let rises = |window: u64, pace: &str, size: &str| {
            let over = self.span(window);
            if *kind == Some(Kind::Gauge) {
                return format!("{name} rises by {size} than {} over {over}", amount(threshold, unit));
            }
            if (pace, condition.threshold) == ("faster", 0) {
                return format!("{name} rises at all over {over}");
            }
            let per_second = threshold * 1e9 / (window as f64 * self.period_ns as f64);
            format!("{name} rises {pace} than {} over {over}", rate(per_second, unit))
        };
        match condition.test {
            Test::Above => format!("{name} is above {}", amount(threshold, unit)),
            Test::Below => format!("{name} is below {}", amount(threshold, unit)),
            Test::Step => format!("{name} has risen by {} or more", amount(threshold, unit)),
            Test::RiseAbove { window } => rises(window, "faster", "more"),
            Test::RiseBelow { window } => rises(window, "slower", "less"),
            Test::RatioAbove { window, per, .. } => format!(
                "{name} per {} is above {} over {}",
                self.counters.get(per).map_or("", |counter| &counter.name),
                condition.threshold_text(),
                self.span(window)
            ),
        }
    }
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
}
