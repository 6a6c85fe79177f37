//! Finds interfaces and RDMA devices, and which of them are one piece of hardware.

use std::path::{Path, PathBuf};

use crate::DeviceNames;

/// `/sys/class`, or the same under `TRACEBACK_SYSFS` where a container mounts the host's elsewhere.
fn class(name: &str) -> PathBuf {
    std::env::var_os("TRACEBACK_SYSFS").map_or("/sys".into(), PathBuf::from).join("class").join(name)
}

/// The names in a folder, in order. One that cannot be read has none.
pub(super) fn listing(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// The hardware behind each member of a class.
fn members(name: &str) -> Vec<(String, Option<PathBuf>)> {
    let folder = class(name);
    let names = listing(&folder).into_iter().filter(|name| folder.join(name).is_dir());
    names.map(|name| (name.clone(), folder.join(name).join("device").canonicalize().ok())).collect()
}

fn pci_address(hardware: &Option<PathBuf>) -> Option<String> {
    let is_address = |name: &&str| matches!(name.as_bytes(), [_, _, _, _, b':', _, _, b':', _, _, b'.', _]);
    hardware.as_ref()?.iter().rev().filter_map(|part| part.to_str()).find(is_address).map(str::to_owned)
}

/// Every interface, and every RDMA device that has none.
pub fn devices() -> Vec<DeviceNames> {
    let (interfaces, rdmas) = (members("net"), members("infiniband"));
    let mut devices: Vec<DeviceNames> = Vec::new();
    for (interface, hardware) in interfaces {
        let rdma =
            rdmas.iter().find(|rdma| hardware.is_some() && rdma.1 == hardware).map(|rdma| rdma.0.clone());
        devices.push(DeviceNames { pci: pci_address(&hardware), rdma, interface: Some(interface) });
    }
    for (rdma, hardware) in rdmas {
        if !devices.iter().any(|device| device.rdma.as_ref() == Some(&rdma)) {
            devices.push(DeviceNames { pci: pci_address(&hardware), rdma: Some(rdma), interface: None });
        }
    }
    devices
}

/// The two counter folders of an RDMA port. The default port is the interface's, else the first.
pub(super) fn rdma_folders(device: &DeviceNames, port: Option<u32>) -> Option<[PathBuf; 2]> {
    let ports = class("infiniband").join(device.rdma.as_ref()?).join("ports");
    let of_interface = || {
        let from_zero =
            std::fs::read_to_string(class("net").join(device.interface.as_ref()?).join("dev_port")).ok()?;
        let port = from_zero.trim().parse::<u32>().ok()?.checked_add(1)?;
        ports.join(port.to_string()).exists().then_some(port)
    };
    let port = ports.join(port.or_else(of_interface).unwrap_or(1).to_string());
    Some([port.join("counters"), port.join("hw_counters")])
}
