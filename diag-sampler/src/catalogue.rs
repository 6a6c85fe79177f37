//! What a `data_id` can name, and what is known about it without asking a device.

use std::collections::HashMap;
use std::fmt;

pub use crate::sources::doca::{name_for_id, parse_hex};
pub use crate::sources::{AtTop, Facts, Width, guess_unit};
use crate::sources::{NameError, Needs, SOURCES, SourceKind, derived, doca};
use crate::spelling::nearest;
use crate::wildcard;

/// A counter: the source that reads it, and its name there. It is displayed as its canonical `data_id`.
#[derive(Clone)]
pub struct CounterId {
    source: &'static SourceKind,
    /// What follows the source's prefix, in its canonical spelling.
    name: String,
}

impl CounterId {
    /// `name` is one that `source` itself has parsed or listed.
    pub(crate) fn new(source: &'static SourceKind, name: String) -> Self {
        Self { source, name }
    }

    /// Reads a `data_id`. An error continues a sentence that begins with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, rest) = text.split_once(':').unwrap_or((text, ""));
        let head = head.trim().to_lowercase();
        if let Some(source) = SOURCES.iter().find(|source| source.prefix == Some(&head)) {
            return Self::parse_prefixed(source, &head, rest.trim());
        }
        for source in SOURCES.iter().filter(|source| source.prefix.is_none()) {
            if wildcard::is_pattern(text)
                && let Some(first) = doca::expand(text).first()
            {
                return Self::parse(first)
                    .map(|_| Self { source, name: text.to_lowercase().replace(' ', "") });
            }
            match (source.parse)(text) {
                Ok(name) => return Ok(Self { source, name }),
                Err(NameError::Malformed(fault)) => return Err(fault),
                Err(NameError::Unknown) => {}
            }
        }
        Err(suggest_for_bare_name(&head))
    }

    fn parse_prefixed(source: &'static SourceKind, prefix: &str, name: &str) -> Result<Self, String> {
        if name.is_empty() {
            return Err(format!("needs a name after \"{prefix}:\""));
        }
        if wildcard::is_pattern(name) && source.name != derived::NAME {
            return Ok(Self { source, name: name.to_owned() });
        }
        match (source.parse)(name) {
            Ok(name) => Ok(Self { source, name }),
            Err(NameError::Malformed(fault)) => Err(fault),
            Err(NameError::Unknown) => {
                let known = source.known_names();
                let near = nearest(&name.to_lowercase(), known.iter().map(String::as_str));
                Err(format!("is not known; did you mean \"{prefix}:{near}\"?"))
            }
        }
    }

    /// The row of the table that reads it.
    pub fn source(&self) -> &'static SourceKind {
        self.source
    }

    /// Its name within its source: the canonical ID without the prefix.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Whether the device samples this counter itself, by its own clock.
    pub fn is_hardware(&self) -> bool {
        self.source.is_hardware()
    }

    /// Whether it is read from a network interface, which may take the driver long.
    pub fn is_of_interface(&self) -> bool {
        self.source.needs == Needs::Interface
    }

    /// Whether it stands for every counter that matches it. A program names its own counters as it likes.
    pub fn is_pattern(&self) -> bool {
        wildcard::is_pattern(&self.name) && self.source.prefix != Some("app")
    }

    /// Its kind and unit, as far as they are known. A pattern has those of its first match that is known in advance.
    pub fn facts(&self) -> Facts {
        if !self.is_pattern() {
            return (self.source.facts)(&self.name);
        }
        if self.is_hardware() {
            let first = doca::expand(&self.name).first().and_then(|first| Self::parse(first).ok());
            return first.map(|first| first.facts()).unwrap_or_default();
        }
        let first = self.source.known_names().into_iter().find(|known| wildcard::matches(&self.name, known));
        (self.source.facts)(first.as_ref().unwrap_or(&self.name))
    }

    /// For a derived counter, the IDs of the total that is divided and of the one that it is divided by.
    pub fn totals(&self) -> Option<[String; 2]> {
        derived::totals(&self.name).filter(|_| self.source.name == derived::NAME)
    }
}

/// What to say of a name that has no known prefix, and that no source knows without one.
fn suggest_for_bare_name(name: &str) -> String {
    let mut candidates: Vec<String> = Vec::new();
    for source in SOURCES.iter().filter(|source| source.is_suggested) {
        let known = source.known_names();
        match source.prefix {
            Some(prefix) if known.iter().any(|known| known == name) => {
                return format!("is not known; did you mean \"{prefix}:{name}\"?");
            }
            Some(prefix) => candidates.push(format!("{prefix}:")),
            None => candidates.extend(known),
        }
    }
    let near = nearest(name, candidates.iter().map(String::as_str));
    format!("is not a known counter; did you mean \"{near}\"?")
}

impl fmt::Display for CounterId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(prefix) = self.source.prefix {
            write!(out, "{prefix}:")?;
        }
        out.write_str(&self.name)
    }
}

impl fmt::Debug for CounterId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "CounterId({self})")
    }
}

impl PartialEq for CounterId {
    fn eq(&self, other: &Self) -> bool {
        self.source.name == other.source.name && self.name == other.name
    }
}

impl Eq for CounterId {}

/// Trims the names of a driver's statistics, and numbers those that repeat: `name#1`, `name#2`.
pub fn number_repeats(names: &[String]) -> Vec<String> {
    #[derive(Default)]
    struct Uses {
        in_all: usize,
        so_far: usize,
    }

    let mut uses: HashMap<&str, Uses> = HashMap::new();
    for name in names {
        uses.entry(name.trim()).or_default().in_all += 1;
    }
    let mut distinct = Vec::with_capacity(names.len());
    for name in names.iter().map(|name| name.trim()) {
        let uses = uses.entry(name).or_default();
        uses.so_far += 1;
        distinct.push(if uses.in_all > 1 { format!("{name}#{}", uses.so_far) } else { name.to_owned() });
    }
    distinct
}

/// What a rules file needs to know of a `data_id`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The counter's name if the file gives it none. It is empty for a numeric ID.
    pub default_name: String,
    /// The ID in its one canonical spelling.
    pub id: String,
    /// Its kind and unit.
    pub facts: Facts,
}

/// Describes a `data_id`. An error continues a sentence that begins with it.
pub fn describe(text: &str) -> Result<Description, String> {
    let id = CounterId::parse(text)?;
    let default_name = (id.source.default_name)(text).to_owned();
    Ok(Description { default_name, id: id.to_string(), facts: id.facts() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(text: &str) -> Result<String, String> {
        CounterId::parse(text).map(|id| id.to_string())
    }

    #[test]
    fn names_and_parameters_become_ids() {
        for (typed, id) in [
            ("1020000100000000", "0x1020000100000000"),
            ("0X1160000D00000000", "0x1160000d00000000"),
            ("Port_RX_bytes", "0x1020000100000000"),
            ("port_priority_rx_pauses_packets:port=1, priority = 3", "0x1020000600000301"),
            ("pcie_link_latency_max_read_ns:node=1,depth=16", "0x1160000d00100001"),
            ("port_priority_rx_bytes:priority=3, Port = Device", "0x1020000200000300:port=device"),
            ("0x1020000200000301:port=device", "0x1020000200000300:port=device"),
            ("rdma:np_cnp_sent:port=device", "rdma:np_cnp_sent"),
            ("NetDev: RX_bytes", "netdev:rx_bytes"),
            ("rdma:np_cnp_sent:port=2", "rdma:np_cnp_sent:port=2"),
            ("file:/a:b", "file:/a:b"),
        ] {
            assert_eq!(canonical(typed).as_deref(), Ok(id));
        }
    }

    #[test]
    fn mistakes_get_their_fix() {
        for (typed, fix) in [
            ("port_rx_byts", "\"port_rx_bytes\""),
            ("netdev:rx_byte", "\"netdev:rx_bytes\""),
            ("rx_bytes", "\"netdev:rx_bytes\""),
            ("ethtol:drops", "\"ethtool:\""),
            ("apq:depth", "\"rdma:\""),
            ("file:", "needs a name after \"file:\""),
            ("port_rx_bytes:priority=3", "takes: port"),
            ("port_priority_rx_bytes:priority=8", "0 to 7"),
            ("0x10200001000000000", "16 hexadecimal"),
            ("port_rx_bytes:port=own", "port=device"),
            ("port_rx_bytes:port=device,port=1", "repeated"),
            ("global_icmc_hit:port=device", "takes: none"),
            ("0x1160000d00000000:port=device", "not known to have a port"),
            ("rdma:../x", "slash"),
        ] {
            let fault = canonical(typed).unwrap_err();
            assert!(fault.contains(fix), "{typed} {fault}");
        }
    }

    #[test]
    fn units_of_linux_counters() {
        let unit = |text| CounterId::parse(text).unwrap().facts().unit;
        assert_eq!(unit("ethtool:rx_vport_rdma_unicast_bytes"), Some("bytes"));
        assert_eq!(unit("ethtool:rx_65_to_127_bytes_phy"), None);
        assert_eq!(unit("ethtool:rx_prio3_pause_duration"), Some("us"));
        assert_eq!(unit("rdma:port_xmit_data"), Some("bytes"));
        assert_eq!(unit("rdma:port_xmit_data:port=2"), Some("bytes"));
    }

    #[test]
    fn a_counter_is_named_as_it_was_typed_but_for_numbers_and_an_applications_prefix() {
        let name = |text| describe(text).unwrap().default_name;
        assert_eq!(name("Port_RX_bytes"), "Port_RX_bytes");
        assert_eq!(name("netdev:rx_bytes"), "netdev:rx_bytes");
        assert_eq!(name("0x1020000100000000"), "");
        assert_eq!(name("app:depth"), "depth");
    }
}
