//! Keeps what one output writes in a day under a limit, at the cost of the rules that write the most.
//!
//! A rule within its share is recorded in full. Past it, the rule's events keep their markers and lose their
//! rows. A rule that flaps so fast that even its markers pass their share has them counted instead.
//! [`shares`] says what a share is, and [`ledger`] keeps the day's figures.
//!
//! The stream goes through a [`Sieve`], so another rule still gets its whole history in the middle of a
//! noisy one's capture. For that, a noisy rule's markers wait for about as long as a history lasts.

mod ledger;
mod ledger_file;
mod meter;
mod shares;
mod track;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use self::ledger::Spent;
use self::ledger_file::StoredLedger;
use self::meter::Day;
use self::track::TrackLimit;
use crate::disk::Kind;
use crate::header::{Header, MANUAL_RULE_NAME};
use crate::note::Note;
use crate::output::{Output, Warn};
use crate::packing::Packed;

/// How an output stands against its limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LimitStatus {
    /// The bytes that count against the limit, those of earlier runs included.
    pub written_bytes: u64,
    /// The rows that this run has left out.
    pub withheld_rows: u64,
    /// The events that this run has only counted.
    pub withheld_events: u64,
    /// The names of the rules that are past their share.
    pub limited_rules: BTreeSet<String>,
}

/// The two measures of time that a limit goes by.
pub struct Clocks {
    /// The clock by which the day passes.
    pub now: fn() -> Instant,
    /// How many samples the track with this number has judged, whether or not they came to the output.
    pub samples_judged: Box<dyn Fn(usize) -> u64 + Send>,
}

/// Stands in front of a file's [`Output`]s, of which there is one for each track. Each call is given them all.
pub struct WriteLimit {
    tracks: Vec<TrackLimit>,
    day: Day,
    stored: StoredLedger,
    status: LimitStatus,
    clocks: Clocks,
    warn: Warn,
}

impl WriteLimit {
    /// For the file at `path`, beside which the day's figures are kept from one run to the next.
    pub fn new(
        bytes: u64,
        kind: Kind,
        path: &Path,
        headers: &[Arc<Header>],
        clocks: Clocks,
        warn: Warn,
    ) -> Self {
        let now = (clocks.now)();
        let (stored, ledger) = StoredLedger::open(path, bytes, now, warn.clone());
        let tracks = headers.iter().map(|header| TrackLimit::new(kind, header.clone(), now)).collect();
        Self {
            tracks,
            day: Day { limit: bytes, ledger },
            stored,
            status: LimitStatus::default(),
            clocks,
            warn,
        }
    }

    /// As [`Output::rows`].
    pub fn rows(&mut self, outputs: &mut [Output], track: usize, rows: &[u64]) {
        self.tracks[track].rows(&mut self.day, &mut outputs[track], rows);
    }

    /// As [`Output::packed`].
    pub fn packed(&mut self, outputs: &mut [Output], track: usize, packed: Packed) {
        self.tracks[track].packed(&mut self.day, &mut outputs[track], packed);
    }

    /// As [`Output::note`].
    pub fn note(&mut self, outputs: &mut [Output], track: usize, note: &Note) {
        self.tracks[track].note(&mut self.day, &mut outputs[track], note);
    }

    /// As [`Output::set_header`].
    pub fn set_header(&mut self, outputs: &mut [Output], track: usize, header: Arc<Header>) {
        self.tracks[track].set_header(&mut self.day, &mut outputs[track], header);
    }

    /// Whether the share of triggers has room for a saved span of about so many bytes.
    pub fn allows_saving(&self, bytes: u64) -> bool {
        self.day.shares().allows_more_rows(MANUAL_RULE_NAME, bytes)
    }

    /// Charges what saving a span has written to that share.
    pub fn charge_saving(&mut self, bytes: u64) {
        self.day.ledger.charge(MANUAL_RULE_NAME, Spent { rows: bytes, markers: 0 });
    }

    /// As [`Output::flush`]. It must be called about every second, even while nothing comes.
    pub fn flush(&mut self, outputs: &mut [Output]) {
        let now = (self.clocks.now)();
        for (number, (track, output)) in self.tracks.iter_mut().zip(outputs).enumerate() {
            track.flush(&mut self.day, output, now, (self.clocks.samples_judged)(number));
        }
        self.day.ledger.advance_to(now);
        self.stored.save_if_due(&mut self.day.ledger);
        self.review();
    }

    /// Brings the status up to date, and tells of each rule that has passed its share or is back within it.
    fn review(&mut self) {
        let limited_rules = self.day.shares().rules_past_their_share();
        for name in limited_rules.difference(&self.status.limited_rules) {
            (self.warn)(format!("\"{name}\" has used its share of --max-write; its rows are left out"));
        }
        for name in self.status.limited_rules.difference(&limited_rules) {
            (self.warn)(format!("\"{name}\" has room within --max-write again"));
        }
        self.status.limited_rules = limited_rules;
        self.status.written_bytes = self.day.ledger.total().bytes();
        self.status.withheld_rows = self.tracks.iter().map(TrackLimit::withheld_rows).sum();
        self.status.withheld_events = self.tracks.iter().map(|track| track.withheld_events).sum();
    }

    /// How it stood at the latest flush.
    pub fn status(&self) -> &LimitStatus {
        &self.status
    }

    /// Passes on all that waits, and saves the day's figures. Call it just before [`Output::finish`].
    pub fn finish(&mut self, outputs: &mut [Output]) {
        for (track, output) in self.tracks.iter_mut().zip(&mut *outputs) {
            track.finish(&mut self.day, output);
        }
        self.flush(outputs);
        self.stored.save(&mut self.day.ledger);
    }
}
