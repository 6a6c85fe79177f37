//! A running engine, and how its threads end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use crate::shared::{Shared, lock};
use crate::{Builder, Config, Error, Handle, Notice, Stats};

/// After a stop, a stuck text log is given up first, so that the recording can still be finished.
const PATIENCE: [Duration; 3] =
    [Duration::from_millis(2500), Duration::from_millis(3500), Duration::from_secs(4)];
const SUBSCRIBER_PATIENCE: Duration = Duration::from_millis(300);

pub(crate) struct Worker {
    handle: JoinHandle<()>,
    /// Disconnects when the thread ends, since a join cannot time out.
    alive: Mutex<Receiver<()>>,
}

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<Self, Error> {
        let (token, alive) = mpsc::channel();
        let handle = thread::Builder::new().name(name.to_owned()).spawn(move || {
            let _token = token;
            work();
        });
        Ok(Self { handle: handle.map_err(Error::io("cannot start a thread"))?, alive: Mutex::new(alive) })
    }

    /// A panic in `work` drops what it holds, is noted as a fault, and stops the engine in good order.
    pub fn guarded(
        name: &'static str,
        shared: &Arc<Shared>,
        work: impl FnOnce() + Send + 'static,
    ) -> Result<Self, Error> {
        let shared = shared.clone();
        Self::spawn(name, move || {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                lock(&shared.faults)
                    .push(format!("the thread {name} panicked: {}", message.unwrap_or("no message")));
                shared.stop();
                shared.hub.post(&Notice::Stopped);
            }
        })
    }

    pub fn thread(&self) -> Thread {
        self.handle.thread().clone()
    }

    pub fn unparker(&self) -> impl Fn() + Send + use<> {
        let thread = self.thread();
        move || thread.unpark()
    }

    fn ends_by(&self, deadline: Instant) -> bool {
        lock(&self.alive).recv_timeout(deadline.saturating_duration_since(Instant::now()))
            != Err(RecvTimeoutError::Timeout)
    }

    /// Returns false if the thread is stuck, and is left behind.
    fn join_by(self, deadline: Instant) -> bool {
        self.ends_by(deadline) && self.handle.join().is_ok()
    }
}

pub(crate) struct Threads {
    pub sampler: Worker,
    pub writer: Worker,
    pub text: Option<Worker>,
    pub subscribers: Vec<Worker>,
    /// Stop waiting for the text log; stop waiting for the writer.
    pub give_up: [Arc<AtomicBool>; 2],
}

/// A recorder at work. Several can run in one process. Dropping it is [`Engine::stop`].
pub struct Engine {
    handle: Handle,
    threads: Option<Threads>,
}

impl Engine {
    /// The first step to an engine.
    pub fn builder(config: Config) -> Builder {
        Builder::new(config)
    }

    pub(crate) fn new(shared: Arc<Shared>, threads: Threads) -> Self {
        Self { handle: Handle { shared }, threads: Some(threads) }
    }

    /// Triggers, statistics and reloads. Clone it for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Judges and writes everything that has been fed, closes the files, and returns the summary.
    /// A stuck output is given up within 5 seconds.
    pub fn stop(mut self) -> Stats {
        self.shut_down();
        self.handle.stats()
    }

    /// Waits for the source to end and the outputs to take it all, and then is [`Engine::stop`].
    pub fn wait(self) -> Stats {
        if let Some(threads) = &self.threads {
            for worker in [&threads.sampler, &threads.writer].into_iter().chain(&threads.text) {
                let _ = lock(&worker.alive).recv();
            }
        }
        self.stop()
    }

    fn shut_down(&mut self) {
        let Some(Threads { sampler, writer, text, subscribers, give_up }) = self.threads.take() else {
            return;
        };
        let (shared, now) = (&self.handle.shared, Instant::now());
        shared.stop();
        for (flag, patience) in give_up.iter().zip(PATIENCE) {
            flag.store(!writer.ends_by(now + patience), Relaxed);
        }
        for (worker, name) in [(Some(sampler), "source"), (Some(writer), "recording"), (text, "text log")] {
            if worker.is_some_and(|worker| !worker.join_by(now + PATIENCE[2])) {
                lock(&shared.faults).push(format!("the {name} is stuck, and was left unfinished"));
            }
        }
        shared.losses.end();
        shared.hub.close();
        let deadline = Instant::now() + SUBSCRIBER_PATIENCE;
        for subscriber in subscribers {
            subscriber.join_by(deadline);
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shut_down();
    }
}
