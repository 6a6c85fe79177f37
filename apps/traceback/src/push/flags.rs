//! The flags that turn the outputs on.

use std::path::PathBuf;
use std::time::Duration;

use super::fluent;
use crate::durations;

// `Option<Option<_>>` is how clap spells a flag whose value may be left out: the flag, and inside it the value.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Pushing")]
pub struct Flags {
    /// Send each begin and end to an OTLP/HTTP collector [default URL: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    pub otlp: Option<Option<String>>,
    /// Send the metrics to an OTLP/HTTP collector [default URL: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    pub otlp_metrics: Option<Option<String>>,
    /// Send the metrics to a receiver of Prometheus's remote write
    #[arg(long, value_name = "URL")]
    pub remote_write: Option<String>,
    /// How often the metrics are sent [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = durations::with_unit_or_seconds)]
    pub push_interval: Option<Duration>,
    /// Send each begin and end to Fluentd or Fluent Bit, by the Forward protocol
    #[arg(long, value_name = "HOST:PORT")]
    pub fluent: Option<fluent::Address>,
    /// Ask it to acknowledge them, and send again what it does not
    #[arg(long, requires = "fluent")]
    pub fluent_ack: bool,
    /// Send each begin and end, and the counters once a second, to the DOCA Telemetry Service [default: its usual folder]
    #[arg(long, value_name = "SOCKETS_FOLDER")]
    pub dts: Option<Option<PathBuf>>,
}

impl Flags {
    pub fn send_metrics(&self) -> bool {
        self.otlp_metrics.is_some() || self.remote_write.is_some()
    }
}
