//! Copies spans of the look-back into the recording. Its writer does that a little at a time, between the run's own
//! records, so that a long span holds up no event.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};

use traceback_eventlog::look_back::{Plan, RunCopy};
use traceback_eventlog::recording::SharedStore;
use traceback_eventlog::{self as eventlog, WriteLimit};

use super::keeper::SharedLookBack;
use crate::error::LookBackError;
use crate::sync::doorbell::Doorbell;
use crate::sync::{clock, lock};

/// So many spans may wait for the writer.
const MOST_WAITING: usize = 16;
/// The writer copies so many segments before it looks at its queues again. That takes a few milliseconds.
const SEGMENTS_AT_ONCE: usize = 16;

/// What came of saving a span.
pub(crate) type Outcome = Result<(), LookBackError>;

struct Save {
    /// The runs of which nothing has been written yet.
    runs: VecDeque<RunCopy>,
    bytes: u64,
    outcome: SyncSender<Outcome>,
}

/// The spans that wait for the recording's writer.
pub(crate) struct Saves {
    /// `None` once the writer takes no more.
    waiting: Mutex<Option<VecDeque<Save>>>,
    look_back: SharedLookBack,
    writers_doorbell: Arc<Doorbell>,
}

impl Saves {
    pub fn new(look_back: SharedLookBack, writers_doorbell: Arc<Doorbell>) -> Self {
        Self { waiting: Mutex::new(Some(VecDeque::new())), look_back, writers_doorbell }
    }

    /// Hands `plan` to the writer, which answers once it has written all of that.
    pub fn post(&self, plan: Plan) -> Result<Receiver<Outcome>, LookBackError> {
        let mut waiting = lock(&self.waiting);
        let waiting = waiting.as_mut().ok_or(LookBackError::Stopped)?;
        if waiting.len() == MOST_WAITING {
            return Err(LookBackError::Busy);
        }
        let (outcome, answer) = mpsc::sync_channel(1);
        waiting.push_back(Save { runs: plan.runs.into(), bytes: plan.held.bytes, outcome });
        self.writers_doorbell.ring();
        Ok(answer)
    }
}

/// One run's part of a span, on its way into the file.
struct Writing {
    copy: RunCopy,
    outputs: Vec<eventlog::Output>,
    /// How many of the bytes that those have made are charged to the write limit.
    charged_bytes: u64,
}

/// The writer's end.
pub(crate) struct Saver {
    saves: Arc<Saves>,
    store: SharedStore,
    save: Option<Save>,
    writing: Option<Writing>,
}

impl Saver {
    pub fn new(saves: Arc<Saves>, store: SharedStore) -> Self {
        Self { saves, store, save: None, writing: None }
    }

    /// Whether it waits for a store that refuses. Unlike a track, it can do so without losing anything.
    pub fn is_stuck(&mut self) -> bool {
        self.writing.iter_mut().flat_map(|writing| &mut writing.outputs).any(|output| output.loss().failing)
    }

    /// Does a little of what there is to do, and has the writer come back at once if that leaves more.
    pub fn work(&mut self, mut limit: Option<&mut WriteLimit>) {
        self.retry();
        if (0..SEGMENTS_AT_ONCE).all(|_| self.step(limit.as_deref_mut())) {
            self.saves.writers_doorbell.ring();
        }
    }

    /// Writes every span that has been accepted, unless the store refuses, and accepts no more.
    pub fn finish(mut self, mut limit: Option<&mut WriteLimit>) {
        self.retry();
        while self.step(limit.as_deref_mut()) {}
        *lock(&self.saves.waiting) = None;
        for output in self.writing.into_iter().flat_map(|writing| writing.outputs) {
            // The run's own outputs meet the same refusal, and report it.
            let _ = output.finish();
        }
    }

    fn retry(&mut self) {
        self.writing.iter_mut().flat_map(|writing| &mut writing.outputs).for_each(eventlog::Output::retry);
    }

    /// Returns false if there is nothing that can be done now.
    fn step(&mut self, limit: Option<&mut WriteLimit>) -> bool {
        if self.is_stuck() {
            return false;
        }
        let Some(writing) = &mut self.writing else { return self.begin_next(limit) };
        let has_copied = writing.copy.step(&self.saves.look_back, &mut writing.outputs);
        // An output drops what comes while its block is refused. With a block for each segment, nothing does.
        writing.outputs.iter_mut().for_each(eventlog::Output::flush);
        let bytes: u64 = writing.outputs.iter_mut().map(|output| output.written().stream_bytes).sum();
        if let Some(limit) = limit {
            limit.charge_saving(bytes.saturating_sub(writing.charged_bytes));
            writing.charged_bytes = bytes.max(writing.charged_bytes);
        }
        if !has_copied && !self.is_stuck() {
            self.end_run();
        }
        true
    }

    fn end_run(&mut self) {
        let outputs = self.writing.take().into_iter().flat_map(|writing| writing.outputs);
        let lost_rows: u64 = outputs.map(|output| output.finish().loss.rows).sum();
        if let Some(save) = self.save.as_ref().filter(|_| lost_rows > 0) {
            let _ = save.outcome.try_send(Err(LookBackError::Incomplete));
        }
    }

    /// Goes on to the span's next run, or else to the next span. Returns false if there is neither.
    fn begin_next(&mut self, limit: Option<&mut WriteLimit>) -> bool {
        if let Some(copy) = self.save.as_mut().and_then(|save| save.runs.pop_front()) {
            let mut outputs = self.store.outputs(&copy.headers());
            outputs.iter_mut().for_each(|output| output.set_clock(clock::now));
            copy.begin(&mut outputs);
            self.writing = Some(Writing { copy, outputs, charged_bytes: 0 });
            return true;
        }
        // Only the first outcome of a span is heard, and whoever asked for it may have stopped listening.
        if let Some(save) = self.save.take() {
            let _ = save.outcome.try_send(Ok(()));
        }
        let Some(save) = lock(&self.saves.waiting).as_mut().and_then(VecDeque::pop_front) else {
            return false;
        };
        if limit.is_some_and(|limit| !limit.allows_saving(save.bytes)) {
            let _ = save.outcome.try_send(Err(LookBackError::WriteLimit { bytes: save.bytes }));
        } else {
            self.save = Some(save);
        }
        true
    }
}
