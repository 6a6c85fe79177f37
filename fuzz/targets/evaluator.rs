//! Each back end agrees with the plain model.
#![no_main]

use arbitrary::{Result, Unstructured};
use traceback_rules::{Backend, Condition, Counter, Rule, RuleSet, Test, plain};

/// Small numbers, and those near 2^63 and 2^64.
fn number(input: &mut Unstructured) -> Result<u64> {
    Ok(input.choose(&[0u64, 0, 0, 1 << 63])?.wrapping_add_signed(input.arbitrary::<i8>()?.into()))
}

fn rule(input: &mut Unstructured, counters: usize, depth: u64) -> Result<Rule> {
    let mut conditions = Vec::new();
    for _ in 0..input.int_in_range(1..=2)? {
        let (window, per) = (input.int_in_range(1..=depth)?, input.choose_index(counters)?);
        let ratio = Test::RatioAbove { window, per, min_per: input.int_in_range(1..=9)?, scale: 10 };
        let tests = [
            Test::Above,
            Test::Below,
            Test::Step,
            Test::RiseAbove { window },
            Test::RiseBelow { window },
            ratio,
        ];
        conditions.push(Condition {
            column: input.choose_index(counters)?,
            test: *input.choose(&tests)?,
            threshold: number(input)?,
        });
    }
    let (begin_after, end_after) = (input.int_in_range(1..=80)?, input.int_in_range(1..=80)?);
    Ok(Rule {
        name: String::new(),
        conditions,
        begin_after,
        end_after,
        cooldown: input.int_in_range(0..=80)?,
    })
}

fn check(input: &mut Unstructured) -> Result<()> {
    let (counters, depth, masked) =
        (input.int_in_range(1..=6)?, input.int_in_range(1..=80)?, input.arbitrary::<bool>()?);
    let rules =
        (0..input.int_in_range(1..=4)?).map(|_| rule(input, counters, depth)).collect::<Result<_>>()?;
    let counter = Counter { name: String::new(), id: String::new(), kind: None, unit: None };
    let set = RuleSet { period_ns: 1, depth, counters: vec![counter; counters], rules, warnings: Vec::new() };
    let (width, sizes) = (2 + counters + usize::from(masked), input.arbitrary::<[u8; 3]>()?);
    // Each step changes one thing, and then plays some rows.
    let (mut row, mut paces, mut rows) = (vec![0u64; width], vec![0; counters], Vec::new());
    while !input.is_empty() && rows.len() < 1500 * width {
        let column = input.choose_index(counters)?;
        match input.int_in_range(0..=3)? {
            0 => row[2 + column] = number(input)?,
            1 => paces[column] = number(input)?,
            2 if masked => row[width - 1] ^= 1 << column,
            _ => row[0] += input.int_in_range(0..=100)?,
        }
        for _ in 0..input.int_in_range(0..=100)? {
            rows.extend(&row);
            row[0] += 1;
            row[2..].iter_mut().zip(&paces).for_each(|(value, pace)| *value = value.wrapping_add(*pace));
        }
    }
    let wanted = plain::judge(&set, &rows, width);
    for backend in [Backend::PORTABLE, Backend::best()] {
        let mut sizes = sizes.iter().cycle().map(|&size| size.into());
        assert_eq!(plain::judge_in_blocks(&set, &rows, width, backend, || sizes.next().unwrap_or(1)), wanted);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = check(&mut Unstructured::new(bytes));
});
