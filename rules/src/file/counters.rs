//! Reads the columns of a rules file: its `data-ids`, or those that the caller supplies in their place.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use traceback_rows::MAX_COUNTERS;

use super::context::{Context, SuppliedColumn};
use super::findings::{Findings, shown};
use super::json::{Field, Object, check_name};
use super::{derived, periods};
use crate::{Counter, Derived, Kind};

const COUNTER_KEYS: [&str; 8] = ["name", "data_id", "kind", "unit", "bits", "period", "optional", "per"];
/// The widths that a column may state.
const BITS: RangeInclusive<u64> = 8..=64;
/// The value that a message offers for a missing ID.
pub(super) const EXAMPLE_ID: &str = "\"0x1020000100000000\"";
/// How messages name the columns that the caller supplies.
const SUPPLIED: &str = "--data-ids";
const NO_COUNTERS: &str = "no counters; list them, for example \
    \"data-ids\": [{\"name\": \"rx\", \"data_id\": \"netdev:rx_bytes\"}]";

/// What `data-ids` declares, as far as that could be read.
#[derive(Default)]
pub(super) struct Declared {
    pub counters: Vec<Counter>,
    pub derived: Vec<Derived>,
}

pub(super) fn read(top: &Object, context: Context, findings: &mut Findings) -> Declared {
    let listed = match top.get("data-ids") {
        Some(list) => list.list(MAX_COUNTERS, "counters", findings),
        None => Some(Vec::new()),
    };
    let Some(fields) = listed else { return Declared::default() };
    let mut counters = if fields.is_empty() { read_supplied(context, findings) } else { Vec::new() };
    let mut quotients = Vec::new();
    for field in &fields {
        let Some(entry) = field.object(&COUNTER_KEYS, findings) else { continue };
        if entry.has("per") {
            quotients.extend(derived::read_own(&entry, findings));
        } else if let Some(counter) = read_listed(&entry, context, findings) {
            match derived::of_catalogue(&entry, &counter) {
                Some(quotient) => quotients.push(quotient),
                None => counters.push(counter),
            }
        }
    }
    // These come last, because they may name columns that are declared after them.
    let derived = derived::resolve(quotients, &mut counters, context, findings);
    warn_of_shared_names(&counters, findings);
    Declared { counters, derived }
}

/// Reads one entry of `data-ids`. What the entry states overrides what the catalogue knows.
fn read_listed(entry: &Object, context: Context, findings: &mut Findings) -> Option<Counter> {
    let faults_before = findings.faults.len();
    let name = entry.get("name").map(|name| name.name(findings).unwrap_or_default());
    let kind = entry.get("kind").and_then(|kind| read_kind(&kind, findings));
    let unit = entry.get("unit").and_then(|unit| unit.name(findings));
    let bits = entry.get("bits").and_then(|bits| read_bits(&bits, findings));
    let period_ns = entry.get("period").and_then(|period| periods::read(&period, findings));
    let is_optional = read_optional(entry, findings);
    let id_field = entry.require("data_id", EXAMPLE_ID, findings)?;
    let id = id_field.id(findings)?;
    let known = id_field.accept((context.resolve)(&id), findings)?;
    if known.name.is_empty() {
        entry.require("name", "\"rx_bytes\"", findings);
    }
    // A column with a faulty part is left out, or its rules would be blamed for what stands in for that part.
    if findings.faults.len() > faults_before {
        return None;
    }
    Some(Counter {
        name: name.unwrap_or(known.name),
        id: known.id,
        kind: kind.or(known.kind),
        unit: unit.map(|unit| canonical_unit(&unit).to_owned()).or(known.unit),
        bits,
        period_ns,
        is_period_stated: period_ns.is_some(),
        is_optional,
        origin: known.origin,
    })
}

pub(super) fn read_optional(entry: &Object, findings: &mut Findings) -> bool {
    let Some(field) = entry.get("optional") else { return false };
    match field.keyword().as_str() {
        "true" | "yes" => true,
        "false" | "no" => false,
        _ => field.refuse("is neither true nor false", findings).unwrap_or(false),
    }
}

fn read_kind(field: &Field, findings: &mut Findings) -> Option<Kind> {
    match field.keyword().as_str() {
        "counter" => Some(Kind::Counter),
        "gauge" => Some(Kind::Gauge),
        _ => field.refuse("is not a kind; use \"counter\" or \"gauge\"", findings),
    }
}

fn read_bits(field: &Field, findings: &mut Findings) -> Option<u32> {
    match field.accept(field.whole(), findings)? {
        bits if BITS.contains(&bits) => Some(bits as u32),
        _ => field.refuse("is not a counter's width; use 8 to 64, such as 32", findings),
    }
}

/// One spelling for the units that thresholds and views convert.
pub(super) fn canonical_unit(unit: &str) -> &str {
    match unit.trim().to_lowercase().as_str() {
        "byte" | "bytes" | "octets" => "bytes",
        "packet" | "packets" => "packets",
        "ns" | "nanoseconds" => "ns",
        "us" | "µs" | "microseconds" => "us",
        "%" | "percent" => "percent",
        _ => unit.trim(),
    }
}

/// Asks the caller for the columns of a file that lists none.
fn read_supplied(context: Context, findings: &mut Findings) -> Vec<Counter> {
    let Some(supply) = context.options.columns else {
        findings.fault("data-ids", NO_COUNTERS);
        return Vec::new();
    };
    let columns = match supply() {
        Ok(columns) => columns,
        Err(fault) => {
            findings.fault(SUPPLIED, fault);
            return Vec::new();
        }
    };
    if !(1..=MAX_COUNTERS).contains(&columns.len()) {
        findings.fault(SUPPLIED, format!("has {} counters; it needs 1 to {MAX_COUNTERS}", columns.len()));
        return Vec::new();
    }
    let mut counters = Vec::new();
    for SuppliedColumn { name, id } in &columns {
        match supplied_counter(name, id, context) {
            Ok(counter) => counters.push(counter),
            Err(fault) => findings.fault(SUPPLIED, fault),
        }
    }
    counters
}

fn supplied_counter(name: &str, id: &str, context: Context) -> Result<Counter, String> {
    let known = (context.resolve)(id.trim()).map_err(|what| format!("\"{}\" {what}", shown(id)))?;
    let name = check_name(name).map_err(|what| format!("\"{}\" {what}", shown(name)))?;
    Ok(Counter { name, ..known })
}

fn warn_of_shared_names(counters: &[Counter], findings: &mut Findings) {
    let mut names = HashSet::new();
    for Counter { name, .. } in counters {
        let is_new = names.insert(name);
        if !is_new {
            findings.warn("data-ids", format!("more than one column is named \"{name}\""));
        }
    }
}
