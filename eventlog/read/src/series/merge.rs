//! Reads the tracks of a recording side by side, in the order of time.
//!
//! A file has each track's history in one piece, so its own order will not do. Each track is read by a pass of its
//! own, on a thread that stays a batch or two ahead, and the next sample is the earliest of their next ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;
use std::sync::mpsc::{self, Receiver, SyncSender};

use traceback_rows::{sample, time_ns};

use super::samples::{Entry, Sample};
use crate::clock::LocalClock;
use crate::error::{Error, Fault};
use crate::events::Event;
use crate::files::Files;
use crate::run::Run;

/// A batch is handed over once it has this many words.
const BATCH_WORDS: usize = 16 << 10;

/// A track, and the samples that are wanted of it.
struct Request {
    run: Run,
    samples: RangeInclusive<u64>,
}

impl Files {
    /// Reads as [`Files::read`] does, or with an `event` as [`Files::read_event`] does for it and its
    /// [companions](Files::companions). But the samples of tracks that were recorded together come in the order of
    /// their UTC, with an [`Entry::Run`] at each change of track. Only the runs that `keep` accepts are read.
    pub fn read_in_time_order<E: From<Error>>(
        &self,
        event: Option<&Event>,
        keep: impl Fn(&Run) -> bool,
        mut visit: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut requests = match event {
            Some(event) => {
                let events = std::iter::once(event.clone()).chain(self.companions(event)?);
                events.map(|event| Request { run: event.run().clone(), samples: event.samples() }).collect()
            }
            None if self.runs().all(|run| run.track().is_none()) => {
                return self.read_wanted(&|run| keep(run).then_some(0..=u64::MAX), visit);
            }
            None => self.every_run(),
        };
        requests.retain(|request| keep(&request.run));
        while let Some(first) = requests.first().map(|request| request.run.clone()) {
            let together: Vec<Request> =
                requests.extract_if(.., |it| it.run.is_recorded_with(&first)).collect();
            match &together[..] {
                [only] => self.read_wanted(&|run| only.of(run), &mut visit)?,
                several => self.without_progress().merge(several, &mut visit)?,
            }
        }
        Ok(())
    }

    fn every_run(&self) -> Vec<Request> {
        let mut requests: Vec<Request> = Vec::new();
        for run in self.runs() {
            if !requests.iter().any(|known| known.run.is_same_run(run)) {
                requests.push(Request { run: run.clone(), samples: 0..=u64::MAX });
            }
        }
        requests
    }

    fn merge<E: From<Error>>(
        &self,
        requests: &[Request],
        visit: &mut impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        std::thread::scope(|scope| {
            // Dropping these on an error ends the threads, at their next batch.
            let mut cursors = Vec::new();
            for request in requests {
                let (sender, batches) = mpsc::sync_channel(1);
                let spawned = std::thread::Builder::new()
                    .spawn_scoped(scope, move || self.send_batches(request, &sender));
                let path = self.path_of(&request.run).unwrap_or("".as_ref());
                spawned.map_err(|error| Fault::from(error).in_file(path))?;
                cursors.push(Cursor {
                    batches,
                    batch: Batch::empty(&request.run),
                    at: 0,
                    previous: Vec::new(),
                });
            }
            let mut next = BinaryHeap::new();
            for (index, cursor) in cursors.iter_mut().enumerate() {
                next.extend(cursor.next_utc_ns()?.map(|utc_ns| Reverse((utc_ns, index))));
            }
            let mut latest_index = None;
            while let Some(Reverse((_, index))) = next.pop() {
                let cursor = &mut cursors[index];
                // A new batch may have other rules or labels.
                if latest_index.replace(index) != Some(index) || cursor.at == 0 {
                    visit(Entry::Run(&cursor.batch.run))?;
                }
                cursor.visit_next(visit)?;
                next.extend(cursor.next_utc_ns()?.map(|utc_ns| Reverse((utc_ns, index))));
            }
            Ok(())
        })
    }

    fn send_batches(&self, request: &Request, sender: &SyncSender<Result<Batch, Error>>) {
        let mut batch = Batch::empty(&request.run);
        let send = |batch: Batch| sender.send(Ok(batch)).map_err(|_| Stop::NobodyListens);
        let outcome = self.read_wanted(&|run| request.of(run), |entry| match entry {
            Entry::Run(run) if run.is_same_run(&request.run) => {
                send(std::mem::replace(&mut batch, Batch::empty(run)))
            }
            Entry::Sample(sample) => {
                if batch.clock.as_ref() != Some(sample.clock) || batch.rows.len() >= BATCH_WORDS {
                    let next = Batch { clock: Some(*sample.clock), ..Batch::empty(sample.run) };
                    send(std::mem::replace(&mut batch, next))?;
                }
                batch.rows.extend_from_slice(sample.row);
                Ok(())
            }
            Entry::Run(_) => Ok(()),
        });
        if let Err(Stop::Failed(error)) = outcome.and_then(|()| send(batch)) {
            let _ = sender.send(Err(error));
        }
    }
}

impl Request {
    fn of(&self, run: &Run) -> Option<RangeInclusive<u64>> {
        run.is_same_run(&self.run).then(|| self.samples.clone())
    }
}

/// Why a track's pass ended early.
enum Stop {
    NobodyListens,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Rows of one track that have the same header and clock.
struct Batch {
    run: Run,
    /// It is `None` only if there are no rows.
    clock: Option<LocalClock>,
    rows: Vec<u64>,
}

impl Batch {
    fn empty(run: &Run) -> Self {
        Self { run: run.clone(), clock: None, rows: Vec::new() }
    }
}

/// How far one track has been given out.
struct Cursor {
    batches: Receiver<Result<Batch, Error>>,
    batch: Batch,
    /// The first word of its next row.
    at: usize,
    /// The row that was given last. It is empty before the first.
    previous: Vec<u64>,
}

impl Cursor {
    /// The best estimate of the next row's UTC. `None` at the end of the track.
    fn next_utc_ns(&mut self) -> Result<Option<u64>, Error> {
        while self.at == self.batch.rows.len() {
            let Ok(batch) = self.batches.recv() else { return Ok(None) };
            self.batch = batch?;
            self.at = 0;
        }
        let row = &self.batch.rows[self.at..];
        Ok(self.batch.clock.map(|clock| clock.at(sample(row), time_ns(row)).to_utc_ns(time_ns(row))))
    }

    fn visit_next<E>(&mut self, visit: &mut impl FnMut(Entry) -> Result<(), E>) -> Result<(), E> {
        let Batch { run, clock: Some(clock), rows } = &self.batch else { return Ok(()) };
        let row = &rows[self.at..][..run.header().width()];
        self.at += row.len();
        let previous = (!self.previous.is_empty()).then_some(&self.previous[..]);
        visit(Entry::Sample(Sample { run, clock, row, previous }))?;
        row.clone_into(&mut self.previous);
        Ok(())
    }
}
