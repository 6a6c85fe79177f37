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
const SAMPLES_IN_A_REQUEST: u64 = 2000;
const USUAL_LABEL_BYTES: usize = 192;
/// The NaN that says that a series has ended.
const STALE_MARKER: f64 = f64::from_bits(0x7ff0_0000_0000_0002);

/// The first byte of a message's first and second field, where that is a text or a message.
const FIRST_FIELD: u8 = 1 << 3 | 2;
const SECOND_FIELD: u8 = 2 << 3 | 2;

#[derive(Clone, PartialEq, Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    #[prost(int64, tag = "2")]
    timestamp_ms: i64,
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

/// A `WriteRequest` is a list of series, a series is its labels and then its samples, and a label is a name and a value.
/// There are thousands of labels, so they are written in place, and not made into messages that own their text.
fn write_field(out: &mut Vec<u8>, field: u8, parts: &[&[u8]]) {
    out.push(field);
    // Writing to a `Vec` cannot fail.
    let _ = prost::encode_length_delimiter(parts.iter().map(|part| part.len()).sum(), out);
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

struct Label<'a> {
    name: &'a str,
    value: &'a str,
}

pub struct SeriesEncoder {
    host: String,
    /// The encoded labels of each series of the latest reading.
    live: Vec<Vec<u8>>,
}

impl SeriesEncoder {
    pub fn new(host: &str) -> Self {
        Self { host: host.to_owned(), live: Vec::new() }
    }

    /// The labels must be sorted by name, and none may be empty. The user's own `job` or `instance` outranks ours.
    fn encode_labels(&self, line: &Line, scratch: &mut Vec<u8>) -> Vec<u8> {
        let own = line.labels().map(|own| Label { name: &own.name, value: &own.value });
        let ours = [
            Label { name: "__name__", value: line.name },
            Label { name: "job", value: "traceback" },
            Label { name: "instance", value: &self.host },
        ];
        let mut labels: Vec<Label> = own.chain(ours).collect();
        labels.retain(|label| !label.value.is_empty());
        labels.sort_by_key(|label| label.name);
        labels.dedup_by_key(|label| label.name);
        let mut encoded = Vec::with_capacity(USUAL_LABEL_BYTES);
        for Label { name, value } in labels {
            scratch.clear();
            write_field(scratch, FIRST_FIELD, &[name.as_bytes()]);
            write_field(scratch, SECOND_FIELD, &[value.as_bytes()]);
            write_field(&mut encoded, FIRST_FIELD, &[scratch]);
        }
        encoded
    }
}

impl Encoder for SeriesEncoder {
    fn encode(&mut self, node: &dyn Node, utc_ns: u64) -> Vec<Parcel> {
        let mut requests = Requests { timestamp_ms: (utc_ns / 1_000_000) as i64, ..Requests::default() };
        let (earlier, mut scratch) = (std::mem::take(&mut self.live), Vec::new());
        for family in node.metrics() {
            family.for_each_line(|line| {
                let labels = self.encode_labels(&line, &mut scratch);
                requests.add(&labels, line.value.to_f64());
                self.live.push(labels);
            });
        }
        if !earlier.is_empty() && earlier != self.live {
            let live: HashSet<&Vec<u8>> = self.live.iter().collect();
            for gone in earlier.iter().filter(|labels| !live.contains(labels)) {
                requests.add(gone, STALE_MARKER);
            }
        }
        requests.end_one();
        requests.parcels
    }
}

/// The requests of one reading, as they grow.
#[derive(Default)]
struct Requests {
    timestamp_ms: i64,
    parcels: Vec<Parcel>,
    /// The request under way, and how many samples it has.
    body: Vec<u8>,
    samples: u64,
}

impl Requests {
    fn add(&mut self, labels: &[u8], value: f64) {
        let sample = Sample { value, timestamp_ms: self.timestamp_ms }.encode_length_delimited_to_vec();
        write_field(&mut self.body, FIRST_FIELD, &[labels, &[SECOND_FIELD], &sample]);
        self.samples += 1;
        if self.samples == SAMPLES_IN_A_REQUEST {
            self.end_one();
        }
    }

    fn end_one(&mut self) {
        if self.samples == 0 {
            return;
        }
        // This is Snappy's block format, which refuses only 4 GiB or more. The limits on labels keep a request far below that.
        let mut bytes = snap::raw::Encoder::new().compress_vec(&self.body).unwrap_or_default();
        // It was made with room for the worst case, and may now wait for a long time.
        bytes.shrink_to_fit();
        self.parcels.push(Parcel { bytes, records: std::mem::take(&mut self.samples) });
        self.body.clear();
    }
}
