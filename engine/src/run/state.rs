//! A run as its handles see it, and what they can ask of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use traceback_eventlog::Reason;
use traceback_eventlog::disk::{Budget, Kind};
use traceback_rules::RuleSet;

use super::look_back::RunsLookBack;
use super::reload::{self, RulesInForce};
use crate::error::{Error, TriggerError};
use crate::feed::node::Node;
use crate::feed::{Feed, TrackSpec};
use crate::output::losses::{Losses, Phase};
use crate::output::run_info::RunInfo;
use crate::output::subscribers::Hub;
use crate::sync::clock;
use crate::sync::doorbell::Doorbell;
use crate::sync::lock;
use crate::sync::timing::SharedTiming;
use crate::track::metering::dial::Dial;
use crate::track::peers::Commons;
use crate::track::state::{SourceState, TrackState};
use traceback_eventlog::Header;

/// One of a run's tracks.
pub(super) struct TrackEntry {
    pub state: Arc<TrackState>,
    /// How long it may go without a sample before its rules have no verdict.
    pub patience: Duration,
    /// One for each counter, if the run has meters.
    pub dials: Vec<Arc<Dial>>,
}

impl TrackEntry {
    /// Whether samples come. An application pushes its own whenever it likes.
    fn is_lively(&self) -> bool {
        let state = &self.state;
        let sampled_at = state.started + Duration::from_nanos(state.progress.sampled_at_ns.load(Relaxed));
        let is_silent =
            state.input.is_none() && clock::now().saturating_duration_since(sampled_at) > self.patience;
        state.source_state() == SourceState::Answering && !is_silent
    }
}

/// The rules of all tracks. They change together, since each track follows the others' rules.
pub(super) struct InForce {
    pub tracks: Vec<RulesInForce>,
    /// How the first tracks were made from the run's own rules, if devices feed those. If not, the first alone was.
    pub node: Option<Node>,
    pub commons: Arc<Commons>,
}

/// One of a run's files.
pub(super) struct FileEntry {
    pub kind: Kind,
    pub losses: Losses,
    /// Wakes its writer.
    pub doorbell: Arc<Doorbell>,
}

pub(crate) struct Run {
    /// Never empty.
    pub(super) tracks: Vec<TrackEntry>,
    pub(super) in_force: Mutex<InForce>,
    /// The recording and then the text log, where the run has them.
    pub(super) files: Vec<FileEntry>,
    pub look_back: Option<RunsLookBack>,
    pub(super) hub: Arc<Hub>,
    pub(super) budget: Arc<Budget>,
    pub(super) max_write_bytes: Option<u64>,
    pub(super) detection_to_log: Arc<SharedTiming>,
    /// What went wrong for good.
    pub(super) faults: Mutex<Vec<String>>,
    /// Set once the threads have ended, or have been given up.
    pub(super) has_ended: AtomicBool,
}

impl Run {
    /// The track that the text log and the black box hold.
    pub(super) fn first_track(&self) -> &TrackEntry {
        &self.tracks[0]
    }

    pub(super) fn file(&self, kind: Kind) -> Option<&FileEntry> {
        self.files.iter().find(|file| file.kind == kind)
    }

    pub fn info(&self) -> RunInfo {
        RunInfo::new(self.first_track().state.header.get())
    }

    /// Captures from now, for `duration` or else for a depth. One track has the event, and the others echo it.
    pub fn trigger(&self, reason: &str, duration: Option<Duration>) -> Result<(), TriggerError> {
        let state = &self.track_for_a_trigger().state;
        let duration = duration.unwrap_or(Duration::from_nanos(self.depth_ns()));
        state.trigger(Reason::new(reason), samples_in(duration, state.period_ns))
    }

    /// The first track, unless it has fallen silent: the event would then be dated by its last sample, and not end.
    fn track_for_a_trigger(&self) -> &TrackEntry {
        let with_history =
            || self.tracks.iter().filter(|track| track.state.progress.has_history.load(Relaxed));
        let mut lively = with_history().filter(|track| track.is_lively()).peekable();
        let first = lively.next_if(|track| std::ptr::eq(*track, self.first_track()));
        let best = first.or_else(|| lively.min_by_key(|track| track.state.period_ns));
        best.or_else(|| with_history().next()).unwrap_or(self.first_track())
    }

    /// The state of the first source that does not answer, if there is one.
    pub fn source_state(&self) -> SourceState {
        let mut states = self.tracks.iter().map(|track| track.state.source_state());
        states.find(|&state| state != SourceState::Answering).unwrap_or(SourceState::Answering)
    }

    /// Whether devices feed the tracks of the run's own rules.
    pub fn reads_devices(&self) -> bool {
        lock(&self.in_force).node.is_some()
    }

    /// Replaces the run's own rules. Tracks that were added beside those keep theirs. On any error, nothing has changed.
    pub fn reload(&self, set: RuleSet) -> Result<(), Error> {
        let mut in_force = lock(&self.in_force);
        let InForce { tracks: old, node, commons } = &mut *in_force;
        let mut sets: Vec<RuleSet> = match node {
            Some(node) => node.shares(&set)?.into_iter().map(|share| share.set).collect(),
            None => vec![TrackSpec::of_program(Feed::Push, set)?.set],
        };
        sets.extend(old.iter().skip(sets.len()).map(|kept| kept.set.clone()));
        if !old.iter().zip(&sets).all(|(old, set)| old.has_rows_of(set)) {
            return Err(Error::NeedsRestart);
        }
        if old.iter().zip(&sets).all(|(old, set)| old.set.rules == set.rules) {
            return Ok(());
        }
        let headers = self.tracks.iter().map(|track| Header::clone(&track.state.header.get())).collect();
        let changes = old[0].next_reload().and_then(|number| reload::changes(old, &sets, headers, number));
        let changes = changes.ok_or(Error::NeedsRestart)?;
        let rules = reload::for_tracks(&changes, commons);
        let applied = changes.into_iter().zip(rules).zip(&self.tracks);
        *old = applied.map(|((change, rules), track)| change.apply(&track.state, rules)).collect();
        Ok(())
    }

    /// Replaces the labels of one `device`, or of all.
    pub fn set_labels(&self, device: Option<&str>, labels: &[(String, String)]) -> Result<(), Error> {
        for (track, rules) in self.tracks.iter().zip(&lock(&self.in_force).tracks) {
            let is_meant = device.is_none_or(|device| track.state.header.get().device == device);
            if is_meant && rules.set_labels(&track.state, labels)? {
                self.wake_writers();
            }
        }
        Ok(())
    }

    /// Makes each writer flush, which is when it looks at its header and at its file's path.
    pub fn wake_writers(&self) {
        for file in &self.files {
            file.doorbell.ring();
        }
    }

    /// Asks the tracks to end. That closes their queues, and the router and the writers then end in turn.
    pub(super) fn stop_tracks(&self) {
        for track in &self.tracks {
            track.state.stop();
        }
    }

    pub(super) fn add_fault(&self, fault: String) {
        lock(&self.faults).push(fault);
    }

    pub(super) fn mark_ended(&self) {
        self.has_ended.store(true, Relaxed);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }

    /// For how long a trigger captures by default.
    pub fn depth_ns(&self) -> u64 {
        let state = &self.first_track().state;
        state.depth.saturating_mul(state.period_ns)
    }

    pub(super) fn phase(&self) -> Phase {
        if self.has_ended() { Phase::Ended } else { Phase::Running }
    }
}

/// How many periods it takes to cover `duration`.
fn samples_in(duration: Duration, period_ns: u64) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(period_ns.into())).unwrap_or(u64::MAX)
}
