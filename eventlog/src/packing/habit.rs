//! What the packer remembers of a column from one group to the next, so that it need not work everything out each time.
//!
//! A gauge that jumps about between 500 and 900 has levels that span 400, but steps that span 800, and each spike makes two
//! far steps. One that drifts has small steps. A column keeps its [`Reference`] until the next *review*, which compares the two.
//!
//! Likewise, a column in which no exceptions were worth keeping is not searched again until its width changes, as it does
//! when a far cell comes, or until the next review. Any habit gives the same rows back. A stale one only costs bytes.

use super::cells::Aligned;
use super::tag::Reference;

/// One group in so many is reviewed.
pub(super) const GROUPS_PER_REVIEW: usize = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Habit {
    pub reference: Reference,
    /// The width of its cells when they were last searched for exceptions, if that was in vain.
    pub searched_in_vain: Option<usize>,
}

/// The least and the greatest of some differences.
struct Span {
    least: i64,
    most: i64,
}

impl Span {
    const NONE: Self = Self { least: i64::MAX, most: i64::MIN };

    fn with(self, difference: i64) -> Self {
        Self { least: self.least.min(difference), most: self.most.max(difference) }
    }

    fn width(self) -> u64 {
        self.most.abs_diff(self.least)
    }
}

impl Habit {
    /// Looks at a group's column, which is one `lane` of its `differences`, and runs from `least` to `most`.
    pub fn review(&mut self, least: i64, most: i64, differences: &[Aligned], lane: usize) {
        self.searched_in_vain = None;
        // A total never falls, and is always better off with steps.
        if least == most || (self.reference == Reference::RowAbove && least >= 0) {
            return;
        }
        let (mut steps, mut levels, mut level) = (Span::NONE, Span::NONE, 0i64);
        for Aligned(lanes) in differences {
            let step = match self.reference {
                Reference::RowAbove => lanes[lane],
                Reference::GroupStart => lanes[lane].wrapping_sub(level),
            };
            level = level.wrapping_add(step);
            (steps, levels) = (steps.with(step), levels.with(level));
        }
        // One leap, such as a reset, spans the same either way. So levels must be clearly narrower.
        let has_narrow_levels = levels.width() < steps.width() / 4 * 3;
        self.reference = if has_narrow_levels { Reference::GroupStart } else { Reference::RowAbove };
    }
}
