//! The exact judgement of one condition on a chunk, and the band inside which its verdict cannot change.

use super::chunk::{Chunk, LookBack};
use super::{Measure, bits};
use crate::{Condition, Test};

/// A bit for each row of a chunk. `matched` lies within `known`.
#[derive(Clone, Copy)]
pub(super) struct Verdicts {
    pub known: u64,
    pub matched: u64,
}

/// Values or rises from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Band {
    pub low: i128,
    pub high: i128,
}

impl Band {
    pub const ANY: Self = Self { low: i128::MIN, high: i128::MAX };

    pub fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }
}

/// What a condition remembers between chunks.
#[derive(Clone, Copy, Default)]
pub(super) struct Memory {
    /// The first sample whose window holds no missing value. `None` before the first row.
    verdicts_from: Option<u64>,
    /// `inc_gt`'s base, and what it was when the chunk began.
    base: Option<u64>,
    base_before: Option<u64>,
    /// The furthest past the threshold in the open event. Only a rule's first condition keeps one.
    pub peak: Option<Measure>,
}

pub(super) struct Judge {
    pub condition: Condition,
    pub rule: usize,
    /// Its place among the screen's groups (which name its window) and probes.
    pub group: usize,
    pub probe: usize,
    pub memory: Memory,
    /// The verdict on the latest row.
    pub matched: bool,
    /// While rows stay in this band the verdict stands. `None`: every row needs the exact code.
    pub band: Option<Band>,
    /// A row of this chunk has left the band.
    pub stirred: bool,
    /// This chunk's matching rows that have not been compared with the peak.
    pub unscanned: u64,
}

impl Judge {
    /// Whether the last chunk's verdict holds for all of this one.
    pub fn is_calm(&self) -> bool {
        !self.stirred && self.band.is_some()
    }

    /// The first sample that can have a verdict, if the window is still filling after this chunk.
    pub fn warm_from(&self, chunk: &Chunk) -> Option<u64> {
        self.memory.verdicts_from.filter(|&from| from > chunk.sample(chunk.len - 1) && from != u64::MAX)
    }

    pub fn verdicts(&mut self, chunk: &Chunk, back: &LookBack) -> Verdicts {
        if self.is_calm() {
            self.unscanned = if self.matched { chunk.all() } else { 0 };
            return Verdicts { known: chunk.all(), matched: self.unscanned };
        }
        let known = self.known(chunk);
        let verdicts =
            if known == 0 { Verdicts { known, matched: 0 } } else { self.exact(chunk, back, known) };
        let last = 1 << (chunk.len - 1);
        (self.stirred, self.unscanned) = (false, verdicts.matched);
        self.matched = verdicts.matched & last != 0;
        self.band = if verdicts.known & last == 0 { None } else { self.band() };
        verdicts
    }

    /// The rows whose value, and whole window, are present.
    fn known(&mut self, chunk: &Chunk) -> u64 {
        let Condition { column, test, .. } = self.condition;
        let per = if let Test::RatioAbove { per, .. } = test { chunk.missing(per) } else { 0 };
        let missing = chunk.missing(column) | per;
        let Some(window) = test.window() else { return chunk.all() & !missing };
        // A rule added by a reload can use the history at once, unless that may have holes.
        let oldest = if chunk.masks.is_some() { chunk.held } else { 0 };
        let from =
            self.memory.verdicts_from.get_or_insert_with(|| chunk.sample_at(oldest).saturating_add(window));
        if missing == 0 && *from != u64::MAX {
            return chunk.rows_from(*from);
        }
        let mut known = 0;
        for row in 0..chunk.len {
            if missing >> row & 1 == 1 {
                *from = u64::MAX;
            } else if *from == u64::MAX {
                *from = chunk.sample(row).saturating_add(window);
            } else if chunk.sample(row) >= *from {
                known |= 1 << row;
            }
        }
        known
    }

    fn exact(&mut self, chunk: &Chunk, back: &LookBack, mut known: u64) -> Verdicts {
        let Condition { column, test, threshold } = self.condition;
        let rise = |row: usize, column: usize, later: bool| {
            chunk.value(row, column).overflowing_sub(back.value(chunk, row, column, later))
        };
        let matched = match test {
            Test::Above => chunk.rows_where(|row| chunk.value(row, column) > threshold),
            Test::Below => chunk.rows_where(|row| chunk.value(row, column) < threshold),
            Test::RiseAbove { .. } => chunk.rows_where(|row| {
                let (rise, fell) = rise(row, column, true);
                !fell & (rise > threshold)
            }),
            Test::RiseBelow { .. } => chunk.rows_where(|row| {
                let (rise, fell) = rise(row, column, false);
                fell | (rise < threshold)
            }),
            Test::RatioAbove { per, min_per, scale, .. } => {
                known &=
                    chunk.rows_where(|row| matches!(rise(row, per, true), (rise, false) if rise >= min_per));
                chunk.rows_where(|row| {
                    let ((top, fell), (bottom, _)) = (rise(row, column, true), rise(row, per, true));
                    !fell & (u128::from(top) * u128::from(scale) > u128::from(bottom) * u128::from(threshold))
                })
            }
            Test::Step => {
                self.memory.base_before = self.memory.base;
                let (matched, base) = self.steps(chunk, known);
                self.memory.base = base;
                matched
            }
        };
        Verdicts { known, matched: matched & known }
    }

    /// Plays `inc_gt` over `rows` from the chunk's start: the matches, and the base after them.
    fn steps(&self, chunk: &Chunk, mut rows: u64) -> (u64, Option<u64>) {
        let Condition { column, threshold, .. } = self.condition;
        if rows == 0 {
            return (0, self.memory.base_before);
        }
        let mut base =
            self.memory.base_before.unwrap_or_else(|| chunk.value(rows.trailing_zeros() as usize, column));
        let mut matched = 0;
        while rows != 0 {
            let row = rows.trailing_zeros();
            let value = chunk.value(row as usize, column);
            let (rise, fell) = value.overflowing_sub(base);
            let reached = rise >= threshold;
            matched |= u64::from(reached & !fell) << row;
            base = std::hint::select_unpredictable(reached | fell, value, base);
            rows &= rows - 1;
        }
        (matched, Some(base))
    }

    /// Takes the matching rows among `rows` into the peak, if an event is open.
    pub fn scan_for_peak(&mut self, chunk: &Chunk, back: &LookBack, rows: u64) {
        if let Some(mut peak) = self.memory.peak {
            for row in bits(self.unscanned & rows) {
                let measure = self.compared(chunk, back, row);
                peak = if measure.is_beyond(peak, self.condition.test) { measure } else { peak };
            }
            self.memory.peak = Some(peak);
        }
        self.unscanned &= !rows;
    }

    /// A new peak leaves the band, so peaks cost nothing between records.
    pub fn band(&self) -> Option<Band> {
        let threshold = i128::from(self.condition.threshold);
        let peak = |otherwise| self.memory.peak.map_or(otherwise, |peak| peak.value);
        let (from, up_to) = (|low| Band { low, ..Band::ANY }, |high| Band { high, ..Band::ANY });
        match (self.condition.test, self.matched) {
            (Test::Above | Test::RiseAbove { .. }, true) => {
                Some(Band { low: threshold + 1, high: peak(i128::MAX) })
            }
            (Test::Above | Test::RiseAbove { .. }, false) => Some(up_to(threshold)),
            (Test::Below | Test::RiseBelow { .. }, true) => {
                Some(Band { low: peak(i128::MIN), high: threshold - 1 })
            }
            (Test::Below | Test::RiseBelow { .. }, false) => Some(from(threshold)),
            (Test::Step, false) if threshold > 0 => {
                self.memory.base.map(i128::from).map(|base| Band { low: base, high: base + threshold - 1 })
            }
            (Test::Step | Test::RatioAbove { .. }, _) => None,
        }
    }

    /// What was compared with the threshold on a row that matched.
    pub fn compared(&self, chunk: &Chunk, back: &LookBack, row: usize) -> Measure {
        let Condition { column, test, .. } = self.condition;
        let value = chunk.value(row, column);
        let since = |earlier: u64| i128::from(value) - i128::from(earlier);
        let (value, per) = match test {
            Test::Above | Test::Below => (value.into(), 0),
            Test::RiseAbove { .. } => (since(back.value(chunk, row, column, true)), 0),
            Test::RiseBelow { .. } => (since(back.value(chunk, row, column, false)), 0),
            Test::RatioAbove { per, .. } => (
                since(back.value(chunk, row, column, true)),
                chunk.value(row, per).wrapping_sub(back.value(chunk, row, per, true)),
            ),
            Test::Step => {
                let before = ((1 << row) - 1) & !chunk.missing(column);
                (since(self.steps(chunk, before).1.unwrap_or(value)), 0)
            }
        };
        Measure { value, per }
    }
}
