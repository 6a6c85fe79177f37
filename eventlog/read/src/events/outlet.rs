//! Stands between a recorder's output and the caller's writer.
//!
//! An output rides out a writer that refuses, and drops rows if it must. A copy should stop at the first
//! refusal. So the output never hears of one: the outlet keeps it for whoever is making the copy.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::locking::lock;

/// The caller's writer, shared between an output and the code that drives that output.
pub struct Outlet<W>(Arc<Mutex<State<W>>>);

enum State<W> {
    Writing(W),
    Refused(io::Error),
    /// The writer or its refusal has been handed back.
    Over,
}

impl<W: Write> Outlet<W> {
    pub fn new(out: W) -> Self {
        Self(Arc::new(Mutex::new(State::Writing(out))))
    }

    /// Another handle on the same writer, for an output.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    /// Fails with the writer's refusal, if there has been one.
    pub fn check(&self) -> io::Result<()> {
        let is_writing = matches!(*self.state(), State::Writing(_));
        if is_writing { Ok(()) } else { self.finish().map(drop) }
    }

    /// Flushes the writer, and hands it back.
    pub fn finish(&self) -> io::Result<W> {
        match std::mem::replace(&mut *self.state(), State::Over) {
            State::Writing(mut out) => out.flush().map(|()| out),
            State::Refused(error) => Err(error),
            State::Over => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State<W>> {
        lock(&self.0)
    }
}

impl<W: Write> Write for Outlet<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.state();
        if let State::Writing(out) = &mut *state
            && let Err(error) = out.write_all(bytes)
        {
            *state = State::Refused(error);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
