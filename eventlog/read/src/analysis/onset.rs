//! Finds whether, and when, one counter moved.
//!
//! Leaving the earlier range means little: noise does it first, and idle traffic puts zero in range. So a
//! counter has moved if it holds a level for much longer than it ever did earlier, and its onset is the
//! start of the ramp into that level. Positions are rows of the counter's series of levels.

use std::ops::Range;

use super::hold::{Hold, Smoothed};
use super::statistics::{mean, median, quantile};
use super::stretches::{differ, first_level, level_before};
use crate::series::Trace;

/// Sparse counts show a level only when averaged, so the series is tried as means over each of these lengths.
const SCALES: [usize; 4] = [1, 4, 16, 64];
/// The level before a row is judged from this many rows, times the scale.
pub const RECENT_ROWS: usize = 24;
/// A row is on the ramp only if it has come at least this share of the way to the new level.
const MIN_RAMP_SHARE: f32 = 0.02;
/// The start of a ramp is uncertain by one row for each of this many in the ramp.
const RAMP_ROWS_PER_ROW_OF_ERROR: usize = 8;
/// A block of rows climbs only if it does so by this many times its noise.
const MIN_CLIMB_OVER_NOISE: f32 = 2.0;
/// An even ramp climbs twice as much from block to block as from one half of a block to the other. Beyond this
/// factor, the climb is a step.
const MAX_CLIMB_ACROSS_OVER_WITHIN: f32 = 4.0;
/// A counter stayed busy only if it used to pause: this share of its earlier rows were under half its level.
const MIN_IDLE_SHARE: f32 = 0.01;

/// How a counter moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// It went to a higher level.
    Rose,
    /// It went to a lower level.
    Fell,
    /// It stayed at its usual busy level for far longer than usual.
    Stayed,
}

impl Direction {
    /// The way from one level to another, unless they are all but equal.
    pub(super) fn between(from: f32, to: f32) -> Option<Self> {
        differ(from, to).then_some(if to > from { Self::Rose } else { Self::Fell })
    }

    /// The words that follow a counter's name: `rose`, `fell` or `stayed busy`.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Rose => "rose",
            Self::Fell => "fell",
            Self::Stayed => "stayed busy",
        }
    }
}

/// Where in its series a counter moved, and between which levels.
#[derive(Clone, Copy, Debug)]
pub struct Onset {
    pub row: usize,
    /// By how many rows that may be off.
    pub error_rows: usize,
    pub direction: Direction,
    pub from: f32,
    pub to: f32,
    pub evidence: Evidence,
}

impl Onset {
    /// For how many rows it lasted, if it held no level.
    pub fn brief_rows(self) -> Option<usize> {
        match self.evidence {
            Evidence::FirstCounts { rows } | Evidence::Change { rows } => Some(rows),
            Evidence::Hold | Evidence::Overdue => None,
        }
    }
}

/// What shows that a counter moved.
#[derive(Clone, Copy, Debug)]
pub enum Evidence {
    /// It held a level for much longer than ever before.
    Hold,
    /// It went on as usual for much longer than ever before. Its error lies wholly before its onset.
    Overdue,
    /// It had counted nothing, and then counted over so many rows.
    FirstCounts { rows: usize },
    /// It changed suddenly at the trigger, for so many rows.
    Change { rows: usize },
}

/// Looks for a move in `trace` near `trigger`, the row on which the event began.
pub fn find_onset(trace: &Trace, trigger: usize) -> Option<Onset> {
    let series = &trace.levels;
    if series.iter().all(|level| Some(level) == series.first()) {
        return None;
    }
    let Sighting { smoothed, mut hold } = clearest_hold(series, trigger)?;
    let last_end = hold.rows.end;
    // The counter may have come by way of other levels that it had never held. The first is where it moved.
    while let Some(earlier) = smoothed.hold_leading_into(&hold) {
        hold = earlier;
    }
    let start = hold.rows.start;
    let recent_rows = RECENT_ROWS * smoothed.scale;
    let before = level_before(trace, start, recent_rows);
    let held = first_level(trace, &smoothed, start..last_end, start, before);
    if held > before && hold.is_familiar {
        return stayed_busy(trace, &smoothed, &hold);
    }
    if held == 0.0 && median(&trace.levels[start.saturating_sub(recent_rows)..start]) == 0.0 {
        return fell_silent(trace, &hold);
    }
    let sign = if held > before { 1.0 } else { -1.0 };
    let ramp = Ramp { smoothed: &smoothed, to: median(&smoothed.levels[hold.rows.clone()]), sign };
    let row = ramp.walk_back_from(start);
    let from = level_before(trace, row, recent_rows);
    let to = first_level(trace, &smoothed, start..last_end, row, from);
    Some(Onset {
        row,
        error_rows: smoothed.scale + (start - row) / RAMP_ROWS_PER_ROW_OF_ERROR,
        direction: Direction::between(from, to)?,
        from,
        to,
        evidence: Evidence::Hold,
    })
}

/// Becoming busy was normal, and what is new is that it did not stop. A counter that never stops, and whose
/// noise merely kept to a band for a while, has no such move.
fn stayed_busy(trace: &Trace, smoothed: &Smoothed, hold: &Hold) -> Option<Onset> {
    let level = trace.mean(smoothed.own_rows(hold.rows.clone()));
    let used_to_pause = quantile(&smoothed.levels[..hold.rows.start], MIN_IDLE_SHARE) < level / 2.0;
    used_to_pause.then_some(Onset {
        row: hold.rows.start + hold.longest_before,
        error_rows: hold.longest_before,
        direction: Direction::Stayed,
        from: level,
        to: level,
        evidence: Evidence::Overdue,
    })
}

/// Sparse counts stopped. Pauses were normal, so the last count does not tell when.
fn fell_silent(trace: &Trace, hold: &Hold) -> Option<Onset> {
    let from = trace.mean(0..hold.rows.start);
    Some(Onset {
        row: hold.rows.start + hold.longest_before,
        error_rows: hold.longest_before.max(1),
        direction: Direction::between(from, 0.0)?,
        from,
        to: 0.0,
        evidence: Evidence::Overdue,
    })
}

/// A hold, and the averages in which it was seen.
struct Sighting {
    smoothed: Smoothed,
    hold: Hold,
}

impl Sighting {
    /// A coarser look must do clearly better than a finer one, since it blurs the onset.
    fn is_clearer_than(&self, finer: &Self) -> bool {
        self.hold.rows.len() > 2 * finer.hold.rows.len()
            && self.smoothed.score(&self.hold) > finer.smoothed.score(&finer.hold)
    }
}

fn clearest_hold(series: &[f32], trigger: usize) -> Option<Sighting> {
    let mut best: Option<Sighting> = None;
    for scale in SCALES {
        let smoothed = Smoothed::new(series, scale);
        let Some(hold) = smoothed.best_hold(trigger) else { continue };
        let sighting = Sighting { smoothed, hold };
        if best.as_ref().is_none_or(|best| sighting.is_clearer_than(best)) {
            best = Some(sighting);
        }
    }
    best
}

/// The way into the level `to`. Levels are multiplied by `sign`, so that a fall is a climb too.
struct Ramp<'a> {
    smoothed: &'a Smoothed,
    to: f32,
    sign: f32,
}

impl Ramp<'_> {
    /// Walks back from `row` for as long as the series was already on its way, and returns where that began.
    fn walk_back_from(&self, mut row: usize) -> usize {
        // A slow ramp hides in the noise from row to row, and shows in the means of longer blocks.
        let block_sizes = [4, 16, 64].map(|rows| rows * self.smoothed.scale);
        loop {
            if self.row_climbs(row) {
                row -= 1;
            } else if let Some(size) = block_sizes.into_iter().find(|&size| self.block_climbs(row, size)) {
                row -= size / 4;
            } else {
                return row;
            }
        }
    }

    /// Whether the row before `end` stands out from the rows before it, on the side of the new level.
    fn row_climbs(&self, end: usize) -> bool {
        let Some(start) = end.checked_sub(RECENT_ROWS * self.smoothed.scale) else { return false };
        let before = self.signed(start..end - 1);
        let level = self.smoothed.levels[end - 1] * self.sign;
        self.is_on_its_way(level, &before) && level > quantile(&before, 0.9)
    }

    /// Whether the `size` rows before `end` climb by more than their noise, in themselves and over the rows
    /// before them.
    fn block_climbs(&self, end: usize, size: usize) -> bool {
        let Some(start) = end.checked_sub(3 * size) else { return false };
        let two_blocks_before = self.signed(start..end - size);
        let block = self.signed(end - size..end);
        let steps: Vec<f32> = block.array_windows().map(|[earlier, later]| (later - earlier).abs()).collect();
        // This is roughly the error of a block's mean. Averaging has shrunk the steps by the scale.
        let noise = mean(&steps) * self.smoothed.scale as f32 * 2.0 / (size as f32).sqrt();
        let climb_within = mean(&block[size / 2..]) - mean(&block[..size / 2]);
        let climb_across = mean(&block) - mean(&two_blocks_before[size..]);
        // A ramp climbs inside the block too, at about the same pace. The plateau after a step does not.
        self.is_on_its_way(mean(&block), &two_blocks_before)
            && climb_within > MIN_CLIMB_OVER_NOISE * noise
            && climb_across > MIN_CLIMB_OVER_NOISE * noise
            && climb_across < MAX_CLIMB_ACROSS_OVER_WITHIN * climb_within
    }

    /// Whether `level` has come some of the way from the levels `before` it to the new one. Both are signed.
    fn is_on_its_way(&self, level: f32, before: &[f32]) -> bool {
        let base = median(before);
        level - base > MIN_RAMP_SHARE * (self.to * self.sign - base)
    }

    fn signed(&self, rows: Range<usize>) -> Vec<f32> {
        self.smoothed.levels[rows].iter().map(|level| level * self.sign).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::blips::find_blips;
    use super::super::levels::Level;
    use super::*;

    /// The row on which each test's change begins.
    const AT: usize = 8000;

    /// Whether normal traffic is in a burst: one of 220 rows every 500, which has run for 80 rows at `AT`.
    fn is_in_burst(row: usize) -> bool {
        (row + 80) % 500 < 220
    }

    /// Bursts at the level `busy` until `AT`, and then `after(rows since AT)`, all with 5% of noise.
    fn series(seed: u64, busy: f32, after: impl Fn(usize, &mut fastrand::Rng) -> f32) -> Vec<f32> {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let level_at = |row: usize| {
            let level = match row.checked_sub(AT) {
                Some(since) => after(since, rng),
                None if is_in_burst(row) => busy,
                None => 0.0,
            };
            level * (0.95 + rng.f32() * 0.1)
        };
        (0..AT + 3000).map(level_at).collect()
    }

    #[track_caller]
    fn moves(
        busy: f32,
        after: impl Fn(usize, &mut fastrand::Rng) -> f32,
        direction: Direction,
        rows: Range<usize>,
    ) {
        for seed in 0..10 {
            let found = find_onset(&Trace::even(&series(seed, busy, &after)), AT + 150).unwrap();
            assert!(found.direction == direction && rows.contains(&found.row), "seed {seed}: {found:?}");
        }
    }

    #[test]
    fn a_fall_to_a_level_between_idle_and_busy() {
        moves(100.0, |_, _| 8.0, Direction::Fell, AT - 1..AT + 1);
    }

    #[test]
    fn the_onset_is_the_start_of_the_ramp() {
        moves(2.0, |since, _| (7.5 * (since + 1) as f32).min(90.0), Direction::Rose, AT - 1..AT + 2);
        moves(50.0, |since, _| 50.0 + (since as f32).min(100.0), Direction::Rose, AT - 5..AT + 12);
    }

    #[test]
    fn a_brief_level_on_the_way_counts_but_the_burst_before_it_does_not() {
        moves(100.0, |_, _| 600.0, Direction::Rose, AT - 1..AT + 1);
        moves(100.0, |since, _| if since < 40 { 600.0 } else { 48.0 }, Direction::Rose, AT - 1..AT + 1);
    }

    #[test]
    fn the_new_level_is_that_of_the_first_step_and_not_of_the_ramp() {
        for seed in 0..10 {
            let level_after = |after: fn(usize) -> f32| {
                find_onset(&Trace::even(&series(seed, 10.0, |since, _| after(since))), AT + 150).unwrap().to
            };
            let first_step = level_after(|since| if since < 100 { 200.0 } else { 900.0 });
            assert!((190.0..210.0).contains(&first_step), "seed {seed}: {first_step}");
            let plateau = level_after(|since| (20.0 + 8.0 * since as f32).min(900.0));
            assert!((850.0..920.0).contains(&plateau), "seed {seed}: {plateau}");
        }
    }

    #[test]
    fn sparse_counts_make_a_level_too() {
        moves(0.0, |since, rng| f32::from(since == 0 || rng.u8(..4) == 0), Direction::Rose, AT..AT + 25);
    }

    #[test]
    fn sparse_counts_that_stop_fall_from_their_mean_once_the_next_is_overdue() {
        let is_count = |row: usize| row < AT && row % 500 < 200 && row.is_multiple_of(4);
        let levels: Vec<f32> = (0..AT + 3000).map(|row| f32::from(is_count(row))).collect();
        let found = find_onset(&Trace::even(&levels), AT + 150).unwrap();
        assert_eq!((found.direction, found.to), (Direction::Fell, 0.0));
        assert!((0.09..0.11).contains(&found.from) && (AT - 5..AT + 70).contains(&found.row), "{found:?}");
    }

    #[test]
    fn staying_busy_is_not_dated_from_the_bursts_start() {
        moves(100.0, |_, _| 100.0, Direction::Stayed, AT + 100..AT + 200);
    }

    #[test]
    fn normal_traffic_and_a_lone_spike_are_no_move() {
        for seed in 0..10 {
            let mut normal = series(seed, 100.0, |since, _| if is_in_burst(since) { 100.0 } else { 0.0 });
            normal[AT - 5] = 2500.0;
            assert!(find_onset(&Trace::even(&normal), AT).is_none());
            assert_eq!(find_blips(&normal), [AT - 5]);
            let level = Level::of(&Trace::even(&normal), normal.len()).unwrap();
            assert!((98.0..102.0).contains(&level.value));
            assert!((0.42..0.48).contains(&level.duty_cycle.unwrap()));
        }
    }
}
