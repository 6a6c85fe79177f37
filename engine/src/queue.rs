//! A wait-free queue of rows and notes from one thread to one other.
//!
//! A message is a tag word and its payload, never split by the ring's end. `head` and `tail` count words
//! for ever. The access rules:
//!
//! 1. The producer alone stores `head`, and the consumer alone stores `tail`.
//! 2. The consumer may read the words from `tail` up to a `head` that it loaded with `Acquire`.
//! 3. The producer may write the words from `head` up to a capacity past a `tail` loaded with `Acquire`.
//! 4. Each stores its counter with `Release`, after its last access to the words that this hands over.
//! 5. `closed` is stored after the last `head`. So a consumer that sees it and then finds nothing is done.
//! 6. Word `origin` lies at the ring's start. The producer moves it only while the queue is empty, and the
//!    consumer reads it only while it is not. So a queue that keeps up reuses the same few cached pages.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam::utils::CachePadded;
use traceback_eventlog::recording::Packed;
use traceback_eventlog::{Note, Sink};

use crate::memory::SharedWords;
use crate::sync::{AtomicBool, AtomicUsize};

const ROWS: u64 = 0;
const PACKED: u64 = 1;
const NOTE: u64 = 2;
/// Its payload is the unused end of the ring.
const SKIP: u64 = 3;
/// Bounds how long the consumer holds words that the producer could reuse.
const MAX_MESSAGE_WORDS: usize = 8192;
const NOTE_WORDS: usize = Note::MAX_BYTES.div_ceil(8);

struct Ring {
    words: SharedWords,
    capacity: usize,
    head: CachePadded<AtomicUsize>,
    tail: CachePadded<AtomicUsize>,
    origin: AtomicUsize,
    closed: AtomicBool,
    abandoned: AtomicBool,
}

/// A queue of `capacity` words, for rows of `width` words. With `present`, the producer meets no page fault.
pub fn queue(capacity: usize, width: usize, present: bool) -> io::Result<(Producer, Consumer)> {
    let ring = Arc::new(Ring {
        words: SharedWords::new(capacity, present)?,
        capacity,
        head: CachePadded::new(AtomicUsize::new(0)),
        tail: CachePadded::new(AtomicUsize::new(0)),
        origin: AtomicUsize::new(0),
        closed: AtomicBool::new(false),
        abandoned: AtomicBool::new(false),
    });
    let producer =
        Producer { ring: ring.clone(), width: width.max(1), head: 0, woken_at: 0, unpark: Box::new(|| {}) };
    Ok((producer, Consumer { ring, tail: 0 }))
}

/// The sending end. Dropping it closes the queue.
pub struct Producer {
    ring: Arc<Ring>,
    width: usize,
    head: usize,
    woken_at: usize,
    unpark: Box<dyn Fn() + Send>,
}

impl Producer {
    /// `unpark` unparks the consumer's thread, which is a real one or loom's.
    pub(crate) fn set_consumer(&mut self, unpark: impl Fn() + Send + 'static) {
        self.unpark = Box::new(unpark);
    }

    /// Words sent since the consumer was last woken.
    pub(crate) fn unannounced(&self) -> usize {
        self.head - self.woken_at
    }

    /// Sending wakes nobody: a wake-up costs more than a thousand rows.
    pub(crate) fn wake(&mut self) {
        if std::mem::replace(&mut self.woken_at, self.head) != self.head {
            (self.unpark)();
        }
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.ring.abandoned.load(Acquire)
    }

    /// Sends the longest front part of `payload` that fits and is a multiple of `unit`. Returns its length.
    /// A shorter payload takes one whole unit.
    fn send(&mut self, kind: u64, payload: &[u64], unit: usize) -> usize {
        let ring = &*self.ring;
        let mut free = ring.capacity - (self.head - ring.tail.load(Acquire));
        if free == ring.capacity {
            ring.origin.store(self.head, Relaxed);
        }
        let mut at = (self.head - ring.origin.load(Relaxed)) % ring.capacity;
        let to_end = ring.capacity - at;
        if to_end <= unit && to_end <= free {
            // SAFETY: rule 3; `to_end` words are free, and that is at least one.
            unsafe { ring.words.put(at, &[SKIP | (to_end as u64 - 1) << 8]) };
            (self.head, free, at) = (self.head + to_end, free - to_end, 0);
        }
        let room = free.min(ring.capacity - at).saturating_sub(1).min(MAX_MESSAGE_WORDS.max(unit));
        let length = payload.len().max(unit).min(room) / unit * unit;
        if length > 0 {
            // SAFETY: rule 3; the tag and `length` words are free, and lie before the ring's end.
            unsafe {
                ring.words.put(at, &[kind | (length as u64) << 8]);
                ring.words.put(at + 1, &payload[..length.min(payload.len())]);
            }
            self.head += 1 + length;
        }
        ring.head.store(self.head, Release);
        length
    }
}

impl Sink for Producer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let mut taken = 0;
        while rows.len() - taken >= self.width {
            match self.send(ROWS, &rows[taken..], self.width) {
                0 => break,
                words => taken += words,
            }
        }
        taken
    }

    /// They take the room of the rows that they stand for, and leave most of it untouched. Otherwise a slow
    /// text log could fall gigabytes behind, and never catch up after a stop.
    fn packed(&mut self, packed: Packed) -> bool {
        self.send(PACKED, packed.words(), packed.unpacked_words()) > 0
    }

    fn note(&mut self, note: &Note) -> bool {
        let (bytes, mut padded) = (note.encode(), [[0; 8]; NOTE_WORDS]);
        padded.as_flattened_mut()[..bytes.len()].copy_from_slice(&bytes);
        let length = bytes.len().div_ceil(8);
        self.send(NOTE, &padded.map(u64::from_ne_bytes)[..length], length) > 0
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.ring.closed.store(true, Release);
        (self.unpark)();
    }
}

/// What the consumer receives.
pub enum Message<'a> {
    /// Whole rows.
    Rows(&'a [u64]),
    /// Rows that the sampler has packed.
    Packed(Packed<'a>),
    /// A note.
    Note(&'a Note),
}

/// The receiving end.
pub struct Consumer {
    ring: Arc<Ring>,
    tail: usize,
}

impl Consumer {
    /// Whether nothing more will be sent. Ask before the last round of receiving (rule 5).
    pub(crate) fn is_closed(&self) -> bool {
        self.ring.closed.load(Acquire)
    }

    /// Passes on the next message. Returns false if the queue is empty.
    pub fn receive(&mut self, take: impl FnOnce(Message)) -> bool {
        let ring = &*self.ring;
        if self.tail == ring.head.load(Acquire) {
            return false;
        }
        let at = (self.tail - ring.origin.load(Relaxed)) % ring.capacity;
        // SAFETY: rule 2; a message starts at `tail`.
        let tag = unsafe { ring.words.get(at..at + 1) }[0];
        let length = (tag >> 8) as usize;
        // SAFETY: rule 2; `head` moves by whole messages, and none passes the ring's end.
        let payload = || unsafe { ring.words.get(at + 1..at + 1 + length) };
        match tag & 0xff {
            ROWS => take(Message::Rows(payload())),
            PACKED => Packed::from_words(payload()).map(Message::Packed).map_or((), take),
            NOTE => {
                let mut padded = [[0; 8]; NOTE_WORDS];
                padded.iter_mut().zip(payload()).for_each(|(bytes, word)| *bytes = word.to_ne_bytes());
                Note::decode(padded.as_flattened()).inspect(|note| take(Message::Note(note)));
            }
            _ => {}
        }
        self.tail += 1 + length;
        ring.tail.store(self.tail, Release);
        true
    }

    /// Sleeps until the producer wakes this thread, or for `at_most`.
    pub(crate) fn wait(&self, at_most: std::time::Duration) {
        crate::sync::park_timeout(at_most);
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.ring.abandoned.store(true, Release);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn everything_arrives_in_order_through_many_laps() {
        const TOTAL: u64 = 200_000;
        let (mut producer, mut consumer) = queue(101, 3, true).unwrap();
        let sender = std::thread::spawn(move || {
            let (mut rng, mut next) = (fastrand::Rng::with_seed(1), 0);
            while next < TOTAL {
                let rows: Vec<u64> =
                    (next..TOTAL.min(next + rng.u64(1..40))).flat_map(|n| [n, !n, n * 3]).collect();
                next += producer.rows(&rows) as u64 / 3;
                while !producer.note(&Note::CaptureEnd(next)) {
                    std::thread::yield_now();
                }
            }
        });
        let (mut next, mut closed) = (0, false);
        while !closed {
            closed = consumer.is_closed();
            while consumer.receive(|message| match message {
                Message::Note(note) => assert_eq!(*note, Note::CaptureEnd(next)),
                Message::Packed(_) => panic!("none was sent"),
                Message::Rows(rows) => rows.chunks(3).for_each(|row| {
                    assert_eq!(row, [next, !next, next * 3]);
                    next += 1;
                }),
            }) {}
            std::thread::yield_now();
        }
        sender.join().unwrap();
        assert_eq!(next, TOTAL);
    }
}
