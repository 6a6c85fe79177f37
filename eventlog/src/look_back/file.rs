//! Writes a window as a recording that stands alone.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::plan::Plan;
use super::store::Shared;
use crate::output::Store;
use crate::recording;

/// Copies all that `plan` found to `out`. The look-back is never held while `out` is written, so that may block.
pub fn write_recording(plan: Plan, look_back: &impl Shared, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&recording::signature())?;
    for mut run in plan.runs {
        let pending = Pending::default();
        let store = RunStore { pending: pending.clone(), has_begun: false };
        // An output warns only of a store that refuses, which this one never does.
        let mut outputs = recording::outputs(Box::new(store), &run.headers(), Arc::new(|_| {}));
        run.begin(&mut outputs);
        while run.step(look_back, &mut outputs) {
            pending.send_to(out)?;
        }
        for output in outputs {
            output.finish().outcome?;
        }
        pending.send_to(out)?;
    }
    out.write_all(&recording::closing_record())
}

/// The bytes that the outputs have made, and that are yet to be written.
#[derive(Clone, Default)]
struct Pending(Arc<Mutex<Vec<u8>>>);

impl Pending {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send_to(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&std::mem::take(&mut *self.bytes()))
    }
}

/// Takes one run's records, without those that begin and end a file.
struct RunStore {
    pending: Pending,
    has_begun: bool,
}

impl Store for RunStore {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        let mut bytes = self.pending.bytes();
        if !std::mem::replace(&mut self.has_begun, true) {
            bytes.extend_from_slice(recording::without_signature(&preamble()));
        }
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn closes_recordings(&self) -> bool {
        true
    }
}
