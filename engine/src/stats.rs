//! What an engine has done so far.

use std::time::Duration;

use crate::Latency;

/// Live statistics, and at the end the run's summary.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Samples judged.
    pub samples: u64,
    /// Samples that the source lost, or that found the input ring full.
    pub lost_by_source: u64,
    /// Rows that should be in the recording and are not; with no recording, in the text log. Once an
    /// output has been given up, this and the next two may include up to 30 ms of its last writes.
    pub dropped_by_writer: u64,
    /// Rows that should be in the text log and are not.
    pub dropped_by_text_log: u64,
    /// Begin and end markers that an output lacks, or has only as a count.
    pub markers_lost: u64,
    /// Notices that a slow subscriber did not get.
    pub notices_dropped: u64,
    /// Events begun, manual ones included.
    pub events: u64,
    /// Those that a trigger began.
    pub manual_events: u64,
    /// Times that the source failed and had to be reopened.
    pub source_failures: u64,
    /// Bytes in the outputs' files, those of earlier runs included.
    pub disk_bytes: u64,
    /// How long ago the latest sample arrived, or the run began if none has.
    pub since_last_sample: Duration,
    /// How long ago the sampler last went round its loop, with or without a sample: for a watchdog.
    pub since_last_poll: Duration,
    /// Whether an output is refusing writes at this moment.
    pub output_failing: bool,
    /// The rules in force.
    pub rules: Vec<RuleStats>,
    /// Each counter's name and latest value, if it has one.
    pub latest: Vec<(String, Option<u64>)>,
    /// One read of the source.
    pub query_time: Latency,
    /// Judging one block of rows.
    pub evaluation_time: Latency,
    /// From detecting a begin or an end to having written it.
    pub detection_to_log: Latency,
    /// How long after its deadline a timed source was read.
    pub lateness: Latency,
    /// What went wrong for good: a thread that panicked, an output that could not be finished.
    pub faults: Vec<String>,
}

/// One rule's share of [`Stats`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleStats {
    /// The rule's name.
    pub name: String,
    /// Events that it has begun.
    pub events: u64,
    /// Whether one is open.
    pub active: bool,
}

impl Stats {
    /// Whether everything that was detected has been written, and nothing has failed for good.
    pub fn is_complete(&self) -> bool {
        self.dropped_by_writer + self.dropped_by_text_log + self.markers_lost == 0 && self.faults.is_empty()
    }
}
