//! A reader's look-up of what a condition compared, against worked examples and against the evaluator.

use fastrand::Rng;
use traceback_rows::{Layout, Timeline, Timing};
use traceback_rules::{Backend, Condition, Counter, History, Measure, Rule, RuleSet, Test, plain};

const LAYOUT: Layout = Layout::plain(2);

struct Rows<'a>(&'a [[u64; 4]]);

impl History for Rows<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn row(&self, index: usize) -> &[u64] {
        &self.0[index]
    }
}

fn measure(test: Test, rows: &[[u64; 4]]) -> Option<Measure> {
    Condition { column: 0, test, threshold: 0, rate: None }.measure_newest(
        LAYOUT,
        Timeline { period_ns: 1, timing: Timing::Paced },
        &Rows(rows),
    )
}

fn ratio(window: u64) -> Test {
    Test::RatioAbove { window, per: 1, min_per: 1, scale: 1 }
}

#[test]
fn each_test_takes_its_own_side_of_a_gap() {
    let rows = [2, 3, 4, 7, 8, 9].map(|sample| [sample, 0, sample * 10, sample]);
    let whole = |value| Some(Measure::whole(value));
    let rise = |value, elapsed_ns| Some(Measure { value, per: 0, elapsed_ns });
    assert_eq!(measure(Test::RiseAbove { window: 4 }, &rows), rise(20, 2));
    assert_eq!(measure(Test::RiseBelow { window: 4 }, &rows), rise(50, 5));
    assert_eq!(measure(ratio(4), &rows), Some(Measure { value: 20, per: 2, elapsed_ns: 0 }));
    assert_eq!(measure(Test::Step, &rows[..4]), whole(30));
    assert_eq!(measure(Test::Below, &rows), whole(90));

    // These windows reach back past the oldest row.
    assert_eq!(measure(Test::RiseAbove { window: 20 }, &rows), rise(70, 7));
    assert_eq!(measure(Test::RiseBelow { window: 8 }, &rows), None);
    assert_eq!(measure(Test::Step, &rows[..1]), None);
    assert_eq!(measure(Test::Above, &[]), None);
    // The whole window is lost, so the divisor has not risen.
    assert_eq!(measure(ratio(2), &rows[..4]), None);
}

#[test]
fn a_reader_measures_what_the_evaluator_reported_at_each_begin() {
    let mut rng = Rng::with_seed(1);
    let mut rows = vec![[0; 4]];
    for _ in 0..5000 {
        let [sample, _, first, second] = rows[rows.len() - 1];
        let periods = if rng.u8(..6) == 0 { rng.u64(2..30) } else { 1 };
        rows.push([sample + periods, 0, first + rng.u64(..20), second + rng.u64(..4)]);
    }
    let rule = |test, threshold| Rule {
        name: String::new(),
        conditions: vec![Condition { column: 0, test, threshold, rate: None }],
        begin_after: 1,
        end_after: 1,
        cooldown: 0,
        ..Default::default()
    };
    let set = RuleSet {
        period_ns: 1,
        depth: 20,
        counters: vec![Counter::default(); 2],
        rules: vec![
            rule(Test::RiseAbove { window: 20 }, 50),
            rule(Test::RiseBelow { window: 20 }, 50),
            rule(ratio(7), 6),
        ],
        warnings: Vec::new(),
        ..Default::default()
    };
    let transitions =
        plain::judge_in_blocks(&set, rows.as_flattened(), 4, Timing::Paced, Backend::best(), || 100);
    let mut begins = [0; 3];
    for begin in transitions.iter().filter(|transition| transition.begins) {
        let test = set.rules[begin.rule].conditions[0].test;
        assert_eq!(measure(test, &rows[..=begin.row]), Some(begin.measure), "{begin:?}");
        begins[begin.rule] += 1;
    }
    assert!(begins.iter().all(|&count| count > 100), "the rules hardly fire: {begins:?}");
}
