//! Follows one running total from reading to reading, and decides what each of its falls was.

use super::findings::{Found, Tally};
use super::held::HeldRows;
use super::treatment::Treatment;

/// A rise within this share of a counter's range is ordinary, however slowly it has counted so far.
const SMALL_SHARE: u64 = 64;
/// No total rises by this much between two readings. It is what a small negative number looks like.
const ABSURD_RISE: u64 = 1 << 62;

/// A reading that was believed.
#[derive(Clone, Copy)]
struct Reading {
    sample: u64,
    value: u64,
}

/// Readings that may be bad. They are in the held rows from `first_row` on.
#[derive(Clone, Copy)]
struct Doubt {
    first_row: u64,
    first: Reading,
}

pub(super) struct Total {
    pub column: usize,
    treatment: Treatment,
    /// For how many samples a counter may read 0 or all ones, and still come back.
    patience: u64,
    latest: Option<Reading>,
    /// Whether the row before this one lacked a value, which has already interrupted the rules' windows.
    follows_missing: bool,
    /// What its wraps since the last reset add up to.
    carried: u64,
    /// The most that it has risen in one sample.
    greatest_step: u64,
    /// Whether any rise, even of nothing, has been seen yet.
    has_shown_its_pace: bool,
    doubt: Option<Doubt>,
    /// The sample since which it has read a top.
    at_top_since: Option<u64>,
    tally: Tally,
    /// Which of [`Tally::findings`] have been taken.
    told: [bool; 4],
}

impl Total {
    pub fn new(column: usize, treatment: Treatment, patience: u64) -> Self {
        Self {
            column,
            treatment,
            patience,
            latest: None,
            follows_missing: false,
            carried: 0,
            greatest_step: 0,
            has_shown_its_pace: false,
            doubt: None,
            at_top_since: None,
            tally: Tally::default(),
            told: [false; 4],
        }
    }

    pub fn first_row_in_doubt(&self) -> Option<u64> {
        self.doubt.map(|doubt| doubt.first_row)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn take_finding(&mut self) -> Option<Found> {
        for (finding, told) in self.tally.findings().into_iter().zip(&mut self.told) {
            if let Some(finding) = finding
                && !*told
            {
                *told = true;
                return Some(Found { column: self.column, finding });
            }
        }
        None
    }

    /// Takes in a reading that only goes on as the total has before, which nearly every one does, and returns true. Any other
    /// is for [`Total::follow`], which would do the same with this one.
    #[inline]
    pub fn follow_steadily(&mut self, sample: u64, value: Option<u64>) -> bool {
        let (Some(value), Some(latest)) = (value, self.latest) else { return false };
        let is_steady = sample.checked_sub(latest.sample) == Some(1)
            && value
                .checked_sub(latest.value)
                .is_some_and(|rise| rise <= self.greatest_step && rise < ABSURD_RISE)
            && self.doubt.is_none()
            && self.carried == 0
            && !self.treatment.is_top(value);
        if is_steady {
            self.latest = Some(Reading { sample, value });
            self.at_top_since = None;
            self.follows_missing = false;
            self.has_shown_its_pace = true;
        }
        is_steady
    }

    /// Takes in the row that was pushed last.
    pub fn follow(&mut self, held: &mut HeldRows) {
        let row = held.end() - 1;
        let sample = held.sample(row);
        let is_out_of_patience = self.doubt.is_some_and(|doubt| self.has_lasted(doubt.first.sample, sample));
        let Some(value) = held.value(row, self.column) else {
            if is_out_of_patience {
                self.give_up(held);
            }
            self.follows_missing = true;
            return;
        };
        let reading = Reading { sample, value };
        self.watch_top(reading);
        if let Some(doubt) = self.doubt {
            if self.is_blank(doubt.first) && self.is_blank(reading) && !is_out_of_patience {
                return;
            }
            if self.has_come_back(doubt, reading) {
                self.reject_doubted(held, row);
            } else {
                self.accept_doubted(held, row);
            }
        }
        if self.is_doubtful(reading) {
            self.doubt = Some(Doubt { first_row: row, first: reading });
        } else {
            self.accept(held, row, reading);
        }
    }

    /// Settles a doubt that no later reading will. Only a counter that is known to stop at its top is
    /// believed to have got there.
    pub fn give_up(&mut self, held: &mut HeldRows) {
        let Some(doubt) = self.doubt else { return };
        let doubted = (doubt.first_row..held.end()).filter_map(|row| held.value(row, self.column));
        if doubted.map(Some).all(|value| value == self.treatment.stopping_top()) {
            self.tally.stuck_at = Some(doubt.first.value);
            self.accept_doubted(held, held.end());
        } else {
            self.reject_doubted(held, held.end());
        }
    }

    fn has_lasted(&self, since: u64, sample: u64) -> bool {
        sample.saturating_sub(since) >= self.patience
    }

    fn watch_top(&mut self, reading: Reading) {
        if !self.treatment.is_top(reading.value) {
            self.at_top_since = None;
            return;
        }
        let since = *self.at_top_since.get_or_insert(reading.sample);
        if self.has_lasted(since, reading.sample) {
            self.tally.stuck_at = Some(reading.value);
        }
    }

    /// Whether `reading` is what a failed read looks like: a fall to 0, or a leap to all ones or near them.
    fn is_blank(&self, reading: Reading) -> bool {
        let is_top = self.treatment.is_top(reading.value);
        let Some(latest) = self.latest else { return is_top };
        match reading.value.checked_sub(latest.value) {
            Some(rise) => rise >= ABSURD_RISE || (is_top && rise > self.ample_rise(latest, reading).max(1)),
            None => is_top || reading.value == 0,
        }
    }

    /// Whether `reading` is a leap to 64 bits of ones, which is never believed, however long it lasts.
    fn is_beyond_counting(&self, reading: Reading) -> bool {
        self.treatment.doubts && self.treatment.is_widest_top(reading.value) && self.is_blank(reading)
    }

    fn is_doubtful(&self, reading: Reading) -> bool {
        if self.is_beyond_counting(reading) && self.tally.stuck_at == Some(reading.value) {
            return false;
        }
        let fell = self.latest.is_some_and(|latest| reading.value < latest.value);
        self.treatment.doubts && (self.is_blank(reading) || (fell && self.rise_by_wrap(reading).is_none()))
    }

    /// Whether `reading` goes on from the latest one that was believed, and not from those in doubt.
    fn has_come_back(&self, doubt: Doubt, reading: Reading) -> bool {
        if self.is_blank(reading) {
            return false;
        }
        let latest_value = self.latest.map_or(0, |latest| latest.value);
        let goes_on_from_doubted = doubt.first.value > latest_value && reading.value > doubt.first.value;
        let has_wrapped = self.treatment.width.is_some() && self.rise_by_wrap(reading).is_some();
        (reading.value >= latest_value || has_wrapped) && !goes_on_from_doubted
    }

    /// Leaves out the readings in doubt, which are in the rows before `end`.
    fn reject_doubted(&mut self, held: &mut HeldRows, end: u64) {
        let Some(doubt) = self.doubt.take() else { return };
        self.tally.dips += u64::from(!self.is_blank(doubt.first));
        for row in doubt.first_row..end {
            if held.value(row, self.column).is_some() {
                held.set_bad(row, self.column);
                self.tally.bad_readings += 1;
            }
        }
    }

    /// Believes the readings in doubt, which are in the rows before `end`.
    fn accept_doubted(&mut self, held: &mut HeldRows, end: u64) {
        let Some(doubt) = self.doubt.take() else { return };
        for row in doubt.first_row..end {
            if let Some(value) = held.value(row, self.column) {
                self.accept(held, row, Reading { sample: held.sample(row), value });
            }
        }
    }

    /// Makes `reading`, which is in `row`, the one from which the total goes on.
    fn accept(&mut self, held: &mut HeldRows, row: u64, reading: Reading) {
        let follows_missing = std::mem::take(&mut self.follows_missing);
        if self.is_beyond_counting(reading) {
            held.set_missing(row, self.column);
            return;
        }
        let mut is_known = true;
        if !self.is_ordinary(reading) {
            held.set_notable(row);
        }
        if let Some(latest) = self.latest {
            match reading.value.checked_sub(latest.value) {
                _ if self.may_hide_a_wrap(latest, reading) => {
                    self.carried = 0;
                    is_known = follows_missing;
                }
                Some(rise) => self.note_rise(rise, reading.sample.saturating_sub(latest.sample)),
                None => is_known = self.account_for_fall(latest, reading) || follows_missing,
            }
        }
        self.latest = Some(reading);
        if !is_known {
            held.set_missing(row, self.column);
        } else if self.carried > 0 {
            held.set_value(row, self.column, reading.value.wrapping_add(self.carried));
        }
    }

    /// Whether `reading` only goes on as the total has before, so that the next one can stand in for it.
    fn is_ordinary(&self, reading: Reading) -> bool {
        let Some(latest) = self.latest else { return false };
        reading.value.checked_sub(latest.value).is_some_and(|rise| rise <= self.ample_rise(latest, reading))
    }

    /// Whether so many samples were lost before `reading` that the total may have gone all the way round.
    fn may_hide_a_wrap(&self, latest: Reading, reading: Reading) -> bool {
        let samples = reading.sample.saturating_sub(latest.sample);
        let wraps = self.treatment.width.is_some() || self.tally.seeming_wraps > 0;
        if samples < 2 || !wraps {
            return false;
        }
        let is_narrow = |&modulus: &u64| latest.value.max(reading.value) < modulus;
        let modulus = self.treatment.modulus().filter(is_narrow);
        modulus.is_some_and(|modulus| self.greatest_step.saturating_mul(samples) >= modulus)
    }

    fn note_rise(&mut self, rise: u64, samples: u64) {
        self.has_shown_its_pace = true;
        if rise > self.greatest_step {
            self.greatest_step = self.greatest_step.max(rise / samples.max(1));
        }
    }

    /// Counts a fall as a wrap or a reset. Returns false where that is not known, so that no rule may judge it.
    fn account_for_fall(&mut self, latest: Reading, reading: Reading) -> bool {
        let Some(rise) = self.rise_by_wrap(reading) else {
            self.tally.resets += 1;
            self.carried = 0;
            return true;
        };
        self.note_rise(rise, reading.sample.saturating_sub(latest.sample));
        if self.treatment.width.is_none() {
            self.tally.seeming_wraps += 1;
            return false;
        }
        self.tally.wraps += 1;
        self.carried = self.carried.wrapping_add(latest.value + rise - reading.value);
        true
    }

    /// Half as much again as the total has ever risen in as many samples as lie between these readings.
    fn ample_rise(&self, latest: Reading, reading: Reading) -> u64 {
        let usual = self.greatest_step.saturating_mul(reading.sample.saturating_sub(latest.sample));
        usual.saturating_add(usual / 2)
    }

    /// How far the total rose if its fall to `reading` was a wrap. `None` if it looks more like a reset.
    ///
    /// A rise of the usual size is a wrap. A larger one is too, as in a burst, unless it covers most of the range
    /// or lands as near to 0 as a reset would.
    fn rise_by_wrap(&self, reading: Reading) -> Option<u64> {
        let latest = self.latest.filter(|latest| reading.value < latest.value)?;
        let modulus = self.treatment.modulus().filter(|&modulus| latest.value < modulus)?;
        let rise = modulus - latest.value + reading.value;
        let ample = self.ample_rise(latest, reading);
        let is_usual = rise <= ample.max(modulus / SMALL_SHARE);
        // A counter that is known to wrap may cover nearly all of its range in each step, from the very first.
        let may_be_that_fast =
            rise <= modulus / 2 || (self.treatment.width.is_some() && !self.has_shown_its_pace);
        let is_a_burst = may_be_that_fast && reading.value > ample.saturating_add(rise / SMALL_SHARE);
        (is_usual || is_a_burst).then_some(rise)
    }
}
