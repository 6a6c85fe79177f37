//! Recording, which is what `traceback -d DEVICE -r rules.json` does when it is given no command.
//!
//! The engine samples and writes on threads of its own. The main thread sets it up, waits for requests from
//! signals and from HTTP (`main_loop`), and sums the run up at its end.

mod args;
mod builder;
mod cpus;
mod main_loop;
mod narrator;
mod preflight;
mod runner;
mod signals;
mod systemd;

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use traceback_engine::Stats;

use crate::export::Destination;
use crate::push::otlp::Exporter;
use crate::service::http::Server;
use crate::service::labels::Labels;
use crate::service::recorder::{self, Recorder};
use crate::service::summary;
pub use args::Args;
use cpus::Placement;
use runner::Runner;

/// How long the collector gets to take the last records, once the files are closed.
const OTLP_GRACE: Duration = Duration::from_secs(2);
/// The collector's time ends this long after the stop began, however long the files took to close.
const OTLP_LIMIT: Duration = Duration::from_millis(4400);

pub fn run(args: &Args) -> Result<()> {
    let (requests, inbox) = mpsc::channel();
    signals::forward(requests.clone()).context("cannot handle signals")?;

    args.sdk_log.apply();
    // Whatever can be refused is refused now, rather than after months or after the old files have moved.
    let rules = args.load_rules()?;
    let labels = Labels::load(args.label_settings())?;
    let summary_file = open_summary_file(args)?;
    let server = Server::bind(&args.fleet.listen, args.fleet.token_file.as_deref())?;
    let placement = Placement::new(args.cpu);
    let sampler_cpu = placement.sampler;
    let exporter = match &args.fleet.otlp {
        Some(url) => Some(Exporter::start(url.as_deref(), sampler_cpu)?),
        None => None,
    };

    let mut runner = Runner::new(args, rules, labels, placement, exporter.clone(), requests.clone());
    let first_engine = runner.start()?;
    let settings = recorder::Settings {
        recording: args.recording(),
        poll_interval: args.poll_interval,
        requests,
        exporter: exporter.clone(),
    };
    let recorder = Arc::new(Recorder::new(first_engine, settings));
    server.serve(&recorder, sampler_cpu).context("cannot start a thread")?;

    systemd::say_ready();
    main_loop::run(&mut runner, &recorder, inbox, args.duration);
    systemd::say_stopping();

    let otlp_dropped = stop(runner, exporter);
    sum_up(&recorder.stats(), otlp_dropped, summary_file)
}

fn open_summary_file(args: &Args) -> Result<Option<Destination>> {
    let Some(path) = &args.summary else { return Ok(None) };
    Ok(Some(Destination::apart_from(Some(path), &args.files_in_use())?))
}

/// Stops the engine and then the exporter. Returns how many records never reached the collector.
fn stop(mut runner: Runner, exporter: Option<Exporter>) -> u64 {
    let limit = Instant::now() + OTLP_LIMIT;
    runner.stop();
    exporter.map_or(0, |exporter| exporter.finish(limit.min(Instant::now() + OTLP_GRACE)))
}

/// Writes and logs the summary, and then returns the gravest failure.
fn sum_up(stats: &Stats, otlp_dropped: u64, file: Option<Destination>) -> Result<()> {
    let saved = file.map_or(Ok(()), |file| save_summary(file, stats, otlp_dropped));
    summary::log(stats, otlp_dropped);
    if !stats.is_complete() {
        bail!(summary::shortfalls(stats).join("\n"));
    }
    saved.context("cannot write the summary")
}

fn save_summary(mut file: Destination, stats: &Stats, otlp_dropped: u64) -> io::Result<()> {
    writeln!(file, "{:#}", summary::json(stats, otlp_dropped))?;
    file.finish()
}
