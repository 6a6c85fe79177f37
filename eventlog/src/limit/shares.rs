//! What a rule's share of the day's writes is.
//!
//! Equal shares would be tiny with 500 rules, of which few ever fire. So a share depends on what is left, as
//! a port's share of a switch's buffer does. Half of the limit is for rows, and a rule may write rows until
//! it has taken as much as is left of that half. However many rules are noisy, something remains:
//!
//! ```text
//! noisy rules   each takes   left for the others, of a half of 1,200 MB
//! 1             600 MB       600 MB
//! 3             300 MB       300 MB
//! ```
//!
//! The other half is for markers. A quiet rule needs very little of it, so a noisy one may take more.

use std::collections::BTreeSet;

use super::ledger::{Account, Spent};

/// One part in this many of the limit is held back, for the notes and the records that end what was begun.
const RESERVES_IN_LIMIT: u64 = 32;
/// A rule's markers may take this many times what is left of their half.
const MARKERS_FOR_EACH_LEFT: u64 = 15;

/// The day's figures, held against the limit.
pub(super) struct Shares<'a> {
    pub limit: u64,
    pub day: &'a Account,
}

impl Shares<'_> {
    /// What may still be written, for any rule.
    pub fn left(&self) -> u64 {
        (self.limit - self.limit / RESERVES_IN_LIMIT).saturating_sub(self.day.bytes())
    }

    pub fn is_spent(&self) -> bool {
        self.left() == 0
    }

    /// What is left of the half from which `taken` has been taken. The overhead comes out of both halves.
    fn left_of_half(&self, taken: u64) -> u64 {
        let both = (self.limit - self.limit / RESERVES_IN_LIMIT).saturating_sub(self.day.overhead);
        (both / 2).saturating_sub(taken).min(self.left())
    }

    fn spent_by(&self, rule: &str) -> Spent {
        self.day.rules.get(rule).copied().unwrap_or_default()
    }

    pub fn allows_rows(&self, rule: &str) -> bool {
        self.allows_more_rows(rule, 0)
    }

    /// Whether the rule would still be within its share after so many more bytes of rows.
    pub fn allows_more_rows(&self, rule: &str, bytes: u64) -> bool {
        self.spent_by(rule).rows.saturating_add(bytes)
            < self.left_of_half(self.day.all_rules.rows.saturating_add(bytes))
    }

    /// `promised` is what markers that were allowed earlier, and are not yet written, may come to.
    pub fn allows_markers(&self, rule: &str, promised: u64) -> bool {
        let left = self.left_of_half(self.day.all_rules.markers).saturating_sub(promised);
        self.spent_by(rule).markers < left.saturating_mul(MARKERS_FOR_EACH_LEFT)
    }

    pub fn rules_past_their_share(&self) -> BTreeSet<String> {
        let is_past = |rule: &&String| !self.allows_rows(rule) || !self.allows_markers(rule, 0);
        self.day.rules.keys().filter(is_past).cloned().collect()
    }
}
