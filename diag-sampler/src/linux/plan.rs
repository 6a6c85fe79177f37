//! Gathers what the polled sources will read, and what they cannot, before the first sample.

use std::collections::BTreeMap;

use super::interface::Interface;
use super::reader::{Reader, Wanted};
use super::source::LinuxSource;
use crate::device_names::DeviceNames;
use crate::mend::Mender;
use crate::source::SourceError;

/// What the outputs call the device of a run that has none.
const NO_DEVICE: &str = "files";

/// A [`LinuxSource`] in the making.
pub(crate) struct Plan {
    /// What the user called the device.
    name: String,
    device: DeviceNames,
    /// It is opened when the first source asks for it.
    interface: Option<Interface>,
    /// Each reader under its first column, so that they are read in the order of the columns.
    readers: BTreeMap<usize, Box<dyn Reader>>,
    /// The message for each column that cannot be read.
    refusals: BTreeMap<usize, String>,
}

impl Plan {
    /// An empty plan for `device`, which the user called `name`.
    pub fn new(name: &str, device: DeviceNames) -> Self {
        let name = name.to_owned();
        Self { name, device, interface: None, readers: BTreeMap::new(), refusals: BTreeMap::new() }
    }

    /// An empty plan for counters that belong to no device.
    pub fn without_device() -> Self {
        Self::new(NO_DEVICE, DeviceNames::default())
    }

    /// What the user called the device.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn device(&self) -> &DeviceNames {
        &self.device
    }

    /// The device's network interface, which all sources share. It is read before any reader.
    pub fn interface(&mut self) -> Result<&mut Interface, SourceError> {
        let interface = match (self.interface.take(), &self.device.interface) {
            (Some(opened), _) => opened,
            (None, Some(name)) => Interface::open(name)?,
            (None, None) => {
                return Err(SourceError::Unsupported(format!("{} has no network interface", self.name)));
            }
        };
        Ok(self.interface.insert(interface))
    }

    /// Adds a reader. `first_column` is the first of those that it fills.
    pub fn add_reader(&mut self, first_column: usize, reader: impl Reader + 'static) {
        self.readers.insert(first_column, Box::new(reader));
    }

    /// Notes that `counter` cannot be read, so that the plan will fail.
    pub fn refuse(&mut self, counter: &Wanted, cause: &str) {
        self.refusals.insert(counter.column, counter.refusal(cause));
    }

    /// The source, or an error with a line for each counter that cannot be read. `ids` has the ID of each
    /// column, and `mender` is for those columns.
    pub fn into_source(
        self,
        ids: Vec<String>,
        mender: Mender,
        period_ns: u64,
    ) -> Result<LinuxSource, SourceError> {
        let mut refusals = self.interface.as_ref().map(Interface::refusals).unwrap_or_default();
        refusals.extend(self.refusals.into_values());
        if !refusals.is_empty() {
            return Err(SourceError::Unsupported(refusals.join("\n")));
        }
        let readers = self.readers.into_values().collect();
        Ok(LinuxSource::new(self.name, self.interface, readers, ids, mender, period_ns))
    }
}
