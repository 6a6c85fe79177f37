//! `sysfs:NAME`: the port's state and rate, the card's temperature, and its slowest PCIe hop. None needs DOCA.

mod attributes;

use super::facts::Facts;
use super::kind::NameError;
use super::listing::{Listing, NamedDevice};
use crate::device_names::DeviceNames;
use crate::linux::{self, Backoff, Moment, Outages, Plan, Reader, Row, Unreadable, Verdict, Wanted};
use crate::source::SourceError;
use attributes::{Attribute, Gauge, Mode};

const GAUGES: [(&str, Gauge); 7] = [
    ("port_state", Gauge::PortState),
    ("port_rate", Gauge::PortRate),
    ("temperature", Gauge::Temperature),
    ("pcie_speed", Gauge::PcieSpeed(Mode::Current)),
    ("pcie_width", Gauge::PcieWidth(Mode::Current)),
    ("pcie_speed_max", Gauge::PcieSpeed(Mode::Most)),
    ("pcie_width_max", Gauge::PcieWidth(Mode::Most)),
];

fn gauge_of(name: &str) -> Option<Gauge> {
    GAUGES.into_iter().find_map(|(known, gauge)| (known == name).then_some(gauge))
}

/// The rate of the port of the device that the user calls `name`, in Mbit/s, if its link is up.
pub fn port_rate(name: &str) -> Option<u64> {
    Attribute::find(Gauge::PortRate, &linux::find(name).ok()?)?.read().ok()
}

pub(super) fn parse(name: &str) -> Result<String, NameError> {
    Some(name.to_lowercase()).filter(|name| gauge_of(name).is_some()).ok_or(NameError::Unknown)
}

pub(super) fn facts(name: &str) -> Facts {
    Facts::level(match gauge_of(name) {
        Some(Gauge::PortRate) => Some("Mbit/s"),
        Some(Gauge::Temperature) => Some("Celsius"),
        Some(Gauge::PcieSpeed(_)) => Some("MT/s"),
        Some(Gauge::PcieWidth(_)) => Some("lanes"),
        Some(Gauge::PortState) | None => None,
    })
}

pub(super) fn list(device: Option<NamedDevice>) -> Listing {
    let Some(device) = device else { return Listing::known(GAUGES.map(|(name, _)| name.to_owned())) };
    let found = GAUGES.into_iter().filter(|&(_, gauge)| Attribute::find(gauge, device.linux).is_some());
    Listing::found(found.map(|(name, _)| name.to_owned()))
}

pub(super) fn add(plan: &mut Plan, counters: &[Wanted]) -> Result<(), SourceError> {
    for counter in counters {
        let Some(gauge) = gauge_of(&counter.name) else { continue };
        let Some(attribute) = Attribute::find(gauge, plan.device()) else {
            plan.refuse(counter, "sysfs does not show it for this device");
            continue;
        };
        let mut outages = Outages::default();
        outages.watch(counter.column, &counter.id);
        let (column, device, backoff) = (counter.column, plan.device().clone(), Backoff::default());
        plan.add_reader(
            column,
            GaugeReader { column, gauge, device, attribute, backoff, fault: None, outages },
        );
    }
    Ok(())
}

struct GaugeReader {
    column: usize,
    gauge: Gauge,
    device: DeviceNames,
    attribute: Attribute,
    backoff: Backoff,
    /// Why the latest attempt failed, if it did.
    fault: Option<Unreadable>,
    outages: Outages,
}

impl GaugeReader {
    /// A device that has come back may have other names, and another number for its sensor.
    fn find_again(&mut self) {
        let mut names = self.device.all().into_iter();
        if let Some(device) = names.find_map(|name| linux::find(&name).ok())
            && let Some(attribute) = Attribute::find(self.gauge, &device)
        {
            self.attribute = attribute;
        }
    }
}

impl Reader for GaugeReader {
    fn read(&mut self, moment: Moment, row: &mut Row) -> Verdict {
        if self.backoff.allows(moment) {
            if self.fault == Some(Unreadable::Os(rustix::io::Errno::NOENT)) {
                self.find_again();
            }
            let outcome = self.attribute.read();
            self.fault = outcome.err();
            match outcome {
                Ok(value) => {
                    self.backoff.reset();
                    row.set(self.column, value);
                }
                Err(_) => self.backoff.note_failure(moment),
            }
        }
        self.outages.note(moment, |_| self.fault);
        Verdict::Keep
    }

    fn take_warning(&mut self) -> Option<String> {
        self.outages.take_warning()
    }
}
