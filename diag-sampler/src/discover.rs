//! Which devices this host has, and which counters each of them has.

use crate::catalogue::CounterId;
use crate::device_names::{DeviceNames, no_such_device};
pub use crate::linux::ReadCost;
use crate::linux::{self, Plan, Wanted};
use crate::source::SourceError;
use crate::sources::{Listed, NamedDevice, Opens, SOURCES, SourceKind, doca};
use crate::wildcard;

/// A device, and the sources that can read it.
#[derive(Clone, Debug)]
pub struct Device {
    /// All its names.
    pub names: DeviceNames,
    /// The names of the sources that have counters for it, such as `doca` and `netdev`.
    pub sources: Vec<&'static str>,
    /// Why DOCA, which sees the device, cannot read it.
    pub doca_error: Option<String>,
}

/// What [`devices`] found.
#[derive(Debug)]
pub struct DeviceListing {
    /// Linux's devices, and then those that only DOCA sees.
    pub devices: Vec<Device>,
    /// Why DOCA could not be asked for its devices. Most often it is not installed.
    pub doca_error: Option<SourceError>,
}

/// A counter that a rules file can name.
#[derive(Clone, Debug)]
pub struct Counter {
    /// What to write as its `data_id`.
    pub name: String,
    /// Its ID, with the device's own port and every other parameter 0.
    pub id: CounterId,
    /// The names of the parameters that it takes.
    pub parameters: Vec<&'static str>,
    /// False where the layout of the parameters is inferred.
    pub documented: bool,
    /// Whether the device has it. `None` with no device, or where the device could not be asked.
    pub available: Option<bool>,
    /// Why it cannot be read, where the device lists it all the same.
    pub cause: Option<String>,
}

/// What [`counters`] found.
#[derive(Debug, Default)]
pub struct CounterListing {
    /// The counters, source by source.
    pub counters: Vec<Counter>,
    /// For each source that sees the device but could not ask it, the reason.
    pub warnings: Vec<SourceError>,
}

/// Every device that Linux or DOCA sees.
pub fn devices() -> DeviceListing {
    let mut devices: Vec<Device> = linux::devices().into_iter().map(with_linux_sources).collect();
    let found = match doca::devices() {
        Ok(found) => found,
        Err(error) => return DeviceListing { devices, doca_error: Some(error) },
    };
    for hardware in found {
        let position = position_of(&hardware.names, &devices).unwrap_or_else(|| {
            devices.push(with_linux_sources(hardware.names.clone()));
            devices.len() - 1
        });
        let device = &mut devices[position];
        match hardware.obstacle {
            Some(obstacle) => device.doca_error = Some(obstacle.to_string()),
            None => device.sources.insert(0, doca::NAME),
        }
    }
    DeviceListing { devices, doca_error: None }
}

/// Where the device that DOCA gives these `names` is among `devices`. Its PCI address is tried only if it
/// has no other name, because a parent shares that with its sub-functions.
fn position_of(names: &DeviceNames, devices: &[Device]) -> Option<usize> {
    let answering_to = |name: &Option<String>| {
        let name = name.as_deref()?;
        let positions = (0..devices.len()).filter(|&position| devices[position].names.answers_to(name));
        positions.min_by_key(|&position| devices[position].names.role)
    };
    if names.interface.is_none() && names.rdma.is_none() {
        return answering_to(&names.pci);
    }
    answering_to(&names.interface).or_else(|| answering_to(&names.rdma))
}

/// The names of the device that `name` means, as DOCA and as Linux give them. No counter is read.
pub fn names_of(name: &str) -> Vec<DeviceNames> {
    doca::names_of(name).into_iter().chain(linux::meant_by(name)).collect()
}

/// The devices that `-d` arguments stand for, in order and each once. A pattern gives them by the names that match.
pub fn expand(arguments: &[&str]) -> Result<Vec<String>, SourceError> {
    if let [only] = arguments
        && !wildcard::is_pattern(only)
    {
        return Ok(vec![(*only).to_owned()]);
    }
    let known: Vec<DeviceNames> = devices().devices.into_iter().map(|device| device.names).collect();
    let mut chosen: Vec<String> = Vec::new();
    let mut identities: Vec<Vec<DeviceNames>> = Vec::new();
    for &argument in arguments {
        let mut names = vec![argument.to_owned()];
        if wildcard::is_pattern(argument) {
            let matching =
                |device: &DeviceNames| device.all().into_iter().find(|it| wildcard::matches(argument, it));
            names = known.iter().filter_map(matching).collect();
            // The shorter name comes first, so that `mlx5_9` is before `mlx5_10`.
            names.sort_by_key(|name| (name.len(), name.clone()));
        }
        if names.is_empty() || names.iter().any(|name| names_of(name).is_empty()) {
            return Err(no_such_device(argument, known));
        }
        for name in names {
            let identity = names_of(&name);
            if !identities.contains(&identity) {
                identities.push(identity);
                chosen.push(name);
            }
        }
    }
    Ok(chosen)
}

/// What the ports of one card have in common: their PCI address without its function. Only DOCA is asked.
pub fn card_of(name: &str) -> Option<String> {
    Some(doca::names_of(name)?.pci?.rsplit_once('.')?.0.to_owned())
}

/// Why DOCA's hardware counters can never be read from this device, if that is so. They are not taken over.
pub fn lack_of_hardware(name: &str) -> Option<SourceError> {
    doca::obstacle_of(name).filter(|error| !matches!(error, SourceError::Failed(_) | SourceError::InUse(_)))
}

/// The device, with the polled sources that list a counter for it. A hardware source is not asked, because
/// listing its counters would take them over.
fn with_linux_sources(names: DeviceNames) -> Device {
    let name = names.to_string();
    let device = NamedDevice { name: &name, linux: &names, reads_each: false };
    let mut sources = Vec::new();
    for source in SOURCES.iter().filter(|source| !source.is_hardware()) {
        if !(source.list)(Some(device)).counters.is_empty() {
            sources.push(source.name);
        }
    }
    Device { names, sources, doca_error: None }
}

/// The counters that are known without a device, or with `device` also its own, and which of them it has.
pub fn counters(device: Option<&str>) -> Result<CounterListing, SourceError> {
    let Some(name) = device else { return Ok(list_every_source(None)) };
    let names = match linux::find(name) {
        Ok(names) => names,
        Err(_) if doca::sees(name) => DeviceNames::default(),
        Err(error) => return Err(error),
    };
    Ok(list_every_source(Some(NamedDevice { name, linux: &names, reads_each: true })))
}

fn list_every_source(device: Option<NamedDevice>) -> CounterListing {
    let mut all = CounterListing::default();
    for source in SOURCES {
        let listing = (source.list)(device);
        all.counters.extend(listing.counters.into_iter().map(|listed| counter_of(source, listed)));
        all.warnings.extend(listing.warning);
    }
    all
}

fn counter_of(source: &'static SourceKind, listed: Listed) -> Counter {
    let Listed { name, alias, parameters, documented, available, cause } = listed;
    let id = CounterId::new(source, name);
    let name = alias.map_or_else(|| id.to_string(), str::to_owned);
    Counter { name, id, parameters, documented, available, cause }
}

/// Times a few reads of those among `ids` that the interface of `device` gives, for a run at that period.
/// It is `None` if there are none, or if they cannot be read.
pub fn read_cost<'a>(
    device: &str,
    ids: impl IntoIterator<Item = &'a str>,
    period_ns: u64,
) -> Option<ReadCost> {
    let mut ids: Vec<CounterId> = ids.into_iter().filter_map(|id| CounterId::parse(id).ok()).collect();
    ids.retain(CounterId::is_of_interface);
    if ids.is_empty() {
        return None;
    }
    let mut plan = Plan::new(device, linux::find_unambiguous(device).ok()?);
    for source in SOURCES {
        let of_source = ids.iter().enumerate().filter(|(_, id)| id.source().name == source.name);
        let wanted: Vec<Wanted> = of_source
            .map(|(column, id)| Wanted { column, id: id.to_string(), name: id.name().to_owned() })
            .collect();
        if let Opens::Polled(add) = source.opens
            && !wanted.is_empty()
        {
            add(&mut plan, &wanted).ok()?;
        }
    }
    Some(plan.interface().ok()?.measure_cost(ids.len(), period_ns))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listed_name_reads_back_as_its_id() {
        let counters = counters(None).unwrap().counters;
        assert_eq!(counters[0].name, "port_rx_bytes");
        assert!(counters.iter().any(|counter| counter.name == "phy:raw_errors_lane_7"));
        for counter in counters {
            assert_eq!(CounterId::parse(&counter.name), Ok(counter.id));
        }
    }
}
