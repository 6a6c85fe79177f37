//! The state that an engine's threads and handles share. The sampler touches none of its locks.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam::queue::SegQueue;
use traceback_eventlog::disk::{Budget, Kind};
use traceback_eventlog::{Header, Loss};
use traceback_rules::RuleSet;

use crate::capture::Rules;
use crate::input::InputRing;
use crate::losses::Losses;
use crate::notice::Hub;
use crate::timing::Published;
use crate::trigger::Triggers;
use crate::{RuleStats, Stats};

/// A panic elsewhere leaves these values whole, so a poisoned lock is still good.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A rule in force.
#[derive(Default)]
pub(crate) struct Tally {
    /// Its index in the header.
    pub id: u32,
    /// Begins and ends together, so it is odd during an event.
    pub flips: AtomicU64,
}

/// The rules as the controlling side knows them.
pub(crate) struct InForce {
    pub set: RuleSet,
    pub tallies: Vec<Arc<Tally>>,
    pub reloads: u32,
}

/// Written by the sampler alone.
#[derive(Default)]
pub(crate) struct Progress {
    pub samples: AtomicU64,
    pub lost: AtomicU64,
    pub events: AtomicU64,
    pub manual_events: AtomicU64,
    pub source_failures: AtomicU64,
    /// When the latest sample arrived, in nanoseconds of the run.
    pub sampled_at: AtomicU64,
    pub awake_at: AtomicU64,
    pub latest: Vec<AtomicU64>,
}

#[derive(Default)]
pub(crate) struct Timings {
    pub query: Arc<Published>,
    pub evaluation: Arc<Published>,
    pub detection: Arc<Published>,
    pub lateness: Arc<Published>,
}

pub(crate) struct Shared {
    pub started: Instant,
    pub period_ns: u64,
    pub depth: u64,
    pub has_recording: bool,
    pub has_text_log: bool,
    pub stopping: AtomicBool,
    /// The sampler, then the stages.
    pub threads: OnceLock<Vec<Thread>>,
    pub header: Mutex<Arc<Header>>,
    pub header_changes: AtomicU64,
    pub in_force: Mutex<InForce>,
    pub reloads: SegQueue<Rules>,
    pub triggers: Triggers,
    pub input: Option<Arc<InputRing>>,
    pub hub: Arc<Hub>,
    pub budget: Arc<Budget>,
    pub progress: Progress,
    pub losses: Losses,
    pub timings: Timings,
    pub faults: Mutex<Vec<String>>,
}

impl Shared {
    pub fn header(&self) -> Arc<Header> {
        lock(&self.header).clone()
    }

    /// Callers hold `in_force`, so that changes do not cross.
    pub fn set_header(&self, header: Header) {
        *lock(&self.header) = Arc::new(header);
        self.header_changes.fetch_add(1, Release);
    }

    pub fn wake_all(&self) {
        self.threads.get().into_iter().flatten().for_each(Thread::unpark);
    }

    pub fn stop(&self) {
        self.stopping.store(true, Release);
        self.wake_all();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Acquire)
    }

    pub fn stats(&self) -> Stats {
        let Self { progress, timings, .. } = self;
        let (header, load) = (self.header(), |count: &AtomicU64| count.load(Relaxed));
        let recording = self.losses.of(Kind::Recording);
        let text = if self.has_text_log { self.losses.of(Kind::Text) } else { Loss::default() };
        let in_force = lock(&self.in_force);
        let rules = in_force.set.rules.iter().zip(&in_force.tallies).map(|(rule, tally)| {
            let flips = load(&tally.flips);
            RuleStats { name: rule.name.clone(), events: flips.div_ceil(2), active: flips % 2 == 1 }
        });
        let (samples, row) =
            (load(&progress.samples), progress.latest.iter().map(load).collect::<Vec<u64>>());
        let latest = header.counters.iter().enumerate();
        Stats {
            samples,
            // Drops that no later row has followed are not yet a step in the numbers.
            lost_by_source: load(&progress.lost).max(self.input.as_ref().map_or(0, |input| input.dropped())),
            dropped_by_writer: if self.has_recording { recording.rows } else { text.rows },
            dropped_by_text_log: text.rows,
            markers_lost: recording.markers.max(text.markers),
            notices_dropped: self.hub.dropped(),
            events: load(&progress.events),
            manual_events: load(&progress.manual_events),
            source_failures: load(&progress.source_failures),
            disk_bytes: self.budget.used(),
            since_last_sample: self
                .started
                .elapsed()
                .saturating_sub(Duration::from_nanos(load(&progress.sampled_at))),
            since_last_poll: self
                .started
                .elapsed()
                .saturating_sub(Duration::from_nanos(load(&progress.awake_at))),
            output_failing: recording.failing || text.failing,
            rules: rules.collect(),
            latest: latest
                .map(|(n, c)| (c.name.clone(), header.value(&row, n).filter(|_| samples > 0)))
                .collect(),
            query_time: timings.query.read(),
            evaluation_time: timings.evaluation.read(),
            detection_to_log: timings.detection.read(),
            lateness: timings.lateness.read(),
            faults: lock(&self.faults).clone(),
        }
    }
}
