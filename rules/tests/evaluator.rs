//! The evaluator against the plain model, on every back end of this CPU.

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use traceback_rows::{Layout, SAMPLE_WORD, Timing, value_word};
use traceback_rules::{Backend, Block, Condition, Counter, Evaluator, Rate, Rule, RuleSet, Test, plain};

const PERIOD_NS: u64 = 100;

fn set_of(counters: usize, depth: u64, rules: Vec<Rule>) -> RuleSet {
    let counter = |n| Counter { name: format!("c{n}"), id: format!("{n}"), ..Counter::default() };
    RuleSet {
        period_ns: PERIOD_NS,
        depth,
        counters: (0..counters).map(counter).collect(),
        rules,
        warnings: vec![],
        ..Default::default()
    }
}

fn rule(test: Test, threshold: u64, begin_after: u64, end_after: u64) -> Rule {
    let conditions = vec![Condition { column: 0, test, threshold, rate: None }];
    Rule { name: "r".into(), conditions, begin_after, end_after, cooldown: 0, ..Default::default() }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Values to start from, two of which soon pass 2^63 and 2^64.
const ORIGINS: [u64; 4] = [0, 1000, (1 << 63) - 3000, u64::MAX - 3000];

struct Column {
    value: u64,
    pace: u64,
    noise: u64,
    missing: bool,
}

/// Columns that stay calm for long enough to be screened, then change pace, hover, jump or reset.
fn random_rows(rng: &mut Rng, layout: Layout) -> Vec<u64> {
    let new_column = |_| Column { value: pick(rng, &ORIGINS), pace: rng.u64(..10), noise: 0, missing: false };
    let mut columns: Vec<Column> = (0..layout.counters()).map(new_column).collect();
    let lose_one_in = pick(rng, &[u32::MAX, 300, 8]);
    let change_one_in = pick(rng, &[10, 150, 1000]);
    let mut rows = vec![0; rng.usize(1..1200) * layout.width()];
    let lateness_ns = pick(rng, &[0, 5, PERIOD_NS - 1]);
    let mut clock_set_by = 0;
    let mut sample = 0;
    for row in layout.rows_mut(&mut rows) {
        if rng.u32(..300) == 0 {
            clock_set_by = pick(rng, &[0, 70, 1000, 1 << 40]);
        }
        traceback_rows::stamp(row, sample, sample * PERIOD_NS + rng.u64(..=lateness_ns) + clock_set_by);
        for (index, column) in columns.iter_mut().enumerate() {
            if rng.u32(..change_one_in) == 0 {
                match rng.u8(..6) {
                    0 => column.value = pick(rng, &ORIGINS),
                    1 => column.noise = rng.u64(..8),
                    2 => column.missing = layout.is_masked(),
                    _ => column.pace = pick(rng, &[0, 0, 1, 5, 20]),
                }
            }
            column.missing &= rng.u8(..10) > 0;
            column.value = column.value.wrapping_add(column.pace);
            layout.set_value(row, index, column.value.wrapping_add(rng.u64(..=column.noise)));
            if column.missing {
                layout.set_missing(row, index);
            }
        }
        sample += 1 + if rng.u32(..lose_one_in) == 0 { pick(rng, &[1, 1, 2, 9, 100, 1 << 40]) } else { 0 };
    }
    rows
}

fn random_rule(rng: &mut Rng, layout: Layout, depth: u64, rows: &[u64]) -> Rule {
    let counters = layout.counters();
    let width = layout.width();
    let condition = |rng: &mut Rng| {
        let column = rng.usize(..counters);
        let window = if rng.bool() { depth } else { rng.u64(1..=depth) };
        let seen = rows[rng.usize(..rows.len() / width) * width + value_word(column)];
        let rise = window * pick(rng, &[0, 1, 5, 20]) + rng.u64(..2);
        let ratio =
            Test::RatioAbove { window, per: rng.usize(..counters), min_per: rng.u64(1..20), scale: 10 };
        let choices = [
            (Test::Above, seen),
            (Test::Below, seen),
            (Test::RiseAbove { window }, rise),
            (Test::RiseBelow { window }, rise),
            (Test::Step, rng.u64(..2000) >> rng.u8(..10)),
            (Test::Changed, 0),
            (ratio, rng.u64(..50)),
        ];
        let (test, threshold) = pick(rng, &choices);
        let edges = [0, 1, (1 << 63) - 1, 1 << 63, (1 << 63) + 1, u64::MAX - 1, u64::MAX];
        let threshold = if rng.u8(..8) == 0 { pick(rng, &edges) } else { threshold };
        let is_rate = matches!(test, Test::RiseAbove { .. } | Test::RiseBelow { .. }) && rng.bool();
        Condition { column, test, threshold, rate: is_rate.then(|| Rate::of(threshold, window * PERIOD_NS)) }
    };
    let conditions = (0..pick(rng, &[1, 1, 1, 2, 3])).map(|_| condition(rng)).collect();
    let runs = [1, 1, 2, 5, depth, 100];
    let cooldown = pick(rng, &[0, 0, 0, 1, 30, 200]);
    Rule {
        name: "r".into(),
        conditions,
        begin_after: pick(rng, &runs),
        end_after: pick(rng, &runs),
        cooldown,
        ..Default::default()
    }
}

#[test]
fn every_back_end_agrees_with_the_plain_model_over_any_split() {
    let config =
        Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let transitions = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&proptest::num::u64::ANY, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let counters = pick(rng, &[1, 2, 3, 4, 5, 6, 7, 9, 66, 126, 250]);
        let depth = pick(rng, &[1, 2, 7, 64, 100]);
        let layout = Layout::new(counters, rng.u8(..3) == 0);
        let width = layout.width();
        let rows = random_rows(rng, layout);
        let count = pick(rng, &[1, 3, 8, 70]);
        let set =
            set_of(counters, depth, (0..count).map(|_| random_rule(rng, layout, depth, &rows)).collect());
        let timing = pick(rng, &[Timing::Paced, Timing::Paced, Timing::Stamped, Timing::Untimed]);
        let wanted = plain::judge(&set, &rows, width, timing);
        transitions.set(transitions.get() + wanted.len());
        for backend in [Backend::PORTABLE, Backend::best()] {
            let most = pick(rng, &[1, 5, 70, 400]);
            let got = plain::judge_in_blocks(&set, &rows, width, timing, backend, || rng.usize(1..=most));
            proptest::prop_assert_eq!(&got, &wanted, "{}", backend.name());
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(transitions.get() > 100_000, "the cases hardly fire: {}", transitions.get());
}

#[test]
fn the_vector_back_end_is_the_one_that_runs() {
    #[cfg(target_arch = "aarch64")]
    let wanted = "neon";
    #[cfg(target_arch = "x86_64")]
    let wanted = if is_x86_feature_detected!("avx2") { "avx2" } else { "portable" };
    assert_eq!(
        Evaluator::new(&set_of(2, 1, vec![]), Layout::plain(2), Backend::best()).backend().name(),
        wanted
    );
}

/// `(sample, begins, value or peak)` of one rule on one counter.
fn flips(rule: Rule, depth: u64, samples: &[(u64, u64)]) -> Vec<(u64, bool, i128)> {
    let rows: Vec<u64> = samples.iter().flat_map(|&(sample, value)| [sample, 0, value]).collect();
    let flips = plain::judge_in_blocks(
        &set_of(1, depth, vec![rule]),
        &rows,
        3,
        Timing::Paced,
        Backend::best(),
        || 64,
    );
    flips.iter().map(|flip| (samples[flip.row].0, flip.begins, flip.measure.value)).collect()
}

fn numbered(values: &[u64]) -> Vec<(u64, u64)> {
    (0..).zip(values.iter().copied()).collect()
}

#[test]
fn the_five_rules_on_worked_examples() {
    let levels = numbered(&[11, 10, 11, 12, 10, 11, 10, 10]);
    assert_eq!(flips(rule(Test::Above, 10, 2, 2), 2, &levels), [(3, true, 12), (7, false, 12)]);
    assert_eq!(flips(rule(Test::Below, 11, 2, 2), 2, &levels), [(7, true, 10)]);
    let total = numbered(&[100, 105, 110, 116, 116, 116, 3, 13]);
    assert_eq!(
        flips(rule(Test::RiseAbove { window: 2 }, 10, 1, 2), 2, &total),
        [(3, true, 11), (5, false, 11)]
    );
    assert_eq!(flips(rule(Test::RiseBelow { window: 2 }, 0, 1, 2), 2, &total), [(6, true, -113)]);
    assert_eq!(flips(rule(Test::Step, 10, 1, 1), 2, &total), [(2, true, 10), (3, false, 10), (7, true, 10)]);
}

#[test]
fn a_gap_causes_no_event_on_a_steadily_rising_counter() {
    let samples: Vec<_> = [0, 1, 2, 3, 4, 7, 8, 9, 10, 500, 501, 502, 503, 504].map(|n| (n, n * 10)).into();
    assert_eq!(flips(rule(Test::RiseAbove { window: 4 }, 40, 1, 4), 4, &samples), []);
    assert_eq!(flips(rule(Test::RiseBelow { window: 4 }, 40, 1, 4), 4, &samples), []);
}

/// `(sample, rise, time)` of the peaks of a rule on so many counts a nanosecond, over `[sample, time, value]`.
fn peaks(test: Test, per_ns: u64, timing: Timing, rows: &[[u64; 3]]) -> Vec<(u64, i128, u64)> {
    let mut rule = rule(test, per_ns * PERIOD_NS, 1, 1);
    rule.conditions[0].rate = Some(Rate::of(per_ns, 1));
    let set = set_of(1, 1, vec![rule]);
    let flips = plain::judge_in_blocks(&set, rows.as_flattened(), 3, timing, Backend::best(), || 1);
    let ends = flips.iter().filter(|flip| !flip.begins);
    ends.map(|end| (rows[end.row][0], end.measure.value, end.measure.elapsed_ns)).collect()
}

#[test]
fn a_rate_is_judged_over_the_real_time() {
    let (above, below) = (Test::RiseAbove { window: 1 }, Test::RiseBelow { window: 1 });
    // A steady 5 a nanosecond is read late, early and after a gap.
    let steady = [[0, 0], [1, 160], [2, 230], [9, 900], [10, 1000]].map(|[sample, ns]| [sample, ns, ns * 5]);
    for timing in [Timing::Paced, Timing::Stamped] {
        assert_eq!(peaks(above, 5, timing, &steady), []);
        assert_eq!(peaks(below, 5, timing, &steady), []);
    }
    // The faster of two rises is the peak, though it is the smaller.
    let burst = [[0, 0, 0], [1, 160, 1120], [2, 220, 1660], [3, 300, 1660]];
    assert_eq!(peaks(above, 6, Timing::Paced, &burst), [(3, 540, 60)]);
    assert_eq!(peaks(above, 6, Timing::Untimed, &burst), []);
    let across_a_gap = [[0, 0, 0], [5, 500, 3500], [6, 600, 3500]];
    assert_eq!(peaks(above, 6, Timing::Paced, &across_a_gap), [(6, 3500, 500)]);
}

#[test]
fn neither_a_clock_step_nor_a_sliver_of_a_period_is_a_rate() {
    let stepped = [[0, 5000, 0], [1, 90_000, 500], [2, 20, 1000], [3, 120, 1500]];
    assert_eq!(peaks(Test::RiseAbove { window: 1 }, 5, Timing::Paced, &stepped), []);
    assert_eq!(peaks(Test::RiseBelow { window: 1 }, 5, Timing::Paced, &stepped), []);
    let set_back = [[0, 5000, 0], [1, 5200, 1000], [2, 20, 2000], [3, 220, 3000]];
    assert_eq!(peaks(Test::RiseAbove { window: 1 }, 5, Timing::Stamped, &set_back), []);
    let sliver = [[0, 0, 0], [1, 198, 990], [2, 200, 1090], [3, 300, 1500]];
    assert_eq!(peaks(Test::RiseAbove { window: 1 }, 5, Timing::Paced, &sliver), []);
}

#[test]
fn a_cooldown_skips_that_many_sample_numbers() {
    let rule = Rule { cooldown: 2, ..rule(Test::Above, 0, 1, 1) };
    assert_eq!(flips(rule, 1, &numbered(&[1, 0, 1, 1, 1])), [(0, true, 1), (1, false, 1), (4, true, 1)]);
}

#[test]
fn an_unchanged_rule_keeps_its_run_through_a_reload() {
    let (kept, added) = (rule(Test::Above, 0, 4, 1), rule(Test::RiseAbove { window: 2 }, 0, 1, 1));
    let (old, new) = (set_of(1, 2, vec![kept.clone()]), set_of(1, 2, vec![added, kept]));
    let ring: Vec<u64> = (0..4).flat_map(|n| [n, 0, n + 1]).collect();
    let mut before = Evaluator::new(&old, Layout::plain(1), Backend::best());
    before.judge(&Block { ring: &ring, rows: 0..3, held: 0 }, |_| panic!("too early"));
    let mut after = Evaluator::new(&new, Layout::plain(1), Backend::best());
    after.adopt(&before, &Evaluator::unchanged(&old.rules, &new.rules));
    let mut begun = Vec::new();
    after.judge(&Block { ring: &ring, rows: 3..4, held: 3 }, |flip| begun.push((flip.row, flip.rule)));
    assert_eq!(begun, [(3, 0), (3, 1)]);
}

#[test]
fn reloading_the_same_rules_between_any_blocks_changes_no_transition() {
    let mut transitions = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let layout = Layout::new(3, rng.bool());
        let ring = random_rows(rng, layout);
        let set = set_of(3, 20, (0..8).map(|_| random_rule(rng, layout, 20, &ring)).collect());
        let count = layout.rows(&ring).len();
        let mut evaluator = Evaluator::new(&set, layout, Backend::best());
        let mut found = Vec::new();
        for start in (0..count).step_by(90) {
            let block = Block { ring: &ring, rows: start..count.min(start + 90), held: start };
            evaluator.judge(&block, |transition| found.push(transition));
            let mut reloaded = Evaluator::new(&set, layout, Backend::best());
            reloaded.adopt(&evaluator, &Evaluator::unchanged(&set.rules, &set.rules));
            evaluator = reloaded;
        }
        assert!(found == plain::judge(&set, &ring, layout.width(), Timing::Paced), "seed {seed}");
        transitions += found.len();
    }
    assert!(transitions > 1000, "the cases hardly fire: {transitions}");
}

/// The rows at either end of each chunk and of its look-back all lie on one straight line.
#[test]
fn a_dip_is_seen_again_a_window_later_even_by_a_rule_added_since() {
    let mut values: Vec<u64> = (0..3000).map(|n| 1_000_000 + n * 10).collect();
    values[700] = 0;
    let rising = rule(Test::RiseAbove { window: 500 }, 50_000, 1, 1);
    let wanted = [(1200, true, 1_012_000), (1201, false, 1_012_000)];
    assert_eq!(flips(rising.clone(), 500, &numbered(&values)), wanted);

    let ring: Vec<u64> = (0..).zip(values).flat_map(|(sample, value)| [sample, 0, value]).collect();
    let (mut added, mut rows) =
        (Evaluator::new(&set_of(1, 500, vec![rising]), Layout::plain(1), Backend::best()), vec![]);
    added.judge(&Block { ring: &ring, rows: 800..3000, held: 800 }, |flip| rows.push(flip.row));
    assert_eq!(rows, [1200, 1201]);
}

#[test]
fn the_screen_misses_no_rise_of_long_windows_on_totals_that_never_fall() {
    let mut transitions = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let counters = rng.usize(1..8);
        let layout = Layout::plain(counters);
        let depth = rng.u64(100..700);
        let loss = pick(rng, &[u32::MAX, 500, 10]);
        let mut row = vec![0; layout.width()];
        let mut rows = Vec::new();
        let mut pace = 10;
        for _ in 0..5000 {
            pace = if rng.u32(..300) == 0 { rng.u64(..20) } else { pace };
            let periods = if rng.u32(..loss) == 0 { pick(rng, &[2, 2, 3, 90]) } else { 1 };
            row[SAMPLE_WORD] += periods;
            for total in &mut row[layout.value_words()] {
                *total += periods * pace + if rng.u32(..2000) == 0 { rng.u64(..5000) } else { 0 };
            }
            rows.extend(&row);
        }
        let mut near = |column| {
            let window = rng.u64(depth / 2..=depth);
            let test = pick(rng, &[Test::RiseAbove { window }, Test::RiseBelow { window }]);
            let conditions = vec![Condition { column, test, threshold: window * rng.u64(2..20), rate: None }];
            Rule { conditions, ..rule(test, 0, 1, 1) }
        };
        let set = set_of(counters, depth, (0..counters).map(&mut near).collect());
        let wanted = plain::judge(&set, &rows, row.len(), Timing::Paced);
        transitions += wanted.len();
        for backend in [Backend::PORTABLE, Backend::best()] {
            let got =
                plain::judge_in_blocks(&set, &rows, row.len(), Timing::Paced, backend, || rng.usize(1..300));
            assert!(got == wanted, "seed {seed}, {}", backend.name());
        }
    }
    assert!(transitions > 1000, "the cases hardly fire: {transitions}");
}

#[test]
fn a_quiet_ratio_waits_for_its_window_after_its_divisor_was_missing() {
    // The divisor is in another mask word than the counter.
    const DIVISOR: usize = 65;
    let layout = Layout::masked(DIVISOR + 1);
    let mut rows = vec![0; 500 * layout.width()];
    for (sample, row) in (0..).zip(layout.rows_mut(&mut rows)) {
        traceback_rows::stamp(row, sample, sample * PERIOD_NS);
        layout.set_value(row, 0, sample.saturating_sub(330) * 1000);
        layout.set_value(row, DIVISOR, sample * 100);
        if sample == 300 {
            layout.set_missing(row, DIVISOR);
            row[value_word(DIVISOR)] = sample * 100;
        }
    }
    let ratio = Test::RatioAbove { window: 100, per: DIVISOR, min_per: 1, scale: 10 };
    let set = set_of(DIVISOR + 1, 100, vec![rule(ratio, 1, 1, 1)]);
    let flips = plain::judge_in_blocks(&set, &rows, layout.width(), Timing::Paced, Backend::best(), || 64);
    assert_eq!(flips.iter().map(|flip| flip.row).collect::<Vec<_>>(), [401]);
}
