//! Where sysfs has each gauge of a device, and how it spells the value.

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::device_names::DeviceNames;
use crate::linux::{Unreadable, read_attribute, sysfs};

/// An interface's state is recorded with the numbers that RDMA ports have for theirs.
const DOWN: u64 = 1;
const ACTIVE: u64 = 4;

const NO_LINK: Unreadable = Unreadable::Because("the link is down, or does not say");

#[derive(Clone, Copy)]
pub(super) enum Gauge {
    PortState,
    PortRate,
    Temperature,
    PcieSpeed(Mode),
    PcieWidth(Mode),
}

/// What a PCIe link has trained to, or the most that it could.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Current,
    Most,
}

/// The files of one device on the way from the card to the CPU.
pub(super) struct Hop {
    speed: CString,
    width: CString,
}

/// The files that one gauge is read from.
pub(super) enum Attribute {
    /// `4: ACTIVE`
    RdmaState(CString),
    /// `1`, `0`, or an error while the interface is set down.
    Carrier(CString),
    /// `400000`, or `-1` with no link.
    Megabits(CString),
    /// `400 Gb/sec (4X NDR)`
    Gigabits(CString),
    /// `45000`
    Millidegrees(CString),
    /// `16.0 GT/s PCIe`
    SpeedOfSlowest(Vec<Hop>),
    /// `16`
    WidthOfSlowest(Vec<Hop>),
}

impl Attribute {
    pub fn find(gauge: Gauge, device: &DeviceNames) -> Option<Self> {
        let interface = device.interface.as_ref().map(|name| sysfs::class("net").join(name));
        let rdma = device.rdma.as_ref().map(|name| sysfs::class("infiniband").join(name));
        let port = rdma.as_ref().map(|rdma| rdma.join(format!("ports/{}", device.rdma_port.unwrap_or(1))));
        let file = |folder: &Option<PathBuf>, name| existing(&folder.as_ref()?.join(name));
        let hardware =
            || [&interface, &rdma].into_iter().flatten().find_map(|it| it.join("device").canonicalize().ok());
        match gauge {
            Gauge::PortState => file(&port, "state")
                .map(Self::RdmaState)
                .or_else(|| file(&interface, "carrier").map(Self::Carrier)),
            // For Ethernet, the RDMA port's rate is only the nearest of InfiniBand's, so the interface comes first.
            Gauge::PortRate => {
                let of_interface = file(&interface, "speed").filter(|_| has_a_speed(&interface));
                of_interface.map(Self::Megabits).or_else(|| file(&port, "rate").map(Self::Gigabits))
            }
            Gauge::Temperature => hardware()?.ancestors().take(2).find_map(sensor_in).map(Self::Millidegrees),
            Gauge::PcieSpeed(mode) => hops(&hardware()?, mode).map(Self::SpeedOfSlowest),
            Gauge::PcieWidth(mode) => hops(&hardware()?, mode).map(Self::WidthOfSlowest),
        }
    }

    /// It does not allocate.
    pub fn read(&self) -> Result<u64, Unreadable> {
        match self {
            Self::RdmaState(path) => leading_number(path, 1.0),
            Self::Carrier(path) => match leading_number(path, 1.0) {
                Ok(0) | Err(Unreadable::Os(Errno::INVAL)) => Ok(DOWN),
                outcome => outcome.map(|_| ACTIVE),
            },
            Self::Megabits(path) => match leading_number(path, 1.0) {
                Ok(0) | Err(Unreadable::Os(Errno::INVAL)) => Err(NO_LINK),
                outcome => outcome,
            },
            Self::Gigabits(path) => leading_number(path, 1000.0),
            Self::Millidegrees(path) => leading_number(path, 0.001),
            Self::SpeedOfSlowest(hops) => Ok(slowest(hops)?.megatransfers),
            Self::WidthOfSlowest(hops) => Ok(slowest(hops)?.lanes),
        }
    }
}

fn existing(path: &Path) -> Option<CString> {
    sysfs::c_path(path).ok().filter(|_| path.exists())
}

/// An interface that has a link and no speed, as a loopback or many a virtual one, will never have one.
fn has_a_speed(interface: &Option<PathBuf>) -> bool {
    let text = |name| sysfs::text_of(&interface.as_ref()?.join(name));
    text("speed").is_some_and(|speed| speed != "-1") || text("carrier").as_deref() != Some("1")
}

/// The first sensor of the hardware in `folder`, which on mlx5 is the chip's own.
fn sensor_in(folder: &Path) -> Option<CString> {
    let sensors = folder.join("hwmon");
    sysfs::names_in(&sensors).iter().find_map(|name| existing(&sensors.join(name).join("temp1_input")))
}

/// Each folder above a card's own is a bridge on its way. `None` if none of them has a link.
fn hops(hardware: &Path, mode: Mode) -> Option<Vec<Hop>> {
    let prefix = match mode {
        Mode::Current => "current",
        Mode::Most => "max",
    };
    let hop_in = |folder: &Path| {
        let file = |name| existing(&folder.join(format!("{prefix}_link_{name}")));
        Some(Hop { speed: file("speed")?, width: file("width")? })
    };
    Some(hardware.ancestors().filter_map(hop_in).collect::<Vec<Hop>>()).filter(|hops| slowest(hops).is_ok())
}

struct Link {
    megatransfers: u64,
    lanes: u64,
}

/// The hop that carries the least. One that says `Unknown` or no lanes, as a virtual function does, is passed over.
fn slowest(hops: &[Hop]) -> Result<Link, Unreadable> {
    let mut slowest: Option<Link> = None;
    let capacity = |link: &Link| link.megatransfers.saturating_mul(link.lanes);
    for hop in hops {
        let link = match (leading_number(&hop.speed, 1000.0), leading_number(&hop.width, 1.0)) {
            (Ok(megatransfers), Ok(lanes)) => Link { megatransfers, lanes },
            (Err(gone @ Unreadable::Os(Errno::NOENT)), _) => return Err(gone),
            _ => continue,
        };
        if capacity(&link) > 0 && slowest.as_ref().is_none_or(|known| capacity(&link) < capacity(known)) {
            slowest = Some(link);
        }
    }
    slowest.ok_or(NO_LINK)
}

/// The number that a file starts with, times `scale`. One below zero is 0.
fn leading_number(path: &CStr, scale: f64) -> Result<u64, Unreadable> {
    read_attribute(path, |text| {
        let number: f64 = text.split([' ', ':']).next()?.trim().parse().ok()?;
        Some((number * scale).round() as u64)
    })
}
