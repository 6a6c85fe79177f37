//! Turns a rule's verdicts into flips, by counting runs of bits.

use super::chunk::Chunk;
use super::condition::Verdicts;
use crate::Rule;

#[derive(Clone, Copy, Default)]
pub(super) struct Runs {
    pub active: bool,
    /// Verdicts in a row against the present state.
    run: u64,
    /// The first sample after the cooldown.
    awake_from: u64,
}

impl Runs {
    /// Returns the rows on which the rule flips.
    pub fn advance(&mut self, rule: &Rule, chunk: &Chunk, verdicts: Verdicts) -> u64 {
        let mut left = verdicts.known & chunk.rows_from(self.awake_from);
        let mut flips = 0;
        while left != 0 {
            let against = left & if self.active { !verdicts.matched } else { verdicts.matched };
            let resets = left & !against;
            let needed = if self.active { rule.end_after } else { rule.begin_after };
            if self.run + u64::from(against.count_ones()) < needed || against == 0 {
                // No flip is possible, however the values hover: only the last run counts.
                self.run = match resets.checked_ilog2() {
                    Some(last) => (against >> last).count_ones().into(),
                    None => self.run + u64::from(against.count_ones()),
                };
                break;
            }
            if resets & below_lowest(against) != 0 {
                self.run = 0;
                left &= !below_lowest(against);
                continue;
            }
            let mut run = against & below_lowest(resets);
            if self.run + u64::from(run.count_ones()) < needed {
                self.run += u64::from(run.count_ones());
                left &= !run;
                continue;
            }
            for _ in self.run + 1..needed {
                run &= run - 1;
            }
            let row = run.trailing_zeros();
            flips |= 1 << row;
            left &= !(u64::MAX >> (63 - row));
            (self.active, self.run) = (!self.active, 0);
            if !self.active && rule.cooldown > 0 {
                self.awake_from = chunk.sample(row as usize).saturating_add(rule.cooldown).saturating_add(1);
                left &= chunk.rows_from(self.awake_from);
            }
        }
        flips
    }
}

/// The bits below the lowest one set; all of them if none is.
fn below_lowest(bits: u64) -> u64 {
    !bits & bits.wrapping_sub(1)
}
