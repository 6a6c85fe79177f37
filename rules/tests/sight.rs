//! What the evaluator says a rule lacks, against a plain count of missing values.

use fastrand::Rng;
use traceback_rows::Layout;
use traceback_rules::{Backend, Block, Condition, Counter, Evaluator, Lack, Rule, RuleSet, Test};

const DEPTH: u64 = 200;
const ROWS: usize = 1500;

fn rule_on(column: usize, test: Test) -> Rule {
    let conditions = vec![Condition { column, test, threshold: 1 << 40, rate: None }];
    Rule { name: "r".into(), conditions, begin_after: 1, end_after: 1, cooldown: 0, ..Default::default() }
}

/// Steady totals, each of which now and then has no value for a while.
fn rows_with_outages(rng: &mut Rng, layout: Layout) -> Vec<u64> {
    let mut rows = vec![0; ROWS * layout.width()];
    let mut missing_until = vec![0; layout.counters()];
    for (sample, row) in (0..).zip(layout.rows_mut(&mut rows)) {
        traceback_rows::stamp(row, sample, sample * 100);
        for (column, until) in missing_until.iter_mut().enumerate() {
            layout.set_value(row, column, sample);
            if rng.u16(..400) == 0 {
                *until = sample + rng.u64(1..100);
            }
            if sample < *until {
                layout.set_missing(row, column);
            }
        }
    }
    rows
}

#[test]
fn a_rule_lacks_values_exactly_while_one_is_missing_within_its_window() {
    let layout = Layout::masked(3);
    let mut times_lacking = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let window = rng.u64(1..=DEPTH);
        let rules = vec![
            rule_on(0, Test::Above),
            rule_on(1, Test::RiseAbove { window }),
            rule_on(2, Test::RiseBelow { window: DEPTH }),
            rule_on(2, Test::Step),
        ];
        let counters = vec![Counter::default(); layout.counters()];
        let set =
            RuleSet { period_ns: 100, depth: DEPTH, counters, rules, warnings: vec![], ..Default::default() };
        let ring = rows_with_outages(rng, layout);
        let rows: Vec<&[u64]> = layout.rows(&ring).collect();
        let mut evaluator = Evaluator::new(&set, layout, Backend::best());

        let mut judged = 0;
        while judged < ROWS {
            let end = ROWS.min(judged + rng.usize(1..150));
            evaluator.judge(&Block { ring: &ring, rows: judged..end, held: judged }, |_| {});
            judged = end;
            for (sight, rule) in evaluator.take_sights(1).zip(&set.rules) {
                let Condition { column, test, .. } = rule.conditions[0];
                let first = (end - 1).saturating_sub(test.window().unwrap_or(0) as usize);
                let lacks = rows[first..end].iter().any(|row| layout.value(row, column).is_none());
                assert_eq!(sight.lack, lacks.then_some(Lack::Values), "seed {seed}, row {end}, {test:?}");
                times_lacking += u64::from(lacks);
            }
        }
    }
    assert!(times_lacking > 1000);
}
