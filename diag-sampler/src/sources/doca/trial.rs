//! Tries a device's Diag by hand, to learn how it behaves.
//!
//! A source hides what the device wrote, and refuses what it did not ask for. Here both are handed over as they are.
//! Nothing in this module can force ownership.

use traceback_rows::Layout;

use super::context::{self, Context};
use super::domains::pci;
use super::ffi::{DeviceClock, DeviceList, Diag, Ownership};
use super::find::{self, explain};
use super::ids::{self, parse_hex};
use super::numbering::{DeviceHeader, high_unit_ns};
use super::port::Port;
use crate::source::SourceError;

pub use super::ffi::Batch;
pub use super::source::MAX_QUERY_SAMPLES;

/// The most samples that one query of a [`Trial`] can ask for.
pub const LARGEST_QUERY: usize = 1024;

/// What a device and its library say of themselves.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The library's version, if it gives one.
    pub version: Option<&'static str>,
    /// Whether the library says that it is a simulation.
    pub is_simulated: bool,
    /// The most counters in one sample.
    pub max_counters: u32,
    /// The base-2 logarithm of the most samples in the ring.
    pub log2_max_ring_samples: u8,
    /// Whether it can stamp samples with a real-time clock.
    pub has_real_time_clock: bool,
}

/// Asks the device for its limits, without taking its counters.
pub fn statement_of(device: &str) -> Result<Statement, SourceError> {
    let list = DeviceList::get()?;
    let capabilities = find::readable(&list, device)?.capabilities().map_err(|it| explain(it, device))?;
    Ok(Statement {
        version: list.library_version(),
        is_simulated: list.is_simulated(),
        max_counters: capabilities.max_counters,
        log2_max_ring_samples: capabilities.log2_max_ring_samples,
        has_real_time_clock: capabilities.best_clock == DeviceClock::RealTime,
    })
}

/// The PCI address of another function of the same card that has Diag, if there is one.
pub fn other_function_of(device: &str) -> Option<String> {
    let own = find::names_of(device)?.pci?;
    let (card, _function) = own.rsplit_once('.')?;
    let usable = find::devices().ok()?.into_iter().filter(|other| other.obstacle.is_none());
    usable
        .filter_map(|other| other.names.pci)
        .find(|address| *address != own && address.rsplit_once('.').is_some_and(|(other, _)| other == card))
}

/// Takes the device's counters if they are free, and gives them back at once without having set anything.
pub fn take_and_release(device: &str) -> Result<(), SourceError> {
    let list = DeviceList::get()?;
    find::readable(&list, device)?.open(Ownership::IfFree).map(drop).map_err(|status| explain(status, device))
}

/// Whether the device accepts the ID of the bytes that `port` has received. This owns its counters for a moment.
pub fn accepts_port(device: &str, port: &Port) -> Result<bool, SourceError> {
    let entry = ids::entries().find(|entry| entry.has_port());
    let id = entry.and_then(|entry| entry.id("").ok()).map(|id| ids::on_port(id, port.number));
    Ok(context::supported(device, id.as_slice(), Ownership::IfFree)? == [true])
}

/// For each known counter whose parameters are not documented, whether the device accepts it with all of them at 0.
/// This owns its counters for a moment.
pub fn accepts_undocumented_ids(device: &str) -> Result<Vec<bool>, SourceError> {
    let undocumented = ids::entries().filter(|entry| !entry.documented);
    let ids: Vec<u64> = undocumented.filter_map(|entry| entry.id("").ok()).collect();
    context::supported(device, &ids, Ownership::IfFree)
}

/// Whether DOCA finds the device's PCIe link by its address. This reads the link's state once.
pub fn finds_pcie_link(device: &str) -> Result<bool, SourceError> {
    pci::is_found_by_address(device)
}

/// What the device wrote before one sample's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The device's own count of samples.
    pub id: u32,
    /// The time on the device's clock.
    pub time_ns: u64,
}

/// A device that is sampling. It owns the counters until it is dropped.
pub struct Trial {
    diag: Diag,
    clock: DeviceClock,
    layout: Layout,
    /// The reply to the latest query.
    rows: Vec<u64>,
    /// The period that the device says it has applied.
    pub period_ns: u64,
    /// How many samples the device was asked to keep.
    pub ring_samples: u64,
    /// The size of a sample, as the device states it.
    pub sample_bytes: usize,
}

impl Trial {
    /// Asks the device to sample at that period, as a recorder would. `ids` are canonical, and have their ports.
    pub fn start(device: &str, ids: &[&str], period_ns: u64) -> Result<Self, SourceError> {
        let ids: Vec<u64> = ids.iter().copied().filter_map(parse_hex).collect();
        let Context { mut diag, ring_samples, clock } =
            Context::open(device, &ids, period_ns.max(1), Ownership::IfFree)?;
        let granted = diag.start()?;
        let layout = Layout::plain(ids.len());
        Ok(Self {
            diag,
            clock,
            layout,
            rows: vec![0; LARGEST_QUERY * layout.width()],
            period_ns: granted.period_ns,
            ring_samples,
            sample_bytes: granted.sample_bytes,
        })
    }

    /// The size of a sample in the only format that is known. The stamps of any other mean nothing.
    pub fn expected_sample_bytes(&self) -> usize {
        self.layout.row_bytes() as usize
    }

    /// Makes one query for at most so many samples, and does nothing else, so that it can be timed.
    pub fn query(&mut self, most_samples: usize) -> Result<Batch, SourceError> {
        let words = most_samples.min(LARGEST_QUERY) * self.layout.width();
        Ok(self.diag.query(&mut self.rows[..words])?)
    }

    /// The samples of `batch`, which the latest query gave, back to back and as the device wrote them.
    pub fn words(&self, batch: Batch) -> &[u64] {
        &self.rows[..batch.samples * self.layout.width()]
    }

    /// The stamps of `batch`, which the latest query gave.
    pub fn stamps(&self, batch: Batch) -> impl Iterator<Item = Stamp> {
        let unit_ns = high_unit_ns(self.clock);
        self.layout.rows(&self.rows).take(batch.samples).map(move |row| {
            let header = DeviceHeader::of(row);
            Stamp { id: header.id, time_ns: header.time_ns(unit_ns) }
        })
    }
}
