//! Judges from a table's first rows what its period is, and whether a steady clock numbered them.

use traceback_rows::{Timeline, Timing};

use super::names;
use super::row::Row;
use crate::error::Fault;
use crate::words::duration_text;

/// A column of sample numbers.
#[derive(Clone, Copy)]
pub struct SampleColumn {
    index: usize,
    /// Whether a recorder is known to have numbered the samples by its clock. Otherwise they may count rows.
    pub is_a_recorders: bool,
}

impl SampleColumn {
    /// The program's export has one, and so has the DOCA diag sample's. It is used if its numbers mostly rise.
    fn find(names: &Row, time_column: usize, trial: &[&Row]) -> Option<Self> {
        // Each track numbers its own samples.
        if names::device_of_export(names, trial.first()?).is_some() {
            return None;
        }
        let is_diag_sample = names::is_diag_sample_time(names.cell(time_column));
        let index = names::find(names, if is_diag_sample { "sample_id" } else { "sample" })?;
        let column = Self { index, is_a_recorders: is_diag_sample || names::is_own_export(names) };
        let rises = trial.array_windows().filter(|[one, next]| column.rise(one, next).is_some()).count();
        (index != time_column && 2 * rises + 1 >= trial.len()).then_some(column)
    }

    pub fn read(self, row: &Row) -> Option<u64> {
        row.cell(self.index).parse().ok()
    }

    fn rise(self, earlier: &Row, later: &Row) -> Option<u64> {
        self.read(later)?.checked_sub(self.read(earlier)?).filter(|&rise| rise > 0)
    }
}

/// How a table's rows follow one another.
#[derive(Clone, Copy)]
pub struct Pace {
    pub timeline: Timeline,
    pub sample_column: Option<SampleColumn>,
}

/// From one row to the next.
struct Stride {
    /// `None` if the time falls.
    ns: Option<u64>,
    /// The rise of the sample numbers, if the rows state rising ones.
    samples: Option<u64>,
}

impl Pace {
    pub fn find(
        names: &Row,
        time_column: usize,
        trial: &[&Row],
        expected_ns: Option<u64>,
    ) -> Result<Self, Fault> {
        refuse_coarse_times(trial)?;
        let sample_column = SampleColumn::find(names, time_column, trial);
        let stride = |[one, next]: &[&Row; 2]| Stride {
            ns: next.time_ns.checked_sub(one.time_ns),
            samples: sample_column.and_then(|column| column.rise(one, next)),
        };
        let strides: Vec<Stride> = trial.array_windows().map(stride).collect();
        let period_ns =
            period_of(&strides, expected_ns).ok_or_else(|| Fault::malformed("one row is too few"))?;
        let is_paced = match sample_column {
            Some(column) => agree_with_times(&strides, period_ns, column),
            None => is_steady_but_for_a_clock_step(&strides, period_ns),
        };
        let timing = if is_paced { Timing::Paced } else { Timing::Stamped };
        Ok(Self { timeline: Timeline { period_ns, timing }, sample_column })
    }
}

/// Where many rows share a time, nothing tells how far apart they are.
fn refuse_coarse_times(trial: &[&Row]) -> Result<(), Fault> {
    let mut repeats =
        trial.array_windows().filter(|[one, next]| one.time_ns == next.time_ns && one.cells != next.cells);
    let Some([first, second]) = repeats.next() else { return Ok(()) };
    if repeats.count() < (trial.len() / 5).max(1) {
        return Ok(());
    }
    let steps = trial.array_windows().map(|[one, next]| one.time_ns.abs_diff(next.time_ns));
    let coarseness = match steps.filter(|&step| step > 0).min() {
        Some(step) => format!("its times go in steps of {}", duration_text(step as f64)),
        None => "its times never change".to_owned(),
    };
    Err(Fault::malformed(format!(
        "many rows have the same timestamp, as lines {} and {} do: {coarseness}, which is too coarse for its \
         rows. Write finer times, as `date +%s.%N` does; or if the rows are of several ports, choose one with \
         --where COLUMN=VALUE",
        first.line, second.line
    )))
}

fn period_of(strides: &[Stride], expected_ns: Option<u64>) -> Option<u64> {
    let per_sample = strides.iter().filter_map(|stride| Some(stride.ns? / stride.samples.unwrap_or(1)));
    period_of_steps(per_sample, expected_ns)
}

/// The expected period if the steps keep to it but for jitter. Otherwise it is their own, with no more digits
/// than their jitter leaves sure.
pub fn period_of_steps(steps_ns: impl Iterator<Item = u64>, expected_ns: Option<u64>) -> Option<u64> {
    let mut steps: Vec<u64> = steps_ns.filter(|&ns| ns > 0).collect();
    steps.sort_unstable();
    let Some(last) = steps.len().checked_sub(1) else { return expected_ns };
    let median = steps[last / 2];
    let usual_steps = steps[last / 4]..=steps[last - last / 4];
    let fits = |period_ns: u64, parts: u64| {
        let distance = period_ns.abs_diff(median);
        distance <= period_ns / parts || (usual_steps.contains(&period_ns) && distance <= period_ns / 2)
    };
    let expected_ns = expected_ns.filter(|&expected_ns| fits(expected_ns, 10));
    let rounded =
        || [1, 2].into_iter().map(|digits| round(median, digits)).find(|&round_ns| fits(round_ns, 100));
    Some(expected_ns.or_else(rounded).unwrap_or(round(median, 3)))
}

/// Rounds a number that is not zero to so many significant digits.
fn round(number: u64, digits: u32) -> u64 {
    let last_digit = 10u64.pow((number.ilog10() + 1).saturating_sub(digits));
    number.saturating_add(last_digit / 2) / last_digit * last_digit
}

/// Whether the sample numbers keep step with the times. A recorder's may be out of step now and then, since a
/// clock can be set.
fn agree_with_times(strides: &[Stride], period_ns: u64, column: SampleColumn) -> bool {
    let numbered = strides.iter().filter_map(|stride| stride.ns.zip(stride.samples));
    let agreeing = numbered.clone().filter(|&(ns, samples)| is_in_step(ns, samples, period_ns));
    let allowed = if column.is_a_recorders { 1 + strides.len() / 1000 } else { 0 };
    numbered.count() - agreeing.clone().count() <= allowed && has_no_drift(agreeing, period_ns)
}

/// Whether a time and a count of samples tell the same, allowing for a late reading and a rounded period.
pub fn is_in_step(ns: u64, samples: u64, period_ns: u64) -> bool {
    let by_numbers = samples.saturating_mul(period_ns);
    ns.abs_diff(by_numbers) <= period_ns.max(by_numbers / 50)
}

/// Rows that keep to their period are numbered as a steady clock would, so they can keep their own times even
/// where the clock was set back among them.
fn is_steady_but_for_a_clock_step(strides: &[Stride], period_ns: u64) -> bool {
    let forward = strides.iter().filter_map(|stride| stride.ns).map(|ns| (ns, periods_in(ns, period_ns)));
    strides.iter().any(|stride| stride.ns.is_none()) && has_no_drift(forward, period_ns)
}

/// Whether some times and their counts of samples add up to the same, within a fiftieth.
fn has_no_drift(strides: impl Iterator<Item = (u64, u64)>, period_ns: u64) -> bool {
    let (mut by_times, mut by_numbers) = (0u64, 0u64);
    for (ns, samples) in strides {
        by_times = by_times.saturating_add(ns);
        by_numbers = by_numbers.saturating_add(samples.saturating_mul(period_ns));
    }
    by_times.abs_diff(by_numbers) <= by_numbers / 50
}

/// How many samples later a row is, at least one. Four fifths of a period more count as a lost sample, and
/// less is jitter.
pub fn periods_in(ns: u64, period_ns: u64) -> u64 {
    (ns.saturating_add(period_ns / 5) / period_ns).max(1)
}
