//! The bands of a ratio, which depends on two rises and so needs a band for each.
//!
//! A ratio keeps missing while its divisor stays at or above some *floor*, and its own rise stays at or below what the threshold
//! allows at that floor. With a threshold of 0.1, a rise of 10 and a divisor of 10,000, any floor from 100 to 10,000 holds for the
//! latest row. The geometric mean, 1,000, lets either rise change tenfold before the condition is stirred:
//!
//! ```text
//! divisor    from 1,000
//! rise       up to 100
//! ```
//!
//! On an idle port the divisor is too small for any verdict. That stands too, while the divisor stays so small.

use super::band::{Band, Bands};

/// A `ratio_gt` matches where `rise / divisor > threshold / scale`, if the divisor is at least `min_per`.
#[derive(Clone, Copy)]
pub(super) struct Ratio {
    pub threshold: u64,
    pub scale: u64,
    pub min_per: u64,
}

impl Ratio {
    /// The bands in which the verdict on a row that did not match stands, or the lack of one. A fall counts as 0 in either rise.
    pub fn bands(self, rise: u64, divisor: u64) -> Bands {
        if divisor < self.min_per {
            return Bands { own: Band::ANY, divisor: Band::at_most(i128::from(self.min_per) - 1) };
        }
        let (threshold, scale) = (u128::from(self.threshold), u128::from(self.scale.max(1)));
        // The row missed, so this is at most its divisor.
        let least_floor = (u128::from(rise) * scale).div_ceil(threshold.max(1)).max(self.min_per.into());
        let floor = least_floor.saturating_mul(divisor.into()).isqrt();
        let most_rise = (floor * threshold / scale).min(u64::MAX.into());
        Bands { own: Band::at_most(most_rise as i128), divisor: Band::at_least(floor as i128) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_has_the_bands_that_it_says_and_an_idle_port_has_one() {
        let ratio = Ratio { threshold: 1, scale: 10, min_per: 50 };
        assert_eq!(ratio.bands(10, 10_000), Bands { own: Band::at_most(100), divisor: Band::at_least(1000) });
        assert_eq!(ratio.bands(10, 49), Bands { own: Band::ANY, divisor: Band::at_most(49) });
    }
}
