//! Tells the reader of rules files, which knows nothing of devices, what the catalogue says of a `data_id`.

use traceback_diag_sampler::catalogue::{self, CounterId};
use traceback_diag_sampler::sources::DefaultPeriod;
use traceback_rules::{Counter, Kind, Origin, Pace, Quotient};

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
