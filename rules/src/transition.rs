//! What an evaluator reports: that a rule began or ended an event, and on what measure.

use crate::{Condition, Test};

/// A rule begins or ends an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The ring's row on which it does.
    pub row: usize,
    /// The rule's index in [`RuleSet::rules`](crate::RuleSet::rules).
    pub rule: usize,
    /// True for a begin, and false for an end.
    pub begins: bool,
    /// For the rule's first condition: at a begin what tripped it, and at an end the event's peak.
    pub measure: Measure,
}

/// What a condition compared with its threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// A value or a rise.
    pub value: i128,
    /// What a ratio divides the rise by. It is 0 for every other test.
    pub per: u64,
    /// The real time that a `dt_gt` or `dt_lt` rise took. It is 0 if that was the window's nominal length or is
    /// not known, and for every other test.
    pub elapsed_ns: u64,
}

impl Measure {
    /// A value, a step, or a rise that took the window's nominal length.
    pub fn whole(value: i128) -> Self {
        Self { value, per: 0, elapsed_ns: 0 }
    }

    /// Whether this lies further past the threshold of `condition` than `other`, in a run with that period.
    #[inline]
    pub fn is_beyond(self, other: Self, condition: &Condition, period_ns: u64) -> bool {
        let mut own = self.value;
        let mut others = other.value;
        if let (Some(_), Some(window)) = (condition.rate, condition.test.window()) {
            // Two rates are compared with their times multiplied out, which keeps the comparison exact.
            let nominal_ns = window.saturating_mul(period_ns);
            own = own.saturating_mul(other.elapsed_or(nominal_ns).into());
            others = others.saturating_mul(self.elapsed_or(nominal_ns).into());
        }
        match condition.test {
            Test::Above | Test::RiseAbove { .. } | Test::Step => own > others,
            Test::Below | Test::RiseBelow { .. } => own < others,
            // No value is more of a change than another, so the event keeps the one that began it.
            Test::Changed => false,
            // Multiplying out the divisors keeps the comparison exact.
            Test::RatioAbove { .. } => self.times(other.per) > other.times(self.per),
        }
    }

    fn elapsed_or(self, nominal_ns: u64) -> u64 {
        if self.elapsed_ns == 0 { nominal_ns } else { self.elapsed_ns }
    }

    /// The value times `factor`, with a fall counted as no rise.
    fn times(self, factor: u64) -> u128 {
        u128::from(self.value.max(0) as u64) * u128::from(factor)
    }
}
