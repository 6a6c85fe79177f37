//! What the packer remembers of a column from one group to the next, so that it need not work everything out each time.
//!
//! A gauge that jumps about between 500 and 900 has levels that span 400, but steps that span 800, and each spike makes two
//! far steps. One that drifts has small steps. A column keeps its [`Reference`] until the next *review*, which compares the two.
//!
//! Likewise, each search for exceptions that is in vain doubles the pause before the next. A wider cell than that search
//! saw ends the pause, since it may be a far one. Any habit gives the same rows back. A stale one only costs bytes.

use super::cells::Aligned;
use super::tag::Reference;

/// One group in so many is reviewed.
pub(super) const GROUPS_PER_REVIEW: usize = 32;
/// The most groups between two searches for exceptions.
const LONGEST_PAUSE: u8 = 32;

#[derive(Clone, Copy, Default)]
pub(super) struct Habit {
    pub reference: Reference,
    /// The width of its cells at the latest search.
    searched_bits: u8,
    /// How many groups the present pause has, and how many of those are still to come.
    pause: u8,
    pause_left: u8,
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
    /// Whether this group's cells, which have so many `bits`, are to be searched for exceptions.
    #[inline]
    pub fn is_search_due(&mut self, bits: usize) -> bool {
        let is_due = self.pause_left == 0 || bits > self.searched_bits.into();
        self.pause_left = self.pause_left.saturating_sub(1);
        is_due
    }

    #[inline]
    pub fn note_search(&mut self, bits: usize, has_found_any: bool) {
        self.searched_bits = bits as u8;
        self.pause_left = if has_found_any { 0 } else { self.pause };
        self.pause = if has_found_any { 0 } else { (2 * self.pause).clamp(1, LONGEST_PAUSE) };
    }

    /// Looks at a group's column, which is one `lane` of its `differences`, and runs from `least` to `most`.
    pub fn review(&mut self, least: i64, most: i64, differences: &[Aligned], lane: usize) {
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
