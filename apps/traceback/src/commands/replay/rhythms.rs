//! Finds how often each column of a table has a value, where some leave their cells empty between readings.

use std::collections::HashMap;

use traceback_read::{Entry, Files, Run, Timing};

use crate::mended::position_ns;

/// A table's rhythm is taken from at most this many of its first rows.
const SURVEYED_ROWS: u64 = 200_000;
/// That many steps between a column's values are enough to tell.
const ENOUGH_STEPS: usize = 15;
/// A measured period is taken for a rounder one that lies within one part in this many of it.
const JITTER_ONE_IN: u64 = 20;

/// Each column's period, by name. It is empty unless some column has a value only in some rows.
#[derive(Default)]
pub struct Rhythms(HashMap<String, u64>);

/// A row in which a column has a value.
#[derive(Clone, Copy)]
struct Place {
    row: u64,
    at_ns: u64,
}

impl Rhythms {
    pub fn survey(files: &Files) -> Self {
        let is_table = |run: &&Run| run.keeps_all_samples() && run.device().is_empty() && run.has_times();
        let Some(run) = files.runs().next().filter(is_table) else { return Self::default() };
        let places = places_of_values(files, run);
        if !places.iter().any(|places| median_step(places, |place| place.row) >= Some(2)) {
            return Self::default();
        }
        let periods = run.counters().iter().zip(&places).filter_map(|(counter, places)| {
            let step_ns = median_step(places, |place| place.at_ns).filter(|&step_ns| step_ns > 0)?;
            Some((
                counter.name().to_owned(),
                if run.timing() == Timing::Stamped { rounded(step_ns) } else { step_ns },
            ))
        });
        Self(periods.collect())
    }

    /// Whether the table has rows in which some column is empty between its readings.
    pub fn is_sparse(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn period_ns(&self, column: &str) -> Option<u64> {
        self.0.get(column).copied()
    }

    /// The period of the fastest column. Slower readings may have rows of their own between its, so the table's own
    /// period may be shorter than any column's.
    pub fn shortest_period_ns(&self) -> Option<u64> {
        self.0.values().copied().min()
    }
}

/// For each column, the first rows in which it has a value.
fn places_of_values(files: &Files, run: &Run) -> Vec<Vec<Place>> {
    let mut places: Vec<Vec<Place>> = vec![Vec::new(); run.counters().len()];
    let mut row = 0;
    // Any error ends the survey. A real one is met again by the replay.
    let _ = files.read(|entry| {
        let Entry::Sample(sample) = entry else { return Ok(()) };
        for (counter, places) in run.counters().iter().zip(&mut places) {
            if places.len() <= ENOUGH_STEPS && sample.value(counter).is_some() {
                places.push(Place { row, at_ns: position_ns(sample) });
            }
        }
        row += 1;
        anyhow::ensure!(row < SURVEYED_ROWS && places.iter().any(|places| places.len() <= ENOUGH_STEPS));
        Ok(())
    });
    places
}

fn median_step(places: &[Place], measure: fn(&Place) -> u64) -> Option<u64> {
    let mut steps: Vec<u64> =
        places.windows(2).map(|pair| measure(&pair[1]).saturating_sub(measure(&pair[0]))).collect();
    steps.sort_unstable();
    steps.get(steps.len() / 2).copied()
}

/// `step_ns` with one significant digit if jitter explains the rest, and otherwise with two.
fn rounded(step_ns: u64) -> u64 {
    let to = |last_digit: u64| step_ns.saturating_add(last_digit / 2) / last_digit * last_digit;
    let first_digit = 10u64.pow(step_ns.ilog10());
    if to(first_digit).abs_diff(step_ns) <= step_ns / JITTER_ONE_IN {
        to(first_digit)
    } else {
        to((first_digit / 10).max(1))
    }
}
