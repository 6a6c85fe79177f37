//! OTLP/HTTP with protobuf: `--otlp` sends a log record for each begin and end, and `--otlp-metrics` sends the metrics.
//!
//! This file has what both share: the standard `OTEL_` variables, and the meaning of a collector's answers.

pub mod logs;
mod messages;
pub mod metrics;
mod starts;

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use flate2::write::GzEncoder;
use ureq::http::Uri;

use super::http::environment::{Options, pairs, variable};
use super::http::{self, Endpoint, Reply};
use super::queue::{Backend, Batch, Outcome};
use crate::usage::usage;
use messages::Origin;

const GENERAL: &str = "OTEL_EXPORTER_OTLP_";

/// One kind of data that a collector takes.
pub struct Signal {
    flag: &'static str,
    /// Where below a collector's address it goes.
    path: &'static str,
    options: Options,
}

pub const LOGS: Signal =
    Signal { flag: "--otlp", path: "/v1/logs", options: Options(&["OTEL_EXPORTER_OTLP_LOGS_", GENERAL]) };
pub const METRICS: Signal = Signal {
    flag: "--otlp-metrics",
    path: "/v1/metrics",
    options: Options(&["OTEL_EXPORTER_OTLP_METRICS_", GENERAL]),
};

/// Takes parcels of encoded log records or metrics.
pub struct Collector {
    endpoint: Endpoint,
    uses_gzip: bool,
    origin: Origin,
}

impl Collector {
    /// `given_url` is the flag's value, which outranks the environment's.
    pub fn new(signal: &Signal, given_url: Option<&str>, host: &str) -> Result<Self> {
        check_protocol(signal.options)?;
        let uses_gzip = uses_gzip(signal.options)?;
        let mut endpoint = Endpoint::new(url(signal, given_url)?, signal.options, "the collector")?;
        if uses_gzip {
            endpoint.set_header("content-encoding", "gzip")?;
        }
        Ok(Self { endpoint, uses_gzip, origin: Origin::new(&resource(host)) })
    }
}

impl Backend for Collector {
    fn send(&mut self, batch: &Batch) -> Outcome {
        let request = self.origin.request(batch.bytes());
        match if self.uses_gzip { gzip(&request) } else { Ok(request) } {
            Ok(body) => self.endpoint.post(&body, |reply| judge(reply, batch.records())),
            Err(error) => Outcome::Refused { lost: batch.records(), cause: error.to_string() },
        }
    }
}

fn judge(reply: Reply, records: u64) -> Outcome {
    match reply.status {
        200..300 => judge_success(&reply.body, records),
        // The protocol lists these as the statuses to retry.
        429 | 502..=504 => Outcome::TryAgain { asked_pause: reply.asked_pause, cause: reply.words },
        _ => Outcome::Refused { lost: records, cause: format!("{}; those records are dropped", reply.words) },
    }
}

/// A successful answer may still reject some records. The protocol forbids sending such a batch again.
fn judge_success(body: &[u8], records: u64) -> Outcome {
    let partial = messages::decode_partial_success(body);
    let lost = u64::try_from(partial.rejected).unwrap_or(0).min(records);
    if lost == 0 && partial.error_message.is_empty() {
        return Outcome::Accepted;
    }
    let cause = format!("the collector rejected {lost} of {records} records: {:.200}", partial.error_message);
    Outcome::Refused { lost, cause }
}

fn gzip(body: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(body)?;
    encoder.finish()
}

fn check_protocol(options: Options) -> Result<()> {
    if let Some(protocol) = options.get("PROTOCOL")
        && !protocol.eq_ignore_ascii_case("http/protobuf")
    {
        return Err(options.bad("PROTOCOL", format!("{protocol} is not supported; use http/protobuf")));
    }
    Ok(())
}

fn uses_gzip(options: Options) -> Result<bool> {
    let Some(name) = options.get("COMPRESSION") else { return Ok(false) };
    match name.to_lowercase().as_str() {
        "none" => Ok(false),
        "gzip" => Ok(true),
        other => Err(options.bad("COMPRESSION", format!("{other} is not supported; use gzip or none"))),
    }
}

/// The attributes that say who is sending.
fn resource(host: &str) -> BTreeMap<String, String> {
    let mut resource = BTreeMap::new();
    resource.insert("service.name".to_owned(), "traceback".to_owned());
    resource.insert("host.name".to_owned(), host.to_owned());
    // Prometheus makes its `instance` of this, without which the series of all hosts would be the same.
    resource.insert("service.instance.id".to_owned(), host.to_owned());
    resource.extend(pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default()));
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        resource.insert("service.name".to_owned(), name);
    }
    resource
}

fn url(signal: &Signal, given: Option<&str>) -> Result<Uri> {
    let Signal { flag, path, options } = signal;
    let url = if let Some(given) = given {
        http::url(given, path)
    } else if let Some(whole) = Options(&options.0[..1]).get("ENDPOINT") {
        // The signal's own variable is used as it is, and the general one always gets the path.
        http::url(&whole, "/")
    } else if let Some(base) = options.get("ENDPOINT") {
        http::url(&format!("{}{path}", base.trim_end_matches('/')), "/")
    } else {
        return Err(usage(format!("{flag} needs a URL, or {GENERAL}ENDPOINT")));
    };
    url.ok_or_else(|| usage(format!("{flag}: write a URL such as https://collector:4318")))
}
