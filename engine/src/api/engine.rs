//! A running engine.

use super::handle::Handle;
use crate::feed::counters::LastCall;
use crate::run::stats::Stats;
use crate::run::threads::Threads;

/// A recorder at work. Several can run in one process. Dropping it is [`Engine::stop`].
///
/// An engine belongs to the process that started it. In the child of a `fork` it acts as one that has stopped:
/// no call or drop waits, or touches the parent's files. The child may start an engine of its own.
pub struct Engine {
    handle: Handle,
    /// Fields are dropped in order, so workers' counters are summed once more before the threads stop.
    last_call: Option<LastCall>,
    /// They are taken out only as the engine is dropped in a child.
    threads: Option<Threads>,
}

impl Engine {
    pub(super) fn new(threads: Threads) -> Self {
        Self { handle: Handle::new(threads.run().clone()), last_call: None, threads: Some(threads) }
    }

    pub(super) fn with_last_call(mut self, last_call: LastCall) -> Self {
        self.last_call = Some(last_call);
        self
    }

    /// Triggers, statistics and reloads. Clone it for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Judges and writes everything that has been fed, closes the files, and returns the summary.
    /// A stuck output is given up within 5 seconds.
    pub fn stop(self) -> Stats {
        let handle = self.handle.clone();
        drop(self);
        handle.stats()
    }

    /// Waits for the source to end and the outputs to take it all, and then is [`Engine::stop`].
    pub fn wait(self) -> Stats {
        if let Some(threads) = &self.threads
            && !self.handle.is_inherited()
        {
            threads.wait();
        }
        self.stop()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A child has none of the threads, so it would wait for them in vain.
        if self.handle.is_inherited() {
            std::mem::forget(self.threads.take());
        }
    }
}
