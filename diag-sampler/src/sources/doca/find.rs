//! Finds DOCA's devices by name, and says what to do about one that cannot be read.
//!
//! On a BlueField, a sub-function or a representor has its parent's PCI address, and only the parent has
//! Diag. So an address means the parent, and the name of a child never does.

use super::ffi::{self, DeviceInfo, DeviceList, Status};
use crate::device_names::{DeviceNames, no_such_device};
use crate::linux;
use crate::source::SourceError;

/// A device that DOCA sees.
pub(crate) struct Device {
    pub names: DeviceNames,
    /// Why its counters cannot be read, if they cannot.
    pub obstacle: Option<SourceError>,
}

/// Every device that DOCA sees.
pub(crate) fn devices() -> Result<Vec<Device>, SourceError> {
    let list = DeviceList::get()?;
    let mut devices = Vec::new();
    for info in list.iter() {
        let names = info.names();
        let obstacle = obstacle(&list, &info, &names.to_string());
        devices.push(Device { names, obstacle });
    }
    Ok(devices)
}

/// Whether DOCA is installed and has a device of that name.
pub(crate) fn sees(name: &str) -> bool {
    names_of(name).is_some()
}

/// All the names of DOCA's device of that name.
pub(crate) fn names_of(name: &str) -> Option<DeviceNames> {
    let list = DeviceList::get().ok()?;
    Some(named(&list, name)?.names())
}

/// Why the counters of the device of that name cannot be read, if they cannot.
pub(crate) fn obstacle_of(name: &str) -> Option<SourceError> {
    DeviceList::get().and_then(|list| readable(&list, name).map(drop)).err()
}

/// The device of that name, if its counters can be read.
pub(super) fn readable<'a>(list: &'a DeviceList, name: &str) -> Result<DeviceInfo<'a>, SourceError> {
    if let Some(info) = named(list, name) {
        return obstacle(list, &info, name).map_or(Ok(info), Err);
    }
    // DOCA does not list representors, but Linux knows whose they are.
    let as_child = linux::find(name).ok().and_then(|names| refusal_of_child(list, &names, name));
    Err(as_child.unwrap_or_else(|| no_such_device(name, list.iter().map(|info| info.names()))))
}

/// The device of that name, whether or not it has Diag.
pub(super) fn existing<'a>(list: &'a DeviceList, name: &str) -> Result<DeviceInfo<'a>, SourceError> {
    named(list, name).ok_or_else(|| no_such_device(name, list.iter().map(|info| info.names())))
}

/// The device that answers to `name`, or to the interface of which that is an alternative name.
fn named<'a>(list: &'a DeviceList, name: &str) -> Option<DeviceInfo<'a>> {
    let answering_to = |name: &str| {
        let all = list.iter().filter(|info| info.names().answers_to(name));
        all.min_by_key(|info| lacks_diag(info))
    };
    answering_to(name).or_else(|| answering_to(&linux::main_name(name)?))
}

fn lacks_diag(info: &DeviceInfo) -> bool {
    info.capabilities().is_err_and(|status| status.code == ffi::NOT_SUPPORTED)
}

/// Why the counters of a device that the user calls `name` cannot be read, if they cannot.
fn obstacle(list: &DeviceList, info: &DeviceInfo, name: &str) -> Option<SourceError> {
    let status = info.capabilities().err()?;
    Some(refusal_of_child(list, &info.names(), name).unwrap_or_else(|| explain(status, name)))
}

/// The refusal that names the parent, if another device at the address of `child` has Diag.
fn refusal_of_child(list: &DeviceList, child: &DeviceNames, name: &str) -> Option<SourceError> {
    let address = child.pci.as_deref()?;
    let parent = list.iter().find(|info| info.names().answers_to(address) && info.capabilities().is_ok())?;
    let parent = parent.names();
    Some(SourceError::Unsupported(format!(
        "{name} is a sub-function or representor of {parent}, and only that parent supports DOCA Telemetry \
         Diag; pass -d {} for the counters of the whole port",
        parent.all().first()?
    )))
}

/// Turns a failure to reach a device into an error that says what to do about it.
pub(super) fn explain(status: Status, device: &str) -> SourceError {
    match status.code {
        ffi::OPERATING_SYSTEM | ffi::NOT_PERMITTED => SourceError::Unavailable(format!(
            "no permission to read the counters of {device}; run as root ({status})"
        )),
        ffi::NOT_FOUND => SourceError::Unavailable(format!(
            "{device} has no fwctl driver; load it with `modprobe mlx5_fwctl` ({status})"
        )),
        ffi::NOT_SUPPORTED => SourceError::Unsupported(format!(
            "{device} does not support DOCA Telemetry Diag, which needs a ConnectX-7, a BlueField-3 in DPU mode or \
             later, with firmware xx.43.1000 or later; netdev: and ethtool: counters work on any interface"
        )),
        ffi::IN_USE => SourceError::InUse(format!(
            "another program owns the counters of {device}, often the DOCA Telemetry Service or a recorder on \
             either port of the card; stop it, or pass --force-ownership, which may disturb it. If none is \
             running, an earlier run that crashed or was killed has left them owned: record once with \
             --force-ownership"
        )),
        _ => SourceError::Failed(format!("{device}: {status}")),
    }
}
