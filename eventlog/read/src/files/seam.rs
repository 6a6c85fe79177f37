//! Checks that a file takes up where the one before it left off, for files that do not state their place.
//!
//! Each file repeats the events that are open as it starts. So a file is missing if those are not the ones
//! that the last file left open, or if time leaps in the middle of a capture with no gap to account for it.

use std::collections::BTreeMap;

use traceback_eventlog::{Item, Note};
use traceback_rows::{sample, time_ns};

use super::input::Input;
use crate::run::Run;

/// A source may lose a few samples at any time, which must not pass for a missing file.
const MAX_UNEXPLAINED_SAMPLES: u64 = 32;

/// What one pass remembers of the end of the latest file.
#[derive(Default)]
pub struct Seam {
    /// The sample on which each open event began, by its rule.
    open: BTreeMap<u32, u64>,
    /// `None` unless the next row should follow directly on this one.
    latest_row: Option<Stamp>,
    /// Whether damage may have taken markers out of the latest file.
    is_damaged: bool,
    /// Whether the present file continues the last, and has yet to show that it fits.
    is_in_doubt: bool,
}

#[derive(Clone, Copy)]
struct Stamp {
    sample: u64,
    time_ns: u64,
}

impl Seam {
    /// Goes on to `input`. It is checked only if it `continues` a file that was written to its end. Returns
    /// whether a file seems to be missing before it.
    pub fn begin_file(&mut self, input: &Input, continues: bool) -> bool {
        self.is_in_doubt = continues && !self.is_damaged;
        self.is_damaged = false;
        if input.is_text_log() && continues {
            return false;
        }
        let open_now = input.open_at_start.iter().map(|begin| (begin.rule, begin.sample)).collect();
        let is_a_hole = self.is_in_doubt && self.open != open_now;
        self.open = open_now;
        self.is_in_doubt &= !is_a_hole;
        is_a_hole
    }

    /// Takes the next item of `run`. `has_all_rows` says whether the pass gives every row of a recording.
    /// Returns whether a file seems to be missing before the present one.
    pub fn follow(&mut self, run: &Run, item: &Item, has_all_rows: bool) -> bool {
        let is_text = !run.is_from_a_recording();
        let mut is_a_hole = false;
        match item {
            Item::Rows(rows) if is_text || has_all_rows => {
                let is_unbroken = !self.open.is_empty() || run.keeps_all_samples();
                is_a_hole = self.is_in_doubt && is_unbroken && self.leaps_to(run, rows);
                self.is_in_doubt = false;
                let last = run.stored().layout().rows(rows).next_back();
                self.latest_row = last.map(|row| Stamp { sample: sample(row), time_ns: time_ns(row) });
            }
            // A text log's reader passes on only those open events that it had not heard of.
            Item::Open(_) if is_text => is_a_hole = std::mem::take(&mut self.is_in_doubt),
            Item::Note(Note::Gap(_)) => self.latest_row = None,
            Item::Note(Note::Begin(begin) | Note::Trigger(begin, _)) => {
                self.open.insert(begin.rule, begin.sample);
            }
            Item::Note(Note::End(end)) => {
                self.open.remove(&end.rule);
            }
            Item::Damage(_) => self.is_damaged = true,
            _ => {}
        }
        is_a_hole
    }

    fn leaps_to(&self, run: &Run, row: &[u64]) -> bool {
        let Some(latest) = self.latest_row else { return false };
        let samples = sample(row).saturating_sub(latest.sample);
        // A text log's rows are numbered as they come, so only their times can leap.
        let periods = time_ns(row).saturating_sub(latest.time_ns) / run.period_ns();
        let unexplained = if run.is_from_a_recording() { samples } else { periods.saturating_sub(samples) };
        unexplained > MAX_UNEXPLAINED_SAMPLES
    }
}
