//! `snmp:NAME`: a counter of the kernel's IP stack, under the name that `nstat` prints. They are those of the
//! network namespace that the recorder runs in.

use super::facts::Facts;
use super::listing::{Listing, NamedDevice};
use crate::linux::{Field, Plan, ProcTable, Wanted};
use crate::source::SourceError;

const TABLES: [ProcTable; 3] = [
    ProcTable { file: "net/snmp", walk: walk_pairs_of_lines, prefix: "", has_a_line_for_each_cpu: false },
    ProcTable { file: "net/netstat", walk: walk_pairs_of_lines, prefix: "", has_a_line_for_each_cpu: false },
    ProcTable { file: "net/snmp6", walk: walk_lines, prefix: "", has_a_line_for_each_cpu: false },
];

/// A line such as `Udp: InDatagrams NoPorts` is followed by one such as `Udp: 17 0`. A setting of -1 is left out.
fn walk_pairs_of_lines(text: &str, take: &mut dyn FnMut(Field)) {
    let mut lines = text.lines().filter_map(|line| line.split_once(':'));
    while let (Some((group, names)), Some((_, values))) = (lines.next(), lines.next()) {
        for (name, value) in names.split_ascii_whitespace().zip(values.split_ascii_whitespace()) {
            if let Ok(value) = value.parse() {
                take(Field { group, name, value });
            }
        }
    }
}

/// Each line is a name and a value.
fn walk_lines(text: &str, take: &mut dyn FnMut(Field)) {
    for (name, value) in text.lines().filter_map(|line| line.split_once(char::is_whitespace)) {
        if let Ok(value) = value.trim().parse() {
            take(Field { group: "", name, value });
        }
    }
}

pub(super) fn facts(name: &str) -> Facts {
    match name {
        "TcpCurrEstab" | "MPTcpExtMPCurrEstab" | "SctpCurrEstab" => Facts::level(None),
        "IpInReceives" | "IpInDelivers" | "IpOutRequests" | "Ip6InReceives" | "Ip6InDelivers"
        | "Ip6OutRequests" => Facts::total(Some("packets")),
        _ if name.ends_with("Octets") => Facts::total(Some("bytes")),
        _ if ["Pkts", "Segs", "Datagrams"].iter().any(|ending| name.ends_with(ending)) => {
            Facts::total(Some("packets"))
        }
        _ => Facts::total(None),
    }
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    Listing::of_host(device, || TABLES.iter().flat_map(ProcTable::names).collect())
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    ProcTable::add_all(&TABLES, plan, counters);
    Ok(())
}
