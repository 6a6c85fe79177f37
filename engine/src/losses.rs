//! Counts what has not reached each output, wherever on the way it was lost.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use traceback_eventlog::disk::Kind;
use traceback_eventlog::{Backlog, Loss, Note};

use crate::queue::Message;

/// Rows and markers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Amount([u64; 2]);

impl Amount {
    pub fn add(&mut self, message: &Message, width: usize) {
        let Self([rows, markers]) = self;
        match message {
            Message::Rows(words) => *rows += (words.len() / width) as u64,
            Message::Packed(packed) => *rows += (packed.unpacked_words() / width) as u64,
            Message::Note(Note::Begin(_) | Note::Trigger(..) | Note::End(_)) => *markers += 1,
            Message::Note(_) => {}
        }
    }
}

/// An [`Amount`] that one thread stores and any reads.
#[derive(Default)]
struct Published([AtomicU64; 2]);

impl Published {
    fn set(&self, amount: [u64; 2]) {
        self.0.iter().zip(amount).for_each(|(published, count)| published.store(count, Relaxed));
    }
}

#[derive(Default)]
struct Path {
    refused_by_queue: Published,
    /// What the stage had taken when it last wrote all that it could.
    flushed: Published,
    refused_by_store: Published,
    failing: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Losses {
    /// By the sampler.
    offered: Published,
    paths: [Path; 2],
    has_ended: AtomicBool,
}

impl Losses {
    pub fn set_offered(&self, amount: Amount) {
        self.offered.set(amount.0);
    }

    /// `backlog` stands before the queue to the stage of `kind`.
    pub fn set_queued(&self, kind: Kind, backlog: &Backlog) {
        self.paths[kind as usize].refused_by_queue.set([backlog.dropped_rows(), backlog.missed_flips()]);
    }

    pub fn set_flushed(&self, kind: Kind, amount: Amount) {
        self.paths[kind as usize].flushed.set(amount.0);
    }

    pub fn set_stored(&self, kind: Kind, loss: Loss) {
        self.paths[kind as usize].refused_by_store.set([loss.rows, loss.markers]);
        self.paths[kind as usize].failing.store(loss.failing, Relaxed);
    }

    /// From now on, whatever a stuck or dead stage has not flushed is lost too.
    pub fn end(&self) {
        self.has_ended.store(true, Relaxed);
    }

    pub fn of(&self, kind: Kind) -> Loss {
        let (own, first) = (&self.paths[kind as usize], &self.paths[Kind::Recording as usize]);
        let [rows, markers] = [0, 1].map(|index| {
            let get = |published: &Published| published.0[index].load(Relaxed);
            let second = if kind == Kind::Text { get(&own.refused_by_queue) } else { 0 };
            let refused = get(&first.refused_by_queue) + second;
            let unflushed = get(&self.offered).saturating_sub(get(&own.flushed));
            refused.max(if self.has_ended.load(Relaxed) { unflushed } else { 0 }) + get(&own.refused_by_store)
        });
        Loss { rows, markers, failing: own.failing.load(Relaxed) }
    }
}
