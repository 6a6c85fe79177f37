//! What a row of the table says about a source.

use std::time::Duration;

use super::facts::Facts;
use super::listing::{Listed, Listing, NamedDevice};
use crate::linux::{Plan, Wanted};
use crate::source::{Source, SourceError};

/// One kind of counter, and how to read it.
///
/// A counter's *name* is what follows the prefix and its colon. `parse` makes a name canonical, and the
/// other functions are given only names that `parse` or `list` returned.
#[derive(Debug)]
pub struct SourceKind {
    /// What listings call the source. No two rows have the same.
    pub name: &'static str,
    /// The word before the colon in its IDs, in lower case. `None` if its IDs are written bare.
    pub prefix: Option<&'static str>,
    /// The period at which it is read, where the rules file states none.
    pub default_period: DefaultPeriod,
    /// Sources that have the same name here can be read into one row. One whose reads wait for the firmware has a
    /// name of its own, and so a track and a thread to itself.
    pub reader: &'static str,
    /// What the user must name to open it.
    pub(crate) needs: Needs,
    /// Whether a misspelt ID may be answered with this source's prefix or names.
    pub(crate) is_suggested: bool,
    /// Checks a name as the user typed it, and returns its canonical spelling. No device is asked.
    pub(crate) parse: fn(&str) -> Result<String, NameError>,
    /// Given a whole `data_id` as typed, what to call a column that has no name of its own.
    pub(crate) default_name: fn(&str) -> &str,
    /// The kind and unit of the counter of that name.
    pub(crate) facts: fn(&str) -> Facts,
    /// The counters of a device, or with no device those that are known in advance.
    pub(crate) list: fn(Option<NamedDevice>) -> Listing,
    /// How its counters come to be read.
    pub(crate) opens: Opens,
}

impl SourceKind {
    /// Whether the device samples these counters itself, by its own clock.
    pub fn is_hardware(&self) -> bool {
        matches!(self.opens, Opens::Hardware(_))
    }

    /// Whether its counters are the host's, and so are read once however many devices there are.
    pub fn is_host_wide(&self) -> bool {
        self.needs == Needs::Nothing
    }

    /// Whether it is one of DOCA's other domains, any of which a release or a card may lack.
    pub fn may_be_lacking(&self) -> bool {
        self.needs == Needs::DocaDevice
    }

    /// The names that are known without a device, as a user would write them.
    pub(crate) fn known_names(&self) -> Vec<String> {
        (self.list)(None).counters.into_iter().map(Listed::into_written_name).collect()
    }
}

/// A source's period where the rules file states none. It is never shorter than the file's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultPeriod {
    /// The file's.
    OfFile,
    /// This one beside hardware counters, whose period would be far too short for it. Otherwise it is the file's.
    BesideHardware(Duration),
    /// This one.
    Every(Duration),
}

/// What a source must be given to be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    /// Its counters belong to no device.
    Nothing,
    /// A device, by any of its names.
    Device,
    /// A name that stands for just one network interface.
    Interface,
    /// A device that DOCA sees, whether or not Linux does.
    DocaDevice,
}

/// The two ways in which a source is opened.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Opens {
    /// The device takes the samples, so the counters have a [`Source`] to themselves.
    Hardware(OpenHardware),
    /// We read the counters at each deadline, into one row with those of the other polled sources.
    Polled(AddToPlan),
}

/// Opens a source for the counters of these names, in the order of a row's values.
type OpenHardware = fn(&[&str], &OpenRequest) -> Result<Box<dyn Source>, SourceError>;

/// Adds all the counters of one source to a plan. A counter that cannot be read is refused in the plan, so
/// that the user hears of them all at once; an error means that the whole source cannot be read.
type AddToPlan = fn(&mut Plan, &[Wanted]) -> Result<(), SourceError>;

/// Where and how often to read a [`Selection`](crate::Selection).
#[derive(Clone, Copy, Debug)]
pub struct OpenRequest<'a> {
    /// A PCI address, an RDMA name or an interface. It may be empty if the counters need no device.
    pub device: &'a str,
    /// The time between samples.
    pub period_ns: u64,
    /// Whether to take hardware counters from another program that owns them.
    pub force: bool,
}

/// Why a source does not accept a name.
#[derive(Debug)]
pub(crate) enum NameError {
    /// It has no such counter. The catalogue suggests the nearest that it lists.
    Unknown,
    /// The name is badly formed. The text continues a sentence that begins with the ID.
    Malformed(String),
}

/// The `parse` of a source whose names cannot be checked until it is opened.
pub(super) fn any_name(name: &str) -> Result<String, NameError> {
    Ok(name.to_owned())
}

/// The `default_name` of a source whose IDs make good names.
pub(super) fn as_typed(id: &str) -> &str {
    id
}
