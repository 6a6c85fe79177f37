//! Translates between the columns of a rules file and the counters of a source.
//!
//! The rules know nothing of devices, and the sources nothing of rules. The engine and the program both need the two
//! joined, and that is no part of the engine's own API.

use traceback_diag_sampler::catalogue::{self, CounterId};
use traceback_diag_sampler::sources::DefaultPeriod;
use traceback_diag_sampler::{Column, Selection, SelectionError, inventory};
use traceback_rules::{Counter, Kind, Match, Origin, Pace, Quotient};

/// The column that `data_id` makes. An error continues a sentence that begins with the ID.
pub fn look_up(data_id: &str) -> Result<Counter, String> {
    let id = CounterId::parse(data_id)?;
    let known = catalogue::describe(data_id)?;
    let source = id.source();
    let pace = match source.default_period {
        _ if source.is_hardware() => Pace::OfHardware,
        DefaultPeriod::OfFile => Pace::OfFile,
        DefaultPeriod::BesideHardware(period) => Pace::BesideHardware(period.as_nanos() as u64),
        DefaultPeriod::Every(period) => Pace::Every(period.as_nanos() as u64),
    };
    Ok(Counter {
        name: known.default_name,
        id: known.id,
        kind: known.facts.gauge.map(|is_gauge| if is_gauge { Kind::Gauge } else { Kind::Counter }),
        unit: known.facts.unit.map(str::to_owned),
        origin: Origin {
            reader: source.reader,
            is_host_wide: source.is_host_wide(),
            is_pattern: id.is_pattern(),
            pace,
            quotient: id.totals().map(|[dividend, divisor]| Quotient { dividend, divisor }),
        },
        ..Counter::default()
    })
}

/// The columns for the counters that the pattern `column` was `found` to match.
pub fn matches_of(column: &Counter, found: Vec<inventory::Match>) -> Vec<Match> {
    let of_pattern = look_up(&column.id).unwrap_or_default();
    let column_for = |found: inventory::Match| {
        let known = look_up(&found.id).ok()?;
        let is_named = look_up(&column.name).ok().is_none_or(|named| named.id != column.id);
        let counter = Counter {
            name: if is_named { format!("{}.{}", column.name, found.name) } else { found.id },
            id: known.id,
            // What the file states holds for every match, and the rest is each one's own.
            kind: if column.kind == of_pattern.kind { known.kind } else { column.kind },
            unit: if column.unit == of_pattern.unit { known.unit } else { column.unit.clone() },
            origin: known.origin,
            ..column.clone()
        };
        Some(Match { counter, stem: found.stem, label: found.name })
    };
    found.into_iter().filter_map(column_for).collect()
}

/// The counters of one track, as their source takes them.
pub fn selection_of(counters: &[Counter]) -> Result<Selection, SelectionError> {
    Selection::new(counters.iter().map(|counter| Column {
        id: &counter.id,
        is_total: counter.kind != Some(Kind::Gauge),
        bits: counter.bits,
    }))
}
