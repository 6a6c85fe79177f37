//! The thread that writes a recording or a text log. Only writers wait for a disk.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use traceback_eventlog::{self as eventlog, Finished, Header, Loss, Note, Stranded, WriteLimit};

use super::losses::WriterCounts;
use super::saves::{Saver, Saves};
use super::target::Encoders;
use crate::sync::clock;
use crate::sync::counts::Amount;
use crate::sync::intake::{Flushed, Recipient};
use crate::sync::latest::Follower;
use crate::sync::queue::Message;
use crate::sync::timing::Timing;

/// Measures the time from detecting a begin or an end to having written it.
pub(crate) struct DetectionTimer {
    timing: Timing,
    /// When each marker since the last flush was detected, by the host's UTC.
    unwritten_ns: Vec<u64>,
}

impl DetectionTimer {
    pub fn new(timing: Timing) -> Self {
        Self { timing, unwritten_ns: Vec::new() }
    }

    fn observe(&mut self, note: &Note) {
        if let Some(marker) = note.marker() {
            self.unwritten_ns.push(marker.wall_ns);
        }
    }

    fn all_written(&mut self) {
        let now_ns = clock::utc_ns();
        for detected_ns in self.unwritten_ns.drain(..) {
            self.timing.record(Duration::from_nanos(now_ns.saturating_sub(detected_ns)));
        }
        self.timing.publish_quantiles();
    }
}

/// All that a writer needs but its file, which is opened only once the device has started.
pub(crate) struct WriterParts {
    /// One for each track that the file takes.
    pub headers: Vec<Follower<Header>>,
    pub counts: Arc<WriterCounts>,
    /// Only the run's main file has one: the recording, or the text log if there is no recording.
    pub timer: Option<DetectionTimer>,
    /// If there is a limit, the stream goes through it on its way to the file.
    pub limit: Option<WriteLimit>,
    /// The recording of a run with a look-back takes spans of that too.
    pub saves: Option<Arc<Saves>>,
}

/// Takes some tracks' streams to one file. Each comes from the queue of its own number.
pub(crate) struct Writer {
    /// Each track's encoder. The store is behind them.
    outputs: Vec<eventlog::Output>,
    parts: WriterParts,
    saver: Option<Saver>,
    /// All that has come out of the queue.
    taken: Amount,
}

impl Writer {
    pub fn new(Encoders { outputs, store }: Encoders, parts: WriterParts) -> Self {
        let saver = parts.saves.clone().zip(store).map(|(saves, store)| Saver::new(saves, store));
        Self { outputs, parts, saver, taken: Amount::default() }
    }

    /// Writes what is left, and closes the file. The error is why its end could not be kept.
    pub fn finish(mut self) -> io::Result<()> {
        if let Some(saver) = self.saver.take() {
            self.outputs.iter_mut().for_each(eventlog::Output::retry);
            saver.finish(self.parts.limit.as_mut());
        }
        if let Some(limit) = &mut self.parts.limit {
            limit.finish(&mut self.outputs);
        }
        // The store takes no other track's chunk before one that it has refused, so that gets its chance first.
        if self.outputs.len() > 1 {
            self.outputs.iter_mut().for_each(eventlog::Output::retry);
        }
        let mut all_losses = Loss::default();
        let mut first_failure = Ok(());
        for Finished { loss, outcome } in self.outputs.into_iter().map(eventlog::Output::finish) {
            all_losses = all_losses.plus(loss);
            first_failure = first_failure.and(outcome);
        }
        self.parts.publish(self.taken, all_losses);
        first_failure
    }

    fn pass_on_header(&mut self, track: usize) {
        let header = self.parts.headers[track].get().clone();
        match &mut self.parts.limit {
            Some(limit) => limit.set_header(&mut self.outputs, track, header),
            None => self.outputs[track].set_header(header),
        }
    }
}

impl WriterParts {
    /// Each track's header, as far as the writer has followed it.
    pub fn headers(&self) -> Vec<Arc<Header>> {
        self.headers.iter().map(|header| header.get().clone()).collect()
    }

    /// Says that all of `flushed` is now written, or else counted in `loss`.
    fn publish(&mut self, flushed: Amount, loss: Loss) {
        self.counts.publish(flushed, loss);
        if let Some(limit) = &self.limit {
            self.counts.publish_limit(limit.status());
        }
        if let Some(timer) = &mut self.timer {
            timer.all_written();
        }
    }
}

impl Recipient for Writer {
    fn take(&mut self, track: usize, message: Message) {
        self.taken.count(message, self.parts.headers[track].get().width());
        if let Message::Note(note) = message {
            if self.parts.headers[track].follow(note) {
                self.pass_on_header(track);
            }
            if let Some(timer) = &mut self.parts.timer {
                timer.observe(note);
            }
        }
        let outputs = &mut self.outputs;
        match (&mut self.parts.limit, message) {
            (None, Message::Rows(rows)) => outputs[track].rows(rows),
            (None, Message::Packed(packed)) => outputs[track].packed(packed),
            (None, Message::Note(note)) => outputs[track].note(note),
            (Some(limit), Message::Rows(rows)) => limit.rows(outputs, track, rows),
            (Some(limit), Message::Packed(packed)) => limit.packed(outputs, track, packed),
            (Some(limit), Message::Note(note)) => limit.note(outputs, track, note),
        }
    }

    fn flush(&mut self) -> Flushed {
        for track in 0..self.outputs.len() {
            // New labels change the header with no note to say so.
            if self.parts.headers[track].catch_up() {
                self.pass_on_header(track);
            }
        }
        match &mut self.parts.limit {
            Some(limit) => limit.flush(&mut self.outputs),
            None => self.outputs.iter_mut().for_each(eventlog::Output::flush),
        }
        let mut loss = Loss::default();
        if let Some(saver) = &mut self.saver {
            saver.work(self.parts.limit.as_mut());
            loss.failing = saver.is_stuck();
        }
        let mut flushed = self.taken;
        for output in &mut self.outputs {
            loss = loss.plus(output.loss());
            // What waits for a refusing store is not flushed yet, and so counts as lost if this thread hangs now.
            let Stranded { rows, markers } = output.stranded();
            flushed = flushed.minus(Amount { rows, markers });
        }
        self.parts.publish(flushed, loss);
        if loss.failing { Flushed::Partly } else { Flushed::All }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use traceback_eventlog::{CounterInfo, Marker, Stream, recording};

    use super::*;
    use crate::output::losses::{Losses, Phase};
    use crate::sync::latest::Latest;

    #[test]
    fn what_a_refusing_store_strands_is_lost_if_the_writer_never_finishes() {
        let header = Header { counters: vec![CounterInfo::default()], depth: 1, ..Header::default() };
        let latest = Latest::new(header);
        let full_disk = Box::new(Stream::new(io::Cursor::new([0; 0])));
        let file = recording::output(full_disk, latest.get(), Arc::new(|_| {}));
        let losses = Losses {
            track_outlets: vec![Arc::default()],
            file_outlets: vec![Arc::default()],
            writer: Arc::default(),
        };
        let parts = WriterParts {
            headers: vec![Follower::new(&latest)],
            counts: losses.writer.clone(),
            timer: None,
            limit: None,
            saves: None,
        };
        let mut writer = Writer::new(Encoders { outputs: vec![file], store: None }, parts);

        let offered = Amount { rows: 2, markers: 1 };
        losses.track_outlets[0].offered.store(offered);
        writer.take(0, Message::Rows(&[0, 10, 7, 1, 20, 8]));
        writer.take(0, Message::Note(&Note::Begin(Marker::default())));
        writer.flush();
        assert_eq!(losses.total(Phase::Running), Amount::default());
        assert_eq!(losses.total(Phase::Ended), offered);
        assert!(writer.finish().is_err());
        assert_eq!(losses.total(Phase::Ended), offered);
    }
}
