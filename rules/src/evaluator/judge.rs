//! The state of one condition: its verdicts on a chunk, the band inside which they stand, and an event's
//! peak.

use super::band::{Band, Bands};
use super::chunk::Chunk;
use super::compare::Comparison;
use super::look_back::LookBack;
use super::ratio::Ratio;
use super::sets::{IndexSet, RowSet};
use super::sight::Lack;
use super::warm_up::WarmUp;
use super::wiring::Probes;
use crate::window::Side;
use crate::{Condition, Measure, Rate, Test};

/// What a condition, or a whole rule, says of each row of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Verdicts {
    /// The rows that have a verdict.
    pub known: RowSet,
    /// Those of the known rows that match.
    pub matched: RowSet,
}

impl Verdicts {
    pub fn missed(self) -> RowSet {
        self.known.without(self.matched)
    }
}

/// The begin or the end of an event.
pub(super) struct Flip {
    pub begins: bool,
    /// At a begin this is what tripped the event, and at an end the event's peak.
    pub measure: Measure,
}

/// Judges one condition of one rule.
pub(super) struct Judge {
    probes: Probes,
    /// The screen's group that has the look-back for this condition's window.
    pub group: usize,
    comparison: Comparison,
    warm_up: WarmUp,
    /// Whether a value has ever been missing. Until then, a window that is not full is filling for the first time.
    has_missed_a_value: bool,
    /// Why the latest row had no verdict.
    lack: Option<Lack>,
    /// Whether the latest row matched.
    last_matched: bool,
    /// While rows stay in these bands the latest verdict stands, or its lack.
    bands: Bands,
    /// Without bands, every row must be compared, and `bands` asks nothing of the screen. (An `Option` would do, but
    /// valgrind objects to the code that compares two of those.)
    has_bands: bool,
    /// Whether the screen has found that a row of this chunk may be outside the band.
    stirred: bool,
    /// The measure furthest past the threshold in the open event. Only a rule's first judge keeps one, and it
    /// has one exactly while an event is open.
    peak: Option<Measure>,
    /// This chunk's matching rows that have yet to be compared with the peak.
    peak_candidates: RowSet,
}

impl Judge {
    pub fn new(condition: Condition, probes: Probes, group: usize) -> Self {
        Self {
            probes,
            group,
            comparison: Comparison::new(condition),
            warm_up: WarmUp::NotStarted,
            has_missed_a_value: false,
            lack: None,
            last_matched: false,
            bands: Bands::ANY,
            has_bands: false,
            stirred: false,
            peak: None,
            peak_candidates: RowSet::EMPTY,
        }
    }

    /// Takes over what `old` remembers of past rows. The band is left for the next verdict to set.
    pub fn adopt(&mut self, old: &Self) {
        self.warm_up = old.warm_up;
        self.has_missed_a_value = old.has_missed_a_value;
        self.lack = old.lack;
        self.comparison.steps.base = old.comparison.steps.base;
        self.peak = old.peak;
    }

    #[inline]
    pub fn stir(&mut self) {
        self.stirred = true;
    }

    /// Whether the latest verdict holds for all of this chunk, with no new peak.
    pub fn is_calm(&self) -> bool {
        !self.stirred && self.has_bands
    }

    pub fn bands(&self) -> Bands {
        self.bands
    }

    pub fn has_bands(&self) -> bool {
        self.has_bands
    }

    fn set_bands(&mut self, bands: Option<Bands>) {
        (self.bands, self.has_bands) = (bands.unwrap_or(Bands::ANY), bands.is_some());
    }

    /// The band that this condition needs of `probe`. One that has no bands needs nothing, because the agenda sees to its rule.
    pub fn band_on(&self, probe: usize) -> Band {
        let Bands { own, divisor } = self.bands;
        // A counter may be its own divisor.
        let own = if self.probes.own == probe { own } else { Band::ANY };
        if self.probes.divisor == Some(probe) { own.intersection(divisor) } else { own }
    }

    /// Says that its bands have changed.
    pub fn mark_stale(&self, stale_probes: &mut IndexSet) {
        stale_probes.insert(self.probes.own);
        if let Some(divisor) = self.probes.divisor {
            stale_probes.insert(divisor);
        }
    }

    pub fn peak(&self) -> Option<Measure> {
        self.peak
    }

    /// What keeps this condition from being judged, while rows are at least `least_step` samples apart.
    pub fn lack(&self, least_step: u64) -> Option<Lack> {
        let condition = &self.comparison.condition;
        let has_one_row = condition.test.window().is_some_and(|window| window < least_step);
        // A rise that starts from the row before a gap still has two rows to go by.
        let sees_no_rise = has_one_row && condition.side() == Side::Later;
        self.lack.max(sees_no_rise.then_some(Lack::Rows))
    }

    /// The first sample that can have a verdict, if the window is still filling at the end of `chunk`.
    pub fn warming_until(&self, chunk: &Chunk) -> Option<u64> {
        self.warm_up.filling_until(chunk)
    }

    /// Judges a chunk that has been screened, and sets the band for the next.
    pub fn verdicts(&mut self, chunk: &Chunk, back: &LookBack) -> Verdicts {
        let verdicts = if self.is_calm() {
            let matched = if self.last_matched { chunk.all() } else { RowSet::EMPTY };
            let known = if self.lack.is_none() { chunk.all() } else { RowSet::EMPTY };
            Verdicts { known, matched }
        } else {
            let verdicts = self.exact_verdicts(chunk, back);
            self.stirred = false;
            self.last_matched = verdicts.matched.contains(chunk.last_row());
            let has_values = verdicts.known.contains(chunk.last_row()) || self.lack == Some(Lack::Divisor);
            self.set_bands(if has_values { self.standing_bands(chunk, back) } else { None });
            verdicts
        };
        self.peak_candidates = verdicts.matched;
        verdicts
    }

    fn exact_verdicts(&mut self, chunk: &Chunk, back: &LookBack) -> Verdicts {
        let present = self.rows_with_values(chunk);
        // With no such row, the look-back may have no rows to offer yet.
        let mut verdicts = Verdicts { known: RowSet::EMPTY, matched: RowSet::EMPTY };
        if !present.is_empty() {
            verdicts.known = self.comparison.with_enough_divisor(chunk, back, present);
            verdicts.matched = self.comparison.matches(chunk, back, verdicts.known);
        }
        self.lack = self.lack_on(chunk.last_row(), present, verdicts.known);
        verdicts
    }

    /// Why `row` has no verdict, given the rows whose values are `present` and those whose verdict is `known`.
    fn lack_on(&self, row: usize, present: RowSet, known: RowSet) -> Option<Lack> {
        if known.contains(row) {
            None
        } else if !present.contains(row) {
            self.has_missed_a_value.then_some(Lack::Values)
        } else if self.comparison.condition.test.divisor().is_some() {
            Some(Lack::Divisor)
        } else {
            Some(Lack::Time)
        }
    }

    /// The rows that have the values which the test needs, throughout its window if it has one.
    fn rows_with_values(&mut self, chunk: &Chunk) -> RowSet {
        let Condition { column, test, .. } = self.comparison.condition;
        let mut missing = chunk.missing(column);
        if let Some(divisor) = test.divisor() {
            missing |= chunk.missing(divisor);
        }
        self.has_missed_a_value |= !missing.is_empty();
        match test.window() {
            Some(window) => self.warm_up.advance(chunk, window, missing),
            None => chunk.all().without(missing),
        }
    }

    /// The bands after a chunk whose last row has all its values.
    fn standing_bands(&self, chunk: &Chunk, back: &LookBack) -> Option<Bands> {
        let Condition { test, threshold, .. } = self.comparison.condition;
        match test {
            // Whether a ratio that matches is a new peak depends on both its rises at once.
            Test::RatioAbove { min_per, scale, .. } if !self.last_matched => {
                let Measure { value, per, .. } = self.comparison.measure(chunk, back, chunk.last_row());
                Some(Ratio { threshold, scale, min_per }.bands(value.max(0) as u64, per))
            }
            _ => self.standing_band(chunk).map(|own| Bands { own, divisor: Band::ANY }),
        }
    }

    /// The values or rises that would repeat the latest verdict and set no new peak.
    ///
    /// In an event the band ends at the peak, so keeping the peak costs nothing until a row passes it.
    fn standing_band(&self, chunk: &Chunk) -> Option<Band> {
        let Condition { test, threshold, rate, .. } = self.comparison.condition;
        if let Some(rate) = rate {
            return self.band_for_rate(rate, chunk);
        }
        let threshold = i128::from(threshold);
        let peak = self.peak.map(|peak| peak.value);
        match test {
            Test::Above | Test::RiseAbove { .. } if self.last_matched => {
                Some(Band { low: threshold + 1, high: peak.unwrap_or(Band::ANY.high) })
            }
            Test::Above | Test::RiseAbove { .. } => Some(Band::at_most(threshold)),
            Test::Below | Test::RiseBelow { .. } if self.last_matched => {
                Some(Band { low: peak.unwrap_or(Band::ANY.low), high: threshold - 1 })
            }
            Test::Below | Test::RiseBelow { .. } => Some(Band::at_least(threshold)),
            // Each match moves the base, so no fixed band of values keeps on matching.
            Test::Step if self.last_matched || threshold == 0 => None,
            Test::Step => {
                let base = i128::from(self.comparison.steps.base?);
                Some(Band { low: base, high: base + threshold - 1 })
            }
            Test::Changed if self.last_matched => None,
            Test::Changed => Some(Band::only(self.comparison.steps.base?.into())),
            Test::RatioAbove { .. } => None,
        }
    }

    /// The rises that miss `rate` in any [even](super::evenness) window. A match has no band, because whether a
    /// rise is a new peak depends on its time.
    fn band_for_rate(&self, rate: Rate, chunk: &Chunk) -> Option<Band> {
        let span = self.comparison.span(chunk);
        match self.comparison.condition.test {
            _ if self.last_matched => None,
            Test::RiseBelow { .. } => Some(Band::at_least(rate.least_in(span.longest_even_ns()))),
            _ => Some(Band::at_most(rate.most_in(span.shortest_even_ns()))),
        }
    }

    /// Ends the open event on `row`, or begins one there if none is open.
    pub fn flip(&mut self, chunk: &Chunk, back: &LookBack, row: usize) -> Flip {
        self.raise_peak(chunk, back, RowSet::up_to(row));
        if let Some(peak) = self.peak.take() {
            return Flip { begins: false, measure: peak };
        }
        let measure = self.comparison.measure(chunk, back, row);
        self.peak = Some(measure);
        Flip { begins: true, measure }
    }

    /// After the chunk's last flip, takes the remaining rows into the peak, and fits the band to it.
    pub fn settle_peak(&mut self, chunk: &Chunk, back: &LookBack) {
        self.raise_peak(chunk, back, chunk.all());
        if self.has_bands {
            self.set_bands(self.standing_bands(chunk, back));
        }
    }

    /// Drops the candidates that do not pass the peak, in one pass that is quicker than measuring each.
    /// It suits only a chunk in which one event stays open throughout.
    pub fn narrow_peak_candidates(&mut self, chunk: &Chunk, back: &LookBack) {
        let Some(peak) = self.peak else { return };
        // The peak of a ratio or a rate is a fraction, which cannot stand in for the threshold.
        let is_fraction = peak.per != 0 || self.comparison.condition.rate.is_some();
        if !is_fraction && !self.peak_candidates.is_empty() {
            // A peak below zero is a fall. The bound 0 keeps every fall, and so every deeper one.
            self.peak_candidates &= self.comparison.past(chunk, back, peak.value.max(0) as u64);
        }
    }

    /// Uses up the candidates among `rows`. If an event is open, the furthest of them may become its peak.
    fn raise_peak(&mut self, chunk: &Chunk, back: &LookBack, rows: RowSet) {
        if let Some(mut peak) = self.peak {
            for row in self.peak_candidates & rows {
                let measure = self.comparison.measure(chunk, back, row);
                if measure.is_beyond(peak, &self.comparison.condition, chunk.timeline.period_ns) {
                    peak = measure;
                }
            }
            self.peak = Some(peak);
        }
        self.peak_candidates = self.peak_candidates.without(rows);
    }
}
