//! Writes the tracks of one run to one recording.
//!
//! Each track has an [`Output`] of its own, with its own block, backlog and count of losses. They take turns at one
//! store, a whole chunk at a time. Any file that the store begins starts with every track's header and open events,
//! so it can be read alone. The tracks of a saved span join them for as long as that takes to write.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::record;
use super::writer::{later_output, output, put_start_of_track};
use crate::header::{FIRST_SAVED_TRACK, Header};
use crate::note::OpenEvents;
use crate::output::{Output, Store, Warn};

/// Makes an output for each of `headers`, which are a run's tracks in order. One thread drives them all. The store
/// is closed when the last of them is finished.
pub fn outputs(store: Box<dyn Store>, headers: &[Arc<Header>], warn: Warn) -> Vec<Output> {
    if let [only] = headers {
        return vec![output(store, only.clone(), warn)];
    }
    SharedStore::new(store, warn).outputs(headers)
}

/// A store to which the outputs of several tracks write.
pub struct SharedStore {
    shared: Arc<Mutex<Shared>>,
    warn: Warn,
}

impl SharedStore {
    /// It has no tracks yet.
    pub fn new(store: Box<dyn Store>, warn: Warn) -> Self {
        let shared = Shared { store, starts: BTreeMap::new(), refusal: None, unclosed: 0 };
        Self { shared: Arc::new(Mutex::new(shared)), warn: without_repeats(warn) }
    }

    /// Makes an output for each of `headers`: first for the run's own tracks, and later for those of each span that
    /// is saved. A span's outputs must be finished before the next span's are made, and before the run's own are.
    pub fn outputs(&self, headers: &[Arc<Header>]) -> Vec<Output> {
        let mut outputs = Vec::new();
        for header in headers {
            let track = header.track_number();
            let turn = Turn { shared: self.shared.clone(), track, is_unannounced: header.is_saved() };
            let mut shared = turn.shared();
            shared.starts.insert(track, Start { header: header.clone(), open: OpenEvents::default() });
            shared.unclosed += 1;
            drop(shared);
            outputs.push(later_output(Box::new(turn), header.clone(), self.warn.clone()));
        }
        outputs
    }
}

/// Every track meets a full disk, and the operator needs to hear of it once.
fn without_repeats(warn: Warn) -> Warn {
    let latest = Mutex::new(String::new());
    Arc::new(move |message: String| {
        let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
        if *latest != message {
            latest.clone_from(&message);
            warn(message);
        }
    })
}

/// What a new file must say of one track.
struct Start {
    header: Arc<Header>,
    open: OpenEvents,
}

/// A chunk that the store has refused. It may have taken a part, so nothing else may come before that chunk again.
struct Refusal {
    track: u16,
    kind: io::ErrorKind,
    message: String,
}

struct Shared {
    store: Box<dyn Store>,
    /// By the number of the track.
    starts: BTreeMap<u16, Start>,
    refusal: Option<Refusal>,
    unclosed: usize,
}

impl Shared {
    fn append(&mut self, track: u16, parts: &[&[u8]]) -> io::Result<()> {
        if let Some(refusal) = self.refusal.as_ref().filter(|refusal| refusal.track != track) {
            return Err(io::Error::new(refusal.kind, refusal.message.clone()));
        }
        let preamble = || {
            let mut bytes = record::signature().to_vec();
            for start in self.starts.values() {
                put_start_of_track(&mut bytes, &start.header, &start.open);
            }
            bytes
        };
        let outcome = self.store.append(parts, &preamble);
        let error = outcome.as_ref().err();
        self.refusal = error.map(|error| Refusal { track, kind: error.kind(), message: error.to_string() });
        outcome
    }
}

/// One track's way to the store. The lock is never contended; it only lets an output move to its thread.
struct Turn {
    shared: Arc<Mutex<Shared>>,
    track: u16,
    /// Set for a track that joined after the file was begun, until its header has been written.
    is_unannounced: bool,
}

impl Turn {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for Turn {
    fn append(&mut self, parts: &[&[u8]], own_start: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        // An empty append only lets the store look at its file, which once for all tracks is enough.
        if self.track > 0 && !self.is_unannounced && parts.iter().all(|part| part.is_empty()) {
            return Ok(());
        }
        if self.is_unannounced {
            self.shared().append(self.track, &[&[&own_start()[..]], parts].concat())?;
            self.is_unannounced = false;
            return Ok(());
        }
        self.shared().append(self.track, parts)
    }

    fn follow(&mut self, header: &Arc<Header>, open: &OpenEvents) {
        self.shared().starts.insert(self.track, Start { header: header.clone(), open: open.clone() });
    }

    fn close(&mut self) -> io::Result<()> {
        let mut shared = self.shared();
        shared.unclosed = shared.unclosed.saturating_sub(1);
        if self.track >= FIRST_SAVED_TRACK {
            shared.starts.remove(&self.track);
        }
        if shared.unclosed > 0 {
            return Ok(());
        }
        if !shared.store.closes_recordings() && shared.refusal.is_none() {
            shared.append(self.track, &[&record::closing_record()])?;
        }
        shared.store.close()
    }

    fn closes_recordings(&self) -> bool {
        true
    }

    fn own_bytes(&self) -> u64 {
        if self.track == 0 { self.shared().store.own_bytes() } else { 0 }
    }

    fn chunk_bytes(&self) -> usize {
        self.shared().store.chunk_bytes()
    }
}
