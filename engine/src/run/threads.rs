//! A run's threads, and how they end.
//!
//! A stop flows downstream. The tracks end and close their queues, then the router, then each writer. A track
//! whose source hangs is ended by its watcher. If an output is stuck, those upstream of it may be waiting for room,
//! and are told one after another to give that up. Whatever still has not ended is left behind, so a stop always
//! returns within 5 seconds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use traceback_eventlog::disk::Kind;

use super::box_keeper::BoxKeeper;
use super::state::Run;
use super::worker::Worker;
use crate::output::target::name_of;

/// The text log is given up first. In a run that waits on overflow, the recording can then still be finished.
const TEXT_LOG_PATIENCE: Duration = Duration::from_millis(2500);
const RECORDING_PATIENCE: Duration = Duration::from_millis(3500);
/// A thread that has not ended this long after the stop is left behind.
const THREAD_PATIENCE: Duration = Duration::from_secs(4);
/// After all the others, the subscribers get this long to hear the last notices.
const SUBSCRIBER_PATIENCE: Duration = Duration::from_millis(300);

pub(super) struct WriterThread {
    pub kind: Kind,
    pub worker: Worker,
}

/// Dropping this stops the run.
pub(crate) struct Threads {
    pub(super) run: Arc<Run>,
    pub(super) samplers: Vec<Worker>,
    pub(super) watchers: Vec<Worker>,
    pub(super) router: Option<Worker>,
    pub(super) keeper: Option<Worker>,
    pub(super) writers: Vec<WriterThread>,
    pub(super) subscribers: Vec<Worker>,
    pub(super) box_keeper: Option<BoxKeeper>,
}

impl Threads {
    /// No thread has been started yet.
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            samplers: Vec::new(),
            watchers: Vec::new(),
            router: None,
            keeper: None,
            writers: Vec::new(),
            subscribers: Vec::new(),
            box_keeper: None,
        }
    }

    pub fn run(&self) -> &Arc<Run> {
        &self.run
    }

    /// Waits until the sources have ended, and the writers have taken everything.
    pub fn wait(&self) {
        let writers = self.writers.iter().map(|writer| &writer.worker);
        for worker in self.samplers.iter().chain(&self.router).chain(&self.keeper).chain(writers) {
            worker.wait();
        }
    }

    fn give_up_what_is_stuck(&self, stopped_at: Instant) {
        let Some(router) = &self.router else { return };
        if !router.ends_by(stopped_at + TEXT_LOG_PATIENCE) {
            self.give_up_file(Kind::Text);
        }
        if !router.ends_by(stopped_at + RECORDING_PATIENCE) {
            self.give_up_file(Kind::Recording);
            for track in &self.run.tracks {
                track.state.outlet.give_up();
            }
        }
    }

    fn give_up_file(&self, kind: Kind) {
        if let Some(file) = self.run.file(kind) {
            file.losses.file_outlets.iter().for_each(|outlet| outlet.give_up());
        }
    }

    fn join_pipeline(&mut self, deadline: Instant) {
        let report_stuck =
            |name: &str| self.run.add_fault(format!("the {name} is stuck, and was left unfinished"));
        for sampler in self.samplers.drain(..) {
            if !sampler.join_by(deadline) {
                report_stuck("source");
            }
        }
        // By now these wait for nothing but a stuck source, which has been reported.
        for worker in self.watchers.drain(..).chain(self.router.take()).chain(self.keeper.take()) {
            worker.join_by(deadline);
        }
        for writer in self.writers.drain(..) {
            if !writer.worker.join_by(deadline) {
                report_stuck(name_of(writer.kind));
            }
        }
    }

    fn join_subscribers(&mut self) {
        self.run.hub.close();
        let deadline = Instant::now() + SUBSCRIBER_PATIENCE;
        for subscriber in self.subscribers.drain(..) {
            subscriber.join_by(deadline);
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        let stopped_at = Instant::now();
        self.run.stop_tracks();
        self.give_up_what_is_stuck(stopped_at);
        self.join_pipeline(stopped_at + THREAD_PATIENCE);
        self.run.mark_ended();
        if let Some(keeper) = self.box_keeper.take() {
            keeper.finish(&self.run);
        }
        self.join_subscribers();
    }
}
