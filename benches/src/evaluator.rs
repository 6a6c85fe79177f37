//! The evaluator beside a tight loop that judges every rule on every sample.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use traceback_rules::{Backend, Block, Evaluator, RuleSet, Test};

use crate::workload::{self, BLOCK_ROWS, DEPTH, FAR, NEAR, WIDTH};

const ROWS: usize = 32_768;

/// It does less than the evaluator: it knows nothing of gaps, falls or peaks.
fn per_sample(set: &RuleSet, rows: &[u64]) -> u64 {
    let (mut states, mut flips) = (vec![(false, 0, 0u64); set.rules.len()], 0);
    for (index, row) in rows.chunks_exact(WIDTH).enumerate() {
        let old = &rows[index.saturating_sub(DEPTH) * WIDTH..];
        for (rule, (active, run, base)) in set.rules.iter().zip(&mut states) {
            let condition = rule.conditions[0];
            let value = row[2 + condition.column];
            let matches = match condition.test {
                Test::Above => value > condition.threshold,
                Test::Step => {
                    (value.wrapping_sub(*base) >= condition.threshold).then(|| *base = value).is_some()
                }
                _ => index >= DEPTH && value.wrapping_sub(old[2 + condition.column]) > condition.threshold,
            };
            *run = if matches == *active { 0 } else { *run + 1 };
            if *run >= if *active { rule.end_after } else { rule.begin_after } {
                (*active, *run, flips) = (!*active, 0, flips + 1);
            }
        }
    }
    flips
}

fn by_block(set: &RuleSet, ring: &[u64], backend: Backend) -> u64 {
    let (mut evaluator, mut flips) = (Evaluator::new(set, false, backend), 0);
    for start in (0..ROWS).step_by(BLOCK_ROWS) {
        evaluator
            .judge(&Block { ring, rows: start..ROWS.min(start + BLOCK_ROWS), held: start }, |_| flips += 1);
    }
    flips
}

pub fn run(criterion: &mut Criterion) {
    for (name, rules, hovering, margin, lose_one_in) in [
        ("quiet, far", 32, 0, FAR, u32::MAX),
        ("quiet", 32, 0, NEAR, u32::MAX),
        ("quiet, 512 rules", 512, 0, NEAR, u32::MAX),
        ("one rule hovers", 32, 1, NEAR, u32::MAX),
        ("all rules hover", 32, 32, NEAR, u32::MAX),
        ("10% lost, far", 32, 0, FAR, 10),
        ("10% lost", 32, 0, NEAR, 10),
    ] {
        let (set, rows) = (workload::rules(rules, hovering, margin), workload::rows(ROWS, lose_one_in));
        let mut group = criterion.benchmark_group(format!("evaluator/{name}"));
        group.throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("per sample", |bench| bench.iter(|| per_sample(&set, black_box(&rows))));
        for backend in [Backend::best(), Backend::PORTABLE].chunk_by(PartialEq::eq).map(|same| same[0]) {
            group.bench_function(backend.name(), |bench| {
                bench.iter(|| by_block(&set, black_box(&rows), backend))
            });
        }
    }
}
