//! The recorder's flags, and what their defaults and special words come to.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use traceback_diag_sampler::discover;
use traceback_eventlog::disk::Place;
use traceback_rules::{Options, RuleSet};
use tracing::level_filters::LevelFilter;

use super::cpus::CpuChoice;
use crate::commands::keep_args::KeepArgs;
use crate::commands::rules_file::RulesArgs;
use crate::commands::sdk_log::SdkLogArgs;
use crate::service::http::Address;
use crate::service::labels::{self, FileChoice, Label};
use crate::{durations, logging, push};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A device: a PCI address, an RDMA name, an interface, or a pattern such as 'mlx5_*'; may be repeated
    #[arg(short, long = "device", value_name = "DEVICE")]
    pub devices: Vec<String>,
    #[command(flatten)]
    pub rules: RulesArgs,
    /// Reload the rules whenever their file changes
    #[arg(long)]
    pub watch_rules: bool,
    /// The text log; - is stdout
    #[arg(long, value_name = "PATH|-|none", default_value = "events.log")]
    event_log: PathBuf,
    /// The recording [default: the event log's path with .tbr, else events.tbr]
    #[arg(long, value_name = "PATH|none")]
    recording: Option<PathBuf>,
    /// Stop after this long
    #[arg(long, value_name = "TIME", value_parser = durations::with_unit_or_seconds)]
    pub duration: Option<Duration>,
    /// Keep every sample in the recording, event or not; needs no rules
    #[arg(long)]
    pub record_all: bool,
    #[command(flatten)]
    pub keep: KeepArgs,
    /// The most that all of this log's files may take, those of earlier runs included
    #[arg(long, value_name = "SIZE", default_value = "1GiB")]
    pub max_disk: ByteSize,
    /// The most that may be written in any 24 hours; past its share, a noisy rule loses its rows
    #[arg(long, value_name = "SIZE|none", default_value = "none")]
    pub max_write: WriteLimit,
    /// Keep the history in this mapped file, best on tmpfs, for `traceback recover` after a crash
    #[arg(long, value_name = "PATH")]
    pub black_box: Option<PathBuf>,
    /// Write the summary here as JSON
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// Take the counters from another owner, which may disturb it
    #[arg(long)]
    pub force_ownership: bool,
    /// The text log's first column [default: doca with a DOCA device, else ns]
    #[arg(long, value_enum, ignore_case = true)]
    pub timestamps: Option<TimestampForm>,
    /// The sampler's CPU [default: the last one that no other recorder has]
    #[arg(long, value_name = "N|none")]
    pub cpu: Option<CpuChoice>,
    /// How often the device is drained and the rules are judged
    #[arg(long, value_name = "TIME", default_value = "20ms", value_parser = durations::with_unit)]
    pub poll_interval: Duration,
    /// When an output falls behind
    #[arg(long, value_enum, ignore_case = true, default_value = "drop")]
    pub on_overflow: Overflow,
    /// 10 off, 20 critical, 30 error, 40 warning, 50 info, 60 debug, 70 trace
    #[arg(short, long, value_name = "LEVEL", default_value = "50", value_parser = logging::parse_level)]
    pub log_level: LevelFilter,
    #[command(flatten)]
    pub sdk_log: SdkLogArgs,
    /// Accepted for existing scripts; has no effect
    #[arg(long, value_name = "FILTER")]
    log_filter: Option<String>,
    /// Read flags from a JSON file; those on the command line win
    #[arg(short, long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub push: push::Flags,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fleet")]
pub struct FleetArgs {
    /// What the outputs call this host, such as the server that a DPU is in [default: its own name]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub hostname: Option<String>,
    /// DOCA's level_labels.ini [default: from its two standard places, if present]
    #[arg(long, value_name = "FILE|none")]
    labels: Option<PathBuf>,
    /// One more label; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<Label>,
    /// Serve metrics, events and control over HTTP; may be repeated
    #[arg(long, value_name = "IP:PORT|unix:PATH")]
    pub listen: Vec<Address>,
    /// The bearer token that TCP clients need for all but /metrics, /healthz, /livez and /time
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
}

/// The value of `--max-write`, which is no limit for the word `none`.
#[derive(Clone, Copy)]
pub struct WriteLimit(pub Option<ByteSize>);

impl FromStr for WriteLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") { Ok(Self(None)) } else { Ok(Self(Some(text.parse()?))) }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TimestampForm {
    /// (seconds << 32) | nanoseconds
    Doca,
    /// Nanoseconds since 1970
    Ns,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Overflow {
    /// Drop rows, count them, and go on detecting
    Drop,
    /// Make the sampler wait; for simulations and benchmarks
    Wait,
}

impl Args {
    /// What `-d` says. There need be no device for counters that are the host's.
    pub fn device_names(&self) -> Vec<&str> {
        self.devices.iter().map(String::as_str).collect()
    }

    /// Whether samples are kept whether or not a rule fires.
    pub fn needs_no_rules(&self) -> bool {
        self.record_all || self.keep.time().is_some()
    }

    /// Whether anything can read the metrics, for which every sample is then measured.
    pub fn has_metrics(&self) -> bool {
        !self.fleet.listen.is_empty() || self.push.send_metrics()
    }

    /// What the outputs call this host.
    pub fn host(&self) -> String {
        let own_name = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        self.fleet.hostname.clone().unwrap_or_else(own_name)
    }

    /// Reads the rules file as it is at this moment.
    pub fn load_rules(&self) -> Result<RuleSet> {
        self.rules.load(Options { rules_optional: self.needs_no_rules(), ..Options::default() })
    }

    /// The text log's path, which may be `-`, unless it is turned off.
    pub fn text_log(&self) -> Option<&Path> {
        unless_none(&self.event_log)
    }

    /// The recording's path, unless it is turned off.
    pub fn recording(&self) -> Option<PathBuf> {
        if let Some(named) = &self.recording {
            return unless_none(named).map(Path::to_owned);
        }
        match self.text_log() {
            Some(log) if log != "-" && !Place::is_stream_at(log) => Some(log.with_extension("tbr")),
            _ => Some("events.tbr".into()),
        }
    }

    /// The recording and the text log, where there are such.
    pub fn outputs(&self) -> Vec<PathBuf> {
        self.recording().into_iter().chain(self.text_log().map(Path::to_owned)).collect()
    }

    /// The files that a run reads or writes, apart from its summary.
    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let mut paths = self.outputs();
        paths.extend(self.black_box.clone());
        paths.push(self.rules.path().to_owned());
        paths
    }

    pub fn label_settings(&self) -> labels::Settings {
        let file = match &self.fleet.labels {
            None => FileChoice::Standard,
            Some(path) if path == "none" => FileChoice::NoFile,
            Some(path) => FileChoice::Named(path.clone()),
        };
        // A name that is no device's is refused as the engine starts.
        let devices = discover::expand(&self.device_names()).unwrap_or_default();
        labels::Settings { file, extra: self.fleet.label.clone(), devices }
    }
}

/// The path, unless it is the word `none` in any case.
fn unless_none(path: &Path) -> Option<&Path> {
    if path.as_os_str().eq_ignore_ascii_case("none") { None } else { Some(path) }
}
