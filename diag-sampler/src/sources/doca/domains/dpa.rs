//! `dpa:PROCESS.THREAD.NAME`: a thread on the data-path accelerator.
//!
//! Nothing counts until somebody starts it, and counting outlives whoever did. So a run starts only what is not
//! counting, and stops only what it has started.

use std::collections::BTreeSet;

use super::super::ffi::{self, Buffer, Status};
use super::version::{LATEST_KNOWN, Release};
use super::{Domain, Fetched, Place, prepare, require};
use crate::source::SourceError;
use crate::sources::{Facts, NameError};

/// A record has the process, the thread, and then these, in 8 bytes each.
const COUNTERS: [&str; 4] = ["time_ticks", "cycles", "instructions", "executions"];
const THREAD_AT: usize = 4;
const COUNTERS_AT: usize = 8;
const RECORD_BYTES: usize = 40;

pub(crate) fn facts(_name: &str) -> Facts {
    Facts::total(None)
}

pub(crate) struct Field {
    thread: u32,
    /// Its position in [`COUNTERS`].
    counter: usize,
}

pub(crate) struct Dpa {
    calls: ffi::Dpa,
    /// The processes whose counting this has started.
    started: BTreeSet<u32>,
    reply: Buffer,
    /// The records in the latest reply.
    records: usize,
}

impl Dpa {
    fn record_offsets(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.records.min(self.reply.bytes().len() / RECORD_BYTES)).map(|record| record * RECORD_BYTES)
    }

    fn read_process(&mut self, process: u32) -> Result<Fetched, Status> {
        if !self.calls.is_counting(process)? {
            self.started.remove(&process);
            match self.calls.start_counting(process) {
                Ok(()) => {
                    self.started.insert(process);
                }
                // Another program has just started it.
                Err(status) if status.code == ffi::BAD_STATE => {}
                Err(status) => return Err(status),
            }
        }
        if !self.calls.is_cumulative(process)? {
            self.started.remove(&process);
            return Ok(Fetched::Nothing("a profiler is tracing the process"));
        }
        self.records = self.calls.read(process, &mut self.reply)?;
        Ok(Fetched::Values)
    }
}

impl Domain for Dpa {
    type Reply = u32;
    type Field = Field;

    fn locate(name: &str) -> Result<Place<Self>, NameError> {
        if let [process, thread, counter] = name.split('.').collect::<Vec<_>>()[..]
            && let (Ok(process), Ok(thread)) = (process.parse(), thread.parse())
            && let Some(counter) = COUNTERS.iter().position(|&known| known == counter)
        {
            return Ok(Place { reply: process, field: Field { thread, counter } });
        }
        let names = COUNTERS.join(", ");
        Err(NameError::Malformed(format!(
            "needs a process, a thread and one of {names}; write dpa:2.7.cycles"
        )))
    }

    fn known_names() -> Vec<String> {
        Vec::new()
    }

    fn open(device: &str) -> Result<Self, SourceError> {
        let session = prepare("dpa", device)?;
        let release = Release::of(&session)?;
        if release > LATEST_KNOWN {
            // A longer record would shift every one after the first.
            let cause = format!("their layout is known up to DOCA {LATEST_KNOWN}, and this is {release}");
            return Err(SourceError::Unsupported(cause));
        }
        require(&session, "", device)?;
        let mut calls = ffi::Dpa::bind(session)?;
        calls.session.create()?;
        calls.session.start()?;
        Ok(Self { calls, started: BTreeSet::new(), reply: Buffer::default(), records: 0 })
    }

    /// A process or a thread may come at any time.
    fn lacks(&mut self, place: &Place<Self>) -> Option<String> {
        (place.reply == self.calls.all_processes).then(|| "that number stands for all processes".to_owned())
    }

    fn present_names(&mut self) -> Vec<String> {
        self.records = self.calls.read(self.calls.all_processes, &mut self.reply).unwrap_or(0);
        let mut names = Vec::new();
        for at in self.record_offsets() {
            if let (Some(process), Some(thread)) = (self.reply.u32(at), self.reply.u32(at + THREAD_AT)) {
                names.extend(COUNTERS.map(|counter| format!("{process}.{thread}.{counter}")));
            }
        }
        names
    }

    fn fetch(&mut self, process: u32) -> Result<Fetched, Status> {
        self.records = 0;
        match self.read_process(process) {
            Err(status) if status.code == ffi::NOT_FOUND => Ok(Fetched::Nothing("there is no such process")),
            outcome => outcome,
        }
    }

    fn value(&self, field: &Field, _: Fetched) -> Option<u64> {
        let at =
            self.record_offsets().find(|at| self.reply.u32(at + THREAD_AT) == Some(field.thread.into()))?;
        self.reply.u64(at + COUNTERS_AT + field.counter * size_of::<u64>())
    }

    fn take_started(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.started).into_iter().collect()
    }

    fn adopt_started(&mut self, processes: Vec<u32>) {
        self.started.extend(processes);
    }
}

impl Drop for Dpa {
    fn drop(&mut self) {
        for &process in &self.started {
            // The process may have ended, and then there is nothing to stop.
            let _ = self.calls.stop_counting(process);
        }
    }
}
