//! What every output says of a begin or an end.

use traceback_engine::{Event, Notice, now_ns};
use traceback_read::Explanation;

use crate::view::diagnosis::sentences::headline;

/// No label has one of these keys, even in a record that has no verdict.
const VERDICT_KEYS: [&str; 4] = ["verdict", "verdict_confidence", "verdict_device", "verdict_summary"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Begin,
    End,
}

impl Edge {
    pub fn word(self) -> &'static str {
        match self {
            Self::Begin => "begin",
            Self::End => "end",
        }
    }
}

/// What `explain` makes of an event, from this node's samples alone.
#[derive(Clone, Default)]
pub struct Verdict {
    pub name: String,
    pub confidence: String,
    /// The device that is to blame, which need not be the event's. It is empty if none of this node's is.
    pub device: String,
    pub summary: String,
}

impl Verdict {
    pub fn of(incident: &Explanation) -> Self {
        Self {
            name: incident.verdict.to_owned(),
            confidence: incident.confidence.to_string(),
            device: incident.device.clone().unwrap_or_default(),
            summary: headline(incident),
        }
    }
}

pub enum Scalar {
    Text(String),
    Whole(i64),
    Real(f64),
}

pub struct Field {
    pub key: String,
    pub value: Scalar,
}

impl Field {
    pub fn text(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), value: Scalar::Text(value.to_owned()) }
    }
}

#[derive(Clone)]
pub struct EventRecord {
    pub event: Event,
    pub edge: Edge,
    /// The host's UTC when the engine told of it.
    pub heard_ns: u64,
    pub verdict: Option<Verdict>,
}

impl EventRecord {
    /// The record for a begin or an end. Other notices have none.
    pub fn of(notice: &Notice) -> Option<Self> {
        let (event, edge) = match notice {
            Notice::Begin(event) => (event, Edge::Begin),
            Notice::End(event) => (event, Edge::End),
            _ => return None,
        };
        Some(Self { event: event.clone(), edge, heard_ns: now_ns(), verdict: None })
    }

    /// Its time as UTC. Where the source's clock is unknown, that is when it was heard of.
    pub fn utc_ns(&self) -> u64 {
        self.event.utc_ns().unwrap_or(self.heard_ns)
    }

    /// A line for people.
    pub fn message(&self) -> String {
        let line =
            format!("event {}s: \"{}\" {}", self.edge.word(), self.event.rule(), self.event.value_text());
        line.trim_end().to_owned()
    }

    /// The event's own fields, for a format in which each record names its fields.
    pub fn fields(&self) -> Vec<Field> {
        let (event, run) = (&self.event, self.event.run());
        // The value is exact unless it is a ratio, or too large for the protocols' integers.
        let value = match event.whole_value().map(i64::try_from) {
            Some(Ok(whole)) => Scalar::Whole(whole),
            _ => Scalar::Real(event.value()),
        };
        let mut fields = vec![
            Field::text("rule", event.rule()),
            Field::text("state", self.edge.word()),
            Field { key: "value".to_owned(), value },
            Field {
                key: "sample".to_owned(),
                value: Scalar::Whole(event.sample().try_into().unwrap_or(i64::MAX)),
            },
            Field::text("device", run.device()),
            Field::text("run", run.id()),
            Field::text("reason", event.reason().unwrap_or("")),
        ];
        if let Some(Verdict { name, confidence, device, summary }) = &self.verdict {
            let texts = [name, confidence, device, summary];
            fields.extend(VERDICT_KEYS.iter().zip(texts).map(|(key, text)| Field::text(key, text)));
        }
        fields
    }

    /// Adds the run's labels to `fields`. A label whose key is taken gets a prefix.
    pub fn add_labels(&self, fields: &mut Vec<Field>) {
        for (key, value) in self.event.run().labels() {
            let mut key = key.clone();
            while VERDICT_KEYS.contains(&key.as_str()) || fields.iter().any(|field| field.key == key) {
                key.insert_str(0, "label_");
            }
            fields.push(Field::text(&key, value));
        }
    }
}
