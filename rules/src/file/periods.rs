//! Reads the period of a column, and gives the others their sources' defaults.

use super::MAX_PERIOD_NS;
use super::context::Options;
use super::decimal::Decimal;
use super::findings::Findings;
use super::json::Field;
use crate::{Counter, Pace};

/// Reads a duration such as `"100ms"`. A bare number is refused, since elsewhere that counts samples.
pub(super) fn read(field: &Field, findings: &mut Findings) -> Option<u64> {
    let text = field.text().trim().to_lowercase();
    if Decimal::parse(&text).is_ok() {
        return field.refuse("has no unit; write a duration such as \"100ms\"", findings);
    }
    let Ok(period) = humantime::parse_duration(&text) else {
        return field.refuse("is not a duration; write one such as \"100ms\"", findings);
    };
    match u64::try_from(period.as_nanos()) {
        Ok(period_ns @ 1..=MAX_PERIOD_NS) => Some(period_ns),
        _ => field.refuse("is out of range; a period is from 1 ns to one hour", findings),
    }
}

/// Gives every column its period. `in_file` is the one that the file states, and `in_force` the one that its
/// hardware counters have: the same, unless the caller has replaced it. A faulty one is `None`.
pub(super) fn settle(
    counters: &mut [Counter],
    in_file: Option<u64>,
    in_force: Option<u64>,
    options: Options,
    findings: &mut Findings,
) {
    let (Some(in_file), Some(in_force)) = (in_file, in_force) else { return };
    let has_hardware = counters.iter().any(|counter| counter.origin.pace == Pace::OfHardware);
    for counter in counters {
        if counter.origin.pace == Pace::OfHardware
            && let Some(stated) = counter.period_ns.take()
            && stated != in_file
        {
            let what = "a card samples all its DOCA Diag counters together, every diag_sample_period_ns; remove \
                        this period";
            findings.fault(&format!("data-ids (column \"{}\")", counter.name), what);
        }
        let period_ns = match (counter.period_ns, options.period_of) {
            // Data has no more samples to give than it holds.
            (Some(stated), Some(_)) if options.period_ns.is_some() => Some(stated.max(in_force)),
            (Some(stated), _) => Some(stated),
            (None, Some(period_of)) => period_of(counter),
            (None, None) => {
                default_of(counter.origin.pace, has_hardware).map(|default| default.max(in_force))
            }
        };
        if options.period_of.is_some() {
            // Whoever takes these samples reads all sources together.
            counter.origin.reader = "";
            counter.origin.is_host_wide = false;
        }
        counter.period_ns = period_ns.filter(|&period_ns| period_ns != in_force);
    }
}

fn default_of(pace: Pace, has_hardware: bool) -> Option<u64> {
    match pace {
        Pace::Every(period_ns) => Some(period_ns),
        Pace::BesideHardware(period_ns) if has_hardware => Some(period_ns),
        Pace::BesideHardware(_) | Pace::OfFile | Pace::OfHardware => None,
    }
}
