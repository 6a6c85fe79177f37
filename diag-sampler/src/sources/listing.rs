//! What a source answers when it is asked for its counters.

use crate::device_names::DeviceNames;
use crate::source::SourceError;

/// The device whose counters are asked for.
#[derive(Clone, Copy)]
pub(crate) struct NamedDevice<'a> {
    /// What the user called it.
    pub name: &'a str,
    /// Its names as Linux gives them. It has none if only DOCA sees it.
    pub linux: &'a DeviceNames,
    /// Whether to read each counter, to see that a run could. That may take a firmware command for each.
    pub reads_each: bool,
}

/// One counter of a source.
pub(crate) struct Listed {
    /// Its canonical name, with the device's own port and every other parameter 0.
    pub name: String,
    /// What users call it, where the canonical name is a number.
    pub alias: Option<&'static str>,
    /// The names of the parameters that it takes.
    pub parameters: Vec<&'static str>,
    /// False where the layout of the parameters is inferred.
    pub documented: bool,
    /// Whether the device has it. `None` with no device, or where the device could not be asked.
    pub available: Option<bool>,
    /// Why it cannot be read, where the device lists it all the same.
    pub cause: Option<String>,
}

impl Listed {
    /// Notes that a run would refuse it.
    pub fn refuse(&mut self, cause: impl ToString) {
        self.available = Some(false);
        self.cause = Some(cause.to_string());
    }

    /// The name that a user would write.
    pub fn into_written_name(self) -> String {
        self.alias.map_or(self.name, str::to_owned)
    }
}

/// The counters of one source.
#[derive(Default)]
pub(crate) struct Listing {
    pub counters: Vec<Listed>,
    /// Why the device, which the source sees, could not be asked which of them it has.
    pub warning: Option<SourceError>,
}

impl Listing {
    /// Counters without parameters, which the device was found to have.
    pub fn found(names: impl IntoIterator<Item = String>) -> Self {
        Self::plain(names, Some(true))
    }

    /// Counters without parameters, which are known with no device at hand.
    pub fn known(names: impl IntoIterator<Item = String>) -> Self {
        Self::plain(names, None)
    }

    /// Counters that are the host's. A list of devices does not credit any device with them.
    pub fn of_host(device: Option<NamedDevice>, names: impl FnOnce() -> Vec<String>) -> Self {
        match device {
            None => Self::known(names()),
            Some(device) if device.reads_each => Self::found(names()),
            Some(_) => Self::default(),
        }
    }

    fn plain(names: impl IntoIterator<Item = String>, available: Option<bool>) -> Self {
        let listed = |name| Listed {
            name,
            alias: None,
            parameters: Vec::new(),
            documented: true,
            available,
            cause: None,
        };
        Self { counters: names.into_iter().map(listed).collect(), warning: None }
    }
}

/// The `list` of a source whose counters are whatever the user names.
pub(super) fn nothing(_: Option<NamedDevice>) -> Listing {
    Listing::default()
}
