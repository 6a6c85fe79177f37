//! The running recorder as other threads see it, across the restarts that a reload may bring.
//!
//! The main thread owns the engine. Other threads read its statistics through a [`Recorder`], and send the
//! main thread a [`Request`] for whatever only the owner can do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use traceback_engine::{Handle, Stats, TrackStats};

use super::health::{self, Health, HealthWatch};
use super::latest_events::LatestEvents;
use super::metrics;
use crate::export::regular_file;
use crate::families::Family;
use crate::push::{Node, Pushes, Tally};
use crate::threads::lock;

/// A recorder is stuck once its main thread has not found its sampler at work for this long.
const STUCK_AFTER: Duration = Duration::from_secs(30);

/// What the main thread is asked to do.
pub enum Request {
    /// End the run.
    Stop,
    /// Learn that an engine has stopped. Engines are numbered from 1, in the order of their starts.
    EngineEnded { number: u32 },
    /// Capture now.
    Trigger,
    /// Reopen the outputs and read the rules file again. A signal has nobody to reply to.
    Reload { reply_to: Option<Sender<ReloadOutcome>> },
}

/// What came of a reload, in words for whoever asked.
pub enum ReloadOutcome {
    Done(&'static str),
    Refused(String),
}

/// What a [`Recorder`] needs to know besides its engine.
pub struct Settings {
    /// The recording's path as the user named it, if there is a recording.
    pub recording: Option<PathBuf>,
    pub poll_interval: Duration,
    /// The main thread's inbox.
    pub requests: Sender<Request>,
    pub listeners: Listeners,
}

/// Those who hear of every engine's events.
#[derive(Clone)]
pub struct Listeners {
    pub pushes: Arc<Pushes>,
    pub latest_events: Arc<LatestEvents>,
}

/// The engine that is running, and what those before it counted.
struct Engines {
    current: Handle,
    earlier_totals: Stats,
}

pub struct Recorder {
    engines: Mutex<Engines>,
    health: Mutex<HealthWatch>,
    requests: Sender<Request>,
    listeners: Listeners,
    has_reload_failed: AtomicBool,
    /// When the main thread last found the sampler at work.
    seen_alive_at: Mutex<Instant>,
    poll_interval: Duration,
    recording: Option<PathBuf>,
}

impl Recorder {
    pub fn new(first_engine: Handle, settings: Settings) -> Self {
        Self {
            engines: Mutex::new(Engines { current: first_engine, earlier_totals: Stats::default() }),
            health: Mutex::default(),
            requests: settings.requests,
            listeners: settings.listeners,
            has_reload_failed: AtomicBool::new(false),
            seen_alive_at: Mutex::new(Instant::now()),
            poll_interval: settings.poll_interval,
            recording: settings.recording.as_deref().and_then(regular_file),
        }
    }

    /// The engine that is running at this moment.
    pub fn handle(&self) -> Handle {
        lock(&self.engines).current.clone()
    }

    /// The recording's absolute path, if there is a recording and it is a regular file.
    pub fn recording(&self) -> Option<&Path> {
        self.recording.as_deref()
    }

    /// Goes on with a new engine. The one before must have stopped, so that its totals are final.
    pub fn replace_engine(&self, next: Handle) {
        let earlier_totals = self.stats();
        *lock(&self.engines) = Engines { current: next, earlier_totals };
    }

    /// The current engine's statistics, with totals that count from the start of the process.
    pub fn stats(&self) -> Stats {
        let engines = lock(&self.engines);
        let earlier = &engines.earlier_totals;
        let mut stats = engines.current.stats();
        stats.samples += earlier.samples;
        stats.events += earlier.events;
        stats.manual_events += earlier.manual_events;
        stats.lost_by_source += earlier.lost_by_source;
        stats.dropped_by_writer += earlier.dropped_by_writer;
        stats.dropped_by_text_log += earlier.dropped_by_text_log;
        stats.markers_lost += earlier.markers_lost;
        stats.notices_dropped += earlier.notices_dropped;
        stats.source_failures += earlier.source_failures;
        stats.evicted_events += earlier.evicted_events;
        if let (Some(writes), Some(earlier)) = (&mut stats.writes, &earlier.writes) {
            writes.withheld_rows += earlier.withheld_rows;
            writes.withheld_events += earlier.withheld_events;
        }
        if let (Some(look_back), Some(earlier)) = (&mut stats.look_back, &earlier.look_back) {
            look_back.dropped_rows += earlier.dropped_rows;
        }
        add_earlier_tracks(&mut stats.tracks, &earlier.tracks);
        add_earlier_events(&mut stats.tracks, &earlier.tracks);
        stats.faults.extend_from_slice(&earlier.faults);
        stats
    }

    pub fn push_tallies(&self) -> Vec<Tally> {
        self.listeners.pushes.tallies()
    }

    pub fn set_reload_failed(&self, has_failed: bool) {
        self.has_reload_failed.store(has_failed, Relaxed);
    }

    pub fn mark_alive(&self) {
        *lock(&self.seen_alive_at) = Instant::now();
    }

    /// Whether it has hung in a way that only a restart would mend.
    pub fn is_stuck(&self) -> bool {
        lock(&self.seen_alive_at).elapsed() > STUCK_AFTER
    }

    /// How long the sampler may be silent before the recorder is unhealthy.
    pub fn patience(&self) -> Duration {
        health::patience(self.handle().run().period(), self.poll_interval)
    }

    /// Judges `stats`, which should be fresh from [`Recorder::stats`].
    pub fn health(&self, stats: &Stats) -> Health {
        let patience = self.patience();
        lock(&self.health).judge(stats, patience)
    }

    /// Has the main thread read the rules file again, and waits for what comes of it.
    pub fn reload(&self) -> ReloadOutcome {
        let (reply_to, reply) = mpsc::channel();
        let _ = self.requests.send(Request::Reload { reply_to: Some(reply_to) });
        reply.recv().unwrap_or_else(|_| ReloadOutcome::Refused("the recorder is stopping".to_owned()))
    }
}

impl Node for Recorder {
    fn handle(&self) -> Handle {
        Self::handle(self)
    }

    fn recording(&self) -> Option<&Path> {
        Self::recording(self)
    }

    fn stats(&self) -> Stats {
        Self::stats(self)
    }

    fn metrics(&self) -> Vec<Family> {
        let (stats, engine) = (self.stats(), self.handle());
        metrics::gather(&metrics::Sources {
            stats: &stats,
            run: &engine.run(),
            health: self.health(&stats),
            meters: &engine.meters(),
            pushes: &self.push_tallies(),
            latest_events: &self.listeners.latest_events,
            has_reload_failed: self.has_reload_failed.load(Relaxed),
        })
    }
}

/// A rule's count goes on too. If it began again from 0, an event just before a new run would be in no scrape.
fn add_earlier_events(tracks: &mut [TrackStats], earlier_tracks: &[TrackStats]) {
    let mut earlier_events: HashMap<&str, HashMap<&str, u64>> = HashMap::new();
    for track in earlier_tracks {
        for rule in &track.rules {
            *earlier_events.entry(track.run.device()).or_default().entry(&rule.name).or_default() +=
                rule.events;
        }
    }
    for track in tracks {
        if let Some(of_device) = earlier_events.get_mut(track.run.device()) {
            for rule in &mut track.rules {
                rule.events += of_device.remove(rule.name.as_str()).unwrap_or(0);
            }
        }
    }
}

/// Each device's totals go on from where they were, though its tracks may be others now.
fn add_earlier_tracks(tracks: &mut [TrackStats], earlier_tracks: &[TrackStats]) {
    for earlier in earlier_tracks {
        let of_device =
            || (0..tracks.len()).filter(|&index| tracks[index].run.device() == earlier.run.device());
        let with_same_sources =
            of_device().find(|&index| tracks[index].run.sources() == earlier.run.sources());
        if let Some(track) =
            with_same_sources.or(of_device().next()).or(Some(0)).and_then(|it| tracks.get_mut(it))
        {
            track.samples += earlier.samples;
            track.lost_by_source += earlier.lost_by_source;
            track.source_failures += earlier.source_failures;
            track.manual_events += earlier.manual_events;
        }
    }
}
