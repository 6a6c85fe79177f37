//! The kinds of output, and how each is set up from its flags.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tracing::warn;

use super::flags::Flags;
use super::otlp::metrics::MetricsEncoder;
use super::otlp::{self, Collector};
use super::queue::{Backend, Outbox};
use super::readings::{Encoder, Feed};
use super::record::EventRecord;
use super::{dts, fluent, remote_write};
use crate::usage::usage;

const USUAL_INTERVAL: Duration = Duration::from_secs(15);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// The peaks in the metrics are those of this last stretch of time.
const REACH_OF_PEAKS: Duration = Duration::from_secs(60);

pub struct Kind {
    /// Its name in metrics and in JSON.
    pub key: &'static str,
    /// Its name in the log.
    pub title: &'static str,
    pub(super) encode_event: Option<fn(&EventRecord) -> Vec<u8>>,
    pub takes_readings: bool,
}

impl Kind {
    pub fn takes_events(&self) -> bool {
        self.encode_event.is_some()
    }
}

pub const OTLP: Kind =
    Kind { key: "otlp", title: "OTLP", encode_event: Some(otlp::logs::encode), takes_readings: false };
const OTLP_METRICS: Kind =
    Kind { key: "otlp_metrics", title: "OTLP metrics", encode_event: None, takes_readings: true };
const REMOTE_WRITE: Kind =
    Kind { key: "remote_write", title: "remote write", encode_event: None, takes_readings: true };
const FLUENT: Kind =
    Kind { key: "fluent", title: "Fluent", encode_event: Some(fluent::encode), takes_readings: false };
const DTS: Kind = Kind { key: "dts", title: "DTS", encode_event: Some(dts::encode), takes_readings: true };

pub const ALL_KINDS: [Kind; 5] = [OTLP, OTLP_METRICS, REMOTE_WRITE, FLUENT, DTS];

/// An output that is turned on.
pub struct Output {
    pub kind: &'static Kind,
    pub outbox: Outbox,
    pub feed: Option<Arc<Feed>>,
}

impl Output {
    fn start<B: Backend>(
        kind: &'static Kind,
        sampler_cpu: Option<usize>,
        make_backend: impl FnOnce() -> B + Send + 'static,
    ) -> Result<Self> {
        Ok(Self { kind, outbox: Outbox::start(kind.title, sampler_cpu, make_backend)?, feed: None })
    }

    fn with_readings(self, encoder: impl Encoder + 'static, interval: Duration) -> Self {
        Self { feed: Some(Feed::new(encoder, interval, self.outbox.clone())), ..self }
    }
}

pub fn start(flags: &Flags, host: &str, sampler_cpu: Option<usize>) -> Result<Vec<Output>> {
    if flags.push_interval.is_some() && !flags.send_metrics() {
        return Err(usage("--push-interval is for --remote-write and --otlp-metrics"));
    }
    let mut outputs = Vec::new();
    if let Some(url) = &flags.otlp {
        let collector = Collector::new(&otlp::LOGS, url.as_deref(), host)?;
        outputs.push(Output::start(&OTLP, sampler_cpu, || collector)?);
    }
    if let Some(url) = &flags.otlp_metrics {
        let collector = Collector::new(&otlp::METRICS, url.as_deref(), host)?;
        let interval = checked_interval(flags.push_interval.or(otlp::metrics::interval_from_environment()?))?;
        let output = Output::start(&OTLP_METRICS, sampler_cpu, || collector)?;
        outputs.push(output.with_readings(MetricsEncoder::starting_now(), interval));
    }
    if let Some(url) = &flags.remote_write {
        let receiver = remote_write::Receiver::new(url)?;
        let interval = checked_interval(flags.push_interval)?;
        let output = Output::start(&REMOTE_WRITE, sampler_cpu, || receiver)?;
        outputs.push(output.with_readings(remote_write::SeriesEncoder::new(host), interval));
    }
    if let Some(address) = flags.fluent.clone() {
        let forwarder = fluent::Forwarder { address, wants_acknowledgements: flags.fluent_ack };
        outputs.push(Output::start(&FLUENT, sampler_cpu, || forwarder)?);
    }
    if let Some(sockets_folder) = &flags.dts {
        let settings = dts::settings(sockets_folder.as_deref(), host)?;
        let output = Output::start(&DTS, sampler_cpu, || dts::Service::new(settings))?;
        outputs.push(output.with_readings(dts::CountersEncoder::default(), dts::INTERVAL));
    }
    Ok(outputs)
}

fn checked_interval(asked: Option<Duration>) -> Result<Duration> {
    let interval = asked.unwrap_or(USUAL_INTERVAL);
    if interval < SHORTEST_INTERVAL {
        return Err(usage("the metrics can be pushed at most every 100 ms"));
    }
    if interval > REACH_OF_PEAKS {
        warn!("the peaks are those of the last minute, so metrics that are pushed less often miss some");
    }
    Ok(interval)
}
