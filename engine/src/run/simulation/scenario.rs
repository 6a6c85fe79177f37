//! What a seed stands for: the rows, the rules, and what the plain model says should come of them.

use std::ops::RangeInclusive;

use fastrand::Rng;
use traceback_rows::{Layout, Timing};
use traceback_rules::{RuleSet, Transition, plain};

use crate::sync::outlet::Overflow;
use crate::{Config, Rule};

const ROWS: usize = 6000;
pub const PERIOD_NS: u64 = 100_000;

pub struct Scenario {
    pub set: RuleSet,
    pub layout: Layout,
    /// All that the source will give. A row's time is its sample number times the period.
    pub rows: Vec<u64>,
    pub overflow: Overflow,
    /// Far less than a real queue holds, so that queues do fill.
    pub queue_rows: usize,
    /// Mostly far less than a real slice, so that these shallow histories are sliced.
    pub slice_words: usize,
    /// The begins and ends, by the plain model.
    pub flips: Vec<Transition>,
    /// Decides the faults, and whose turn it is.
    pub rng: Rng,
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Scenario {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let depth = pick(&mut rng, &[1, 50, 300]);
        let layout = Layout::plain(pick(&mut rng, &[2, 9, 30]));
        let set = rules(layout, depth);
        let rows = random_rows(&mut rng, layout);
        Self {
            flips: plain::judge(&set, &rows, layout.width(), Timing::Paced),
            overflow: pick(&mut rng, &[Overflow::Drop, Overflow::Drop, Overflow::Drop, Overflow::Wait]),
            // The largest batch of packed rows must fit.
            queue_rows: pick(&mut rng, &[600, 1500, 20_000]),
            slice_words: pick(&mut rng, &[1, 500, usize::MAX]),
            set,
            layout,
            rows,
            rng,
        }
    }

    pub fn samples(&self) -> Vec<u64> {
        self.layout.rows(&self.rows).map(traceback_rows::sample).collect()
    }

    /// The rows of each capture, its history included, as indexes into the rows.
    pub fn captures(&self) -> Vec<RangeInclusive<usize>> {
        let mut captures = Vec::new();
        let mut open_events = 0;
        let mut first = 0;
        for flip in &self.flips {
            if flip.begins && open_events == 0 {
                first = (flip.row + 1).saturating_sub(2 * self.set.depth as usize);
            }
            open_events += if flip.begins { 1 } else { -1 };
            if open_events == 0 {
                captures.push(first..=flip.row);
            }
        }
        if open_events > 0 {
            captures.push(first..=ROWS - 1);
        }
        captures
    }
}

/// One rule follows the level in the first column, and the other fires now and then on the second.
fn rules(layout: Layout, depth: u64) -> RuleSet {
    let mut config = Config::new(std::time::Duration::from_nanos(PERIOD_NS), depth);
    for counter in 0..layout.counters() {
        config = config.counter(&format!("c{counter}"));
    }
    let config = config.rule(Rule::gt("level", "c0", 0).window(1)).rule(Rule::inc_gt("step", "c1", 900));
    config.into_set(crate::api::config::Sampled::ByProgram).unwrap()
}

fn random_rows(rng: &mut Rng, layout: Layout) -> Vec<u64> {
    // The level flips about once in this many rows, from a flapping rule to a rare one.
    let pace = pick(rng, &[2, 100, 1000]);
    // From rows that pack well to rows that hardly do.
    let noise = pick(rng, &[3, u64::MAX >> 9, u64::MAX >> 1]);
    let mut rows = vec![0; ROWS * layout.width()];
    let mut sample = 0;
    let mut level = 0;
    for row in layout.rows_mut(&mut rows) {
        if rng.u32(..pace) == 0 {
            level = 1 - level;
        }
        traceback_rows::stamp(row, sample, sample * PERIOD_NS);
        layout.set_value(row, 0, level);
        layout.set_value(row, 1, sample);
        for counter in 2..layout.counters() {
            layout.set_value(row, counter, sample * counter as u64 + rng.u64(..=noise));
        }
        let source_loses_some = rng.u16(..500) == 0;
        sample += if source_loses_some { rng.u64(2..50) } else { 1 };
    }
    rows
}
