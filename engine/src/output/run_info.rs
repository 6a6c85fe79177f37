//! What an engine says about itself in its outputs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use traceback_eventlog::Header;

/// Where and how an engine records one track. It is cheap to clone, and does not follow later changes.
#[derive(Clone, Debug)]
pub struct RunInfo {
    header: Arc<Header>,
}

impl RunInfo {
    pub(crate) fn new(header: Arc<Header>) -> Self {
        Self { header }
    }

    /// Tells this run from all others. Each of its recordings has the same ID.
    pub fn id(&self) -> &str {
        self.header.whole_run()
    }

    /// The host's name.
    pub fn host(&self) -> &str {
        &self.header.host
    }

    /// The device as it was named, `application` for counters that a program feeds, or `host` for the kernel's.
    pub fn device(&self) -> &str {
        &self.header.device
    }

    /// The sources of the counters, which tell a device's tracks apart: `doca`, or `netdev+rdma`.
    pub fn sources(&self) -> String {
        self.header.sources()
    }

    /// Whether it is of one of several tracks.
    pub fn has_other_tracks(&self) -> bool {
        self.header.track.is_some()
    }

    /// The time between samples.
    pub fn period(&self) -> Duration {
        Duration::from_nanos(self.header.period_ns)
    }

    /// The labels that the recording stores.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.header.labels
    }
}
