//! The least and the greatest of some levels, and how to find those of a column's cells without making rows of them.

/// A larger difference, modulo 2^64, is a fall.
pub(super) const GREATEST_RISE: u64 = i64::MAX as u64;

/// So many cells add up within 32 bits, of which a vector holds twice as many as of 64.
const CELLS_IN_A_SUM: usize = 128;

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

/// Some rows of one column, whose differences are `least` plus each of `cells`. A cell has at most 25 bits.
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
    #[allow(unsafe_code)]
    pub fn of_total(self, value: &mut u64) -> Extremes {
        // On x86 the baseline has no instruction for the lesser of two vectors, so the loop is compiled a second time.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn scan_with_avx2(differences: Differences, value: &mut u64) -> Extremes {
                differences.scan_total(value)
            }
            // SAFETY: the function needs only AVX2, and this processor was just found to have it.
            return unsafe { scan_with_avx2(self, value) };
        }
        self.scan_total(value)
    }

    /// It is always inlined, so that it is compiled with its caller's vector instructions.
    #[inline(always)]
    fn scan_total(self, value: &mut u64) -> Extremes {
        // A cell below this is a fall. Taking it off makes such a cell wrap to above every other, with no branch.
        let first_rise = self.least.saturating_neg().clamp(0, 1 << 31) as u32;
        let (mut lowest, mut highest, mut sum) = (u32::MAX, 0, 0u64);
        for cells in self.cells.chunks(CELLS_IN_A_SUM) {
            let mut part = 0u32;
            for &cell in cells {
                lowest = lowest.min(cell.wrapping_sub(first_rise));
                highest = highest.max(cell);
                part = part.wrapping_add(cell);
            }
            sum += u64::from(part);
        }
        *value =
            value.wrapping_add((self.least as u64).wrapping_mul(self.cells.len() as u64)).wrapping_add(sum);
        if highest < first_rise || self.cells.is_empty() {
            return Extremes::NONE;
        }
        let rise = |cell: u32| (self.least as u64).wrapping_add(cell.into()).min(GREATEST_RISE);
        Extremes { least: rise(lowest.wrapping_add(first_rise)), greatest: rise(highest) }
    }
}
