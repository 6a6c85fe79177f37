//! Chooses the probes that the screen needs for a set of rules, and knows which conditions rely on each.

use traceback_rows::{Layout, value_word};

use super::screen::Probe;
use crate::{Condition, Rule};

/// Names one condition by its rule's index, and its own index in that rule.
#[derive(Clone, Copy)]
pub(super) struct ConditionPlace {
    pub rule: usize,
    pub condition: usize,
}

/// The probes on which one condition has bands.
#[derive(Clone, Copy)]
pub(super) struct Probes {
    /// The one on the value or the rise that it tests.
    pub own: usize,
    /// The one on the rise of a ratio's divisor.
    pub divisor: Option<usize>,
}

pub(super) struct Wiring {
    /// The probes, sorted and distinct. Elsewhere a probe is named by its index here.
    probes: Vec<Probe>,
    /// For each probe, the conditions to stir when it leaves its band.
    conditions: Vec<Vec<ConditionPlace>>,
}

impl Wiring {
    pub fn new(rules: &[Rule], layout: Layout) -> Self {
        let all_conditions = rules.iter().flat_map(|rule| &rule.conditions);
        let mut probes: Vec<Probe> = all_conditions.flat_map(|each| probes_for(each, layout)).collect();
        probes.sort_unstable();
        probes.dedup();

        let mut wiring = Self { conditions: vec![Vec::new(); probes.len()], probes };
        for (rule_index, rule) in rules.iter().enumerate() {
            for (condition_index, condition) in rule.conditions.iter().enumerate() {
                for probe in probes_for(condition, layout) {
                    let index = wiring.index_of(probe);
                    wiring.conditions[index]
                        .push(ConditionPlace { rule: rule_index, condition: condition_index });
                }
            }
        }
        wiring
    }

    pub fn probes(&self) -> &[Probe] {
        &self.probes
    }

    pub fn probes_of(&self, condition: &Condition) -> Probes {
        let index_for = |column| self.index_of(probe_on(column, condition));
        Probes { own: index_for(condition.column), divisor: condition.test.divisor().map(index_for) }
    }

    #[inline]
    pub fn conditions_on(&self, probe: usize) -> &[ConditionPlace] {
        &self.conditions[probe]
    }

    fn index_of(&self, probe: Probe) -> usize {
        self.probes.partition_point(|other| *other < probe)
    }
}

/// For each column that it uses, a condition relies on one probe and, in masked rows, on one that notices a missing value.
fn probes_for(condition: &Condition, layout: Layout) -> impl Iterator<Item = Probe> {
    std::iter::once(condition.column).chain(condition.test.divisor()).flat_map(move |column| {
        let mask_probe = layout.mask_bit(column).map(|mask| Probe { window: None, word: mask.word });
        std::iter::once(probe_on(column, condition)).chain(mask_probe)
    })
}

fn probe_on(column: usize, condition: &Condition) -> Probe {
    Probe { window: condition.test.window(), word: value_word(column) }
}
