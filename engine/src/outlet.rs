//! The sending side of a queue, with its policy for when the queue is full.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use traceback_eventlog::recording::Packed;
use traceback_eventlog::{Backlog, Cause, Note, Sink};

use crate::losses::Amount;
use crate::queue::{Message, Producer};

/// The consumer is woken at the latest when this much waits, while it is still in the cache.
const WAKE_WORDS: usize = 384 << 10;
const PAUSE: Duration = Duration::from_micros(500);

struct Link {
    producer: Producer,
    waits: bool,
    /// Set when the run must end, whatever that loses.
    give_up: Arc<AtomicBool>,
}

impl Link {
    /// After a refusal: pauses and returns true if the offer should be made again.
    fn pause(&mut self) -> bool {
        self.producer.wake();
        let waits = self.waits && !self.give_up.load(Relaxed) && !self.producer.is_abandoned();
        if waits {
            std::thread::sleep(PAUSE);
        }
        waits
    }

    /// Makes an offer that is taken whole or not at all.
    fn insist(&mut self, offer: impl Fn(&mut Producer) -> bool) -> bool {
        loop {
            let taken = offer(&mut self.producer);
            if taken || !self.pause() {
                return taken;
            }
        }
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

    fn packed(&mut self, packed: Packed) -> bool {
        self.insist(|producer| producer.packed(packed))
    }

    fn note(&mut self, note: &Note) -> bool {
        self.insist(|producer| producer.note(note))
    }
}

pub(crate) struct Outlet {
    link: Link,
    width: usize,
    pub backlog: Backlog,
    pub offered: Amount,
}

impl Outlet {
    pub fn new(
        producer: Producer,
        width: usize,
        rules: usize,
        waits: bool,
        give_up: Arc<AtomicBool>,
    ) -> Self {
        let (link, backlog) = (Link { producer, waits, give_up }, Backlog::new(width, rules, Cause::Queue));
        Self { link, width, backlog, offered: Amount::default() }
    }

    pub fn send(&mut self, message: &Message) {
        self.offered.add(message, self.width);
        match *message {
            Message::Rows(rows) => self.backlog.rows(&mut self.link, rows),
            Message::Packed(packed) => self.backlog.packed(&mut self.link, packed),
            Message::Note(note) => self.backlog.note(&mut self.link, note),
        }
        if self.link.producer.unannounced() >= WAKE_WORDS {
            self.link.producer.wake();
        }
    }

    pub fn note(&mut self, note: &Note) {
        self.send(&Message::Note(note));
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
