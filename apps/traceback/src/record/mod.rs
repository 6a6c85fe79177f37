//! Recording: `traceback -d DEVICE -r rules.json`.

mod args;
mod narrator;
mod signals;
mod summary;

use std::io::Write;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use traceback_engine::{Engine, Notice};
use traceback_rules::RuleSet;
use tracing::{debug, info, warn};

use crate::export::Destination;
use crate::quantity::count;
use crate::terminal::plain;
pub use args::Args;
use narrator::Narrator;

/// What the main thread is asked to do.
enum Request {
    Stop,
    Hangup,
    Trigger,
}

pub fn run(args: &Args) -> Result<()> {
    let (requests, inbox) = mpsc::channel();
    signals::forward(requests.clone()).context("cannot handle signals")?;
    let set = args.rules.load(args.record_all)?;
    // Refused now, rather than after months.
    let summary_file = args.summary.as_deref().map(|path| Destination::open(Some(path))).transpose()?;
    let engine = start(args, set, args.force_ownership, requests)?;
    let end = args.duration.and_then(|duration| Instant::now().checked_add(duration));
    loop {
        match inbox
            .recv_timeout(end.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now())))
        {
            Ok(Request::Hangup) => engine.handle().reopen_files(),
            Ok(Request::Trigger) if !engine.handle().trigger("SIGUSR1") => warn!("too many triggers at once"),
            Ok(Request::Trigger) => {}
            Ok(Request::Stop) | Err(_) => break,
        }
    }
    let stats = engine.stop();
    let saved = summary_file.map_or(Ok(()), |mut file| {
        writeln!(file, "{:#}", summary::json(&stats))?;
        file.finish()
    });
    summary::log(&stats);
    if !stats.is_complete() {
        bail!(summary::shortfalls(&stats).join("\n"));
    }
    saved.context("cannot write the summary")
}

fn start(args: &Args, set: RuleSet, force: bool, requests: Sender<Request>) -> Result<Engine> {
    let device = args.device.as_deref().unwrap_or_default();
    let outputs = [args.recording(), args.text_log().map(Into::into)].into_iter().flatten();
    let outputs: Vec<String> = outputs.map(|path| path.display().to_string()).collect();
    let watching = format!(
        "watching {}: {} every {}, {}, {} of history; writing {}",
        if device.is_empty() { "files" } else { device },
        count(set.counters.len() as u64, "counter"),
        set.span(1),
        count(set.rules.len() as u64, "rule"),
        set.span(2 * set.depth),
        if outputs.is_empty() { "nothing".to_owned() } else { outputs.join(" and ") },
    );
    set.rules.iter().for_each(|rule| debug!("\"{}\" {}", rule.name, set.describe(rule)));
    if set.rules.is_empty() && !args.record_all {
        warn!("there are no rules, so only a manual trigger captures anything");
    }
    if force {
        warn!("taking ownership of the counters by force; their other owner, if any, may be disturbed");
    }
    // The narrator waits for the first line, so that a quick event cannot come before it.
    let (said, wait_for_first_line) = mpsc::channel::<()>();
    let mut narrator = Narrator::new();
    let builder = args.builder(set)?.force_ownership(force).subscribe(move |notice| {
        let _ = wait_for_first_line.recv();
        if matches!(notice, Notice::Stopped) {
            let _ = requests.send(Request::Stop);
        }
        narrator.hear(notice);
    });
    let engine = builder.start_device(device)?;
    info!("{}", plain(&watching));
    drop(said);
    Ok(engine)
}
