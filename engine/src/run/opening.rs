//! Opens a run's files, all of them or none, and without waiting for a disk that does not answer.
//!
//! Each file is opened by its own writer, in two steps that the starting thread orders:
//!
//! 1. The earlier run's files are moved aside. If the start is then refused, they are moved back.
//! 2. The new file is begun. Only this may delete earlier files.
//!
//! A writer that takes too long over a step is not waited for again. The run goes on, with that output blocked.

use std::sync::mpsc::{self, Receiver, SendError, Sender, SyncSender};

use traceback_eventlog::disk::{Kind, Shifted};

use super::state::Run;
use crate::error::Error;
use crate::output::late_claim::DISK_PATIENCE;
use crate::output::target::{Claimed, Encoders};
use crate::output::writer::WriterParts;

type Report = Result<(), Error>;

/// The starting thread's end. Dropping it before the last step calls the opening off.
pub(super) struct Foreman {
    /// Each message is the order to take the next step.
    orders: Sender<()>,
    /// `None` once the writer is no longer waited for.
    reports: Option<Receiver<Report>>,
}

/// The writer's end.
pub(super) struct Opening {
    kind: Kind,
    claimed: Claimed,
    link: Link,
}

struct Link {
    orders: Receiver<()>,
    /// It has no buffer, so a report is either heard or comes back.
    reports: SyncSender<Report>,
}

pub(super) fn prepare(kind: Kind, claimed: Claimed) -> (Foreman, Opening) {
    let (order_sender, orders) = mpsc::channel();
    let (reports, report_receiver) = mpsc::sync_channel(0);
    let is_late = matches!(claimed, Claimed::Late(_));
    let foreman = Foreman { orders: order_sender, reports: (!is_late).then_some(report_receiver) };
    (foreman, Opening { kind, claimed, link: Link { orders, reports } })
}

/// Has every writer take its next step, and returns the first failure that is reported in time.
pub(super) fn take_step(foremen: &mut [Foreman]) -> Result<(), Error> {
    for foreman in foremen {
        // The writer is gone only if it has panicked or failed late, and both are reported as faults.
        let _ = foreman.orders.send(());
        let Some(reports) = &foreman.reports else { continue };
        match reports.recv_timeout(DISK_PATIENCE) {
            Ok(report) => report?,
            Err(_) => foreman.reports = None,
        }
    }
    Ok(())
}

impl Opening {
    /// Takes both steps as they are ordered. `None` if the start was refused, or if the file cannot be opened.
    pub fn open(self, run: &Run, writer: &WriterParts) -> Option<Encoders> {
        let Self { kind, claimed, link } = self;
        link.orders.recv().ok()?;
        writer.counts.pulse.beat();
        let (claimed, shifted) = link.report(run, make_way(claimed))?;

        if link.orders.recv().is_err() {
            if let Some(place) = claimed.place() {
                place.undo(shifted);
            }
            return None;
        }
        link.report(run, claimed.open(kind, &writer.headers(), &run.budget, &run.hub))
    }
}

impl Link {
    /// Passes on how a step went. A failure that comes too late to refuse the start ends the run instead.
    fn report<T>(&self, run: &Run, outcome: Result<T, Error>) -> Option<T> {
        match outcome {
            Ok(done) => {
                let _ = self.reports.send(Ok(()));
                Some(done)
            }
            Err(error) => {
                if let Err(SendError(Err(error))) = self.reports.send(Err(error)) {
                    run.add_fault(error.to_string());
                    run.stop_tracks();
                }
                None
            }
        }
    }
}

fn make_way(claimed: Claimed) -> Result<(Claimed, Shifted), Error> {
    let claimed = claimed.settle()?;
    let shifted = match claimed.place() {
        Some(place) => {
            place.make_way().map_err(Error::io(format!("cannot begin {}", place.path().display())))?
        }
        None => Shifted::default(),
    };
    Ok((claimed, shifted))
}
