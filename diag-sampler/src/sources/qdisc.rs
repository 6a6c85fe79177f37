//! `qdisc:NAME`: the statistics of the interface's root queueing discipline, as `tc -s qdisc` prints them.

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use super::widths;
use crate::linux::{Interface, Plan, QUEUE_STATISTICS, Wanted};
use crate::source::SourceError;

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    Some(name.to_lowercase())
        .filter(|name| QUEUE_STATISTICS.contains(&name.as_str()))
        .ok_or(NameError::Unknown)
}

pub(super) fn facts(name: &str) -> Facts {
    match name {
        "qlen" => Facts::level(Some("packets")),
        "backlog" => Facts::level(Some("bytes")),
        "drops" => Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(Some("packets")) },
        _ => Facts { width: Some(widths::WRAPPING_U32), ..Facts::total(Some("events")) },
    }
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    let names = QUEUE_STATISTICS.map(str::to_owned);
    match device {
        None => Listing::known(names),
        Some(device) if Interface::of(device.linux).is_some() => Listing::found(names),
        Some(_) => Listing::default(),
    }
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    let interface = plan.interface()?;
    for counter in counters {
        if let Some(field) = QUEUE_STATISTICS.iter().position(|&known| known == counter.name) {
            interface.watch_queue(counter, field);
        }
    }
    Ok(())
}
