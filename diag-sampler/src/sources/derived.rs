//! `derived:NAME`: a level that is the rise of one total over that of another. Nothing reads it from a device.
//!
//! Its arguments, as in `derived:rx_packet_size:port=device`, go to both totals.

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use crate::linux::{Plan, Wanted};
use crate::source::SourceError;

pub(crate) const NAME: &str = "derived";

struct Entry {
    name: &'static str,
    unit: &'static str,
    dividend: &'static str,
    divisor: &'static str,
}

const fn entry(
    name: &'static str,
    unit: &'static str,
    dividend: &'static str,
    divisor: &'static str,
) -> Entry {
    Entry { name, unit, dividend, divisor }
}

#[rustfmt::skip]
const ENTRIES: [Entry; 6] = [
    entry("pcie_read_latency", "ns", "pcie_link_latency_total_read_ns", "pcie_link_latency_total_read_packets"),
    entry("icmc_miss_share", "percent", "global_icmc_miss", "global_icmc_request"),
    entry("ecn_share", "percent", "port_rx_transport_ecn_packets", "port_rx_packets"),
    entry("rx_packet_size", "bytes", "port_rx_bytes", "port_rx_packets"),
    entry("tx_packet_size", "bytes", "port_tx_bytes", "port_tx_packets"),
    entry("tcp_retransmit_share", "percent", "snmp:TcpRetransSegs", "snmp:TcpOutSegs"),
];

/// The entry that `name` begins with, and the rest of it: nothing, or a colon and arguments.
fn find(name: &str) -> Option<(&'static Entry, &str)> {
    let (head, arguments) = name.split_at(name.find(':').unwrap_or(name.len()));
    Some((ENTRIES.iter().find(|entry| entry.name == head)?, arguments))
}

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    let name = name.to_lowercase().replace(' ', "");
    find(&name).ok_or(NameError::Unknown)?;
    Ok(name)
}

pub(super) fn facts(name: &str) -> Facts {
    Facts::level(find(name).map(|(entry, _)| entry.unit))
}

/// The IDs of the total that is divided, and of the one that it is divided by.
pub(crate) fn totals(name: &str) -> Option<[String; 2]> {
    let (entry, arguments) = find(name)?;
    Some([entry.dividend, entry.divisor].map(|id| format!("{id}{arguments}")))
}

/// A device has those whose totals it has, and these are listed.
pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    match device {
        None => Listing::known(ENTRIES.iter().map(|entry| entry.name.to_owned())),
        Some(_) => Listing::default(),
    }
}

pub(super) fn refuse(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    for counter in counters {
        plan.refuse(counter, "a derived counter can be declared only in a rules file's data-ids");
    }
    Ok(())
}
