//! The sending side of a queue, with its policy for when the queue is full.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use traceback_eventlog::{Backlog, Cause, Note, Sink};

use crate::queue::Producer;

/// The consumer is woken at the latest when this much waits, while it is still in the cache.
const WAKE_WORDS: usize = 384 << 10;
const PAUSE: Duration = Duration::from_micros(500);
const CATCH_UP_PAUSES: usize = 6;

struct Link {
    producer: Producer,
    waits: bool,
    /// Set when the run must end, whatever that loses.
    give_up: Arc<AtomicBool>,
}

impl Link {
    /// A producer that may wait gives the consumer a moment to catch up. Running ahead would gain
    /// nothing, and would drag the whole ring through the cache.
    fn hand_over(&mut self) {
        self.producer.wake();
        for _ in 0..CATCH_UP_PAUSES {
            if self.waits && !self.producer.is_empty() {
                std::thread::sleep(PAUSE);
            }
        }
    }

    /// After a refusal: pauses and returns true if the offer should be made again.
    fn pause(&mut self) -> bool {
        self.producer.wake();
        let waits = self.waits && !self.give_up.load(Relaxed) && !self.producer.is_abandoned();
        if waits {
            std::thread::sleep(PAUSE);
        }
        waits
    }
}

impl Sink for Link {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let mut taken = self.producer.rows(rows);
        while taken < rows.len() && self.pause() {
            taken += self.producer.rows(&rows[taken..]);
        }
        taken
    }

    fn note(&mut self, note: &Note) -> bool {
        loop {
            let taken = self.producer.note(note);
            if taken || !self.pause() {
                return taken;
            }
        }
    }
}

pub(crate) struct Outlet {
    link: Link,
    pub backlog: Backlog,
}

impl Outlet {
    pub fn new(
        producer: Producer,
        width: usize,
        rules: usize,
        waits: bool,
        give_up: Arc<AtomicBool>,
    ) -> Self {
        Self { link: Link { producer, waits, give_up }, backlog: Backlog::new(width, rules, Cause::Queue) }
    }

    pub fn rows(&mut self, rows: &[u64]) {
        self.backlog.rows(&mut self.link, rows);
        if self.link.producer.unannounced() >= WAKE_WORDS {
            self.link.hand_over();
        }
    }

    pub fn note(&mut self, note: &Note) {
        self.backlog.note(&mut self.link, note);
    }

    /// Wakes the consumer if there is news. Returns false while some has not fitted.
    pub fn announce(&mut self) -> bool {
        let drained = self.backlog.drain(&mut self.link);
        self.link.producer.wake();
        drained
    }

    /// At the end there is no pace to keep, so the last gaps and markers wait for room.
    pub fn finish(&mut self) {
        self.link.waits = true;
        self.announce();
    }
}
