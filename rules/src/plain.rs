//! The rules as the manual states them, one sample at a time. The evaluator must agree with this.
//!
//! It is the oracle of the tests, so it has its own arithmetic and its own search for a window's start.

use traceback_rows::{Layout, Timeline, Timing, sample, time_ns, value_word};

use crate::{Backend, Block, Condition, Evaluator, Measure, Rate, Rule, RuleSet, Test, Transition};

/// The transitions of `set` over `rows`, each of `width` words.
pub fn judge(set: &RuleSet, rows: &[u64], width: usize, timing: Timing) -> Vec<Transition> {
    let layout = layout_of(set, width);
    let timeline = Timeline { period_ns: set.period_ns, timing };
    let rows: Vec<&[u64]> = rows.chunks_exact(width).collect();
    let mut states: Vec<RuleState> = set.rules.iter().map(RuleState::new).collect();
    let mut transitions = Vec::new();
    for row in 0..rows.len() {
        let seen = Seen { layout, timeline, rows: &rows[..=row], now: rows[row] };
        for (rule, state) in states.iter_mut().enumerate() {
            if state.flips_on(&seen) {
                transitions.push(Transition { row, rule, begins: state.in_event, measure: state.peak });
            }
        }
    }
    transitions
}

/// Rows that are wider than their values need end in mask words.
fn layout_of(set: &RuleSet, width: usize) -> Layout {
    let counters = set.counters.len();
    Layout::new(counters, width > Layout::plain(counters).width())
}

/// All the rows so far.
struct Seen<'a> {
    layout: Layout,
    timeline: Timeline,
    rows: &'a [&'a [u64]],
    /// The last of them, which is being judged.
    now: &'a [u64],
}

impl Seen<'_> {
    /// The row of the sample `wanted`, or if that was lost the first row after it.
    fn at_or_after(&self, wanted: u64) -> &[u64] {
        self.rows[self.rows.partition_point(|row| sample(row) < wanted)]
    }

    /// The row of the sample `wanted`, or if that was lost the last row before it.
    fn at_or_before(&self, wanted: u64) -> &[u64] {
        self.rows[self.rows.partition_point(|row| sample(row) <= wanted) - 1]
    }

    fn rise_since(&self, old: &[u64], column: usize) -> i128 {
        i128::from(self.now[value_word(column)]) - i128::from(old[value_word(column)])
    }
}

struct RuleState<'a> {
    rule: &'a Rule,
    conditions: Vec<ConditionState>,
    in_event: bool,
    /// How many verdicts on end have been matches outside an event, or misses inside one.
    run: u64,
    /// The sample on which the last event ended, unless another has begun since.
    ended_at: Option<u64>,
    /// In an event, its peak. Outside one, the latest measure of the first condition.
    peak: Measure,
}

impl<'a> RuleState<'a> {
    fn new(rule: &'a Rule) -> Self {
        let conditions = vec![ConditionState::default(); rule.conditions.len()];
        Self { rule, conditions, in_event: false, run: 0, ended_at: None, peak: Measure::default() }
    }

    /// Judges the latest row, and says whether an event begins or ends on it.
    fn flips_on(&mut self, seen: &Seen) -> bool {
        let Some(matches) = self.matches(seen) else { return false };
        if self.ended_at.is_some_and(|end| sample(seen.now) - end <= self.rule.cooldown) {
            return false;
        }
        self.run = if matches == self.in_event { 0 } else { self.run + 1 };
        let needed = if self.in_event { self.rule.end_after } else { self.rule.begin_after };
        if self.run < needed {
            return false;
        }
        self.in_event = !self.in_event;
        self.run = 0;
        self.ended_at = if self.in_event { None } else { Some(sample(seen.now)) };
        true
    }

    /// Judges every condition, and keeps the peak. One miss is a miss of the rule. Failing that, one
    /// condition without a verdict leaves the rule without one.
    fn matches(&mut self, seen: &Seen) -> Option<bool> {
        let mut any_missed = false;
        let mut any_unknown = false;
        for (index, (condition, state)) in self.rule.conditions.iter().zip(&mut self.conditions).enumerate() {
            let Some(Verdict { matches, measure }) = state.verdict(condition, seen) else {
                any_unknown = true;
                continue;
            };
            any_missed |= !matches;
            let is_new_peak = matches && measure.is_beyond(self.peak, condition, seen.timeline.period_ns);
            if index == 0 && (!self.in_event || is_new_peak) {
                self.peak = measure;
            }
        }
        if any_unknown && !any_missed { None } else { Some(!any_missed) }
    }
}

struct Verdict {
    matches: bool,
    measure: Measure,
}

impl Verdict {
    /// The verdict of a test that is not a ratio.
    fn on(value: i128, matches: bool) -> Self {
        Self { matches, measure: Measure::whole(value) }
    }
}

#[derive(Clone, Default)]
struct ConditionState {
    /// The value from which `inc_gt` measures its step, or which `changed` compares with.
    base: Option<i128>,
    /// The sample since which no value has been missing.
    present_since: Option<u64>,
}

impl ConditionState {
    /// The verdict on the latest row, if there is one.
    fn verdict(&mut self, condition: &Condition, seen: &Seen) -> Option<Verdict> {
        let Condition { column, test, .. } = *condition;
        let is_missing = |column| seen.layout.is_missing(seen.now, column);
        if is_missing(column) || test.divisor().is_some_and(is_missing) {
            self.present_since = None;
            return None;
        }
        let present_since = *self.present_since.get_or_insert(sample(seen.now));
        let window_start =
            |window| sample(seen.now).checked_sub(window).filter(|&start| start >= present_since);
        let value = i128::from(seen.now[value_word(column)]);
        let threshold = i128::from(condition.threshold);
        Some(match test {
            Test::Above => Verdict::on(value, value > threshold),
            Test::Below => Verdict::on(value, value < threshold),
            Test::Step => self.step(value, threshold),
            Test::Changed => {
                Verdict::on(value, self.base.replace(value).is_some_and(|before| before != value))
            }
            Test::RiseAbove { window } | Test::RiseBelow { window } => {
                rise_verdict(condition, seen, window, window_start(window)?)?
            }
            Test::RatioAbove { window, per, min_per, scale } => {
                let old = seen.at_or_after(window_start(window)?);
                let rise = seen.rise_since(old, column);
                let divisor =
                    u64::try_from(seen.rise_since(old, per)).ok().filter(|&rise| rise >= min_per)?;
                let bound = u128::from(divisor) * u128::from(condition.threshold);
                let matches = u128::try_from(rise).is_ok_and(|rise| rise * u128::from(scale) > bound);
                Verdict { matches, measure: Measure { per: divisor, ..Measure::whole(rise) } }
            }
        })
    }

    fn step(&mut self, value: i128, threshold: i128) -> Verdict {
        let step = value - *self.base.get_or_insert(value);
        if step < 0 || step >= threshold {
            self.base = Some(value);
        }
        Verdict::on(step, step >= threshold)
    }
}

/// The verdict of a `dt_gt` or a `dt_lt` whose window starts at the sample `start`.
fn rise_verdict(condition: &Condition, seen: &Seen, window: u64, start: u64) -> Option<Verdict> {
    let seeks_less = matches!(condition.test, Test::RiseBelow { .. });
    let old = if seeks_less || condition.rate.is_some() {
        seen.at_or_before(start)
    } else {
        seen.at_or_after(start)
    };
    let rise = seen.rise_since(old, condition.column);
    let nominal_ns = window * seen.timeline.period_ns;
    let elapsed_ns = seen.timeline.elapsed_ns(old, seen.now);
    let order = match condition.rate {
        None => rise.cmp(&condition.threshold.into()),
        Some(Rate { millionths }) => {
            let elapsed_ns = elapsed_ns?;
            let is_paced = seen.timeline.timing == Timing::Paced;
            if (is_paced && elapsed_ns < nominal_ns / 2) || (!is_paced && time_ns(seen.now) < time_ns(old)) {
                return None;
            }
            let bound = i128::try_from(millionths.saturating_mul(elapsed_ns.into())).unwrap_or(i128::MAX);
            (rise * 1_000_000 * 1_000_000_000).cmp(&bound)
        }
    };
    let elapsed_ns = elapsed_ns.filter(|&elapsed_ns| elapsed_ns != nominal_ns).unwrap_or(0);
    let matches = if seeks_less { order.is_lt() } else { order.is_gt() };
    Some(Verdict { matches, measure: Measure { elapsed_ns, ..Measure::whole(rise) } })
}

/// The evaluator's transitions over the same rows, fed through a tight ring in blocks of `next_size` rows.
pub fn judge_in_blocks(
    set: &RuleSet,
    rows: &[u64],
    width: usize,
    timing: Timing,
    backend: Backend,
    mut next_size: impl FnMut() -> usize,
) -> Vec<Transition> {
    /// The ring has room for the depth and one block of this size, so it wraps often.
    const MAX_BLOCK_ROWS: usize = 150;
    let depth = set.depth as usize;
    let capacity = depth + MAX_BLOCK_ROWS;
    let total = rows.len() / width;
    let mut evaluator = Evaluator::new(set, layout_of(set, width), backend).with_timing(timing);
    let mut ring = vec![0; capacity * width];
    let mut transitions = Vec::new();
    let mut done = 0;
    while done < total {
        let start = done % capacity;
        let len = next_size().clamp(1, MAX_BLOCK_ROWS).min(capacity - start).min(total - done);
        ring[start * width..][..len * width].copy_from_slice(&rows[done * width..][..len * width]);
        let block = Block { ring: &ring, rows: start..start + len, held: done.min(depth) };
        evaluator
            .judge(&block, |found| transitions.push(Transition { row: found.row - start + done, ..found }));
        done += len;
    }
    transitions
}
