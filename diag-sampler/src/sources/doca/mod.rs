//! Hardware counters of a BlueField or ConnectX, through DOCA Telemetry Diag.
//!
//! The device samples its own counters into a ring, which we drain. A counter is written with no prefix:
//! as a 64-bit data ID, or by a name from `data-ids.tsv`. Its canonical name is the ID in hexadecimal.

mod backlog;
mod clock;
mod context;
pub(super) mod domains;
mod ffi;
mod find;
mod ids;
mod numbering;
mod port;
mod source;
mod spelled;
pub mod trial;

use super::facts::Facts;
use super::kind::{NameError, OpenRequest};
use super::listing::{Listed, Listing, NamedDevice};
use crate::source::{Source, SourceError};
use crate::wildcard;
use ffi::Ownership;
pub use ffi::{load_doca_library, start_doca_log};
pub(crate) use find::{devices, names_of, obstacle_of, sees};
pub use ids::parse_hex;
pub use port::Port;
use source::DocaSource;
pub use spelled::name_for_id;

const PRIORITIES: u8 = 8;

/// What listings call this source.
pub(crate) const NAME: &str = "doca";

/// Reads a number, or a known name with its arguments: `port_priority_rx_bytes:port=1,priority=3`.
pub(super) fn parse(text: &str) -> Result<String, NameError> {
    if let Some(id) = parse_hex(text.trim()) {
        return Ok(ids::to_hex(id));
    }
    let (name, arguments) = text.split_once(':').unwrap_or((text, ""));
    let name = name.trim().to_lowercase();
    let arguments = arguments.to_lowercase();
    if let Some(entry) = ids::entries().find(|entry| entry.name == name) {
        return parse_arguments(&entry, &arguments).map_err(NameError::Malformed);
    }
    if let Some(id) = parse_hex(&name)
        && is_port_of_device(&arguments)
    {
        let fault = "is not known to have a port; write the whole ID, with the port in it";
        ids::port_of(id).ok_or_else(|| NameError::Malformed(fault.to_owned()))?;
        return Ok(ids::to_hex(ids::on_port(id, 0)) + port::OF_DEVICE);
    }
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        let fault = "is not an ID; write at most 16 hexadecimal digits, such as \"0x1020000100000000\"";
        return Err(NameError::Malformed(fault.to_owned()));
    }
    Err(NameError::Unknown)
}

/// The canonical ID of a known counter with these arguments, which are in lower case.
fn parse_arguments(entry: &ids::Entry, arguments: &str) -> Result<String, String> {
    let with_numbers: Vec<&str> =
        arguments.split(',').map(|one| if is_port_of_device(one) { "port=0" } else { one }).collect();
    let id = ids::to_hex(entry.id(&with_numbers.join(","))?);
    Ok(if arguments.split(',').any(is_port_of_device) { id + port::OF_DEVICE } else { id })
}

fn is_port_of_device(argument: &str) -> bool {
    argument.split_once('=').is_some_and(|(key, value)| key.trim() == "port" && value.trim() == "device")
}

/// A number makes no name, so such a column is left without one.
pub(super) fn default_name(id: &str) -> &str {
    if parse_hex(id).is_some() { "" } else { id }
}

pub(super) fn facts(name: &str) -> Facts {
    let number = name.strip_suffix(port::OF_DEVICE).unwrap_or(name);
    parse_hex(number).and_then(ids::entry_of).map(|entry| entry.facts).unwrap_or_default()
}

/// Every known counter, and with a device whether its own port has each. Asking owns its counters for a moment.
pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    let mut listing = Listing::default();
    let mut known_ids = Vec::new();
    let port = device.and_then(|device| Port::of_device(device.name)).unwrap_or_default();
    for entry in ids::entries() {
        let Ok(id) = entry.id("") else { continue };
        let id = if entry.has_port() { ids::on_port(id, port.number) } else { id };
        known_ids.push(id);
        listing.counters.push(Listed {
            name: ids::to_hex(id),
            alias: Some(entry.name),
            parameters: entry.parameter_names(),
            documented: entry.documented,
            available: None,
            cause: None,
        });
    }
    let Some(device) = device else { return listing };
    let supported = match context::supported(device.name, &known_ids, Ownership::IfFree) {
        Ok(supported) => supported,
        // A device without Diag is known to have none of them.
        Err(error @ SourceError::Unsupported(_)) => {
            listing.warning = Some(error);
            vec![false; known_ids.len()]
        }
        Err(error) if sees(device.name) => return Listing { warning: Some(error), ..listing },
        Err(_) => vec![false; known_ids.len()],
    };
    for (counter, is_supported) in listing.counters.iter_mut().zip(supported) {
        counter.available = Some(is_supported);
    }
    listing
}

/// The IDs that a pattern such as `port_priority_*_bytes:port=device,priority=*` stands for, as a user would write
/// them. Each counter takes those of the arguments that it has.
pub(crate) fn expand(pattern: &str) -> Vec<String> {
    let pattern = pattern.to_lowercase().replace(' ', "");
    let (name, arguments) = pattern.split_once(':').unwrap_or((&pattern, ""));
    let mut ids = Vec::new();
    for entry in ids::entries().filter(|entry| wildcard::matches(name, entry.name)) {
        let takes =
            |argument: &&str| entry.parameter_names().contains(&argument.split('=').next().unwrap_or(""));
        let own: Vec<&str> = arguments.split(',').filter(takes).collect();
        let id =
            if own.is_empty() { entry.name.to_owned() } else { format!("{}:{}", entry.name, own.join(",")) };
        if id.contains("priority=*") {
            ids.extend(
                (0..PRIORITIES).map(|priority| id.replace("priority=*", &format!("priority={priority}"))),
            );
        } else {
            ids.push(id);
        }
    }
    ids
}

/// For each of these canonical names, whether the device has that counter.
pub(crate) fn has_each(names: &[&str], request: &OpenRequest) -> Result<Vec<bool>, SourceError> {
    let port = Port::of_device(request.device).unwrap_or_default();
    context::supported(request.device, &numbers_on(&port, names), ownership_for(request))
}

/// With its port every canonical name is a number, so none is left out here.
fn numbers_on(port: &Port, names: &[&str]) -> Vec<u64> {
    names.iter().filter_map(|name| parse_hex(&port.fill_in(name))).collect()
}

fn ownership_for(request: &OpenRequest) -> Ownership {
    if request.force { Ownership::ByForce } else { Ownership::IfFree }
}

pub(super) fn open(names: &[&str], request: &OpenRequest) -> Result<Box<dyn Source>, SourceError> {
    let needs_port = names.iter().any(|name| Port::is_left_open_by(name));
    let port = if needs_port { Port::of_device(request.device).unwrap_or_default() } else { Port::default() };
    let (ids, ownership) = (numbers_on(&port, names), ownership_for(request));
    let source = DocaSource::open(request.device, ids, request.period_ns, ownership)?;
    Ok(Box::new(source.with_warning(port.assumption)))
}
