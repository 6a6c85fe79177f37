//! The rules as the manual states them, one sample at a time. The evaluator must agree with this.

use crate::{Backend, Block, Condition, Evaluator, HEADER_WORDS, Measure, RuleSet, Test, Transition};

#[derive(Clone, Default)]
struct ConditionState {
    base: Option<u64>,
    /// The sample since which no value has been missing.
    present_since: Option<u64>,
}

/// The transitions of `set` over `rows`, each of `width` words.
pub fn judge(set: &RuleSet, rows: &[u64], width: usize) -> Vec<Transition> {
    let rows: Vec<&[u64]> = rows.chunks_exact(width).collect();
    let mut states: Vec<_> = set
        .rules
        .iter()
        .map(|rule| (false, 0u64, None::<u64>, vec![ConditionState::default(); rule.conditions.len()]))
        .collect();
    let (mut transitions, mut peaks) = (Vec::new(), vec![Measure::default(); set.rules.len()]);
    for at in 0..rows.len() {
        for (index, (rule, (active, run, ended_at, conditions))) in
            set.rules.iter().zip(&mut states).enumerate()
        {
            let (mut missed, mut unknown, mut first) = (false, false, None);
            for (condition, state) in rule.conditions.iter().zip(conditions) {
                let verdict = verdict(condition, state, &rows[..=at], set.counters.len());
                missed |= matches!(verdict, Some((false, ..)));
                unknown |= verdict.is_none();
                first = first.or(Some(verdict));
            }
            let (first_matches, value, per) = first.flatten().unwrap_or_default();
            let measure = Measure { value, per };
            if !*active || (first_matches && measure.is_beyond(peaks[index], rule.conditions[0].test)) {
                peaks[index] = measure;
            }
            let resting = ended_at.is_some_and(|end| rows[at][0] - end <= rule.cooldown);
            if resting || (unknown && !missed) {
                continue;
            }
            *run = if missed == *active { *run + 1 } else { 0 };
            if *run >= if *active { rule.end_after } else { rule.begin_after } {
                (*active, *run) = (!*active, 0);
                *ended_at = (!*active).then_some(rows[at][0]);
                transitions.push(Transition { row: at, rule: index, begins: *active, measure: peaks[index] });
            }
        }
    }
    transitions
}

/// Whether the last of `rows` matches, with what was compared and a ratio's divisor.
fn verdict(
    condition: &Condition,
    state: &mut ConditionState,
    rows: &[&[u64]],
    counters: usize,
) -> Option<(bool, i128, u64)> {
    let row = rows.last()?;
    let missing = |column: usize| {
        row.get(HEADER_WORDS + counters + column / 64).is_some_and(|m| m >> (column % 64) & 1 == 1)
    };
    if missing(condition.column) || matches!(condition.test, Test::RatioAbove { per, .. } if missing(per)) {
        state.present_since = None;
        return None;
    }
    let since = *state.present_since.get_or_insert(row[0]);
    let rise = |column: usize, window: u64, later: bool| {
        let wanted = row[0].checked_sub(window).filter(|&wanted| wanted >= since)?;
        let unbroken = (rows.len() - 1).checked_sub(window as usize).filter(|&old| rows[old][0] == wanted);
        let old = unbroken.unwrap_or_else(|| match later {
            true => rows.partition_point(|old| old[0] < wanted),
            false => rows.partition_point(|old| old[0] <= wanted) - 1,
        });
        Some(i128::from(row[HEADER_WORDS + column]) - i128::from(rows[old][HEADER_WORDS + column]))
    };
    let (raw, threshold) = (row[HEADER_WORDS + condition.column], i128::from(condition.threshold));
    let value = i128::from(raw);
    Some(match condition.test {
        Test::Above => (value > threshold, value, 0),
        Test::Below => (value < threshold, value, 0),
        Test::RiseAbove { window } => {
            rise(condition.column, window, true).map(|rise| (rise > threshold, rise, 0))?
        }
        Test::RiseBelow { window } => {
            rise(condition.column, window, false).map(|rise| (rise < threshold, rise, 0))?
        }
        Test::Step => {
            let step = value - i128::from(*state.base.get_or_insert(raw));
            if step < 0 || step >= threshold {
                state.base = Some(raw);
            }
            (step >= threshold, step, 0)
        }
        Test::RatioAbove { window, per, min_per, scale } => {
            let top = rise(condition.column, window, true)?;
            let bottom = u64::try_from(rise(per, window, true)?).ok().filter(|&rise| rise >= min_per)?;
            let bound = u128::from(bottom) * u128::from(condition.threshold);
            (u128::try_from(top).is_ok_and(|top| top * u128::from(scale) > bound), top, bottom)
        }
    })
}

/// The evaluator's transitions over the same rows, fed through a tight ring in blocks of `next_size` rows.
pub fn judge_in_blocks(
    set: &RuleSet,
    rows: &[u64],
    width: usize,
    backend: Backend,
    mut next_size: impl FnMut() -> usize,
) -> Vec<Transition> {
    const LANDING_ROWS: usize = 150;
    let depth = set.depth as usize;
    let capacity = depth + LANDING_ROWS;
    let mut evaluator = Evaluator::new(set, width > HEADER_WORDS + set.counters.len(), backend);
    let (mut ring, mut done, mut transitions) = (vec![0; capacity * width], 0, Vec::new());
    while done * width < rows.len() {
        let start = done % capacity;
        let len = next_size().clamp(1, LANDING_ROWS).min(capacity - start).min(rows.len() / width - done);
        ring[start * width..][..len * width].copy_from_slice(&rows[done * width..][..len * width]);
        let block = Block { ring: &ring, rows: start..start + len, held: done.min(depth) };
        evaluator.judge(&block, |flip| transitions.push(Transition { row: flip.row - start + done, ..flip }));
        done += len;
    }
    transitions
}
