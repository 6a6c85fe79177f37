//! What is typical of a counter before, during and after an event.

use std::ops::Range;

use super::statistics::{quantile, smoothed};
use crate::error::Error;
use crate::run::Counter;
use crate::series::{Count, Excerpt, Trace};

/// Traffic is on and off if it is on for such a share of the time, and for at least so many rows.
const ON_OFF_DUTY_CYCLES: Range<f32> = 0.02..0.9;
const MIN_BUSY_ROWS: usize = 40;
/// Its bursts are at least this long on average.
const MIN_BURST_ROWS: usize = 10;

/// One counter's levels around an event, as its [`Excerpt`] has them, and its count.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Levels {
    /// The counter that these are the levels of.
    pub counter: Counter,
    /// Its level before any counter moved, if there are samples from then.
    pub before: Option<Level>,
    /// Its greatest level while the rule matched.
    pub peak: Option<f32>,
    /// Its least level while the rule matched.
    pub trough: Option<f32>,
    /// Its level once the rule had stopped matching, if the event has ended.
    pub after: Option<Level>,
    /// How much it rose during the event. `None` for a gauge, and where too few of its values are known.
    pub count: Option<Count>,
}

impl Levels {
    /// The levels of each counter. The first `rows_before` of the excerpt's whole samples count as "before".
    pub(super) fn of_each(excerpt: &Excerpt, rows_before: usize) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        excerpt.for_each_trace(rows_before, |counter, trace| {
            let during = excerpt.while_matching(counter);
            let thinned_mean = excerpt.thinned_before(counter).mean();
            all.push(Self {
                counter: counter.clone(),
                before: typical_level(counter, &trace)
                    .or(thinned_mean.map(|value| Level { value, duty_cycle: None })),
                peak: during.max(),
                trough: during.min(),
                after: None,
                count: excerpt.count_of(counter),
            });
        })?;
        excerpt.for_each_trace_after(|counter, trace| {
            all[counter.index()].after = typical_level(counter, &trace)
        })?;
        Ok(all)
    }
}

fn typical_level(counter: &Counter, trace: &Trace) -> Option<Level> {
    let rows = trace.levels.len();
    if counter.divisor().is_some() {
        // The latency of reads is not on and off, however it varies.
        (rows > 0).then(|| Level::mean_of(trace, rows))
    } else {
        Level::of(trace, rows)
    }
}

/// A counter's typical level over some time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// The mean. For traffic that is on and off, it is the mean while that is on.
    pub value: f32,
    /// For traffic that is on and off, the share of the time that it is on.
    pub duty_cycle: Option<f32>,
}

impl Level {
    /// The level of the first `rows` of `trace`. `None` if that is no rows.
    pub(super) fn of(trace: &Trace, rows: usize) -> Option<Self> {
        (rows > 0).then(|| Self::on_and_off(trace, rows).unwrap_or_else(|| Self::mean_of(trace, rows)))
    }

    fn mean_of(trace: &Trace, rows: usize) -> Self {
        Self { value: trace.mean(0..rows), duty_cycle: None }
    }

    fn on_and_off(trace: &Trace, rows: usize) -> Option<Self> {
        // Averaging bridges the pauses between packets, so that a burst of them is one stretch.
        let span = (rows / 20).clamp(1, 10);
        let smooth = smoothed(&trace.levels[..rows], span);
        // A row is busy if every average that it is in is above a tenth of the top level.
        let busy_from = quantile(&smooth, 0.99) / 10.0;
        let is_busy = |row: &usize| smooth[*row..rows.min(row + span)].iter().all(|&level| level > busy_from);
        let busy: Vec<usize> = (0..rows).filter(is_busy).collect();
        let bursts = busy.chunk_by(|row, next| row + 1 == *next).count();
        let value = trace.mean(busy.iter().copied());
        let duty_cycle = trace.share(&busy, 0..rows);
        // Lone packets are sparse traffic, and no bursts.
        let has_bursts = busy.len() >= MIN_BUSY_ROWS && busy.len() >= bursts * MIN_BURST_ROWS;
        // Levels that only just pass for busy are a spread, and not two states.
        let has_two_states = value > 4.0 * busy_from && ON_OFF_DUTY_CYCLES.contains(&duty_cycle);
        (has_bursts && has_two_states).then_some(Self { value, duty_cycle: Some(duty_cycle) })
    }
}
