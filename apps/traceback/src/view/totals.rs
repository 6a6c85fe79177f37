//! How much each running total counted during an event, in the words that `show` and the report share.

use traceback_read::{Analysis, Count, Event, Levels};
use traceback_rules::words;

/// An amount of bytes or of time is also given in a larger unit from this size on.
const ROUNDED_FROM: u64 = 1000;

/// One total's line.
pub struct Total<'a> {
    pub name: &'a str,
    /// `70 packets`, `at least 3`, `unknown`.
    pub text: String,
    /// Whether it is known to have counted nothing, in the history too.
    pub is_zero: bool,
}

/// Says which stretch the counts are of.
pub fn heading(event: &Event, analysis: &Analysis) -> String {
    if event.is_span() {
        return "Totals".to_owned();
    }
    let start = if event.rule().is_manual() { "the trigger" } else { "the rise that tripped the rule" };
    let end = if event.end_sample().is_some() { "the end" } else { "the last sample" };
    format!("Totals, from {start} to {end} ({})", event.run().span_text(analysis.counted_ns()))
}

/// A line for each counter that is no gauge, in the run's order.
pub fn lines(analysis: &Analysis) -> Vec<Total<'_>> {
    analysis.levels().iter().filter(|levels| !levels.counter.is_gauge()).map(Total::of).collect()
}

impl<'a> Total<'a> {
    pub fn of(levels: &'a Levels) -> Self {
        let unit = levels.counter.unit();
        let mut text = match levels.count {
            Some(Count { rise, is_exact: true, .. }) => exactly(rise, unit),
            Some(Count { rise, .. }) if rise > 0 => format!("at least {}", exactly(rise, unit)),
            _ => "unknown".to_owned(),
        };
        if let Some(Count { gathered: gathered @ 1.., .. }) = levels.count {
            text +=
                &format!(", of which {} came earlier, since the rule's last match", exactly(gathered, unit));
        }
        let mut is_zero = levels.count.is_some_and(|count| count.is_exact && count.rise == 0);
        // A cause comes before its symptom, so a count of 0 alone could clear the very counter that is to blame.
        if let Some(Count { rise: 0, earlier: earlier @ 1.., .. }) = levels.count {
            text += &format!(", but {} in the history before", exactly(earlier, unit));
            is_zero = false;
        }
        Self { name: levels.counter.name(), text, is_zero }
    }
}

/// An amount with all its digits.
fn exactly(amount: u64, unit: Option<&str>) -> String {
    match unit {
        None => amount.to_string(),
        Some(unit) if amount == 1 => format!("1 {}", words::singular(unit)),
        Some(name @ ("bytes" | "ns" | "us")) if amount >= ROUNDED_FROM => {
            format!("{amount} {name} ({})", words::amount(amount as f64, unit))
        }
        Some(unit) => format!("{amount} {unit}"),
    }
}
