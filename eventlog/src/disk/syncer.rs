//! Syncs written files from a thread of its own, which sleeps while there are none.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::Warn;

/// Half of the promised second; the other half is for the disk.
const DELAY: Duration = Duration::from_millis(500);

type Files = Mutex<Vec<Arc<File>>>;

pub(super) struct Syncer {
    written: Arc<Files>,
    wake: Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Syncer {
    pub fn spawn(warn: Warn) -> io::Result<Self> {
        let (written, (wake, woken)) = (Arc::new(Files::default()), mpsc::channel());
        let files = written.clone();
        let thread =
            std::thread::Builder::new().name("tb-sync".into()).spawn(move || run(&files, &woken, &warn))?;
        Ok(Self { written, wake, thread })
    }

    pub fn mark(&self, file: &Arc<File>) {
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if written.is_empty() {
            let _ = self.wake.send(());
        }
        if !written.iter().any(|known| Arc::ptr_eq(known, file)) {
            written.push(file.clone());
        }
    }

    /// Syncs what is left. The error is the first of the whole run.
    pub fn finish(self) -> io::Result<()> {
        drop(self.wake);
        self.thread.join().unwrap_or_else(|_| Err(io::Error::other("the syncing thread panicked")))
    }
}

fn run(written: &Files, woken: &Receiver<()>, warn: &Warn) -> io::Result<()> {
    let mut outcome = Ok(());
    while woken.recv().is_ok() {
        // No second wake comes before the list is emptied, so this waits for the delay or the end.
        let _: Result<(), RecvTimeoutError> = woken.recv_timeout(DELAY);
        let files = std::mem::take(&mut *written.lock().unwrap_or_else(PoisonError::into_inner));
        for error in files.iter().filter_map(|file| file.sync_data().err()) {
            // Some file systems cannot sync a folder.
            if outcome.is_ok() && error.kind() != io::ErrorKind::InvalidInput {
                warn(format!("cannot sync: {error}; what was written may not be on the disk"));
                outcome = Err(error);
            }
        }
    }
    outcome
}
