//! The thread that fills the look-back from the tracks' taps, and the lock by which it shares that with readers.
//!
//! No track ever takes the lock. A reader that is descheduled while it holds it can delay only the keeper, whose
//! queues then fill as a writer's would.

use std::ops::Deref;
use std::sync::{Arc, PoisonError};

use traceback_eventlog::Header;
use traceback_eventlog::look_back::{Limits, LookBack, Shared};

use crate::sync::clock;
use crate::sync::intake::{Flushed, Recipient};
use crate::sync::latest::Follower;
use crate::sync::primitives::{Mutex, MutexGuard};
use crate::sync::queue::Message;

/// The look-back is brought back within its limits at least once in so many messages.
const MESSAGES_BETWEEN_TRIMS: u32 = 16;

/// A look-back that can outlast its run. A clone is the same one.
#[derive(Clone)]
pub(crate) struct SharedLookBack(Arc<Mutex<LookBack>>);

impl SharedLookBack {
    pub fn new(limits: Limits) -> Self {
        Self(Arc::new(Mutex::new(LookBack::new(limits))))
    }

    fn lock(&self) -> MutexGuard<'_, LookBack> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared for SharedLookBack {
    fn hold(&self) -> impl Deref<Target = LookBack> {
        self.lock()
    }
}

/// Takes each track's stream from the queue of its own number.
pub(crate) struct Keeper {
    look_back: SharedLookBack,
    headers: Vec<Follower<Header>>,
    messages_since_trim: u32,
}

impl Keeper {
    /// Begins a run of these tracks in `look_back`. No other keeper may still be filling that.
    pub fn new(look_back: SharedLookBack, headers: Vec<Follower<Header>>, limits: Limits) -> Self {
        let first_headers: Vec<Arc<Header>> = headers.iter().map(|header| header.get().clone()).collect();
        look_back.lock().begin_run(&first_headers, limits, clock::now());
        Self { look_back, headers, messages_since_trim: 0 }
    }
}

impl Recipient for Keeper {
    fn take(&mut self, track: usize, message: Message) {
        let mut look_back = self.look_back.lock();
        match message {
            Message::Rows(rows) => look_back.rows(track, rows),
            Message::Packed(packed) => look_back.packed(track, packed),
            Message::Note(note) => {
                if self.headers[track].follow(note) {
                    look_back.set_header(track, self.headers[track].get().clone());
                }
                look_back.note(track, note);
            }
        }
        self.messages_since_trim += 1;
        if self.messages_since_trim == MESSAGES_BETWEEN_TRIMS {
            self.messages_since_trim = 0;
            look_back.trim(clock::now());
        }
    }

    fn flush(&mut self) -> Flushed {
        let mut look_back = self.look_back.lock();
        for (track, header) in self.headers.iter_mut().enumerate() {
            // New labels change the header with no note to say so.
            if header.catch_up() {
                look_back.set_header(track, header.get().clone());
            }
        }
        look_back.trim(clock::now());
        Flushed::All
    }
}
