//! Finds a counter's move in a saved span, at whose begin nothing happened.
//!
//! The search starts from the *turn*, where the levels change most, as it otherwise does from the trigger. A span's
//! history is short beside the span, and may miss the job's rhythm. So a change that keeps coming back is no move:
//!
//! ```text
//! ___###_______###_______###_______###     a rhythm
//! _______________________##_##_##_##_#     a move, since it was calm for much longer than it now pauses
//! ```

use std::ops::Range;

use super::onset::{Direction, Onset, find_onset};
use super::statistics::smoothed;
use super::sudden::clearest_split;
use crate::series::Trace;

/// The search for a hold takes in so many rows on either side of where it starts, which bounds its time.
const REACH_ROWS: usize = 100_000;
/// Levels are averaged over so many rows, so that the pauses between packets do not end a change.
const SMOOTHED_ROWS: usize = 16;
/// Two lengths are alike unless one is this many times the other.
const UNLIKE: usize = 3;

/// The earliest move in `trace`, of those near its turn or near `begin`. `sudden` is a brief one, if it has any.
pub fn find_move(trace: &Trace, begin: usize, sudden: Option<Onset>) -> Option<Onset> {
    let starts = [Some(begin), clearest_split(&trace.levels, begin)].into_iter().flatten();
    let held = starts.filter_map(|start| hold_near(trace, start));
    let moves = held.chain(sudden.filter(|&onset| !recurs(trace, onset, 0)));
    moves.min_by_key(|onset| (onset.direction == Direction::Stayed, onset.row))
}

fn hold_near(trace: &Trace, start: usize) -> Option<Onset> {
    let first = start.saturating_sub(REACH_ROWS);
    let found = find_onset(&trace.part(first..trace.levels.len().min(start + REACH_ROWS)), start - first)?;
    Some(Onset { row: first + found.row, ..found }).filter(|&onset| !recurs(trace, onset, first))
}

/// Whether a like change came before the row `searched_from`, or comes again and again at a pace that the rows before
/// `onset` are too few to rule out.
fn recurs(trace: &Trace, onset: Onset, searched_from: usize) -> bool {
    let changes = changed_stretches(trace, onset);
    let Some(own) = changes.iter().find(|rows| rows.end > onset.row) else { return false };
    let alike: Vec<&Range<usize>> = changes.iter().filter(|rows| rows.len() * UNLIKE >= own.len()).collect();
    let from_own = &alike[alike.partition_point(|rows| rows.start < own.start)..];
    let longest_pause = from_own.array_windows().map(|[one, next]| next.start - one.end).max().unwrap_or(0);
    alike.iter().any(|rows| rows.end < searched_from)
        || (from_own.len() > 2 && longest_pause * UNLIKE > onset.row)
}

/// The stretches of rows whose level is nearer to the one after `onset` than to the one before.
fn changed_stretches(trace: &Trace, onset: Onset) -> Vec<Range<usize>> {
    // A change of one row is spread over all the rows of an average.
    let rows = onset.brief_rows().map_or(SMOOTHED_ROWS, |rows| rows.clamp(1, SMOOTHED_ROWS));
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (row, level) in smoothed(&trace.levels, rows).into_iter().enumerate() {
        if (level - onset.to).abs() < (level - onset.from).abs() {
            match stretches.last_mut().filter(|latest| latest.end == row) {
                Some(latest) => latest.end += 1,
                None => stretches.push(row..row + 1),
            }
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGIN: usize = 1000;

    fn move_in(rows: usize, is_busy: impl Fn(usize) -> bool) -> Option<usize> {
        let mut random = fastrand::Rng::with_seed(1);
        let level = |row| if is_busy(row) { 95.0 + 10.0 * random.f32() } else { 0.0 };
        let levels: Vec<f32> = (0..rows).map(level).collect();
        find_move(&Trace::even(&levels), BEGIN, None).map(|onset| onset.row)
    }

    #[test]
    fn a_rhythm_that_is_slower_than_the_history_is_no_move_at_any_phase() {
        for phase in (0..10_000).step_by(1300) {
            assert_eq!(move_in(60_000, |row| (row + phase) % 10_000 < 3000), None, "phase {phase}");
        }
        assert_eq!(move_in(500_000, |row| row % 140_000 < 135_000), None);
    }

    #[test]
    fn a_stall_is_found_far_from_the_begin_whether_or_not_it_ends() {
        for end in [75_000, usize::MAX] {
            let found = move_in(80_000, |row| row % 1000 < 600 && !(50_000..end).contains(&row));
            assert!(found.is_some_and(|row| (49_500..=50_100).contains(&row)), "{found:?}");
        }
        assert_eq!(move_in(60_000, |row| row < 40_000 || row % 1000 >= 500), Some(40_000));
    }
}
