//! Reads the entries of `data-ids` that are worked out from two totals: one of the catalogue's, or any with a `per`.
//!
//! ```text
//! {"data_id": "derived:icmc_miss_share"}
//! {"name": "packet_size", "data_id": "netdev:rx_bytes", "per": "netdev:rx_packets"}
//! ```
//!
//! Only readings are stored, so each total becomes a column if it is none yet.

use traceback_rows::MAX_COUNTERS;

use super::context::Context;
use super::counters::{EXAMPLE_ID, canonical_unit, read_optional};
use super::findings::{Findings, shown};
use super::json::Object;
use super::periods;
use crate::{Counter, Derived, Kind, Quotient, RuleSet};

/// A derived counter whose totals have not been found among the columns yet.
pub(super) struct Unresolved {
    /// Where it stands in the file.
    path: String,
    /// Its name, ID and unit, and what a total that it adds as a column inherits.
    own: Counter,
    quotient: Quotient,
}

/// `counter`, which was read from `entry`, if it is a derived one.
pub(super) fn of_catalogue(entry: &Object, counter: &Counter) -> Option<Unresolved> {
    let quotient = counter.origin.quotient.clone()?;
    Some(Unresolved { path: entry.path("data_id"), own: counter.clone(), quotient })
}

/// Reads an entry that has a `per`.
pub(super) fn read_own(entry: &Object, findings: &mut Findings) -> Option<Unresolved> {
    let name = entry.require("name", "\"packet_size\"", findings).and_then(|name| name.name(findings));
    let unit = entry.get("unit").and_then(|unit| unit.name(findings));
    let period_ns = entry.get("period").and_then(|period| periods::read(&period, findings));
    let is_optional = read_optional(entry, findings);
    let dividend = entry.require("data_id", EXAMPLE_ID, findings).and_then(|id| id.id(findings));
    let divisor = entry.get("per").and_then(|id| id.id(findings));
    let unit = unit.map(|unit| canonical_unit(&unit).to_owned());
    Some(Unresolved {
        path: entry.path("data_id"),
        own: Counter { name: name?, unit, period_ns, is_optional, ..Counter::default() },
        quotient: Quotient { dividend: dividend?, divisor: divisor? },
    })
}

/// Finds each one's totals among `counters`, or adds them there.
pub(super) fn resolve(
    all: Vec<Unresolved>,
    counters: &mut Vec<Counter>,
    context: Context,
    findings: &mut Findings,
) -> Vec<Derived> {
    let mut derived = Vec::new();
    for Unresolved { path, own, quotient } in all {
        let mut find = |typed: &str| {
            let found = column_for(typed, &own, counters, context);
            found.inspect_err(|what| findings.fault(&path, format!("\"{}\" {what}", shown(typed)))).ok()
        };
        let (Some(column), Some(per)) = (find(&quotient.dividend), find(&quotient.divisor)) else { continue };
        let units_cancel = counters[column].unit == counters[per].unit;
        let unit = match own.unit {
            Some(unit) if unit != "percent" => Some(unit),
            None if !units_cancel => counters[column].unit.clone(),
            _ => Some(Derived::SHARE_UNIT.to_owned()),
        };
        derived.push(Derived { name: own.name, id: own.id, column, per, unit });
    }
    derived
}

/// The index of the total that `typed` names, for the derived counter `own`.
fn column_for(
    typed: &str,
    own: &Counter,
    counters: &mut Vec<Counter>,
    context: Context,
) -> Result<usize, String> {
    let index = match counters.iter().position(|counter| counter.name == typed) {
        Some(index) => index,
        None => {
            let known = (context.resolve)(typed)?;
            counters.iter().position(|counter| counter.id == known.id).unwrap_or_else(|| {
                counters.push(Counter {
                    name: if known.name.is_empty() { known.id.clone() } else { known.name },
                    period_ns: own.period_ns,
                    is_period_stated: own.period_ns.is_some(),
                    is_optional: own.is_optional,
                    ..known
                });
                counters.len() - 1
            })
        }
    };
    let total = &counters[index];
    if total.kind == Some(Kind::Gauge) || total.origin.is_pattern {
        return Err("is not one running total, which a derived counter needs".to_owned());
    }
    if index >= MAX_COUNTERS {
        return Err(format!("would be one column too many; the most is {MAX_COUNTERS}"));
    }
    Ok(index)
}

/// Two rises can be divided only if they were read together.
pub(super) fn check_tracks(set: &RuleSet, findings: &mut Findings) {
    for derived in &set.derived {
        if let Some(fault) = fault_of_quotient(set, derived.column, derived.per) {
            findings.fault(&format!("data-ids (column \"{}\")", derived.name), fault);
        }
    }
}

/// Why `column` cannot be divided by `per`, if it cannot.
pub(super) fn fault_of_quotient(set: &RuleSet, column: usize, per: usize) -> Option<String> {
    if set.track_of(column) == set.track_of(per) {
        return None;
    }
    let (name, divisor) = (&set.counters[column].name, &set.counters[per].name);
    Some(format!(
        "{name} and {divisor} are not read together, so they have no ratio; use one source and period"
    ))
}
