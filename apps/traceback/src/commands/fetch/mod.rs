//! `traceback fetch`: copies a span out of the look-back of one recorder, or of many at once.
//!
//! `targets` finds their addresses. For each, `clock` measures its offset, `download` gets the file, and `contents`
//! checks it. `fleet` does that for many in parallel.

mod clock;
mod contents;
mod download;
mod fleet;
mod prometheus;
mod targets;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use traceback_engine::now_ns;

use super::client::only_service_socket;
use crate::service::http::read_token;
use crate::usage::usage;
use crate::{durations, reading, times};
use download::{Order, Output};
use targets::Target;

#[derive(clap::Args)]
pub struct Args {
    /// A recorder's --listen address; may be repeated [default: the only socket in /run/traceback]
    #[arg(long, value_name = "ADDRESS")]
    to: Vec<String>,
    /// A file with an address on each line; a name with no port gets 9464
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Ask the targets that this Prometheus scrapes for one --job
    #[arg(long, value_name = "URL")]
    prometheus: Option<String>,
    /// That job [default: traceback]
    #[arg(long, value_name = "NAME", requires = "prometheus")]
    job: Option<String>,
    /// The bearer token, which TCP needs
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The start of the span: 12m (ago), 2026-03-01T12:00:00Z (UTC, unless it has an offset), or ns since 1970
    #[arg(long, value_name = "TIME", value_parser = times::parse_since)]
    since: u64,
    /// Its end [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::parse_until)]
    until: Option<u64>,
    /// Thin the samples to one for each step of this length, with its least and its greatest
    #[arg(long, value_name = "TIME", value_parser = durations::with_unit_or_seconds)]
    step: Option<Duration>,
    /// Only these counters, by name, with commas between
    #[arg(long, value_name = "NAMES")]
    counters: Vec<String>,
    /// Only this device's tracks, and those of the host's own counters
    #[arg(short, long, value_name = "NAME")]
    device: Option<String>,
    /// Give up on a recorder that sends less than 64 KiB in this time
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = durations::with_unit_or_seconds)]
    timeout: Duration,
    /// The recording to write; with several --to, --hosts or --prometheus, a folder for one from each host
    #[arg(short, long, value_name = "FILE|FOLDER")]
    output: PathBuf,
}

/// A longer `--timeout` is this long, which keeps a deadline within what a clock can count.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

pub fn run(args: &Args) -> Result<()> {
    // The span is fixed here, before anything is asked, so that it is the same for every host.
    let order = args.order()?;
    let targets = args.targets()?;
    let is_for_many = args.to.len() > 1 || args.hosts.is_some() || args.prometheus.is_some();
    let names_a_folder = args.output.is_dir() || args.output.as_os_str().as_encoded_bytes().ends_with(b"/");
    if args.output.as_os_str() == "-" {
        return Err(usage("fetch checks what it has written, so -o must be a file or a folder"));
    }
    let output = if is_for_many || names_a_folder {
        std::fs::create_dir_all(&args.output)
            .with_context(|| format!("cannot make the folder {}", args.output.display()))?;
        Output::folder(&args.output)
    } else {
        Output::File(args.output.clone())
    };
    reading::allow_many_open_files();
    fleet::fetch_all(&targets, &order, &output)
}

impl Args {
    fn order(&self) -> Result<Order> {
        let until_ns = self.until.unwrap_or_else(now_ns);
        if self.since > until_ns {
            return Err(usage(if self.until.is_some() {
                "--since is later than --until"
            } else {
                "--since is in the future"
            }));
        }
        Ok(Order {
            since_ns: self.since,
            until_ns,
            step: self.step,
            counters: self.counters.clone(),
            device: self.device.clone(),
            token: read_token(self.token_file.as_deref())?,
            timeout: self.timeout.min(LONGEST_TIMEOUT),
        })
    }

    fn targets(&self) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for text in &self.to {
            targets.push(Target::parse(text).map_err(|fault| usage(format!("--to: {fault}")))?);
        }
        if let Some(path) = &self.hosts {
            targets.extend(targets::read(path)?);
        }
        if let Some(url) = &self.prometheus {
            targets.extend(prometheus::targets(url, self.job.as_deref().unwrap_or("traceback"))?);
        }
        if targets.is_empty() {
            let socket = only_service_socket()
                .ok_or_else(|| usage("say which recorders, with --to, --hosts or --prometheus"))?;
            targets.push(Target::parse(&socket.to_string()).map_err(usage)?);
        }
        targets::without_repeats(targets)
    }
}
