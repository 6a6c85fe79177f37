//! Turns the stream into the text log.
//!
//! The stream has each row once, and a capture's history comes before the note that announces the capture.
//! The log has each capture's whole history after its column names, even if an earlier capture showed some of
//! those rows. So the writer keeps the latest rows in a ring, and prints from it when a capture begins.
//!
//! A track that is one of several is also captured for the others' events. The log leaves those captures out, and
//! is what the track would have written alone.

mod allowance;
mod digits;
mod lines;
mod page;
mod row;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::allowance::Allowance;
use self::page::Page;
use super::syntax::tag;
use crate::header::Header;
use crate::note::{Capture, Cause, Marker, Note};
use crate::output::{Format, Output, Sink, Spool, Store, Warn};
use crate::row_ring::RowRing;

/// Makes an output that writes a text log to `store`.
pub fn output(store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    let history = RowRing::new(header.width(), header.history_rows());
    Output::new(Box::new(Writer {
        listed_reloads: header.reloads,
        page: Page::new(Spool::new(store, header, lines::preamble, warn)),
        history,
        capturing: false,
        incoming: Capture::default(),
        open_events: BTreeSet::new(),
        allowance: Allowance::FULL,
        skipped_rows: 0,
        rows_between_captures: 0,
    }))
}

/// The text log's encoder.
struct Writer {
    page: Page,
    /// The number of the latest reload whose rules the log has listed.
    listed_reloads: u32,
    /// The latest rows, whether or not they were printed.
    history: RowRing,
    /// Whether rows are printed as they come. Otherwise they only join the history.
    capturing: bool,
    /// Of one of several tracks, the stream's latest capture and the rules that have an event open.
    incoming: Capture,
    open_events: BTreeSet<u32>,
    allowance: Allowance,
    /// Rows of histories that the log lacks, because the store refused a chunk while they were being printed.
    skipped_rows: u64,
    /// Rows taken since the last capture ended. They are the next one's history, unless all rows are recorded.
    rows_between_captures: u64,
}

impl Writer {
    /// Lists the rules again if they have changed by `note`. A header can say so too, since a stream that
    /// has been thinned may lack a reload's note.
    fn list_new_rules(&mut self, note: &Note) {
        let spool = &mut self.page.spool;
        let noted = if let Note::Reload(reloads) = *note { reloads } else { 0 };
        let reloads = noted.max(spool.header.reloads);
        if reloads > self.listed_reloads {
            lines::configuration(&mut spool.chunk.body, &spool.header, reloads);
            self.listed_reloads = reloads;
        }
    }

    /// Takes a note of one of several tracks, whose captures are made anew from its own events.
    fn note_among_tracks(&mut self, note: &Note) -> bool {
        let header = &self.page.spool.header;
        match *note {
            Note::Capture(capture) => self.incoming = capture,
            Note::CaptureEnd(_) => {}
            Note::Missed { rule, .. } if header.is_echo(rule) => {}
            Note::Begin(marker) | Note::End(marker) if header.is_echo(marker.rule) => {}
            Note::Begin(marker) | Note::Trigger(marker, _) => {
                if !self.capturing {
                    self.begin_capture(&self.capture_from(marker.sample));
                    if !self.page.spool.has_room() {
                        return false;
                    }
                }
                self.open_events.insert(marker.rule);
                self.print_note(note);
            }
            Note::End(marker) => {
                self.open_events.remove(&marker.rule);
                self.print_note(note);
                // The line has been taken even if the store then refused it, so the capture ends here in any case.
                if self.open_events.is_empty() {
                    self.end_capture();
                    self.page.spool.chunk.notes.push(Note::CaptureEnd(marker.sample));
                }
            }
            _ => self.print_note(note),
        }
        true
    }

    /// The capture that an event on `sample` would have begun, had no other track's been under way.
    fn capture_from(&self, sample: u64) -> Capture {
        if self.incoming.sample == sample {
            return self.incoming;
        }
        let by_number = sample.saturating_add(1).saturating_sub(self.page.spool.header.history_rows());
        Capture {
            first_sample: by_number.max(self.incoming.first_sample),
            sample,
            clock: self.incoming.clock,
        }
    }

    fn end_capture(&mut self) {
        self.capturing = false;
        self.page.expected = None;
    }

    /// Writes the column names and the history.
    fn begin_capture(&mut self, capture: &Capture) {
        let spool = &mut self.page.spool;
        lines::column_names(&mut spool.chunk.body, &spool.header);
        spool.chunk.notes.push(Note::Capture(*capture));
        self.capturing = true;
        self.rows_between_captures = 0;

        // These are indexes into the ring. The rows from the first up to the second are in the log already.
        let first = self.history.seek(capture.first_sample);
        let first_new = self.history.seek(self.page.first_unwritten).max(first);
        let repeats = (first_new - first) as u64;
        if self.allowance.try_spend(repeats, capture.sample) {
            self.page.expected = Some(capture.first_sample);
            self.print_history(first, first_new);
        } else {
            lines::history_above(&mut self.page.spool.chunk.body, repeats);
            self.page.expected = Some(self.page.first_unwritten);
            // The repeats are left out, so the printing starts at the first new row.
            self.print_history(first_new, first_new);
        }
    }

    /// Prints the ring's rows from index `first` on. If the store refuses, the rest are skipped, but only
    /// those from index `first_new` on count as lost: the log has the others further up.
    fn print_history(&mut self, first: usize, first_new: usize) {
        let count = self.history.count();
        for index in first..count {
            let words_taken = self.page.print_rows(self.history.row(index));
            if words_taken == 0 {
                self.skipped_rows += (count - index.max(first_new)) as u64;
                return;
            }
        }
    }

    /// Writes a marker's line, after a gap line for any rows up to its own that are missing.
    fn print_marker(&mut self, tag: &str, marker: &Marker, note: &Note) {
        self.page.mark_gap_through(marker);
        let spool = &mut self.page.spool;
        lines::marker(&mut spool.chunk.body, &spool.header, tag, note);
    }
}

impl Sink for Writer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        if !self.capturing {
            self.rows_between_captures += (rows.len() / self.page.spool.header.width()) as u64;
            self.history.push(rows);
            return rows.len();
        }
        let words_taken = self.page.print_rows(rows);
        self.history.push(&rows[..words_taken]);
        words_taken
    }

    fn note(&mut self, note: &Note) -> bool {
        if !self.get_ready_for(note) {
            return false;
        }
        self.list_new_rules(note);
        if self.page.spool.header.track.is_some() {
            return self.note_among_tracks(note);
        }
        self.print_note(note);
        true
    }
}

impl Writer {
    fn print_note(&mut self, note: &Note) {
        let spool = &mut self.page.spool;
        match note {
            // A history can fill many chunks, so this notes the capture and sends them itself.
            Note::Capture(capture) => return self.begin_capture(capture),
            Note::CaptureEnd(_) => self.end_capture(),
            Note::Begin(marker) | Note::Trigger(marker, _) => {
                self.print_marker(tag::EVENT_START, marker, note);
            }
            Note::End(marker) => self.print_marker(tag::EVENT_END, marker, note),
            Note::Missed { rule, flips } => {
                lines::missed(&mut spool.chunk.body, &spool.header, *rule, *flips)
            }
            Note::Gap(gap) if gap.cause != Cause::Device => self.page.note_gap(*gap),
            Note::Gap(_) | Note::Reload(_) | Note::StillOpen(_) | Note::Clock(_) => {}
        }
        self.page.spool.chunk.notes.push(*note);
        self.page.send_if_full();
    }
}

impl Format for Writer {
    fn spool(&mut self) -> &mut Spool {
        &mut self.page.spool
    }

    fn end_stream(&mut self) {
        self.page.mark_last_gap();
    }

    fn keep_all_rows(&mut self) {
        self.capturing = true;
    }

    fn skipped_rows(&self) -> u64 {
        self.skipped_rows
    }

    fn rows_held(&self) -> u64 {
        let header = &self.page.spool.header;
        if header.record_all || header.track.is_some() { 0 } else { self.rows_between_captures }
    }
}
