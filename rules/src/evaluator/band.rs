//! A range of values or rises, inside which a condition has nothing new to say.

/// The values or rises from `low` to `high`, both included. It is empty if `low` is above `high`.
///
/// The bounds are wide enough for any value, any fall, and a threshold plus or minus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Band {
    pub low: i128,
    pub high: i128,
}

impl Band {
    pub const ANY: Self = Self { low: i128::MIN, high: i128::MAX };

    pub const fn at_least(low: i128) -> Self {
        Self { low, ..Self::ANY }
    }

    pub const fn at_most(high: i128) -> Self {
        Self { high, ..Self::ANY }
    }

    pub const fn only(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }
}

/// All that a condition needs of the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bands {
    /// For the value or the rise of its own counter.
    pub own: Band,
    /// For the rise of a ratio's divisor.
    pub divisor: Band,
}

impl Bands {
    pub const ANY: Self = Self { own: Band::ANY, divisor: Band::ANY };
}
