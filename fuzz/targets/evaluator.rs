//! Checks that each back end of the evaluator agrees with the plain model, on any rules, rows and blocks.
#![no_main]

use arbitrary::{Result, Unstructured};
use traceback_rows::{Layout, SAMPLE_WORD, TIME_WORD, Timing, value_word};
use traceback_rules::{Backend, Condition, Counter, Rate, Rule, RuleSet, Test, plain};

/// The longest depth, run and cooldown, which is somewhat more than one of the evaluator's chunks.
const MAX_LENGTH: u64 = 80;
const PERIOD_NS: u64 = 100;
const ENOUGH_ROWS: usize = 1500;

/// Small numbers, and those near 2^63 and 2^64.
fn number(input: &mut Unstructured) -> Result<u64> {
    Ok(input.choose(&[0u64, 0, 0, 1 << 63])?.wrapping_add_signed(input.arbitrary::<i8>()?.into()))
}

fn condition(input: &mut Unstructured, counters: usize, depth: u64) -> Result<Condition> {
    let window = input.int_in_range(1..=depth)?;
    let per = input.choose_index(counters)?;
    let ratio = Test::RatioAbove { window, per, min_per: input.int_in_range(1..=9)?, scale: 10 };
    let tests = [
        Test::Above,
        Test::Below,
        Test::Step,
        Test::Changed,
        Test::RiseAbove { window },
        Test::RiseBelow { window },
        ratio,
    ];
    let test = *input.choose(&tests)?;
    let threshold = number(input)?;
    let is_rate = matches!(test, Test::RiseAbove { .. } | Test::RiseBelow { .. }) && input.arbitrary()?;
    let rate = is_rate.then(|| Rate::of(threshold, window * PERIOD_NS));
    Ok(Condition { column: input.choose_index(counters)?, test, threshold, rate })
}

fn rule(input: &mut Unstructured, counters: usize, depth: u64) -> Result<Rule> {
    let mut conditions = Vec::new();
    for _ in 0..input.int_in_range(1..=2)? {
        conditions.push(condition(input, counters, depth)?);
    }
    Ok(Rule {
        name: String::new(),
        conditions,
        begin_after: input.int_in_range(1..=MAX_LENGTH)?,
        end_after: input.int_in_range(1..=MAX_LENGTH)?,
        cooldown: input.int_in_range(0..=MAX_LENGTH)?,
        ..Rule::default()
    })
}

fn rule_set(input: &mut Unstructured, counters: usize, depth: u64) -> Result<RuleSet> {
    let mut rules = Vec::new();
    for _ in 0..input.int_in_range(1..=4)? {
        rules.push(rule(input, counters, depth)?);
    }
    let counter = Counter::default();
    Ok(RuleSet {
        period_ns: PERIOD_NS,
        depth,
        counters: vec![counter; counters],
        rules,
        ..RuleSet::default()
    })
}

/// Spends the rest of the input on rows. Each turn changes one thing, and then plays some rows, in which each
/// counter rises at its own pace.
fn rows(input: &mut Unstructured, layout: Layout) -> Result<Vec<u64>> {
    let mut row = vec![0; layout.width()];
    let mut paces = vec![0; layout.counters()];
    let mut rows = Vec::new();
    while !input.is_empty() && rows.len() < ENOUGH_ROWS * layout.width() {
        let column = input.choose_index(layout.counters())?;
        match (input.int_in_range(0..=4)?, layout.mask_bit(column)) {
            (0, _) => row[value_word(column)] = number(input)?,
            (1, _) => paces[column] = number(input)?,
            (2, Some(mask)) => row[mask.word] ^= mask.bit,
            (3, _) => row[TIME_WORD] = row[TIME_WORD].wrapping_add(number(input)?),
            _ => row[SAMPLE_WORD] += input.int_in_range(0..=100)?,
        }
        for _ in 0..input.int_in_range(0..=100)? {
            rows.extend(&row);
            row[SAMPLE_WORD] += 1;
            row[TIME_WORD] = row[TIME_WORD].wrapping_add(PERIOD_NS);
            for (value, &pace) in row[layout.value_words()].iter_mut().zip(&paces) {
                *value = value.wrapping_add(pace);
            }
        }
    }
    Ok(rows)
}

fn check(input: &mut Unstructured) -> Result<()> {
    let counters = input.int_in_range(1..=6)?;
    let depth = input.int_in_range(1..=MAX_LENGTH)?;
    let layout = Layout::new(counters, input.arbitrary()?);
    let set = rule_set(input, counters, depth)?;
    let timing = *input.choose(&[Timing::Paced, Timing::Stamped, Timing::Untimed])?;
    let block_sizes: [u8; 3] = input.arbitrary()?;
    let rows = rows(input, layout)?;

    let wanted = plain::judge(&set, &rows, layout.width(), timing);
    for backend in [Backend::PORTABLE, Backend::best()] {
        let mut sizes = block_sizes.iter().cycle().map(|&size| size.into());
        let found = plain::judge_in_blocks(&set, &rows, layout.width(), timing, backend, || {
            sizes.next().unwrap_or(1)
        });
        assert_eq!(found, wanted);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An error means only that the input could not be turned into a case.
    let _ = check(&mut Unstructured::new(bytes));
});
