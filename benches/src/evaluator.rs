//! The evaluator beside a tight loop that judges every rule on every sample.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use traceback_rows::value_word;
use traceback_rules::{Backend, Block, Evaluator, RuleSet, Test};

use crate::workload::{self, BLOCK_ROWS, DEPTH, FAR, LAYOUT, NEAR, WIDTH};

const ROWS: usize = 32_768;

struct Case {
    name: &'static str,
    rules: usize,
    hovering: usize,
    margin: u64,
    percent_lost: u32,
    /// Whether every rule is a `ratio_gt`.
    are_ratios: bool,
}

const QUIET: Case =
    Case { name: "quiet", rules: 32, hovering: 0, margin: NEAR, percent_lost: 0, are_ratios: false };
const CASES: [Case; 8] = [
    Case { name: "quiet, far", margin: FAR, ..QUIET },
    QUIET,
    Case { name: "quiet, 512 rules", rules: 512, ..QUIET },
    Case { name: "quiet, ratios", are_ratios: true, ..QUIET },
    Case { name: "one rule hovers", hovering: 1, ..QUIET },
    Case { name: "all rules hover", hovering: 32, ..QUIET },
    Case { name: "10% lost, far", percent_lost: 10, margin: FAR, ..QUIET },
    Case { name: "10% lost", percent_lost: 10, ..QUIET },
];

/// What the tight loop keeps for one rule.
#[derive(Clone, Default)]
struct RuleState {
    active: bool,
    /// Verdicts in a row against `active`.
    run: u64,
    /// The value at an `inc_gt`'s last match.
    base: u64,
}

/// Counts the flips. It does less than the evaluator: it knows nothing of gaps, falls or peaks.
fn per_sample(set: &RuleSet, rows: &[u64]) -> u64 {
    let mut states = vec![RuleState::default(); set.rules.len()];
    let mut flips = 0;
    for (index, row) in LAYOUT.rows(rows).enumerate() {
        let old_row = &rows[index.saturating_sub(DEPTH) * WIDTH..];
        for (rule, state) in set.rules.iter().zip(&mut states) {
            let condition = rule.conditions[0];
            let word = value_word(condition.column);
            let matches = match condition.test {
                Test::Above => row[word] > condition.threshold,
                Test::Step if row[word].wrapping_sub(state.base) < condition.threshold => false,
                Test::Step => {
                    state.base = row[word];
                    true
                }
                Test::RatioAbove { per, min_per, scale, .. } => {
                    let rise = |word: usize| row[word].wrapping_sub(old_row[word]);
                    let divisor = rise(value_word(per));
                    index >= DEPTH && divisor >= min_per && rise(word) * scale > divisor * condition.threshold
                }
                _ => index >= DEPTH && row[word].wrapping_sub(old_row[word]) > condition.threshold,
            };
            state.run = if matches == state.active { 0 } else { state.run + 1 };
            let needed = if state.active { rule.end_after } else { rule.begin_after };
            if state.run >= needed {
                state.active = !state.active;
                state.run = 0;
                flips += 1;
            }
        }
    }
    flips
}

fn by_block(set: &RuleSet, ring: &[u64], backend: Backend) -> u64 {
    let mut evaluator = Evaluator::new(set, LAYOUT, backend);
    let mut flips = 0;
    for start in (0..ROWS).step_by(BLOCK_ROWS) {
        let block = Block { ring, rows: start..ROWS.min(start + BLOCK_ROWS), held: start };
        evaluator.judge(&block, |_| flips += 1);
    }
    flips
}

pub fn run(criterion: &mut Criterion) {
    let mut backends = vec![Backend::best(), Backend::PORTABLE];
    backends.dedup();
    for case in CASES {
        let mut set = workload::rules(case.rules, case.hovering, case.margin);
        if case.are_ratios {
            set.rules = (0..case.rules).map(workload::ratio_rule).collect();
        }
        let rows = workload::rows(ROWS, case.percent_lost);
        let mut group = criterion.benchmark_group(format!("evaluator/{}", case.name));
        group.throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("per sample", |bench| bench.iter(|| per_sample(&set, black_box(&rows))));
        for &backend in &backends {
            group.bench_function(backend.name(), |bench| {
                bench.iter(|| by_block(&set, black_box(&rows), backend))
            });
        }
    }
}
