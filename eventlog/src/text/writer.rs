//! Turns the stream into the text log, repeating each capture's history from a ring of its own.

use std::sync::Arc;

use super::lines;
use super::row::RowPrinter;
use crate::output::{Format, Spool};
use crate::{Capture, Cause, Header, Note, Output, RowRing, Sink, Store, Warn};

/// The most repeated rows that may be saved up. One is regained with each sample.
const FULL_ALLOWANCE: u64 = 250_000;

/// Writes a text log to `store`.
pub fn output(store: Box<dyn Store>, header: Arc<Header>, warn: Warn) -> Output {
    let history = RowRing::new(header.width(), header.depth.saturating_mul(2));
    let printer = RowPrinter::new(&header, store.chunk_bytes() / 16);
    let page = Page {
        printer,
        spool: Spool::new(store, header, lines::preamble, warn),
        expected: None,
        first_unwritten: 0,
    };
    Output::new(Box::new(Writer {
        page,
        history,
        capturing: false,
        allowance: FULL_ALLOWANCE,
        allowance_at: 0,
        lost_to: None,
    }))
}

/// Writes rows, with a gap line wherever numbers are missing.
struct Page {
    printer: RowPrinter,
    spool: Spool,
    /// The sample that would follow the capture's last line.
    expected: Option<u64>,
    first_unwritten: u64,
}

impl Page {
    fn out(&mut self) -> (&mut Vec<u8>, &Header) {
        (&mut self.spool.parts[0], &self.spool.header)
    }

    /// Accounts for every sample before `sample`.
    #[inline]
    fn reach(&mut self, sample: u64) {
        if let Some(expected) = self.expected.filter(|&expected| expected < sample) {
            lines::count(self.out().0, "<<Gap>> Samples lost", sample - expected);
            self.expected = Some(sample);
        }
    }

    /// Returns how many words it took before the store refused.
    fn rows(&mut self, rows: &[u64]) -> usize {
        let (width, mut taken) = (self.spool.header.width(), 0);
        while rows.len() - taken >= width && self.spool.has_room() {
            self.reach(rows[taken]);
            let (count, lines) = self.printer.lines(&rows[taken..]);
            self.spool.parts[0].extend_from_slice(lines);
            taken += count * width;
            let next = rows[taken - width].saturating_add(1);
            (self.expected, self.first_unwritten) = (Some(next), self.first_unwritten.max(next));
            self.spool.rows += count as u64;
            self.send_if_full();
        }
        taken
    }

    #[inline]
    fn send_if_full(&mut self) {
        if self.spool.parts[0].len() >= self.spool.chunk_bytes && !self.spool.is_stuck() {
            self.spool.send();
        }
    }
}

struct Writer {
    page: Page,
    history: RowRing,
    capturing: bool,
    allowance: u64,
    allowance_at: u64,
    /// The last sample known to be dropped, for a log that ends before another row shows it.
    lost_to: Option<u64>,
}

impl Writer {
    fn begin_capture(&mut self, capture: &Capture) {
        let (out, header) = self.page.out();
        lines::column_names(out, header);
        let mut first = self.history.seek(capture.first_sample);
        let first_new = self.history.seek(self.page.first_unwritten).max(first);
        let repeats = (first_new - first) as u64;
        let regained =
            capture.sample.saturating_sub(std::mem::replace(&mut self.allowance_at, capture.sample));
        self.allowance = self.allowance.saturating_add(regained).min(FULL_ALLOWANCE);
        if repeats <= self.allowance {
            self.allowance -= repeats;
            self.page.expected = Some(capture.first_sample);
        } else {
            lines::count(self.page.out().0, "<<History>> Rows above", repeats);
            (first, self.page.expected) = (first_new, Some(self.page.first_unwritten));
        }
        self.capturing = true;
        self.page.spool.notes.push(Note::Capture(*capture));
        for index in first..self.history.count() {
            if self.page.rows(self.history.row(index)) == 0 {
                self.page.spool.skipped_rows += (self.history.count() - index.max(first_new)) as u64;
                break;
            }
        }
    }
}

impl Sink for Writer {
    fn rows(&mut self, rows: &[u64]) -> usize {
        let taken = if self.capturing { self.page.rows(rows) } else { rows.len() };
        self.history.push(&rows[..taken]);
        taken
    }

    fn note(&mut self, note: &Note) -> bool {
        if !self.page.spool.has_room() {
            return false;
        }
        if let Note::Begin(marker) | Note::Trigger(marker, _) | Note::End(marker) = note {
            self.page.reach(marker.sample.saturating_add(1));
        }
        let (out, header) = self.page.out();
        match note {
            Note::Capture(capture) => {
                self.begin_capture(capture);
                return true;
            }
            Note::CaptureEnd(_) => (self.capturing, self.page.expected) = (false, None),
            Note::Begin(_) | Note::Trigger(..) => lines::begin(out, header, "<<Event start>>", note),
            Note::End(marker) => lines::marker(out, header, "<<Event end>>", marker),
            Note::Gap(gap) if gap.cause != Cause::Device => self.lost_to = Some(gap.last_sample),
            Note::Missed { rule, flips } => {
                lines::count(
                    out,
                    &format!("<<Missed>> Rule: \"{}\", Markers lost", header.rule_name(*rule)),
                    *flips,
                );
            }
            Note::Reload(reloads) => lines::configuration(out, header, *reloads),
            Note::Gap(_) | Note::StillOpen(_) => {}
        }
        self.page.spool.notes.push(*note);
        self.page.send_if_full();
        true
    }
}

impl Format for Writer {
    fn spool(&mut self) -> &mut Spool {
        &mut self.page.spool
    }

    fn seal(&mut self, last: bool) {
        if let Some(sample) = self.lost_to.filter(|_| last) {
            self.page.reach(sample.saturating_add(1));
        }
    }

    fn keep_all_rows(&mut self) {
        self.capturing = true;
    }
}
