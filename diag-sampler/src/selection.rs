//! The counters of one track, and the opening of the one source that reads them all.

use crate::catalogue::CounterId;
use crate::device_names::DeviceNames;
use crate::linux::{self, Plan, Wanted};
use crate::mend::{Column, Mender, Treatment};
use crate::source::{Source, SourceError};
use crate::sources::{Needs, OpenRequest, Opens, SOURCES, SourceKind};

/// Why some columns cannot be one track's.
#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    /// A `data_id` names no counter.
    #[error("{id} {fault}")]
    BadId {
        /// The `data_id`, as it was given.
        id: String,
        /// What is wrong, as the rest of a sentence that begins with the ID.
        fault: String,
    },
    /// No one source reads all the counters.
    #[error("{hardware} is sampled by the device and {linux} is not, so they cannot be on one track")]
    Mixed {
        /// The first hardware counter.
        hardware: CounterId,
        /// The first of the others.
        linux: CounterId,
    },
}

/// A [`Column`] whose ID has been read.
#[derive(Clone, Debug)]
struct Selected {
    id: CounterId,
    treatment: Treatment,
}

/// The counters of one track, in the order of a row's values. One source reads them all.
#[derive(Clone, Debug)]
pub struct Selection {
    counters: Vec<Selected>,
}

impl Selection {
    /// Checks that each column names a counter, and that one source can read them all. No device is asked.
    pub fn new<'a>(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self, SelectionError> {
        let mut counters = Vec::new();
        for column in columns {
            let id = CounterId::parse(column.id)
                .map_err(|fault| SelectionError::BadId { id: column.id.to_owned(), fault })?;
            counters.push(Selected { id, treatment: Treatment::of(column) });
        }
        let selection = Self { counters };
        let hardware = selection.ids().find(|id| id.is_hardware());
        let linux = selection.ids().find(|id| !id.is_hardware());
        if let (Some(hardware), Some(linux)) = (hardware, linux) {
            return Err(SelectionError::Mixed { hardware: hardware.clone(), linux: linux.clone() });
        }
        Ok(selection)
    }

    /// Whether the device samples these counters itself, by its own clock.
    pub fn is_hardware(&self) -> bool {
        self.ids().any(CounterId::is_hardware)
    }

    /// Whether values can be missing, so that the source's rows end in mask words.
    pub fn is_masked(&self) -> bool {
        !self.is_hardware()
    }

    /// Whether [`OpenRequest::device`] must name a device.
    pub fn needs_device(&self) -> bool {
        self.ids().any(|id| id.source().needs != Needs::Nothing)
    }

    /// Opens the source. Every counter that cannot be read is refused by name.
    pub fn open(&self, request: &OpenRequest) -> Result<Box<dyn Source>, SourceError> {
        if let Some(first) = self.ids().next()
            && let Opens::Hardware(open) = first.source().opens
        {
            let names: Vec<&str> = self.ids().map(CounterId::name).collect();
            return open(&names, request);
        }
        self.open_polled(request)
    }

    /// Has each row of the table add its own counters to one plan, so that one source reads them all.
    fn open_polled(&self, request: &OpenRequest) -> Result<Box<dyn Source>, SourceError> {
        let mut plan = self.begin_plan(request.device)?;
        for source in SOURCES {
            let wanted = self.wanted_of(source);
            if let Opens::Polled(add) = source.opens
                && !wanted.is_empty()
            {
                add(&mut plan, &wanted)?;
            }
        }
        let treatments: Vec<Treatment> = self.counters.iter().map(|counter| counter.treatment).collect();
        let mender = Mender::new(&treatments, request.period_ns);
        let ids = self.ids().map(CounterId::to_string).collect();
        Ok(Box::new(plan.into_source(ids, mender, request.period_ns)?))
    }

    /// An empty plan for the device that the user called `device`, which may be none.
    fn begin_plan(&self, device: &str) -> Result<Plan, SourceError> {
        if device.is_empty() {
            return Ok(Plan::without_device());
        }
        if self.ids().all(|id| id.source().needs == Needs::DocaDevice) {
            return Ok(Plan::new(device, DeviceNames::default()));
        }
        let needs_interface = self.ids().any(|id| id.source().needs == Needs::Interface);
        let names = if needs_interface { linux::find_unambiguous(device)? } else { linux::find(device)? };
        Ok(Plan::new(device, names))
    }

    /// The counters that `source` reads.
    fn wanted_of(&self, source: &SourceKind) -> Vec<Wanted> {
        let mut wanted = Vec::new();
        for (column, id) in self.ids().enumerate() {
            if id.source().name == source.name {
                wanted.push(Wanted { column, id: id.to_string(), name: id.name().to_owned() });
            }
        }
        wanted
    }

    fn ids(&self) -> impl Iterator<Item = &CounterId> {
        self.counters.iter().map(|counter| &counter.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(ids: &[&str]) -> Result<Selection, SelectionError> {
        Selection::new(ids.iter().map(|id| Column { id, is_total: true, bits: None }))
    }

    #[test]
    fn hardware_and_linux_counters_do_not_share_a_track() {
        let error = select(&["file:/a", "port_rx_bytes", "netdev:rx_bytes"]).unwrap_err().to_string();
        assert!(error.contains("0x1020000100000000 is sampled by the device and file:/a is not"), "{error}");
    }

    #[test]
    fn only_files_need_no_device() {
        assert!(!select(&["file:/a", "file:/b"]).unwrap().needs_device());
        for other in ["netdev:rx_bytes", "ethtool:a", "rdma:a", "app:a"] {
            assert!(select(&["file:/a", other]).unwrap().needs_device(), "{other}");
        }
    }

    #[test]
    fn refusals_come_in_the_order_of_the_columns_whatever_their_sources() {
        let selection = select(&["app:depth", "file:/dev/null", "rdma:sent"]).unwrap();
        let refusal = selection.open(&OpenRequest { device: "", period_ns: 1000, force: false }).err();
        assert_eq!(
            refusal.unwrap().to_string(),
            "cannot read app:depth: only a program that embeds the engine has app: counters\n\
             cannot read file:/dev/null: the file is empty\n\
             cannot read rdma:sent: the device has no RDMA counters"
        );
    }
}
