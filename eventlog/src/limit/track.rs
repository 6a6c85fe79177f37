//! One track's way through a [`WriteLimit`](super::WriteLimit). An echo draws on the share of the rule that it is of.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::meter::{Day, Meter, Metered};
use crate::disk::Kind;
use crate::header::{ALL_ROWS_NAME, Header};
use crate::note::{Cause, Marker, Note};
use crate::output::Output;
use crate::packing::Packed;
use crate::sieve::{Keep, Sieve};

/// How often the counts of markers that are not kept are written.
const COUNTS_EVERY: Duration = Duration::from_secs(60);
/// An event reaches its output at most about this long after it was detected.
const DELIVERY_TIME: Duration = Duration::from_secs(2);

/// How far the run has got since rows last came.
#[derive(Clone, Copy)]
enum Lull {
    /// Rows have come since the latest flush.
    NotBegun,
    /// The rows that wait are in the history until the run has judged so many samples. A source that is away
    /// adds none, so a trigger may want those rows at any later time.
    UntilSamples(u64),
    /// They have left the history, but an event that wants them may be on its way until then.
    UntilTime(Instant),
}

pub(super) struct TrackLimit {
    header: Arc<Header>,
    sieve: Sieve,
    meter: Meter,
    /// The name of each open event's rule. A reload may take the rule out of the header before it ends.
    names: BTreeMap<u32, String>,
    /// For each rule, the events that were not kept since its count was last written.
    unwritten_events: BTreeMap<u32, u64>,
    counts_written_at: Instant,
    lull: Lull,
    /// The events that it has only counted.
    pub withheld_events: u64,
    unpacked: Vec<u64>,
}

impl TrackLimit {
    pub fn new(kind: Kind, header: Arc<Header>, now: Instant) -> Self {
        Self {
            sieve: Sieve::new(&header, Cause::WriteLimit),
            meter: Meter::new(kind, &header),
            names: BTreeMap::new(),
            unwritten_events: BTreeMap::new(),
            counts_written_at: now,
            lull: Lull::NotBegun,
            withheld_events: 0,
            unpacked: Vec::new(),
            header,
        }
    }

    pub fn withheld_rows(&self) -> u64 {
        self.sieve.rows_given_up() + self.meter.refused_rows
    }

    /// As [`Output::rows`].
    pub fn rows(&mut self, day: &mut Day, output: &mut Output, rows: &[u64]) {
        self.lull = Lull::NotBegun;
        self.choose_payers(day);
        self.sieve.rows(&mut Metered::new(output, &mut self.meter, day), rows);
    }

    /// As [`Output::packed`].
    pub fn packed(&mut self, day: &mut Day, output: &mut Output, packed: Packed) {
        let mut rows = std::mem::take(&mut self.unpacked);
        if packed.unpack(&mut rows).is_some() {
            self.rows(day, output, &rows);
        } else {
            // The output accounts for rows that cannot be unpacked.
            output.packed(packed);
        }
        self.unpacked = rows;
    }

    /// Finds who wants the next rows, and is within its share to have them.
    fn choose_payers(&mut self, day: &Day) {
        self.meter.payers.clear();
        for (&rule, name) in &self.names {
            let keeps_rows = day.shares().allows_rows(name);
            self.sieve.set_keeps_rows(rule, keeps_rows);
            if keeps_rows {
                self.meter.payers.push(name.clone());
            }
        }
        let keeps_all_rows = self.header.record_all && day.shares().allows_rows(ALL_ROWS_NAME);
        self.sieve.set_keeps_all_rows(keeps_all_rows);
        if keeps_all_rows {
            // These rows would be written with no event, so they cost no rule anything.
            self.meter.payers = vec![ALL_ROWS_NAME.to_owned()];
        }
    }

    /// As [`Output::note`].
    pub fn note(&mut self, day: &mut Day, output: &mut Output, note: &Note) {
        match note {
            Note::Begin(begin) | Note::Trigger(begin, _) => return self.begin(day, output, note, begin),
            Note::End(end) => {
                self.names.remove(&end.rule);
            }
            _ => {}
        }
        self.sieve.note(&mut Metered::new(output, &mut self.meter, day), note);
    }

    fn begin(&mut self, day: &mut Day, output: &mut Output, note: &Note, begin: &Marker) {
        let name = self.header.rule_name(begin.rule).to_owned();
        let keep = self.meter.admit(day, &name, self.sieve.notes_held());
        if keep == Keep::Nothing {
            if !self.header.is_echo(begin.rule) {
                *self.unwritten_events.entry(begin.rule).or_default() += 1;
                self.withheld_events += 1;
            }
        } else {
            self.names.insert(begin.rule, name.clone());
        }
        let mut out = Metered::new(output, &mut self.meter, day);
        if keep == Keep::Rows {
            out = out.with_history_for(name);
        }
        self.sieve.begin(&mut out, note, begin, keep);
    }

    /// As [`Output::set_header`].
    pub fn set_header(&mut self, day: &mut Day, output: &mut Output, header: Arc<Header>) {
        // The counts name their rules by the old header.
        self.write_counts(day, output);
        self.header = header.clone();
        self.sieve.header(&mut Metered::new(output, &mut self.meter, day), header);
    }

    /// As [`Output::flush`], when the track has `judged` so many samples.
    pub fn flush(&mut self, day: &mut Day, output: &mut Output, now: Instant, judged: u64) {
        self.follow_lull(now, judged);
        if self.sieve.notes_held() > 0 && matches!(self.lull, Lull::UntilTime(time) if now >= time) {
            // The rows that wait are too old for any event's history, so the markers need wait no longer.
            self.sieve.drain(&mut Metered::new(output, &mut self.meter, day), None);
        }
        if now - self.counts_written_at >= COUNTS_EVERY && !day.shares().is_spent() {
            self.counts_written_at = now;
            self.write_counts(day, output);
        }
        output.flush();
        self.meter.charge_flush(day, output);
    }

    fn follow_lull(&mut self, now: Instant, judged: u64) {
        self.lull = match self.lull {
            Lull::NotBegun => Lull::UntilSamples(judged.saturating_add(self.header.history_rows())),
            Lull::UntilSamples(samples) if judged >= samples => Lull::UntilTime(now + DELIVERY_TIME),
            unchanged => unchanged,
        };
    }

    fn write_counts(&mut self, day: &mut Day, output: &mut Output) {
        for (rule, events) in std::mem::take(&mut self.unwritten_events) {
            let count = Note::Missed { rule, flips: events.saturating_mul(2) };
            self.sieve.note(&mut Metered::new(output, &mut self.meter, day), &count);
        }
    }

    /// Passes on all that waits.
    pub fn finish(&mut self, day: &mut Day, output: &mut Output) {
        self.write_counts(day, output);
        self.sieve.drain(&mut Metered::new(output, &mut self.meter, day), None);
    }
}
