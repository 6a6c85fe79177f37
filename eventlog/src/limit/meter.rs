//! Measures what each row and note comes to in an output, and charges it to a rule.

use std::sync::Arc;

use traceback_rows::sample;

use super::ledger::{Ledger, Spent};
use super::shares::Shares;
use crate::disk::Kind;
use crate::header::Header;
use crate::note::{Cause, Gap, Note};
use crate::output::{Output, Written};
use crate::sieve::{Downstream, Keep};

/// Rows are held against the limit so many at a time.
const ROWS_AT_ONCE: usize = 32;

/// The most that things can come to in one format. They are known exactly only once they are written.
struct MostBytes {
    row: u64,
    note: u64,
    /// What the note that begins a capture makes the format write.
    history: u64,
}

impl MostBytes {
    fn of(kind: Kind, header: &Header) -> Self {
        let words = header.width() as u64;
        match kind {
            // A word is at most a varint of 10 bytes. A marker is about 35, and has a gap beside it.
            Kind::Recording => Self { row: words * 10, note: 64, history: 0 },
            Kind::Text => {
                // A word is at most 20 digits and a separator. One note in four names all the columns.
                let row = words * 22;
                let names: usize = header.counters.iter().map(|counter| counter.name.len() + 2).sum();
                let note = 200 + names as u64 / 4;
                Self { row, note, history: row.saturating_mul(header.history_rows()) }
            }
        }
    }
}

/// The day's writes to one file, which all its tracks draw on.
pub(super) struct Day {
    pub limit: u64,
    pub ledger: Ledger,
}

impl Day {
    pub fn shares(&self) -> Shares<'_> {
        Shares { limit: self.limit, day: self.ledger.total() }
    }
}

/// Measures one track.
pub(super) struct Meter {
    /// The rules that want the rows which pass now. They share the cost.
    pub payers: Vec<String>,
    /// The rows that were left out because the whole limit had been reached.
    pub refused_rows: u64,
    most: MostBytes,
    /// The header that the output has, which names the rules of the notes that reach it.
    header: Arc<Header>,
    /// The rule of the latest marker, which also pays for the notes around its markers.
    marker_rule: Option<String>,
    /// The payers of the latest rows that the output has taken since it was flushed.
    unflushed_payers: Vec<String>,
    /// How much of what the output has written is charged.
    charged: Written,
}

impl Meter {
    pub fn new(kind: Kind, header: &Arc<Header>) -> Self {
        Self {
            payers: Vec::new(),
            refused_rows: 0,
            most: MostBytes::of(kind, header),
            header: header.clone(),
            marker_rule: None,
            unflushed_payers: Vec::new(),
            charged: Written::default(),
        }
    }

    /// What an event of `rule` may keep, if it begins while so many notes wait to be written.
    pub fn admit(&self, day: &Day, rule: &str, notes_held: usize) -> Keep {
        let shares = day.shares();
        let promised = notes_held as u64 * self.most.note;
        // A text log prints the rows among those notes, and may then repeat them as this event's history.
        let histories = if notes_held == 0 { 1 } else { 2 };
        let history_fits =
            self.most.history.saturating_mul(histories).saturating_add(promised) < shares.left();
        if history_fits && shares.allows_rows(rule) && shares.allows_markers(rule, 0) {
            Keep::Rows
        } else if shares.allows_markers(rule, promised) {
            Keep::Markers
        } else {
            Keep::Nothing
        }
    }

    /// Charges what the output has just written to the rules that want the present rows.
    fn charge_rows(&mut self, day: &mut Day, output: &mut Output) {
        self.unflushed_payers.clone_from(&self.payers);
        self.charge_unflushed_payers(day, output);
    }

    /// Charges what a flush has written. A recording packs its latest rows only then, so that is theirs.
    pub fn charge_flush(&mut self, day: &mut Day, output: &mut Output) {
        self.charge_unflushed_payers(day, output);
        self.unflushed_payers.clear();
    }

    fn charge_unflushed_payers(&mut self, day: &mut Day, output: &mut Output) {
        if self.unflushed_payers.is_empty() {
            return self.charge_notes(day, output);
        }
        let rows = self.take_new_bytes(day, output).div_ceil(self.unflushed_payers.len() as u64);
        for rule in self.unflushed_payers.iter().filter(|_| rows > 0) {
            day.ledger.charge(rule, Spent { rows, markers: 0 });
        }
    }

    /// Charges what the output has just written to the rule of the latest marker.
    fn charge_notes(&mut self, day: &mut Day, output: &mut Output) {
        let bytes = self.take_new_bytes(day, output);
        match &self.marker_rule {
            _ if bytes == 0 => {}
            Some(rule) => day.ledger.charge(rule, Spent { rows: 0, markers: bytes }),
            None => day.ledger.charge_overhead(bytes),
        }
    }

    /// Returns the stream's bytes that are not charged yet. Those that the store adds are charged as overhead.
    fn take_new_bytes(&mut self, day: &mut Day, output: &mut Output) -> u64 {
        let written = output.written();
        let before = std::mem::replace(&mut self.charged, written);
        let overhead = written.store_bytes.saturating_sub(before.store_bytes);
        if overhead > 0 {
            day.ledger.charge_overhead(overhead);
        }
        written.stream_bytes.saturating_sub(before.stream_bytes)
    }
}

/// An output with a meter on it.
pub(super) struct Metered<'a> {
    output: &'a mut Output,
    meter: &'a mut Meter,
    day: &'a mut Day,
    /// Whether an event is beginning that keeps its rows.
    passes_history: bool,
}

impl<'a> Metered<'a> {
    pub fn new(output: &'a mut Output, meter: &'a mut Meter, day: &'a mut Day) -> Self {
        Self { output, meter, day, passes_history: false }
    }

    /// Charges the rows that pass to `rule`, as the history of its event.
    pub fn with_history_for(self, rule: String) -> Self {
        self.meter.payers = vec![rule];
        Self { passes_history: true, ..self }
    }
}

impl Downstream for Metered<'_> {
    fn rows(&mut self, mut rows: &[u64]) {
        let width = self.meter.header.width();
        while !rows.is_empty() && self.day.shares().left() >= self.meter.most.row * ROWS_AT_ONCE as u64 {
            let (now, later) = rows.split_at(rows.len().min(ROWS_AT_ONCE * width));
            self.output.rows(now);
            self.meter.charge_rows(self.day, self.output);
            rows = later;
        }
        if let Some(last_row) = rows.rchunks_exact(width).next() {
            let count = (rows.len() / width) as u64;
            self.meter.refused_rows += count;
            self.note(&Note::Gap(Gap {
                first_sample: sample(rows),
                last_sample: sample(last_row),
                rows: count,
                cause: Cause::WriteLimit,
            }));
        }
    }

    fn note(&mut self, note: &Note) {
        if let Some(marker) = note.marker() {
            self.meter.marker_rule = Some(self.meter.header.rule_name(marker.rule).to_owned());
        }
        self.output.note(note);
        // A text log prints a history only when it hears that a capture begins.
        if self.passes_history && matches!(note, Note::Capture(_)) {
            self.meter.charge_rows(self.day, self.output);
        } else {
            self.meter.charge_notes(self.day, self.output);
        }
    }

    fn header(&mut self, header: Arc<Header>) {
        self.meter.header = header.clone();
        self.meter.marker_rule = None;
        self.meter.unflushed_payers.clear();
        self.output.set_header(header);
    }
}
