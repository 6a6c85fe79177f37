//! Finds the moves that hold no level for long: a counter's first counts, and a sudden change at the trigger.
//!
//! One drop, or a burst of three samples, can begin an event or cause one. Positions are rows of a trace.

use std::ops::RangeInclusive;

use super::hold::{MIN_HISTORY_ROWS, MIN_HOLD_ROWS};
use super::onset::{Direction, Evidence, Onset, RECENT_ROWS};
use super::statistics::{median, smoothed};
use super::stretches::{differ, level_before};
use crate::series::Trace;

/// A first count is near the event if it comes at most this many rows before the rule began to match.
const NEAR_ROWS: usize = 500;
/// Counts belong together across a pause of this many rows, or of twice their usual spacing if that is more.
const MIN_PAUSE_ROWS: usize = 50;
/// Fewer counts than this have no usual spacing.
const MIN_COUNTS_FOR_SPACING: usize = 4;
/// A change stands out from the noise if it is this many times the usual deviation, scaled to its length.
const MIN_CHANGE_OVER_NOISE: f32 = 4.0;
/// A change is unprecedented if it goes this many times as far as anything before it.
const UNPRECEDENTED: f32 = 1.25;

/// How clear a sudden change must be.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// It stands out from the noise just before it. That is enough where the counter alone tripped the rule.
    AboveNoise,
    /// The history has nothing like it, so it is not one of the job's usual bursts.
    Unprecedented,
}

/// The first counts of a total that had counted nothing, if they are near the row `first_match` or after it.
pub fn find_first_counts(trace: &Trace, first_match: usize) -> Option<Onset> {
    let row = trace.levels.iter().position(|&level| level > 0.0)?;
    // The step into the first row has no level, so a history of the least length has one level fewer.
    if row + 1 < MIN_HISTORY_ROWS || row + NEAR_ROWS < first_match {
        return None;
    }
    let rows =
        run_length(&trace.levels[row..], MIN_PAUSE_ROWS.max(2 * usual_spacing(&trace.levels)), |level| {
            level > 0.0
        });
    Some(Onset {
        row,
        error_rows: 1,
        direction: Direction::Rose,
        from: 0.0,
        to: trace.mean(row..row + rows),
        evidence: Evidence::FirstCounts { rows },
    })
}

/// A change that starts on one of the rows of `lead`, and shows by the last of them, which is the trigger.
pub fn find_change(trace: &Trace, lead: RangeInclusive<usize>, proof: Proof) -> Option<Onset> {
    let trigger = *lead.end();
    let levels = trace.levels.get(..=trigger)?;
    let recent_start = lead.start().saturating_sub(RECENT_ROWS.max(trigger.saturating_sub(*lead.start())));
    let split = recent_start + clearest_split(&levels[recent_start..], lead.start() - recent_start)?;
    let old = trace.mean(recent_start..split);
    let new = trace.mean(split..=trigger);
    // Between sparse counts there is no noise to be seen, and any one of them would stand out.
    let has_sparse_counts = median(&levels[..split]) == 0.0 && usual_spacing(&levels[..split]) > 0;
    let is_clear = match proof {
        Proof::AboveNoise if !has_sparse_counts => {
            is_above_noise(&levels[recent_start..split], new - old, levels.len() - split)
        }
        _ => is_unprecedented(&levels[..split], new, levels.len() - split),
    };
    if !is_clear || !differ(old, new) {
        return None;
    }
    let is_changed = |level: f32| (level - old) / (new - old) > 0.5;
    let first_changed = split + levels[split..].iter().position(|&level| is_changed(level))?;
    let row = levels[..first_changed].iter().rposition(|&level| !is_changed(level))? + 1;
    let rows_to_trigger = levels[row..].iter().rposition(|&level| is_changed(level))? + 1;
    let is_sparse = median(&levels[recent_start..split]) == 0.0;
    let pause = if is_sparse { 2 * usual_spacing(&trace.levels) } else { 0 };
    let rows = rows_to_trigger + run_length(&trace.levels[row + rows_to_trigger..], pause, is_changed);
    let from = level_before(trace, row, RECENT_ROWS);
    let to = trace.mean(row..row + rows);
    let direction = if new > old { Direction::Rose } else { Direction::Fell };
    let evidence = Evidence::Change { rows };
    (Direction::between(from, to) == Some(direction)).then_some(Onset {
        row,
        error_rows: 1,
        direction,
        from,
        to,
        evidence,
    })
}

/// The rows on which a change that is too brief for a hold may start, if it shows on the row `trigger`.
pub fn brief_lead(trigger: usize) -> RangeInclusive<usize> {
    trigger.saturating_sub(MIN_HOLD_ROWS)..=trigger
}

/// The row, from `earliest` on, that parts `levels` into the two stretches whose means differ most surely.
pub fn clearest_split(levels: &[f32], earliest: usize) -> Option<usize> {
    let total: f64 = levels.iter().copied().map(f64::from).sum();
    let mut sum_before = 0.0;
    let mut best = None;
    let mut best_score = 0.0;
    for split in 1..levels.len() {
        sum_before += f64::from(levels[split - 1]);
        let rows_before = split as f64;
        let rows_after = (levels.len() - split) as f64;
        let difference = (total - sum_before) / rows_after - sum_before / rows_before;
        let score = difference.abs() * (rows_before * rows_after).sqrt();
        if split >= earliest && score > best_score {
            best = Some(split);
            best_score = score;
        }
    }
    best
}

/// Whether a `change` in the mean of so many `rows` is more than the noise in the levels `before` would give.
fn is_above_noise(before: &[f32], change: f32, rows: usize) -> bool {
    let usual = median(before);
    let deviations: Vec<f32> = before.iter().map(|level| (level - usual).abs()).collect();
    change.abs() > MIN_CHANGE_OVER_NOISE * median(&deviations) / (rows as f32).sqrt()
}

/// Whether a `mean` over so many `rows` lies well outside every such mean `before` it.
fn is_unprecedented(before: &[f32], mean: f32, rows: usize) -> bool {
    let means = smoothed(before, rows);
    let whole_means = &means[rows.min(means.len()).saturating_sub(1)..];
    is_beyond(whole_means, mean, UNPRECEDENTED)
}

/// Whether `level` is more than `factor` times above all of `levels`, or so far below them all.
pub fn is_beyond(levels: &[f32], level: f32, factor: f32) -> bool {
    levels.iter().all(|&other| level > other * factor) || levels.iter().all(|&other| level * factor < other)
}

/// How many rows usually lie between two counts. A driver that seldom refreshes a counter spaces them widely.
fn usual_spacing(levels: &[f32]) -> usize {
    let counts: Vec<usize> = (0..levels.len()).filter(|&row| levels[row] > 0.0).collect();
    let pauses: Vec<f32> = counts.array_windows().map(|[row, next]| (next - row - 1) as f32).collect();
    if counts.len() < MIN_COUNTS_FOR_SPACING { 0 } else { median(&pauses) as usize }
}

/// How many of `levels` it takes to reach the last that `belongs`, with pauses of `max_pause` rows at most.
fn run_length(levels: &[f32], max_pause: usize, belongs: impl Fn(f32) -> bool) -> usize {
    let mut length = 0;
    for (row, &level) in levels.iter().enumerate() {
        if row > length + max_pause {
            break;
        }
        if belongs(level) {
            length = row + 1;
        }
    }
    length
}
