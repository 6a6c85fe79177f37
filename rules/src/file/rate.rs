//! Thresholds written as rates, such as `80Gbit/s`, as a rise over a window.

use super::decimal::Decimal;
use crate::{Counter, Kind};

const CHOICES: &str = "write a rate as \"80Gbit/s\", \"1.5GB/s\", \"5000/s\" or, for a time counter, \"50%\"";

/// Splits `80 Gbit/s` into number and unit. `None` if the text has no unit.
pub(super) fn split(text: &str) -> Option<(Decimal, &str)> {
    // No number needs more room than this, and it bounds the search.
    let mut ends = (1..=text.len().min(64)).rev().filter(|&end| text.is_char_boundary(end));
    let (number, unit) =
        ends.find_map(|end| Some((Decimal::parse(&text[..end]).ok()?, text[end..].trim())))?;
    unit.starts_with(|first: char| first.is_alphabetic() || "/%".contains(first)).then_some((number, unit))
}

/// The rise of `counter` over `window_ns` at this rate.
pub(super) fn rise(
    number: Decimal,
    unit: &str,
    counter: &Counter,
    window_ns: u128,
    round_up: bool,
) -> Result<u64, String> {
    if counter.kind == Some(Kind::Gauge) {
        return Err(format!("is a rate, but {} is a gauge; use a plain number", counter.name));
    }
    let (times, over) = counts_per_second(unit, counter)?;
    let times = times.saturating_mul(window_ns);
    number.shifted(-9).times(times, over, round_up).map_err(|fault| fault.fix().to_owned())
}

/// One `unit` in the counter's own counts a second, as a fraction.
fn counts_per_second(unit: &str, counter: &Counter) -> Result<(u128, u128), String> {
    let counted = counter.unit.as_deref();
    let misfit = |wanted: &str| match counted {
        Some(counted) => format!("is in {wanted}, but {} counts {counted}; use \"N/s\"", counter.name),
        None => format!(
            "is in {wanted}, but the unit of {} is not known; state \"unit\" on that column, or use \"N/s\"",
            counter.name
        ),
    };
    if unit == "%" {
        return match counted {
            Some("ns") => Ok((10_000_000, 1)),
            Some("us") => Ok((10_000, 1)),
            _ => Err(misfit("percent of the time")),
        };
    }
    let unit: String = unit.split_whitespace().collect();
    let lower = unit.to_ascii_lowercase();
    let stem = ["/s", "/sec", "ps"].iter().find_map(|suffix| lower.strip_suffix(suffix));
    let stem = stem.ok_or_else(|| format!("has an unknown unit; {CHOICES}"))?;
    let own = counted.map(str::to_ascii_lowercase);
    let prefixes = [
        ("", 1),
        ("ki", 1 << 10),
        ("mi", 1 << 20),
        ("gi", 1 << 30),
        ("ti", 1 << 40),
        ("k", 1_000),
        ("m", 1_000_000),
        ("g", 1_000_000_000),
        ("t", 1_000_000_000_000),
    ];
    for (prefix, size) in prefixes {
        let (wanted, over) = match stem.strip_prefix(prefix) {
            Some("") => return Ok((size, 1)),
            Some("bit" | "bits") => ("bytes", 8),
            Some("byte" | "bytes") => ("bytes", 1),
            Some("b") if unit.contains('B') && unit != lower.to_ascii_uppercase() => ("bytes", 1),
            Some("b") if !unit.contains('B') && (unit != lower || lower.ends_with("ps")) => ("bytes", 8),
            Some("b") => return Err("could mean bits or bytes; write it as Gbit/s or GB/s".to_owned()),
            Some("p" | "packets" | "pkt" | "pkts") => ("packets", 1),
            Some(word) if own.as_deref() == Some(word) => return Ok((size, 1)),
            _ => continue,
        };
        return if counted == Some(wanted) { Ok((size, over)) } else { Err(misfit(wanted)) };
    }
    Err(format!("has an unknown unit; {CHOICES}"))
}
