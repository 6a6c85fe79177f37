//! What other threads see of a track, and how they ask things of it. The track takes none of the locks here.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{self, AtomicU64};
use std::time::Instant;

use crossbeam::queue::SegQueue;
use traceback_eventlog::{Header, Reason};

use super::detector::Reload;
use super::track::Track;
use crate::error::TriggerError;
use crate::sync::clock;
use crate::sync::doorbell::Doorbell;
use crate::sync::input_ring::InputRing;
use crate::sync::latest::Latest;
use crate::sync::loan::Loan;
use crate::sync::outlet::OutletState;
use crate::sync::primitives::AtomicBool;
use crate::sync::timing::SharedTiming;
use crate::sync::trigger::{Moment, Trigger, Triggers};

/// Whether a source answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceState {
    /// Its calls return, and succeed.
    Answering,
    /// It has failed, and is being reopened.
    Away,
    /// A call to it has not returned for 2 seconds and a period.
    Hung,
}

/// How far a track has got. The track alone stores these, about once a poll.
#[derive(Default)]
pub(crate) struct Progress {
    /// Samples judged.
    pub samples: AtomicU64,
    /// Samples that the source had lost before the latest one.
    pub lost: AtomicU64,
    /// Events begun, manual ones included.
    pub events: AtomicU64,
    pub manual_events: AtomicU64,
    pub source_failures: AtomicU64,
    /// Set as soon as the first row has landed.
    pub has_history: atomic::AtomicBool,
    /// Set from a failure of the source until it has been reopened.
    pub is_away: atomic::AtomicBool,
    /// Set by the watcher, and cleared when the call returns.
    pub is_hung: atomic::AtomicBool,
    /// When the latest sample arrived, in nanoseconds since the track was made.
    pub sampled_at_ns: AtomicU64,
    /// When the track last went round its loop, on the same scale.
    pub polled_at_ns: AtomicU64,
    /// The latest row judged. A reader may get some of its words from one row and some from the next.
    pub latest_row: Vec<AtomicU64>,
}

/// How long a track's steps take.
#[derive(Default)]
pub(crate) struct Timings {
    pub query: Arc<SharedTiming>,
    pub evaluation: Arc<SharedTiming>,
    pub lateness: Arc<SharedTiming>,
}

pub(crate) struct TrackState {
    /// Its device and its sources, if the run has several tracks.
    name: Option<String>,
    pub started: Instant,
    pub period_ns: u64,
    pub depth: u64,
    /// Describes the track's rows and rules. A reload or new labels replace it.
    pub header: Arc<Latest<Header>>,
    /// The ring that an application pushes into, if that is how the track is fed.
    pub input: Option<Arc<InputRing>>,
    /// The track's queue to the router.
    pub outlet: Arc<OutletState>,
    pub progress: Progress,
    pub timings: Timings,
    pub reloads: SegQueue<Reload>,
    pub(super) triggers: Triggers,
    /// Stored with `Release`, so a track that sees it also sees all that was pushed or triggered before.
    stopping: AtomicBool,
    /// Cuts the track's sleep short when it is to stop.
    pub(super) doorbell: Doorbell,
    /// The track itself lies here during each call to its source.
    pub(super) loan: Loan<Box<Track>>,
    /// Cuts the watcher's sleep short when the track has ended.
    pub(super) watchers_doorbell: Doorbell,
}

impl TrackState {
    pub fn new(header: Header, input: Option<Arc<InputRing>>, outlet: Arc<OutletState>) -> Self {
        let latest_row = (0..header.width()).map(|_| AtomicU64::new(0)).collect();
        Self {
            name: header.track.as_ref().map(|_| format!("{} ({})", header.device, header.sources())),
            started: clock::now(),
            period_ns: header.period_ns,
            depth: header.depth,
            header: Latest::new(header),
            input,
            outlet,
            progress: Progress { latest_row, ..Progress::default() },
            timings: Timings::default(),
            reloads: SegQueue::new(),
            triggers: Triggers::default(),
            stopping: AtomicBool::new(false),
            doorbell: Doorbell::default(),
            loan: Loan::default(),
            watchers_doorbell: Doorbell::default(),
        }
    }

    /// Asks for a capture from now, for so many samples. It never waits, allocates or makes a system call.
    /// A trigger that is accepted will be captured, whatever becomes of the source. One that comes before the
    /// first sample waits for that, unless the source is known to be giving none.
    pub fn trigger(&self, reason: Reason, samples: u64) -> Result<(), TriggerError> {
        if self.is_stopping() {
            return Err(TriggerError::Stopped);
        }
        if !self.progress.has_history.load(Relaxed) && self.source_state() != SourceState::Answering {
            return Err(TriggerError::NoSample);
        }
        let moment = match &self.input {
            Some(input) => Moment::AfterPushes(input.pushed()),
            None => Moment::Utc(clock::utc_ns()),
        };
        if self.triggers.post(Trigger { moment, samples, reason }) {
            return Ok(());
        }
        Err(if self.is_stopping() { TriggerError::Stopped } else { TriggerError::Full })
    }

    /// `message`, with the track's name before it if the run has several.
    pub fn about(&self, message: String) -> String {
        match &self.name {
            Some(name) => format!("{name}: {message}"),
            None => message,
        }
    }

    pub fn source_state(&self) -> SourceState {
        if self.progress.is_hung.load(Relaxed) {
            SourceState::Hung
        } else if self.progress.is_away.load(Relaxed) {
            SourceState::Away
        } else {
            SourceState::Answering
        }
    }

    /// Asks the track to take what its source holds, and then to end.
    pub fn stop(&self) {
        if let Some(input) = &self.input {
            input.close();
        }
        self.stopping.store(true, Release);
        self.doorbell.ring();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(Acquire)
    }
}
