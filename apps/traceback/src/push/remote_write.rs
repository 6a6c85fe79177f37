//! `--remote-write`: the metrics, by version 1.0 of Prometheus's remote-write protocol.
//!
//! There is no scraper to add `job` and `instance`, or to notice that a series has gone. So both are done here.

use std::collections::HashSet;

use anyhow::Result;
use prost::Message;

use super::http::environment::Options;
use super::http::{self, Endpoint, Reply};
use super::node::Node;
use super::queue::{Backend, Batch, Outcome, Parcel};
use super::readings::Encoder;
use crate::families::Line;
use crate::usage::usage;

const OPTIONS: Options = Options(&["TRACEBACK_REMOTE_WRITE_"]);
/// As many as Prometheus itself sends at once, so that receivers' limits allow it.
const SAMPLES_IN_A_REQUEST: usize = 2000;
/// The NaN that says that a series has ended.
const STALE_MARKER: f64 = f64::from_bits(0x7ff0_0000_0000_0002);

#[derive(Clone, PartialEq, Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Clone, PartialEq, Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    #[prost(int64, tag = "2")]
    timestamp_ms: i64,
}

/// The first field of a `TimeSeries`. Its bytes also tell one series from another.
#[derive(Clone, PartialEq, Message)]
struct Labels {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
}

/// Its second field.
#[derive(Clone, PartialEq, Message)]
struct Samples {
    #[prost(message, optional, tag = "2")]
    only: Option<Sample>,
}

#[derive(Clone, PartialEq, Message)]
struct WriteRequest {
    #[prost(bytes = "vec", repeated, tag = "1")]
    timeseries: Vec<Vec<u8>>,
}

/// Takes parcels that are whole requests.
pub struct Receiver(Endpoint);

impl Receiver {
    pub fn new(url: &str) -> Result<Self> {
        let advice = "--remote-write: write a URL such as http://prometheus:9090/api/v1/write";
        let url = http::url(url, "/api/v1/write").ok_or_else(|| usage(advice))?;
        let mut endpoint = Endpoint::new(url, OPTIONS, "the receiver")?;
        endpoint.set_header("content-encoding", "snappy")?;
        endpoint.set_header("x-prometheus-remote-write-version", "0.1.0")?;
        Ok(Self(endpoint))
    }
}

impl Backend for Receiver {
    fn send(&mut self, batch: &Batch) -> Outcome {
        self.0.post(&batch.bytes(), |reply| judge(reply, batch.records()))
    }
}

fn judge(reply: Reply, samples: u64) -> Outcome {
    // The protocol asks that the receiver's own words be logged.
    let own_words = String::from_utf8_lossy(&reply.body);
    let cause = format!("{} ({:.200})", reply.words, own_words.trim());
    match reply.status {
        200..300 => Outcome::Accepted,
        429 | 500..600 => Outcome::TryAgain { asked_pause: reply.asked_pause, cause },
        _ => Outcome::Refused { lost: samples, cause: format!("{cause}; those samples are dropped") },
    }
}

pub struct SeriesEncoder {
    host: String,
    /// The encoded labels of each series of the latest reading.
    live: HashSet<Vec<u8>>,
}

impl SeriesEncoder {
    pub fn new(host: &str) -> Self {
        Self { host: host.to_owned(), live: HashSet::new() }
    }

    /// The labels must be sorted by name, and none may be empty. The user's own `job` or `instance` outranks ours.
    fn encode_labels(&self, line: &Line) -> Vec<u8> {
        let label = |name: &str, value: &str| Label { name: name.to_owned(), value: value.to_owned() };
        let own = line.labels().filter(|own| !own.value.is_empty());
        let mut labels: Vec<Label> = own.map(|own| label(&own.name, &own.value)).collect();
        labels.extend([
            label("__name__", line.name),
            label("job", "traceback"),
            label("instance", &self.host),
        ]);
        labels.sort_by(|one, other| one.name.cmp(&other.name));
        labels.dedup_by(|later, earlier| later.name == earlier.name);
        Labels { labels }.encode_to_vec()
    }
}

impl Encoder for SeriesEncoder {
    fn encode(&mut self, node: &dyn Node, utc_ns: u64) -> Vec<Parcel> {
        let timestamp_ms = (utc_ns / 1_000_000) as i64;
        let with_value = |labels: &[u8], value| {
            [labels, &Samples { only: Some(Sample { value, timestamp_ms }) }.encode_to_vec()].concat()
        };
        let mut gone = std::mem::take(&mut self.live);
        let mut all = Vec::new();
        for family in node.metrics() {
            family.for_each_line(|line| {
                let labels = self.encode_labels(&line);
                all.push(with_value(&labels, line.value.to_f64()));
                gone.remove(&labels);
                self.live.insert(labels);
            });
        }
        all.extend(gone.iter().map(|labels| with_value(labels, STALE_MARKER)));
        all.chunks(SAMPLES_IN_A_REQUEST).map(request).collect()
    }
}

fn request(series: &[Vec<u8>]) -> Parcel {
    let body = WriteRequest { timeseries: series.to_vec() }.encode_to_vec();
    // This is Snappy's block format, which refuses only 4 GiB or more. The limits on labels keep a request far below that.
    let bytes = snap::raw::Encoder::new().compress_vec(&body).unwrap_or_default();
    Parcel { bytes, records: series.len() as u64 }
}
