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
mod rules_watch;
mod runner;
mod signals;
mod systemd;

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use traceback_engine::Stats;

use crate::export::Destination;
use crate::push::{self, Node, Pushes, Tally};
use crate::service::http::Server;
use crate::service::labels::Labels;
use crate::service::recorder::{self, Listeners, Recorder};
use crate::service::summary;
pub use args::Args;
use cpus::Placement;
use rules_watch::RulesWatch;
use runner::Runner;

/// The pushes' time ends this long after the stop began, however long the files took to close.
const PUSH_LIMIT: Duration = Duration::from_millis(4400);

pub fn run(args: &Args) -> Result<()> {
    let (requests, inbox) = mpsc::channel();
    signals::forward(requests.clone()).context("cannot handle signals")?;

    args.sdk_log.apply();
    // Whatever can be refused is refused now, rather than after months or after the old files have moved.
    let rules_watch = args.watch_rules.then(|| RulesWatch::new(args.rules.paths()));
    let rules = args.load_rules()?;
    let labels = Labels::load(args.label_settings())?;
    let summary_file = open_summary_file(args)?;
    let server = Server::bind(&args.fleet.listen, args.fleet.token_file.as_deref())?;
    let placement = Placement::new(args.cpu);
    let sampler_cpu = placement.sampler;
    let keeps_samples = args.keep.time().is_some() || args.recording().is_some();
    let pushes =
        Pushes::start(&args.push, &push::Setting { host: &args.host(), sampler_cpu, keeps_samples })?;
    let listeners = Listeners { pushes: Arc::new(pushes), latest_events: Arc::default() };
    let pushes = listeners.pushes.clone();

    let mut runner = Runner::new(args, rules, labels, placement, listeners.clone(), requests.clone());
    let first_engine = runner.start()?;
    let settings = recorder::Settings {
        recording: args.recording(),
        poll_interval: args.poll_interval,
        requests,
        listeners,
    };
    let recorder = Arc::new(Recorder::new(first_engine, settings));
    server.serve(&recorder, sampler_cpu).context("cannot start a thread")?;
    let node: Arc<dyn Node> = recorder.clone();
    pushes.follow(&node).context("cannot start a thread")?;

    systemd::say_ready();
    main_loop::run(&mut runner, &recorder, inbox, args.duration, rules_watch);
    systemd::say_stopping();

    let limit = Instant::now() + PUSH_LIMIT;
    runner.stop();
    let tallies = pushes.finish(&*node, limit);
    sum_up(&recorder.stats(), &tallies, summary_file)
}

fn open_summary_file(args: &Args) -> Result<Option<Destination>> {
    let Some(path) = &args.summary else { return Ok(None) };
    Ok(Some(Destination::apart_from(Some(path), &args.files_in_use())?))
}

/// Writes and logs the summary, and then returns the gravest failure.
fn sum_up(stats: &Stats, pushes: &[Tally], file: Option<Destination>) -> Result<()> {
    let saved = file.map_or(Ok(()), |file| save_summary(file, stats, pushes));
    summary::log(stats, pushes);
    if !stats.is_complete() {
        bail!(summary::shortfalls(stats).join("\n"));
    }
    saved.context("cannot write the summary")
}

fn save_summary(mut file: Destination, stats: &Stats, pushes: &[Tally]) -> io::Result<()> {
    writeln!(file, "{:#}", summary::json(stats, pushes))?;
    file.finish()
}
