//! Owns the engine: starts it, changes its rules and labels, and replaces it when new rules need a new run.

use std::sync::mpsc::{self, Receiver, Sender};

use super::cpus::Placement;
use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use traceback_engine::TrackStats;
use traceback_engine::{Builder, Config, Engine, Error, Handle, Notice};
use traceback_rules::{RuleSet, words};
use tracing::{debug, info, warn};

use super::args::Args;
use super::narrator::Narrator;
use super::{builder, preflight};
use crate::plural::count;
use crate::service::labels::Labels;
use crate::service::recorder::{Listeners, Recorder, Request};
use crate::terminal::plain;

pub struct Runner<'a> {
    args: &'a Args,
    /// The rules in force.
    rules: RuleSet,
    labels: Labels,
    placement: Placement,
    listeners: Listeners,
    /// The main thread's inbox, which each engine tells of its end.
    requests: Sender<Request>,
    /// How many starts there have been, and so the number of the current engine.
    starts: u32,
    engine: Option<Engine>,
    /// The latest engine to have started, whose look-back and meters the next one goes on with.
    latest: Option<Handle>,
}

impl<'a> Runner<'a> {
    pub fn new(
        args: &'a Args,
        rules: RuleSet,
        labels: Labels,
        placement: Placement,
        listeners: Listeners,
        requests: Sender<Request>,
    ) -> Self {
        Self { args, rules, labels, placement, listeners, requests, starts: 0, engine: None, latest: None }
    }

    pub fn is_running(&self) -> bool {
        self.engine.is_some()
    }

    /// Whether the engine with this number is the one that runs, and not one that a reload replaced.
    pub fn is_current(&self, number: u32) -> bool {
        number == self.starts && self.is_running()
    }

    /// Starts an engine with the rules in force.
    pub fn start(&mut self) -> Result<Handle> {
        // A restart does not take the counters back from whoever has them by then.
        let force = self.args.force_ownership && self.starts == 0;
        if force {
            warn!("taking ownership of the counters by force; their other owner, if any, may be disturbed");
        }

        self.starts += 1;

        let mut builder =
            builder::from_flags(self.args, &self.rules, &self.placement)?.force_ownership(force);
        if let Some(earlier) = &self.latest {
            builder = builder.inherit(earlier);
        }
        for (key, value) in &self.labels.current().of_host {
            builder = builder.label(key, value);
        }
        for (device, labels) in &self.labels.current().of_devices {
            builder = builder.device_labels(device, labels.clone());
        }
        // The narrator waits until `hold` is dropped, so that a quick event cannot come before the first line.
        let (hold, released) = mpsc::channel();
        let engine = self.with_subscribers(builder, released).start_devices(&self.args.device_names())?;
        self.log_rules();
        let stats = engine.handle().stats();
        self.log_tracks(&stats.tracks);
        if let Some(look_back) = stats.look_back {
            let time = words::duration(look_back.keep.as_nanos() as f64);
            info!("keeping the last {time} in memory, within {}", ByteSize(look_back.limit_bytes));
        }
        drop(hold);

        let handle = engine.handle().clone();
        self.latest = Some(handle.clone());
        self.engine = Some(engine);
        Ok(handle)
    }

    /// Tries once more to start the rules in force, if a reload has left no engine running.
    pub fn start_if_stopped(&mut self, recorder: &Recorder) {
        if self.is_running() {
            return;
        }
        match self.start() {
            Ok(engine) => recorder.replace_engine(engine),
            Err(error) => debug!("{}; still trying", plain(&format!("{error:#}"))),
        }
    }

    /// Stops the engine, and waits for it to close its outputs.
    pub fn stop(&mut self) {
        self.engine = None;
    }

    /// Reads the rules file again, and returns in words what that changed.
    ///
    /// After an error the old rules stay. If they could not start again, that is left to
    /// [`Runner::start_if_stopped`].
    pub fn reload(&mut self, recorder: &Recorder) -> Result<&'static str> {
        let rules = self.args.load_rules()?;
        if !self.is_running() {
            self.restart(rules, recorder)?;
            return Ok("a new run has begun");
        }
        match recorder.handle().reload(Config::from(rules.clone())) {
            Ok(()) if rules.rules == self.rules.rules => Ok("the rules are unchanged"),
            Ok(()) => {
                self.rules = rules;
                Ok("the new rules are in force")
            }
            Err(Error::NeedsRestart) => {
                self.restart(rules, recorder)?;
                Ok("the counters, period or depth have changed, so a new run has begun")
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Gives the engine the labels again, if their file has changed them.
    pub fn refresh_labels(&mut self) {
        let have_changed = self.labels.refresh();
        if have_changed && let Some(engine) = &self.engine {
            let labels = self.labels.current();
            let set_for = |track: &TrackStats| {
                let device = track.run.device();
                engine.handle().set_device_labels(
                    device,
                    labels.of_devices.get(device).unwrap_or(&labels.of_host).clone(),
                )
            };
            if engine.handle().stats().tracks.iter().try_for_each(set_for).is_ok() {
                info!("the labels have changed");
            }
        }
    }

    /// Replaces the engine with one that has `rules`. If that cannot start, one with the old rules does.
    fn restart(&mut self, rules: RuleSet, recorder: &Recorder) -> Result<()> {
        // Whatever can be foreseen is refused while the old engine still runs.
        builder::from_flags(self.args, &rules, &self.placement)?.check()?;
        if let Some(engine) = &self.engine {
            preflight::check_devices(&rules, &self.args.device_names(), &engine.handle().stats().tracks)?;
        }
        self.stop();
        let old_rules = std::mem::replace(&mut self.rules, rules);
        match self.start() {
            Ok(engine) => {
                recorder.replace_engine(engine);
                Ok(())
            }
            Err(error) => {
                self.rules = old_rules;
                let engine = self.start().map_err(|again| {
                    anyhow!("{error:#}\nthe run could not start again, and is tried once a second: {again:#}")
                })?;
                recorder.replace_engine(engine);
                Err(error)
            }
        }
    }

    /// Adds the narrator, which says nothing until `released` has lost its sender, and the listeners.
    fn with_subscribers(&self, builder: Builder, released: Receiver<()>) -> Builder {
        let number = self.starts;
        let requests = self.requests.clone();
        let mut narrator = Narrator::new();
        let builder = builder.subscribe(move |notice| {
            let _ = released.recv();
            if matches!(notice, Notice::Stopped) {
                let _ = requests.send(Request::EngineEnded { number });
            }
            narrator.hear(notice);
        });
        let Listeners { pushes, latest_events } = self.listeners.clone();
        if !pushes.takes_events() && !self.args.has_metrics() {
            return builder;
        }
        builder.subscribe(move |notice| {
            latest_events.hear(notice);
            pushes.hear(notice);
        })
    }

    fn log_rules(&self) {
        for rule in &self.rules.rules {
            debug!("\"{}\" {}", rule.name, self.rules.describe(rule));
        }
        if self.rules.rules.is_empty() && !self.args.needs_no_rules() {
            warn!("there are no rules, so only a manual trigger captures anything");
        }
    }

    /// Says what a run watches and writes.
    fn log_tracks(&self, tracks: &[TrackStats]) {
        let outputs: Vec<String> =
            self.args.outputs().iter().map(|path| path.display().to_string()).collect();
        let outputs = if outputs.is_empty() { "nothing".to_owned() } else { outputs.join(" and ") };
        let contents = |track: &TrackStats| {
            let counters = count(track.latest.len() as u64, "counter");
            let period = words::duration(track.run.period().as_nanos() as f64);
            format!("{counters} every {period}, {}", count(track.rules.len() as u64, "rule"))
        };
        if let [only] = tracks {
            let period_ns = only.run.period().as_nanos() as u64;
            let history = words::duration(2.0 * self.rules.depth_at(period_ns) as f64 * period_ns as f64);
            let device = only.run.device();
            return info!(
                "{}",
                plain(&format!(
                    "watching {device}: {}, {history} of history; writing {outputs}",
                    contents(only)
                ))
            );
        }
        let history = self.rules.span(2 * self.rules.depth);
        info!(
            "{}",
            plain(&format!(
                "watching {} tracks, with {history} of history or more; writing {outputs}",
                tracks.len()
            ))
        );
        for track in tracks {
            info!(
                "{}",
                plain(&format!("  {} ({}): {}", track.run.device(), track.run.sources(), contents(track)))
            );
        }
        if self.args.recording().is_none() {
            warn!(
                "a text log holds only the first track, so with --recording none the others' events are not kept"
            );
        }
    }
}
