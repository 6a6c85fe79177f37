//! `--dts`: begins and ends, and each counter's value once a second, for the DOCA Telemetry Service.
//!
//! A record is of one counter, and not of a whole sample. So the schema, which is fixed once it has started, fits any
//! rules file that a reload brings.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value};
use traceback_dts::{Cell, Client, Field, Form, RecordType, Settings};

use super::node::Node;
use super::queue::{Backend, Batch, Lane, Outcome, Parcel};
use super::readings::Encoder;
use super::record::EventRecord;

pub const INTERVAL: Duration = Duration::from_secs(1);
const LABELS_BYTES: u16 = 1024;

const TIMESTAMP: Field = Field::new(c"timestamp", Form::Whole, c"UTC, in microseconds since 1970");
const DEVICE: Field = Field::new(c"device", Form::Text(64), c"The device, or host");

const EVENT: RecordType = RecordType {
    name: c"traceback_event",
    fields: &[
        TIMESTAMP,
        DEVICE,
        Field::new(c"rule", Form::Text(256), c"The rule's name, or manual"),
        Field::new(c"state", Form::Text(8), c"begin or end"),
        Field::new(c"value", Form::Real, c"What tripped the rule; at an end, the peak"),
        Field::new(c"sample", Form::Whole, c"The sample's number"),
        Field::new(c"run", Form::Text(64), c"The run's ID"),
        Field::new(c"reason", Form::Text(128), c"The reason given for a manual event"),
        Field::new(c"verdict", Form::Text(64), c"The cause, where this node's samples show one"),
        Field::new(c"verdict_confidence", Form::Text(8), c"low, medium or high"),
        Field::new(c"verdict_device", Form::Text(64), c"The device that is to blame"),
        Field::new(c"verdict_summary", Form::Text(256), c"The verdict in a sentence"),
        Field::new(c"labels", Form::Text(LABELS_BYTES), c"The labels that fit, as a JSON object"),
    ],
};

const COUNTER: RecordType = RecordType {
    name: c"traceback_counter",
    fields: &[
        TIMESTAMP,
        DEVICE,
        Field::new(c"counter", Form::Text(256), c"The counter's name"),
        Field::new(c"value", Form::Whole, c"Its latest value"),
    ],
};

pub fn encode(record: &EventRecord) -> Vec<u8> {
    let (event, run) = (&record.event, record.event.run());
    let verdict = record.verdict.clone().unwrap_or_default();
    EVENT.pack(&[
        Cell::Whole(record.utc_ns() / 1000),
        Cell::Text(run.device()),
        Cell::Text(event.rule()),
        Cell::Text(record.edge.word()),
        Cell::Real(event.value()),
        Cell::Whole(event.sample()),
        Cell::Text(run.id()),
        Cell::Text(event.reason().unwrap_or("")),
        Cell::Text(&verdict.name),
        Cell::Text(&verdict.confidence),
        Cell::Text(&verdict.device),
        Cell::Text(&verdict.summary),
        Cell::Text(&labels_that_fit(record)),
    ])
}

/// Cutting the text short would leave no JSON, so a label that has no room is left out whole.
fn labels_that_fit(record: &EventRecord) -> String {
    let mut labels = Map::new();
    for (key, value) in record.event.run().labels() {
        labels.insert(key.clone(), value.as_str().into());
        if serde_json::to_string(&labels).is_ok_and(|text| text.len() >= usize::from(LABELS_BYTES)) {
            labels.remove(key);
        }
    }
    Value::from(labels).to_string()
}

#[derive(Default)]
pub struct CountersEncoder {
    /// How many samples each track had at the latest reading, by its place in the run.
    samples: HashMap<usize, u64>,
}

impl Encoder for CountersEncoder {
    fn encode(&mut self, node: &dyn Node, utc_ns: u64) -> Vec<Parcel> {
        let mut records = Vec::new();
        for (place, track) in node.stats().tracks.iter().enumerate() {
            // A track that is slow or silent must not seem to have been read again.
            if self.samples.insert(place, track.samples) == Some(track.samples) {
                continue;
            }
            for (name, value) in &track.latest {
                let Some(value) = *value else { continue };
                let device = Cell::Text(track.run.device());
                records.push(COUNTER.pack(&[
                    Cell::Whole(utc_ns / 1000),
                    device,
                    Cell::Text(name),
                    Cell::Whole(value),
                ]));
            }
        }
        let parcel_of =
            |records: &[Vec<u8>]| Parcel { bytes: records.concat(), records: records.len() as u64 };
        records.chunks(COUNTER.most_at_once()).map(parcel_of).collect()
    }
}

/// Loads the library. Nothing that can block is called until the first batch is sent.
pub fn settings(sockets_folder: Option<&Path>, host: &str) -> Result<Settings> {
    Ok(Settings::new(c"traceback", &[EVENT, COUNTER], host, sockets_folder)?)
}

pub struct Service(Client);

impl Service {
    pub fn new(settings: Settings) -> Self {
        Self(Client::new(settings))
    }
}

impl Backend for Service {
    const EVENTS_IN_A_BATCH: usize = EVENT.most_at_once();
    const READING_BYTES_IN_A_BATCH: usize = traceback_dts::MOST_BATCH_BYTES;
    const TIME_TO_CLOSE: Duration = traceback_dts::LONGEST_SEND;

    fn send(&mut self, batch: &Batch) -> Outcome {
        let record_type = match batch.lane {
            Lane::Events => &EVENT,
            Lane::Readings => &COUNTER,
        };
        match self.0.send(record_type, &batch.bytes()) {
            Ok(()) => Outcome::Accepted,
            Err(error) => Outcome::try_again(error.to_string()),
        }
    }
}
