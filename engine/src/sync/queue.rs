//! A queue of rows and notes from one thread to one other. Neither end ever waits, locks or allocates: what
//! does not fit is refused, and the sender decides what to do about that.
//!
//! # How it works
//!
//! The queue is a ring of words. Each *message* is one *tag* word, which gives its kind and its length, and
//! then its payload. Two counts say which words are in use. `head` counts all words that were ever sent, and
//! `tail` all that were ever received. So `head - tail` words wait, and the rest of the ring is free.
//!
//! A message is never split by the ring's end, because the consumer reads it in place as one slice. Where
//! too little is left there, the producer fills that with a *skip* message and goes on at the start.
//!
//! Take a ring of 12 words and rows of 4. `T` is a tag, `S` a skip's tag, `-` a word that is skipped, and `.` a
//! free word:
//!
//! ```text
//!                        0 1 2 3 4 5 6 7 8 9 10 11   head  tail
//! send row a, then b     T a a a a T b b b b .  .    10    0
//! send row c: refused    T a a a a T b b b b S  -    12    0     The skip fits, but then the ring is full.
//! receive a              . . . . . T b b b b S  -    12    5
//! send row c             T c c c c T b b b b S  -    17    5
//! receive b, skip, c     . . . . . . . . . . .  .    17    17
//! send row d             T d d d d . . . . . .  .    22    17    It was empty, so it starts over.
//! ```
//!
//! In the last step, word 17 would lie at place 5. But whenever the producer finds the queue empty, it moves
//! `origin` to `head`, and word `n` lies at place `(n - origin) % capacity`. A ring is many megabytes, to
//! ride out a slow disk. This way, one whose consumer keeps up uses only its first few pages, which stay in
//! the cache.
//!
//! # Why it is sound
//!
//! 1. The producer alone stores `head`, and the consumer alone stores `tail`.
//! 2. The consumer reads only words from `tail` up to a `head` that it loaded with `Acquire`.
//! 3. The producer writes only words from `head` up to a capacity past a `tail` that it loaded with `Acquire`.
//! 4. Each stores its count with `Release`, after its last access to the words that this hands over.
//! 5. `closed` is stored after the last `head`. So a consumer that sees it, and then finds nothing, is done.
//! 6. The producer moves `origin` only while the queue is empty, and the consumer reads it only while it is
//!    not. Rules 2 to 4 then order those accesses too.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam::utils::CachePadded;
use traceback_eventlog::recording::Packed;
use traceback_eventlog::{Note, Sink};

use super::doorbell::Doorbell;
use super::memory::{Backing, SharedWords};
use super::primitives::{AtomicBool, AtomicUsize};

/// Rows of more words than this go as several messages. The consumer frees words only by whole messages, so
/// this bounds how long it holds words that the producer could use again.
const MAX_ROWS_MESSAGE_WORDS: usize = 8192;
const MAX_NOTE_WORDS: usize = Note::MAX_BYTES.div_ceil(8);

/// What crosses a queue.
#[derive(Clone, Copy)]
pub(crate) enum Message<'a> {
    /// Whole rows, back to back.
    Rows(&'a [u64]),
    /// Rows that the track has packed.
    Packed(Packed<'a>),
    /// Something that happened at the latest row.
    Note(&'a Note),
}

#[derive(Clone, Copy)]
enum Kind {
    Rows = 0,
    Packed = 1,
    Note = 2,
    /// Its payload is the unused end of the ring.
    Skip = 3,
}

/// The first word of a message: the kind in its low byte, and the length above that.
#[derive(Clone, Copy)]
struct Tag {
    kind: Kind,
    /// The words between this tag and the next. The payload need not fill them.
    length: usize,
}

impl Tag {
    fn to_word(self) -> u64 {
        (self.length as u64) << 8 | self.kind as u64
    }

    fn from_word(word: u64) -> Self {
        let kind = match word as u8 {
            0 => Kind::Rows,
            1 => Kind::Packed,
            2 => Kind::Note,
            _ => Kind::Skip,
        };
        Self { kind, length: (word >> 8) as usize }
    }
}

/// What the two ends share.
struct Ring {
    words: SharedWords,
    capacity: usize,
    /// How many words were ever sent. That is at least `tail`, and at most a capacity more. The producer stores it.
    head: CachePadded<AtomicUsize>,
    /// How many words were ever received, which is at most `head`. The consumer stores it.
    tail: CachePadded<AtomicUsize>,
    /// The count of a word that lies at the ring's start, at most `tail`. The producer stores it.
    origin: AtomicUsize,
    /// Set when the producer is dropped.
    closed: AtomicBool,
    /// Set when the consumer is dropped.
    abandoned: AtomicBool,
}

impl Ring {
    /// Where in the ring the word with this count lies.
    fn place_of(&self, count: usize) -> usize {
        (count - self.origin.load(Relaxed)) % self.capacity
    }
}

/// How large a queue is, and what it carries.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub capacity_words: usize,
    /// The words in a row.
    pub width: usize,
}

/// Makes a queue whose consumer waits at `doorbell`.
pub(crate) fn queue(
    shape: Shape,
    backing: Backing,
    doorbell: Arc<Doorbell>,
) -> io::Result<(Producer, Consumer)> {
    let ring = Arc::new(Ring {
        words: SharedWords::new(shape.capacity_words, backing)?,
        capacity: shape.capacity_words,
        head: CachePadded::new(AtomicUsize::new(0)),
        tail: CachePadded::new(AtomicUsize::new(0)),
        origin: AtomicUsize::new(0),
        closed: AtomicBool::new(false),
        abandoned: AtomicBool::new(false),
    });
    let producer = Producer {
        ring: ring.clone(),
        width: shape.width,
        head: 0,
        head_at_last_wake: 0,
        is_compact: false,
        doorbell,
    };
    Ok((producer, Consumer { ring, tail: 0 }))
}

/// Free words from `head` on, which lie before the ring's end.
#[derive(Clone, Copy)]
struct Room {
    /// The place of the first, which is for the tag.
    start: usize,
    /// How many follow that one.
    payload_words: usize,
}

/// The sending end. Dropping it closes the queue.
pub(crate) struct Producer {
    ring: Arc<Ring>,
    width: usize,
    /// This end's own copy of the ring's `head`.
    head: usize,
    head_at_last_wake: usize,
    /// Whether packed rows take only their own words.
    is_compact: bool,
    doorbell: Arc<Doorbell>,
}

impl Producer {
    /// Lets packed rows take no more room than they need, for a consumer that keeps them packed.
    pub fn compact(mut self) -> Self {
        self.is_compact = true;
        self
    }

    /// The words sent since the consumer was last woken.
    pub fn unannounced_words(&self) -> usize {
        self.head - self.head_at_last_wake
    }

    /// Wakes the consumer if anything has been sent since the last time. Sending does not do that by
    /// itself, because one wake-up costs more than a thousand rows.
    pub fn wake(&mut self) {
        if self.unannounced_words() > 0 {
            self.head_at_last_wake = self.head;
            self.doorbell.ring();
        }
    }

    /// Whether the consumer is gone, so that no more room will ever be made.
    pub fn is_abandoned(&self) -> bool {
        self.ring.abandoned.load(Acquire)
    }

    /// Room for a tag and at least `payload_words` more, if there is that much.
    fn find_room(&mut self, payload_words: usize) -> Option<Room> {
        let capacity = self.ring.capacity;
        let waiting = self.head - self.ring.tail.load(Acquire);
        if waiting == 0 {
            self.ring.origin.store(self.head, Relaxed);
        }
        let mut free = capacity - waiting;
        let mut start = self.ring.place_of(self.head);

        let to_end = capacity - start;
        let end_is_too_near = to_end < 1 + payload_words;
        if end_is_too_near && to_end <= free {
            let rest = Room { start, payload_words: to_end - 1 };
            self.send(rest, Tag { kind: Kind::Skip, length: rest.payload_words }, &[]);
            free -= to_end;
            start = 0;
        }

        let usable = free.min(capacity - start);
        (usable > payload_words).then(|| Room { start, payload_words: usable - 1 })
    }

    /// Writes a message into `room`, and hands it to the consumer.
    fn send(&mut self, room: Room, tag: Tag, payload: &[u64]) {
        debug_assert!(payload.len() <= tag.length && tag.length <= room.payload_words);
        // Every caller's payload fits. The `min` makes the write below sound without relying on that.
        let written = room.start..room.start + 1 + payload.len().min(room.payload_words);
        // SAFETY: rule 3. These words are inside `room`, which is free and lies before the ring's end.
        unsafe {
            self.ring.words.with_mut(written, |words| {
                words[0] = tag.to_word();
                words[1..].copy_from_slice(payload);
            });
        }
        self.head += 1 + tag.length;
        self.ring.head.store(self.head, Release);
    }

    /// Sends a message that cannot be split. Returns false if there is no room for it.
    fn send_whole(&mut self, tag: Tag, payload: &[u64]) -> bool {
        let Some(room) = self.find_room(tag.length) else { return false };
        self.send(room, tag, payload);
        true
    }
}

impl Sink for Producer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let width = self.width;
        let mut unsent = rows;
        while unsent.len() >= width
            && let Some(room) = self.find_room(width)
        {
            let most = unsent.len().min(room.payload_words).min(MAX_ROWS_MESSAGE_WORDS.max(width));
            let length = most / width * width;
            self.send(room, Tag { kind: Kind::Rows, length }, &unsent[..length]);
            unsent = &unsent[length..];
        }
        rows.len() - unsent.len()
    }

    /// Unless the queue is compact, packed rows take the room of the rows that they stand for, and leave most
    /// of it untouched. So a queue's size bounds how many rows its consumer can be behind. Otherwise a slow text
    /// log could fall gigabytes behind, and never catch up after a stop.
    fn packed(&mut self, packed: Packed) -> bool {
        let length = packed.words().len().max(if self.is_compact { 0 } else { packed.unpacked_words() });
        self.send_whole(Tag { kind: Kind::Packed, length }, packed.words())
    }

    fn note(&mut self, note: &Note) -> bool {
        let bytes = note.encode();
        let mut words = [0; MAX_NOTE_WORDS];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
        let length = bytes.len().div_ceil(8);
        self.send_whole(Tag { kind: Kind::Note, length }, &words[..length])
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.ring.closed.store(true, Release);
        self.doorbell.ring();
    }
}

/// The receiving end.
pub(crate) struct Consumer {
    ring: Arc<Ring>,
    /// This end's own copy of the ring's `tail`.
    tail: usize,
}

impl Consumer {
    /// Whether nothing more will be sent. Ask this first, and then receive what is left (rule 5).
    pub fn is_closed(&self) -> bool {
        self.ring.closed.load(Acquire)
    }

    /// Lends the next message to `take`, and then frees its words. Returns false if the queue is empty.
    pub fn receive(&mut self, take: impl FnOnce(Message)) -> bool {
        let ring = &*self.ring;
        if self.tail == ring.head.load(Acquire) {
            return false;
        }
        let start = ring.place_of(self.tail);
        // SAFETY: rule 2. The queue is not empty, so a message starts at `tail`.
        let tag = unsafe { ring.words.with(start..start + 1, |words| Tag::from_word(words[0])) };
        let payload = start + 1..start + 1 + tag.length;
        // SAFETY: rule 2. `head` moves by whole messages, and none of those passes the ring's end.
        unsafe { ring.words.with(payload, |words| deliver(tag.kind, words, take)) };
        self.tail += 1 + tag.length;
        ring.tail.store(self.tail, Release);
        true
    }
}

/// The payload was encoded by this queue's own producer, so it always decodes.
fn deliver(kind: Kind, payload: &[u64], take: impl FnOnce(Message)) {
    match kind {
        Kind::Rows => take(Message::Rows(payload)),
        Kind::Packed => {
            if let Some(packed) = Packed::from_words(payload) {
                take(Message::Packed(packed));
            }
        }
        Kind::Note => {
            if let Some(note) = Note::decode(bytemuck::cast_slice(payload)) {
                take(Message::Note(&note));
            }
        }
        Kind::Skip => {}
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

    fn small_queue(capacity_words: usize, width: usize) -> (Producer, Consumer) {
        queue(Shape { capacity_words, width }, Backing::Present, Arc::default()).unwrap()
    }

    /// The rows of the next message. A skip has none.
    fn next_rows(consumer: &mut Consumer) -> Vec<u64> {
        let mut rows = Vec::new();
        assert!(consumer.receive(|message| {
            if let Message::Rows(words) = message {
                rows.extend(words);
            }
        }));
        rows
    }

    #[test]
    fn the_worked_example_holds() {
        let (mut producer, mut consumer) = small_queue(12, 4);
        let [a, b, c, d] = [[1; 4], [2; 4], [3; 4], [4; 4]];
        assert_eq!([producer.rows(&a), producer.rows(&b), producer.head], [4, 4, 10]);
        assert_eq!([producer.rows(&c), producer.head], [0, 12]);
        assert_eq!(next_rows(&mut consumer), a);
        assert_eq!([producer.rows(&c), producer.head, consumer.tail], [4, 17, 5]);
        assert_eq!([(); 3].map(|()| next_rows(&mut consumer)), [&b[..], &[], &c]);
        assert_eq!([producer.rows(&d), producer.head, producer.ring.place_of(17)], [4, 22, 0]);
        assert_eq!(next_rows(&mut consumer), d);
    }

    #[test]
    fn everything_arrives_in_order_through_many_laps() {
        const TOTAL: u64 = 200_000;
        let row = |number: u64| [number, !number, number * 3];
        let (mut producer, mut consumer) = small_queue(101, 3);
        let sender = std::thread::spawn(move || {
            let mut rng = fastrand::Rng::with_seed(1);
            let mut sent = 0;
            while sent < TOTAL {
                let rows: Vec<u64> = (sent..TOTAL.min(sent + rng.u64(1..40))).flat_map(row).collect();
                sent += producer.rows(&rows) as u64 / 3;
                while !producer.note(&Note::CaptureEnd(sent)) {
                    std::thread::yield_now();
                }
            }
        });

        let mut received = 0;
        let mut check = |message: Message| match message {
            Message::Note(note) => assert_eq!(*note, Note::CaptureEnd(received)),
            Message::Packed(_) => panic!("none was sent"),
            Message::Rows(rows) => {
                for got in rows.chunks(3) {
                    assert_eq!(got, row(received));
                    received += 1;
                }
            }
        };
        let mut closed = false;
        while !closed {
            closed = consumer.is_closed();
            while consumer.receive(&mut check) {}
            std::thread::yield_now();
        }
        sender.join().unwrap();
        assert_eq!(received, TOTAL);
    }
}
