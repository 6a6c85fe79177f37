//! Reaches a running engine from any thread.

use std::sync::Arc;
use std::time::Duration;

use traceback_eventlog::look_back::SavedEvent;
use traceback_eventlog::{Process, Reason};

use super::config::{Config, Sampled};
use super::window::{Held, Span, Window};
use crate::error::{Error, LookBackError, TriggerError};
use crate::output::run_info::RunInfo;
use crate::run::look_back::RunsLookBack;
use crate::run::meters::Meter;
use crate::run::state::Run;
use crate::run::stats::Stats;
use crate::track::state::SourceState;

/// Controls an engine. It is cheap to clone, and harmless once the engine has stopped, or after a `fork`.
#[derive(Clone)]
pub struct Handle {
    /// Use [`Handle::own_run`]. In a child, any lock in here may be held by a thread that the child lacks.
    run: Arc<Run>,
    process: Process,
    /// What a child is told of the run.
    info_at_start: RunInfo,
}

impl Handle {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self { info_at_start: run.info(), run, process: Process::this() }
    }

    /// Whether this process is the child of a `fork`, and the engine its parent's. Here triggers are then
    /// refused, changes fail with [`Error::Inherited`], and the statistics are zero but for one fault.
    pub fn is_inherited(&self) -> bool {
        self.process.is_inherited()
    }

    fn own_run(&self) -> Result<&Run, Error> {
        if self.is_inherited() { Err(Error::Inherited) } else { Ok(&self.run) }
    }

    /// Captures the history up to now, and one depth of samples after it, as an event called `manual`.
    ///
    /// Wait-free, with no allocation or system call. The reason is cut to 120 bytes. Returns false if nothing
    /// will be captured: [`Handle::try_trigger`] says why. While the source is away or hung, the history up to
    /// its last sample is captured.
    pub fn trigger(&self, reason: &str) -> bool {
        self.try_trigger(reason, None).is_ok()
    }

    /// [`Handle::trigger`], with the capture going on for `duration`.
    pub fn trigger_for(&self, reason: &str, duration: Duration) -> bool {
        self.try_trigger(reason, Some(duration)).is_ok()
    }

    /// [`Handle::trigger`], or with a `duration` [`Handle::trigger_for`], with the reason for a refusal.
    pub fn try_trigger(&self, reason: &str, duration: Option<Duration>) -> Result<(), TriggerError> {
        self.own_run().map_err(|_| TriggerError::Stopped)?.trigger(reason, duration)
    }

    /// Saves a past span of the [look-back](crate::Builder::keep) into the recording, as an event called `manual`.
    ///
    /// The event begins at `utc_ns`, has a history like any other, and lasts for `duration` or else for one depth of
    /// samples. Whatever part of that is held is saved, and returned. This waits until the recording has taken it, so
    /// it is not for a poll loop.
    pub fn trigger_at(
        &self,
        reason: &str,
        utc_ns: u64,
        duration: Option<Duration>,
    ) -> Result<Held, LookBackError> {
        let look_back = self.look_back()?;
        let duration_ns =
            duration.map_or(self.run.depth_ns(), |it| it.as_nanos().try_into().unwrap_or(u64::MAX));
        let mut request = Span::new(utc_ns, utc_ns.saturating_add(duration_ns)).into_request();
        request.saved_as = Some(SavedEvent { reason: Reason::new(reason) });
        look_back.save(&request).map(Held::new)
    }

    /// Finds what the [look-back](crate::Builder::keep) has of `span`. If that ends about now, this waits a poll or two
    /// for its last samples. It works after the engine has stopped too.
    pub fn window(&self, span: Span) -> Result<Window, LookBackError> {
        let look_back = self.look_back()?;
        Ok(Window { plan: look_back.plan(&span.into_request())?, look_back: look_back.shared.clone() })
    }

    fn look_back(&self) -> Result<&RunsLookBack, LookBackError> {
        self.own_run().map_err(|_| LookBackError::Stopped)?.look_back.as_ref().ok_or(LookBackError::NotKept)
    }

    /// The run, if nothing fills its look-back or its meters any more.
    pub(super) fn ended_run(&self) -> Option<&Run> {
        self.own_run().ok().filter(|run| run.has_ended())
    }

    /// Whether the source answers at this moment. Of several, this is about the first that does not.
    pub fn source_state(&self) -> SourceState {
        // This takes no lock, so it is safe in a child too.
        self.run.source_state()
    }

    /// The statistics, at most one poll interval old. This allocates, but never delays the sampler.
    pub fn stats(&self) -> Stats {
        match self.own_run() {
            Ok(run) => run.stats(),
            Err(error) => Stats { faults: vec![error.to_string()], ..Stats::default() },
        }
    }

    /// What each counter has done, if the engine has [meters](crate::Builder::meters). Like the statistics, they are at most
    /// one poll interval old. Reading them resets nothing.
    pub fn meters(&self) -> Vec<Meter> {
        self.own_run().map_or_else(|_| Vec::new(), Run::meters)
    }

    /// Changes the rules without losing a sample or the history. Unchanged rules keep their state, and an
    /// open event of a rule that is gone ends. On any error the old rules stay. Tracks that were added beside the
    /// engine's own keep their rules.
    pub fn reload(&self, config: Config) -> Result<(), Error> {
        let run = self.own_run()?;
        run.reload(config.into_set(if run.reads_devices() {
            Sampled::ByDevices
        } else {
            Sampled::ByProgram
        })?)
    }

    /// Replaces the labels that the recording stores.
    pub fn set_labels(&self, labels: impl IntoIterator<Item = (String, String)>) -> Result<(), Error> {
        let labels: Vec<(String, String)> = labels.into_iter().collect();
        self.own_run()?.set_labels(None, &labels)
    }

    /// Replaces the labels of one device's tracks.
    pub fn set_device_labels(
        &self,
        device: &str,
        labels: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), Error> {
        let labels: Vec<(String, String)> = labels.into_iter().collect();
        self.own_run()?.set_labels(Some(device), &labels)
    }

    /// Looks now, rather than within a second, whether an output's file has been moved or deleted.
    pub fn reopen_files(&self) {
        if let Ok(run) = self.own_run() {
            run.wake_writers();
        }
    }

    /// Where and how this engine records its first track, with the labels as they are now.
    pub fn run(&self) -> RunInfo {
        self.own_run().map_or_else(|_| self.info_at_start.clone(), Run::info)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A child never frees the run, so that nothing in it can act on the parent's behalf as it goes.
        if self.is_inherited() {
            std::mem::forget(self.run.clone());
        }
    }
}
