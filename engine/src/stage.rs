//! A writing thread: takes the stream from a queue to one output, and passes it on.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use traceback_diag_sampler::host_ns;
use traceback_eventlog::disk::Kind;
use traceback_eventlog::{Header, Note, Output};

use crate::losses::Amount;
use crate::outlet::Outlet;
use crate::queue::{Consumer, Message};
use crate::shared::{Shared, lock};
use crate::timing::Timing;
use crate::{Event, Notice};

/// A stage that never catches up still writes this often.
const FLUSH_EVERY: Duration = Duration::from_millis(30);
/// An idle one looks this often whether its file has been moved.
const IDLE_WAIT: Duration = Duration::from_secs(1);
const RETRY_WAIT: Duration = Duration::from_millis(50);

pub(crate) struct Stage {
    shared: Arc<Shared>,
    kind: Kind,
    output: Option<Output>,
    /// To the text log's stage.
    forward: Option<Outlet>,
    header: Arc<Header>,
    header_changes: u64,
    taken: Amount,
    /// Kept by the stage with the primary output, with the detection times of unwritten markers.
    detection: Option<(Timing, Vec<u64>)>,
}

impl Stage {
    /// The recording's stage runs even with no recording, since it also tells subscribers.
    pub fn new(shared: Arc<Shared>, kind: Kind, forward: Option<Outlet>) -> Self {
        let is_primary = (kind == Kind::Recording) == shared.has_recording;
        let detection = is_primary.then(|| (Timing::new(&shared.timings.detection), Vec::new()));
        Self {
            header: shared.header(),
            header_changes: 0,
            taken: Amount::default(),
            shared,
            kind,
            output: None,
            forward,
            detection,
        }
    }

    pub fn run(mut self, output: &Receiver<Option<Output>>, mut queue: Consumer) {
        let Ok(output) = output.recv() else { return };
        self.output = output;
        loop {
            let (closed, mut flushed_at) = (queue.is_closed(), Instant::now());
            while queue.receive(|message| self.take(&message)) {
                if flushed_at.elapsed() >= FLUSH_EVERY {
                    self.flush();
                    flushed_at = Instant::now();
                }
            }
            let settled = self.flush();
            if closed {
                return self.finish();
            }
            queue.wait(if settled { IDLE_WAIT } else { RETRY_WAIT });
        }
    }

    /// A header is published before any note that needs it is sent.
    fn refresh_header(&mut self) {
        let changes = self.shared.header_changes.load(Acquire);
        if std::mem::replace(&mut self.header_changes, changes) != changes {
            self.header = self.shared.header();
            self.output.iter_mut().for_each(|output| output.set_header(self.header.clone()));
            self.forward
                .iter_mut()
                .for_each(|forward| forward.backlog.make_room_for(self.header.rules.len()));
        }
    }

    fn take(&mut self, message: &Message) {
        self.taken.add(message, self.header.width());
        match *message {
            Message::Rows(rows) => self.output.iter_mut().for_each(|output| output.rows(rows)),
            Message::Packed(packed) => self.output.iter_mut().for_each(|output| output.packed(packed)),
            Message::Note(note) => {
                self.refresh_header();
                self.output.iter_mut().for_each(|output| output.note(note));
                self.observe(note);
            }
        }
        self.forward.iter_mut().for_each(|forward| forward.send(message));
    }

    fn observe(&mut self, note: &Note) {
        let (marker, reason) = match *note {
            Note::Begin(marker) | Note::End(marker) => (marker, None),
            Note::Trigger(marker, reason) => (marker, Some(reason)),
            _ => return,
        };
        self.detection.iter_mut().for_each(|(_, unwritten)| unwritten.push(marker.wall_ns));
        if self.kind == Kind::Recording {
            let event = Event { header: self.header.clone(), marker, reason };
            self.shared.hub.post(&if matches!(note, Note::End(_)) {
                Notice::End(event)
            } else {
                Notice::Begin(event)
            });
        }
    }

    /// Returns false if something waits to be tried again.
    fn flush(&mut self) -> bool {
        self.refresh_header();
        let mut settled = true;
        if let Some(forward) = &mut self.forward {
            settled = forward.announce();
            self.shared.losses.set_queued(Kind::Text, &forward.backlog);
        }
        if let Some(output) = &mut self.output {
            output.flush();
            let loss = output.loss();
            self.shared.losses.set_stored(self.kind, loss);
            settled &= !loss.failing;
        }
        self.shared.losses.set_flushed(self.kind, self.taken);
        if let Some((timing, unwritten)) = self.detection.as_mut().filter(|detection| !detection.1.is_empty())
        {
            let now = host_ns();
            unwritten
                .drain(..)
                .for_each(|detected| timing.record(Duration::from_nanos(now.saturating_sub(detected))));
            timing.publish_quantiles();
        }
        self.shared.hub.wake();
        settled
    }

    fn finish(mut self) {
        if let Some((loss, outcome)) = self.output.take().map(Output::finish) {
            self.shared.losses.set_stored(self.kind, loss);
            if let Err(error) = outcome {
                let name = if self.kind == Kind::Text { "text log" } else { "recording" };
                lock(&self.shared.faults).push(format!("the {name} could not be finished: {error}"));
            }
        }
        self.forward.iter_mut().for_each(Outlet::finish);
        self.flush();
    }
}
