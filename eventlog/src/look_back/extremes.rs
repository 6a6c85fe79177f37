//! The least and the greatest of some levels, and how to find those of a column's cells without making rows of them.

use super::scan::Scan;

/// A larger difference, modulo 2^64, is a fall.
pub(super) const GREATEST_RISE: u64 = i64::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extremes {
    pub least: u64,
    pub greatest: u64,
}

impl Extremes {
    /// Those of no levels at all.
    pub const NONE: Self = Self { least: u64::MAX, greatest: 0 };

    pub fn of(level: u64) -> Self {
        Self { least: level, greatest: level }
    }

    /// Those of a total that changes by `difference` on each of so many `rows`, which is added to its `value`.
    pub fn of_steady_total(difference: i64, rows: usize, value: &mut u64) -> Self {
        *value = value.wrapping_add_signed(difference.wrapping_mul(rows as i64));
        u64::try_from(difference).map_or(Self::NONE, Self::of)
    }

    #[inline]
    pub fn with(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }
}

/// The widest cells that are scanned. Steps between levels need one bit more than the levels do.
pub(super) const MOST_STEP_BITS: usize = 25;
pub(super) const MOST_LEVEL_BITS: usize = MOST_STEP_BITS - 1;

/// Some rows of one column, whose values are `floor` plus each of `cells`. There are 1 to 255, of at most 24 bits.
#[derive(Clone, Copy)]
pub(super) struct Levels<'a> {
    pub floor: u64,
    pub cells: &'a [u32],
}

impl Levels<'_> {
    fn value_of(self, cell: u32) -> u64 {
        self.floor.wrapping_add(cell.into())
    }

    /// The extremes of a gauge's values. `value` becomes the last of them.
    #[inline]
    pub fn of_gauge(self, value: &mut u64) -> Extremes {
        let Scan { lowest, highest, .. } = Scan::of(self.cells, 0);
        *value = self.cells.last().map_or(*value, |&cell| self.value_of(cell));
        let (least, greatest) = (self.value_of(lowest), self.value_of(highest));
        if least <= greatest {
            return Extremes { least, greatest };
        }
        // The values wrap round, so they are not in the order of their cells.
        self.cells
            .iter()
            .fold(Extremes::NONE, |extremes, &cell| extremes.with(Extremes::of(self.value_of(cell))))
    }

    /// The extremes of a total's rises, without its falls. `value` is the one above the rows, and becomes their last.
    #[inline]
    pub fn of_total(self, value: &mut u64, room: &mut Vec<u32>) -> Extremes {
        const DEEPEST_FALL: u32 = 1 << MOST_LEVEL_BITS;
        let Some((&first, later)) = self.cells.split_first() else { return Extremes::NONE };
        let of_first = Extremes::of_steady_total(self.value_of(first).wrapping_sub(*value) as i64, 1, value);
        room.clear();
        room.extend(later.iter().zip(self.cells).map(|(cell, above)| cell + DEEPEST_FALL - above));
        of_first.with(Differences { least: -i64::from(DEEPEST_FALL), cells: room }.of_total(value))
    }
}

/// Some rows of one column, whose steps are `least` plus each of `cells`. There are at most 255, of at most 25 bits.
#[derive(Clone, Copy)]
pub(super) struct Differences<'a> {
    pub least: i64,
    pub cells: &'a [u32],
}

impl Differences<'_> {
    /// The extremes of a gauge's values. `value` is the one above the rows, and becomes their last.
    pub fn of_gauge(self, value: &mut u64) -> Extremes {
        let (mut latest, mut extremes) = (*value, Extremes::NONE);
        for &cell in self.cells {
            latest = latest.wrapping_add_signed(self.least).wrapping_add(cell.into());
            extremes = extremes.with(Extremes::of(latest));
        }
        *value = latest;
        extremes
    }

    /// The extremes of a total's rises, without its falls. `value` is as for a gauge.
    #[inline]
    pub fn of_total(self, value: &mut u64) -> Extremes {
        // A cell below this is a fall. Taking it off makes such a cell wrap to above every other, with no branch.
        let first_rise = self.least.saturating_neg().clamp(0, 1 << 31) as u32;
        let Scan { lowest, highest, sum } = Scan::of(self.cells, first_rise);
        *value =
            value.wrapping_add((self.least as u64).wrapping_mul(self.cells.len() as u64)).wrapping_add(sum);
        if highest < first_rise || self.cells.is_empty() {
            return Extremes::NONE;
        }
        let rise = |cell: u32| (self.least as u64).wrapping_add(cell.into()).min(GREATEST_RISE);
        Extremes { least: rise(lowest.wrapping_add(first_rise)), greatest: rise(highest) }
    }
}
