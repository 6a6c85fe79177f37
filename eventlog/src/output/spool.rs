//! Holds an output's encoded bytes until its store has taken them.
//!
//! A format fills one *chunk* at a time and sends it. If the store refuses, the spool is *stuck*: it keeps
//! the chunk as it is, has no room for more, and offers it again at intervals. So a refused chunk is late
//! but not lost, unless the output is finished first. What is lost is what arrives meanwhile, and the
//! backlog in front counts that.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Written;
use super::store::{Store, Warn};
use crate::header::Header;
use crate::note::{Note, OpenEvents};

const RETRY_EVERY: Duration = Duration::from_millis(100);
/// A store that keeps failing and recovering must not flood the operator with warnings.
const WARN_EVERY: Duration = Duration::from_secs(60);

/// Makes the start of a file, in a format, so that the file can be read without those before it.
pub(crate) type Preamble = fn(&Header, &OpenEvents) -> Vec<u8>;

/// What the store gets in one append: three runs of bytes, in the order of these fields. They are apart so
/// that the body, which is by far the largest, need not be copied behind the other two.
#[derive(Default)]
pub(crate) struct Chunk {
    /// A recording's Header record, if the header has changed. A text log leaves this empty.
    pub header_record: Vec<u8>,
    /// A recording's Notes record, if there are notes. A text log leaves this empty.
    pub notes_record: Vec<u8>,
    /// A recording's Rows record, or all the lines of a text log.
    pub body: Vec<u8>,
    /// How many rows those bytes hold. They are lost if the store never takes the chunk.
    pub rows: u64,
    /// The notes that those bytes hold. They tell what is open once the store has taken the chunk.
    pub notes: Vec<Note>,
}

impl Chunk {
    fn bytes(&self) -> u64 {
        (self.header_record.len() + self.notes_record.len() + self.body.len()) as u64
    }

    fn clear(&mut self) {
        self.header_record.clear();
        self.notes_record.clear();
        self.body.clear();
        self.rows = 0;
        self.notes.clear();
    }
}

/// The store's latest refusal of the chunk.
struct Refusal {
    at: Instant,
    error: io::Error,
}

/// The chunk being made, and the store that it is for.
pub(crate) struct Spool {
    /// The header that describes the chunk.
    pub header: Arc<Header>,
    /// The headers of later reloads, in order. Each waits for its reload's note, behind what the store refuses.
    pub waiting_headers: VecDeque<Arc<Header>>,
    /// What was open at the chunk's start. A file that begins with the chunk says so in its preamble.
    pub open: OpenEvents,
    pub chunk: Chunk,
    /// About how large the store wants a chunk to be.
    pub chunk_bytes: usize,
    /// The clock that spaces retries and warnings.
    pub now: fn() -> Instant,
    store: Box<dyn Store>,
    preamble: Preamble,
    /// The bytes of the chunks that the store has taken.
    sent_bytes: u64,
    /// Present for as long as the spool is stuck.
    refusal: Option<Refusal>,
    warn: Warn,
    last_warned_at: Option<Instant>,
    /// Whether the operator was warned of the present refusal, and so should hear when it is over.
    owes_all_clear: bool,
}

impl Spool {
    pub fn new(store: Box<dyn Store>, header: Arc<Header>, preamble: Preamble, warn: Warn) -> Self {
        Self {
            header,
            waiting_headers: VecDeque::new(),
            open: OpenEvents::default(),
            chunk: Chunk::default(),
            chunk_bytes: store.chunk_bytes(),
            now: Instant::now,
            store,
            preamble,
            sent_bytes: 0,
            refusal: None,
            warn,
            last_warned_at: None,
            owes_all_clear: false,
        }
    }

    /// Says what is open before the first chunk.
    pub fn resume(&mut self, open: &OpenEvents) {
        self.open = open.clone();
        self.store.follow(&self.header, &self.open);
    }

    /// See [`Store::closes_recordings`].
    pub fn store_closes_recordings(&self) -> bool {
        self.store.closes_recordings()
    }

    /// The bytes of all chunks, with the one being made, and the store's own.
    pub fn written(&self) -> Written {
        Written { stream_bytes: self.sent_bytes + self.chunk.bytes(), store_bytes: self.store.own_bytes() }
    }

    /// Whether the store refused the chunk when it was last offered.
    pub fn is_stuck(&self) -> bool {
        self.refusal.is_some()
    }

    /// Whether the chunk may grow. A refused one is first offered again, if it is time to.
    #[inline]
    pub fn has_room(&mut self) -> bool {
        if let Some(refusal) = &self.refusal
            && (self.now)().duration_since(refusal.at) >= RETRY_EVERY
        {
            self.send();
        }
        !self.is_stuck()
    }

    /// Offers the chunk to the store. Even an empty one lets the store notice that its file was moved.
    pub fn send(&mut self) {
        let parts: [&[u8]; 3] = [&self.chunk.header_record, &self.chunk.notes_record, &self.chunk.body];
        let preamble = || (self.preamble)(&self.header, &self.open);
        match self.store.append(&parts, &preamble) {
            Ok(()) => self.start_next_chunk(),
            Err(error) => self.keep_refused_chunk(error),
        }
    }

    fn start_next_chunk(&mut self) {
        for note in &self.chunk.notes {
            self.open.apply(note);
        }
        if !self.chunk.notes.is_empty() || !self.chunk.header_record.is_empty() {
            self.store.follow(&self.header, &self.open);
        }
        self.sent_bytes += self.chunk.bytes();
        self.chunk.clear();
        self.refusal = None;
        if self.owes_all_clear {
            self.owes_all_clear = false;
            (self.warn)("writing has resumed".to_owned());
        }
    }

    fn keep_refused_chunk(&mut self, error: io::Error) {
        let now = (self.now)();
        let warned_lately = self.last_warned_at.is_some_and(|at| now.duration_since(at) < WARN_EVERY);
        if !self.is_stuck() && !warned_lately {
            (self.warn)(format!("cannot write: {error}; detection goes on, and what is lost is counted"));
            self.last_warned_at = Some(now);
            self.owes_all_clear = true;
        }
        self.refusal = Some(Refusal { at: now, error });
    }

    /// Closes the store. If the spool is stuck, the error is the refusal, whatever closing gave.
    pub fn close(&mut self) -> io::Result<()> {
        let closed = self.store.close();
        match self.refusal.take() {
            Some(refusal) => Err(refusal.error),
            None => closed,
        }
    }
}
