//! Says which step is running, and does all the waiting, so that a signal cuts any step short.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::threads;

/// The process is ended this long after a signal, even if a call to the device never returns.
const LAST_RESORT: Duration = Duration::from_millis(4800);

/// A signal has asked the program to stop. Whatever holds the device releases it as this error passes.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; nothing is left running or owned")]
pub struct Interrupted;

pub struct Progress {
    /// It is drawn only if stderr is a terminal.
    line: ProgressBar,
    signalled: Receiver<()>,
}

impl Progress {
    /// From now on a signal does not end the process at once, which could leave the device owned.
    pub fn start() -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
        let (sender, signalled) = mpsc::channel();
        threads::spawn("tb-signals", move || {
            signals.forever().next();
            // A closed channel ends the present wait, and every later one.
            drop(sender);
            std::thread::sleep(LAST_RESORT);
            signal_hook::low_level::exit(1);
        })?;
        let style =
            ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { line, signalled })
    }

    /// Announces the next step, unless there is to be none.
    pub fn begin(&self, step: &str) -> Result<(), Interrupted> {
        self.wait(Duration::ZERO)?;
        self.line.set_message(format!("{step}..."));
        Ok(())
    }

    pub fn wait(&self, time: Duration) -> Result<(), Interrupted> {
        match self.signalled.recv_timeout(time) {
            Err(RecvTimeoutError::Timeout) => Ok(()),
            _ => Err(Interrupted),
        }
    }
}
