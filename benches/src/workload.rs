//! Rows and rules like those of a dual-port NIC: byte, packet and idle error counters, and gauges.

use fastrand::Rng;
use traceback_rows::Layout;
use traceback_rules::{Condition, Counter, Rule, RuleSet, Test};

pub const COUNTERS: usize = 21;
pub const LAYOUT: Layout = Layout::plain(COUNTERS);
pub const WIDTH: usize = LAYOUT.width();
pub const DEPTH: usize = 2048;
/// As many as one query of a device gives.
pub const BLOCK_ROWS: usize = 255;
const PERIOD_NS: u64 = 100_000;

/// A rise this many percent under its threshold is too near for the screen's bounds, at this depth.
pub const NEAR: u64 = 3;
/// A rise this many percent under its threshold is far enough for them.
pub const FAR: u64 = 25;

/// How a column behaves.
#[derive(Clone, Copy)]
enum Column {
    /// A running total that rises by about `step` at each sample.
    Total { step: u64 },
    /// An error counter that never moves.
    Idle,
    /// A level between 500 and 900.
    Gauge,
}

fn column(index: usize) -> Column {
    let kinds = [Column::Total { step: 600_000 }, Column::Total { step: 400 }, Column::Idle, Column::Gauge];
    kinds[index % kinds.len()]
}

/// So many rows, with about `percent_lost` of the samples missing between them.
pub fn rows(count: usize, percent_lost: u32) -> Vec<u64> {
    let mut rng = Rng::with_seed(1);
    let mut rows = vec![0; count * WIDTH];
    let mut sample = 0;
    for row in LAYOUT.rows_mut(&mut rows) {
        while rng.u32(..100) < percent_lost {
            sample += 1;
        }
        traceback_rows::stamp(row, sample, 1_800_000_000_000_000_000 + sample * PERIOD_NS);
        for index in 0..COUNTERS {
            let value = match column(index) {
                Column::Total { step } => step * (1_000_000 + sample) + rng.u64(..=step / 5),
                Column::Idle => 0,
                Column::Gauge => rng.u64(500..=900),
            };
            LAYOUT.set_value(row, index, value);
        }
        sample += 1;
    }
    rows
}

/// The first `hovering` rules have thresholds in the midst of their values. The rest are quiet, with their
/// thresholds `margin` percent above the rises.
pub fn rules(count: usize, hovering: usize, margin: u64) -> RuleSet {
    let counter =
        |index| Counter { name: format!("c{index}"), id: format!("app:c{index}"), ..Counter::default() };
    RuleSet {
        period_ns: PERIOD_NS,
        depth: DEPTH as u64,
        counters: (0..COUNTERS).map(counter).collect(),
        rules: (0..count).map(|index| rule(index % COUNTERS, index < hovering, margin)).collect(),
        warnings: Vec::new(),
        ..Default::default()
    }
}

/// A rule on one column, with the runs that a rules file would give it.
fn rule(index: usize, hovers: bool, margin: u64) -> Rule {
    let depth = DEPTH as u64;
    let with = |test, threshold, begin_after, end_after| Rule {
        name: "r".to_owned(),
        conditions: vec![Condition { column: index, test, threshold, rate: None }],
        begin_after,
        end_after,
        cooldown: 0,
        ..Default::default()
    };
    match column(index) {
        Column::Total { step } => {
            let percent = if hovers { 100 } else { 100 + margin };
            with(Test::RiseAbove { window: depth }, step * depth * percent / 100, 1, depth)
        }
        Column::Idle => with(Test::Step, if hovers { 0 } else { 1 }, 1, 1),
        Column::Gauge => with(Test::Above, if hovers { 700 } else { 901 }, depth, depth),
    }
}

/// A quiet rule on the errors for each packet, or the packets for each byte, of one of the first five sets of columns.
pub fn ratio_rule(number: usize) -> Rule {
    let per = number / 2 % 5 * 4 + number % 2;
    let test = Test::RatioAbove { window: DEPTH as u64, per, min_per: 100, scale: 1000 };
    let conditions = vec![Condition { column: per + 1, test, threshold: 1, rate: None }];
    Rule { conditions, ..rule(per, false, FAR) }
}
