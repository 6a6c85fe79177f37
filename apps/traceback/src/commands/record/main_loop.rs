//! What the main thread does while the engine records: it serves requests, and does its chores between them.

use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::rules_watch::RulesWatch;
use super::runner::Runner;
use super::systemd::Watchdog;
use crate::service::bulletin::Bulletin;
use crate::service::recorder::{Recorder, ReloadOutcome, Request};
use crate::terminal::plain;

/// The chores are done at least this often.
const LONGEST_TICK: Duration = Duration::from_secs(1);

/// Returns when the run should end: it was asked to, `duration` is over, or the engine has stopped.
pub fn run(
    runner: &mut Runner,
    recorder: &Recorder,
    inbox: Receiver<Request>,
    duration: Option<Duration>,
    mut rules_watch: Option<RulesWatch>,
) {
    let end = duration.and_then(|duration| Instant::now().checked_add(duration));
    let mut chores = Chores { watchdog: Watchdog::find(), bulletin: Bulletin::new() };
    while let Some(wait) = next_wait(chores.tick(), end) {
        match inbox.recv_timeout(wait) {
            Ok(Request::Stop) => break,
            Ok(Request::EngineEnded { number }) if runner.is_current(number) => break,
            Ok(Request::Trigger) => trigger(recorder),
            Ok(Request::Reload { reply_to }) => reload(runner, recorder, reply_to),
            // An engine that a reload replaced has ended, or the tick has passed with no request.
            Ok(Request::EngineEnded { .. }) | Err(_) => {}
        }
        if rules_watch.as_mut().is_some_and(RulesWatch::has_changed) {
            reload(runner, recorder, None);
        }
        runner.refresh_labels();
        runner.start_if_stopped(recorder);
        chores.check_health(recorder, runner.is_running());
    }
}

/// How long to wait for a request. `None` once the run's `end` has passed.
fn next_wait(tick: Duration, end: Option<Instant>) -> Option<Duration> {
    let Some(end) = end else { return Some(tick) };
    let time_left = end.checked_duration_since(Instant::now())?;
    Some(time_left.min(tick))
}

fn trigger(recorder: &Recorder) {
    if let Err(error) = recorder.handle().try_trigger("SIGUSR1", None) {
        warn!("SIGUSR1 captures nothing: {error}");
    }
}

fn reload(runner: &mut Runner, recorder: &Recorder, reply_to: Option<Sender<ReloadOutcome>>) {
    recorder.handle().reopen_files();
    let outcome = match runner.reload(recorder) {
        Ok(what) => {
            info!("reload: {what}");
            ReloadOutcome::Done(what)
        }
        Err(error) => {
            let why = format!("{error:#}\nthe old rules stay");
            for line in why.lines() {
                warn!("reload: {}", plain(line));
            }
            ReloadOutcome::Refused(why)
        }
    };
    recorder.set_reload_failed(matches!(outcome, ReloadOutcome::Refused(_)));
    if let Some(reply_to) = reply_to {
        let _ = reply_to.send(outcome);
    }
}

/// What the chores keep from one tick to the next.
struct Chores {
    watchdog: Option<Watchdog>,
    bulletin: Bulletin,
}

impl Chores {
    fn tick(&self) -> Duration {
        self.watchdog.as_ref().map_or(LONGEST_TICK, |watchdog| watchdog.feed_every().min(LONGEST_TICK))
    }

    /// Tells of each change in the recorder's health, and feeds the watchdog unless the sampler hangs.
    fn check_health(&mut self, recorder: &Recorder, has_engine: bool) {
        let stats = recorder.stats();
        // Judging on every tick also dates a loss when it happens, rather than at the next HTTP request.
        let health = recorder.health(&stats);
        for line in self.bulletin.news(&stats, health, recorder.patience()) {
            warn!("{}", plain(&line));
        }
        // A sampler that is reopening its device still polls, and a restart would not help it. Nor would it
        // help a run that waits for its device to start again, unless the last engine left something stuck.
        let waits_for_device = !has_engine && stats.faults.is_empty();
        if stats.since_last_poll < recorder.patience() * 2 || waits_for_device {
            recorder.mark_alive();
            if let Some(watchdog) = &self.watchdog {
                watchdog.feed();
            }
        }
    }
}
