//! Describes the host and the card, with nothing that tells one machine from another of its kind.

use std::path::Path;

use traceback_diag_sampler::discover;

const UNKNOWN: &str = "unknown";
/// The PCI vendor of ConnectX and BlueField cards.
const MELLANOX: &str = "0x15b3";

/// The architecture, the model, and how many CPUs this process may use.
pub fn processor() -> String {
    let model = model_in(&read("/proc/cpuinfo").unwrap_or_default());
    let cpus = std::thread::available_parallelism().map_or(UNKNOWN.to_owned(), |count| count.to_string());
    format!("{}, {model}; usable CPUs: {cpus}", std::env::consts::ARCH)
}

fn model_in(cpuinfo: &str) -> String {
    let field = |name: &str| {
        let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    // An Arm kernel gives no name, but only these two numbers.
    match (field("model name"), field("CPU implementer"), field("CPU part")) {
        (Some(name), ..) => name.to_owned(),
        (None, Some(implementer), Some(part)) => format!("implementer {implementer}, part {part}"),
        _ => "model unknown".to_owned(),
    }
}

pub fn kernel() -> String {
    format!("Linux {}", rustix::system::uname().release().to_string_lossy())
}

/// The model and the firmware of a DOCA device. It is `None` if the kernel has no such card at its address.
pub fn card(device: &str) -> Option<String> {
    let names = discover::names_of(device).into_iter().next()?;
    let folder = Path::new("/sys/bus/pci/devices").join(names.pci?);
    read(folder.join("vendor")).filter(|vendor| vendor == MELLANOX)?;
    let model = read(folder.join("device"));
    let firmware = names.rdma.and_then(|rdma| read(folder.join("infiniband").join(rdma).join("fw_ver")));
    let [model, firmware] = [model, firmware].map(|text| text.unwrap_or_else(|| UNKNOWN.to_owned()));
    Some(format!("PCI device ID {model}, firmware {firmware}"))
}

/// The name of an interface's driver. A virtual interface has none.
pub fn driver(device: &str) -> Option<String> {
    let interface = discover::names_of(device).into_iter().find_map(|names| names.interface)?;
    let driver = Path::new("/sys/class/net").join(interface).join("device/driver").read_link().ok()?;
    Some(driver.file_name()?.to_string_lossy().into_owned())
}

fn read(path: impl AsRef<Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}
