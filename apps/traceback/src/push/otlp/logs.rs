//! A begin or an end as an OTLP log record.

use prost::Message;

use super::messages::{AnyValue, KeyValue, encode_item};
use crate::push::record::{Edge, EventRecord, Scalar};

#[derive(Clone, PartialEq, Message)]
struct LogRecord {
    #[prost(fixed64, tag = "1")]
    time_unix_nano: u64,
    #[prost(int32, tag = "2")]
    severity_number: i32,
    #[prost(string, tag = "3")]
    severity_text: String,
    #[prost(message, optional, tag = "5")]
    body: Option<AnyValue>,
    #[prost(message, repeated, tag = "6")]
    attributes: Vec<KeyValue>,
    #[prost(fixed64, tag = "11")]
    observed_time_unix_nano: u64,
    #[prost(string, tag = "12")]
    event_name: String,
}

/// One of the protocol's severities.
struct Severity {
    number: i32,
    text: &'static str,
}

pub fn encode(record: &EventRecord) -> Vec<u8> {
    let severity = match record.edge {
        Edge::Begin => Severity { number: 13, text: "WARN" },
        Edge::End => Severity { number: 9, text: "INFO" },
    };
    let mut fields = record.fields();
    record.add_labels(&mut fields);
    encode_item(&LogRecord {
        // The protocol takes 0 for a time that is unknown.
        time_unix_nano: record.event.utc_ns().unwrap_or(0),
        observed_time_unix_nano: record.heard_ns,
        severity_number: severity.number,
        severity_text: severity.text.to_owned(),
        body: Some(Scalar::Text(record.message()).into()),
        event_name: format!("traceback.event.{}", record.edge.word()),
        attributes: fields.into_iter().map(KeyValue::from).collect(),
    })
}
