//! A CSV's cells as numbers and times. Nothing that a spreadsheet has rounded is taken as exact.

use std::time::SystemTime;

const SECOND: u64 = 1_000_000_000;
const ROUNDED: &str = "has an exponent, so a spreadsheet has probably rounded it; save that column as text";
const DIGITS: &str = "write plain digits, with no sign, separator or unit";

/// `None` for a value that is missing.
pub fn value(cell: &str) -> Result<Option<u64>, String> {
    if let Ok(value) = cell.parse() {
        return Ok(Some(value));
    }
    if ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
    {
        return Ok(None);
    }
    // `12.0` is 12, but `12.000` may be twelve thousand.
    let whole = cell
        .split_once(['.', ','])
        .filter(|(_, zeros)| zeros.len() != 3 && zeros.bytes().all(|digit| digit == b'0'));
    whole
        .and_then(|(whole, _)| whole.parse().ok())
        .map(Some)
        .ok_or_else(|| not_a_number(cell, "is not a whole number"))
}

fn not_a_number(cell: &str, what: &str) -> String {
    let has_exponent = cell.contains(['e', 'E']) && cell.replace(',', ".").parse::<f64>().is_ok();
    if has_exponent { ROUNDED.to_owned() } else { format!("{what}; {DIGITS}") }
}

/// What a time column's numbers count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeUnit {
    /// So many nanoseconds each.
    Of(u64),
    /// `(seconds << 32) | nanoseconds`.
    Packed,
}

/// Nanoseconds, from a number in `unit` or from a UTC date and time.
pub fn time(cell: &str, unit: TimeUnit) -> Result<u64, String> {
    let too_late = || "is too far in the future".to_owned();
    if cell.contains(':') {
        let utc = cell.strip_suffix("+00:00").or(cell.strip_suffix(" UTC")).unwrap_or(cell).replace(',', ".");
        let time = humantime::parse_rfc3339_weak(&utc)
            .or(Err("is not a UTC time such as 2026-03-01T12:00:00.0001Z"))?;
        return time
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos()
            .try_into()
            .map_err(|_| too_late());
    }
    let (whole, fraction) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
    let whole = whole.parse::<u64>().ok().filter(|_| fraction.bytes().all(|digit| digit.is_ascii_digit()));
    let whole = whole.ok_or_else(|| not_a_number(cell, "is not a time"))?;
    match unit {
        TimeUnit::Packed => Ok((whole >> 32) * SECOND + (whole & 0xffff_ffff)),
        TimeUnit::Of(ns) => {
            let billionths: u64 = format!("{fraction:0<9.9}").parse().unwrap_or(0);
            whole
                .checked_mul(ns)
                .and_then(|whole| whole.checked_add(billionths * ns / SECOND))
                .ok_or_else(too_late)
        }
    }
}

/// A column's name, whatever its letter case and punctuation.
pub fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The unit that a column's name states, if that name is one of a time column.
pub fn time_column(name: &str) -> Option<Option<TimeUnit>> {
    let words = words(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (unit, words) = match words.split_last()? {
        (&"ns", words) => (Some(1), words),
        (&"us", words) => (Some(1000), words),
        (&"ms", words) => (Some(1_000_000), words),
        (&("s" | "sec" | "seconds"), words) => (Some(SECOND), words),
        _ => (None, &words[..]),
    };
    let is_time = ["timestamp", "time", "ts", "datetime", "sampletime", "sampletimeend"]
        .contains(&words.concat().as_str());
    is_time.then_some(unit.map(TimeUnit::Of))
}

/// The unit of a column that does not state one: that which gives the expected period, or else a date
/// in this century.
pub fn infer_unit(cells: &[&str], period_ns: Option<u64>) -> Option<TimeUnit> {
    let units = [
        TimeUnit::Of(1),
        TimeUnit::Of(1000),
        TimeUnit::Of(1_000_000),
        TimeUnit::Of(SECOND),
        TimeUnit::Packed,
    ];
    let this_century = 1_000_000_000 * SECOND..4_000_000_000 * SECOND;
    let is_a_date = |unit: &TimeUnit| {
        cells.first().is_some_and(|cell| time(cell, *unit).is_ok_and(|ns| this_century.contains(&ns)))
    };
    let gives_period = |unit: &TimeUnit| {
        let times: Option<Vec<u64>> = cells.iter().map(|cell| time(cell, *unit).ok()).collect();
        let step =
            times.and_then(|times| median(times.windows(2).map(|pair| pair[1].saturating_sub(pair[0]))));
        step.zip(period_ns).is_some_and(|(step, period)| (period / 2..=period * 2).contains(&step))
    };
    units.into_iter().find(is_a_date).or_else(|| units.into_iter().find(gives_period))
}

pub fn median(steps: impl Iterator<Item = u64>) -> Option<u64> {
    let mut steps: Vec<u64> = steps.collect();
    steps.sort_unstable();
    steps.get(steps.len().saturating_sub(1) / 2).copied()
}
