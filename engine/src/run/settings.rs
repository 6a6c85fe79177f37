//! All that a run is told apart from its counters and rules. The builder's methods describe each setting.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use traceback_eventlog::{HostClock, Timestamps};

use super::meters::EarlierDials;
use crate::output::keeper::SharedLookBack;
use crate::output::subscribers::Callback;
use crate::output::target::Target;
use crate::sync::outlet::Overflow;

pub(crate) struct Settings {
    pub recording: Option<Target>,
    pub text_log: Option<Target>,
    pub timestamps: Option<Timestamps>,
    pub black_box: Option<PathBuf>,
    pub max_disk_bytes: u64,
    pub max_write_bytes: Option<u64>,
    pub poll_interval: Duration,
    pub overflow: Overflow,
    pub record_all: bool,
    pub keep: Option<Duration>,
    pub keep_memory: Option<u64>,
    pub inherited_look_back: Option<SharedLookBack>,
    pub has_meters: bool,
    pub inherited_dials: EarlierDials,
    pub force_ownership: bool,
    pub cpus: Option<Vec<usize>>,
    pub sampler_cpu: Option<usize>,
    pub host: Option<String>,
    pub host_clock: Option<HostClock>,
    pub labels: BTreeMap<String, String>,
    /// For some devices, the labels that replace those.
    pub device_labels: BTreeMap<String, BTreeMap<String, String>>,
    pub subscribers: Vec<Callback>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            recording: None,
            text_log: None,
            timestamps: None,
            black_box: None,
            max_disk_bytes: 1 << 30,
            max_write_bytes: None,
            poll_interval: Duration::from_millis(20),
            overflow: Overflow::Drop,
            record_all: false,
            keep: None,
            keep_memory: None,
            inherited_look_back: None,
            has_meters: false,
            inherited_dials: EarlierDials::default(),
            force_ownership: false,
            cpus: None,
            sampler_cpu: None,
            host: None,
            host_clock: None,
            labels: BTreeMap::new(),
            device_labels: BTreeMap::new(),
            subscribers: Vec::new(),
        }
    }
}
