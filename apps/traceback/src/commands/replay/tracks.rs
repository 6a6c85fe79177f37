//! Divides the rules into tracks for one run of the data, as a live run does for its devices.
//!
//! A column is judged at the period that it states. Without one, it is judged as often as the data has a value for
//! it: at its own track's period in a recording, and in a table at every row, unless most of its cells are empty.

use std::collections::HashMap;

use anyhow::Result;
use traceback_columns::{look_up, matches_of};
use traceback_diag_sampler::catalogue::{CounterId, name_for_id};
use traceback_diag_sampler::{Port, inventory};
use traceback_read::{self as read, Entry, Files, Run};
use traceback_rules::{Counter, Fit, Match, Options, RuleSet, words};
use tracing::warn;

use super::player::TrackSetup;
use crate::commands::rules_file::{RulesArgs, on_port_of};
use crate::usage::usage;

/// A table's rhythm is taken from at most this many of its first rows.
const SURVEYED_ROWS: u64 = 200_000;
/// That many steps between a column's values are enough to tell.
const ENOUGH_STEPS: usize = 15;

/// For each column of a table that has a value only in some rows, by name, the usual number of rows between two.
#[derive(Default)]
pub struct Strides(HashMap<String, u64>);

impl Strides {
    pub fn survey(files: &Files) -> Self {
        let is_table = |run: &&Run| run.keeps_all_samples() && run.device().is_empty() && run.has_times();
        let Some(run) = files.runs().next().filter(is_table) else { return Self::default() };
        let mut rows_with_values: Vec<Vec<u64>> = vec![Vec::new(); run.counters().len()];
        let mut rows = 0;
        // Any error ends the survey. A real one is met again by the replay.
        let _ = files.read(|entry| {
            let Entry::Sample(sample) = entry else { return Ok(()) };
            for (counter, rows) in run.counters().iter().zip(&mut rows_with_values) {
                rows.extend(
                    sample.value(counter).filter(|_| rows.len() <= ENOUGH_STEPS).map(|_| sample.number()),
                );
            }
            rows += 1;
            anyhow::ensure!(
                rows < SURVEYED_ROWS && rows_with_values.iter().any(|rows| rows.len() <= ENOUGH_STEPS)
            );
            Ok(())
        });
        let median_step = |rows: &Vec<u64>| {
            let mut steps: Vec<u64> = rows.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect();
            steps.sort_unstable();
            steps.get(steps.len() / 2).copied()
        };
        // Rows that are missing altogether make no column slower than the others.
        let fastest = rows_with_values.iter().filter_map(median_step).min().unwrap_or(1);
        let strides = run.counters().iter().zip(&rows_with_values).filter_map(|(counter, rows)| {
            Some((counter.name().to_owned(), median_step(rows).filter(|&step| step >= 2 * fastest.max(1))?))
        });
        Self(strides.collect())
    }
}

/// The tracks of one device, with those of the host.
struct Data<'a> {
    runs: Vec<&'a Run>,
    strides: &'a Strides,
}

/// Where the data has a counter.
struct Found<'a> {
    run: &'a Run,
    counter: &'a read::Counter,
}

impl<'a> Data<'a> {
    fn find(&self, wanted: &Counter) -> Option<Found<'a>> {
        let all = self
            .runs
            .iter()
            .filter_map(|&run| Some(Found { run, counter: run.counter_for(&wanted.name, &wanted.id)? }));
        all.min_by_key(|found| (found.counter.id() != wanted.id, found.counter.name() != wanted.name))
    }

    fn period_ns(&self, found: &Found) -> u64 {
        found.run.period_ns().saturating_mul(self.strides.0.get(found.counter.name()).copied().unwrap_or(1))
    }

    /// Whether a track of this period has its samples only in the rows where its cells are filled. That holds
    /// for a table's fastest columns too, since slow readings may have rows of their own between theirs.
    fn is_sparse(&self, found: &Found, period_ns: u64) -> bool {
        let strides = &self.strides.0;
        strides.contains_key(found.counter.name())
            || (!strides.is_empty() && period_ns == found.run.period_ns())
    }

    /// What a column of the file comes to.
    fn matches(&self, column: &Counter) -> Vec<Match> {
        let id = CounterId::parse(&column.id).ok();
        let Some(pattern) = id.as_ref().filter(|id| id.is_pattern()) else {
            let may_be_left_out = column.is_optional || id.is_some_and(|id| id.source().may_be_lacking());
            let is_kept = !may_be_left_out || self.find(column).is_some();
            return Vec::from_iter(is_kept.then(|| Match::plain(column.clone())));
        };
        let counters = || self.runs.iter().flat_map(|run| run.counters());
        if pattern.is_hardware() {
            let mut matches = matches_of(column, inventory::matches(pattern, ""));
            let present: Vec<&str> =
                counters().map(read::Counter::id).filter(|id| name_for_id(id).is_some()).collect();
            let port =
                Port::of_data(&present, &Vec::from_iter(matches.iter().map(|each| each.counter.id.as_str())));
            matches.iter_mut().for_each(|each| each.counter.id = port.fill_in(&each.counter.id));
            matches.retain(|each| self.find(&each.counter).is_some());
            return matches;
        }
        // A table's column may be named with the source's prefix, or without any.
        let prefix = format!("{}:", pattern.source().name);
        let bare_name = |counter: &read::Counter| match counter.id() {
            "" => Some(counter.name().to_owned()),
            id => id.strip_prefix(&prefix).map(str::to_owned),
        };
        matches_of(column, inventory::matches_among(pattern, counters().filter_map(bare_name)))
    }

    /// Puts `counter` on a track with the others that the data has in the same rows.
    fn place(&self, counter: &mut Counter, set: &RuleSet) {
        let Some(found) = self.find(counter) else {
            counter.period_ns = Some(self.runs[0].period_ns());
            counter.origin = self.runs[0].track().and(self.origin_of(self.runs[0])).unwrap_or_default();
            return;
        };
        let stated_ns = counter.period_ns.unwrap_or(set.period_ns);
        let own_ns = self.period_ns(&found);
        counter.period_ns = Some(if counter.is_period_stated { stated_ns.max(own_ns) } else { own_ns });
        counter.origin = found.run.track().and(self.origin_of(found.run)).unwrap_or_default();
    }

    fn origin_of(&self, run: &Run) -> Option<traceback_rules::Origin> {
        let origin = look_up(run.counters().first()?.id()).ok()?.origin;
        Some(traceback_rules::Origin { is_host_wide: run.is_host_wide(), ..origin })
    }

    /// The rules of `file` for this data.
    fn rules(&self, file: &RulesArgs) -> Result<RuleSet> {
        let first = self.runs[0];
        let period_of = |counter: &Counter| self.find(counter).map(|found| self.period_ns(&found));
        let period_ns = first.track().is_none().then(|| first.period_ns());
        let set =
            file.load_quietly(Options { period_ns, period_of: Some(&period_of), ..Options::default() })?;
        let set = on_port_of(self.runs.iter().copied(), set);
        let mut fit = Fit { columns: set.counters.iter().map(|column| self.matches(column)).collect() };
        let left_out: Vec<&Counter> = set
            .counters
            .iter()
            .zip(&fit.columns)
            .filter(|(_, it)| it.is_empty())
            .map(|(column, _)| column)
            .collect();
        if let Some(required) = left_out.iter().find(|column| column.origin.is_pattern && !column.is_optional)
        {
            return Err(usage(format!("no column of the data matches {}", required.id)));
        }
        if !left_out.is_empty() {
            let names: Vec<&str> = left_out.iter().map(|column| column.name.as_str()).collect();
            warn!(
                "the data lacks these optional counters, so any rules on them are left out: {}",
                names.join(", ")
            );
        }
        fit.columns.iter_mut().flatten().for_each(|each| self.place(&mut each.counter, &set));
        set.fitted(&fit).map_err(usage)
    }
}

/// The tracks that replay `runs`, which were recorded together, by the rules in `file`. Those state `period_ns`.
pub fn tracks_for(
    runs: &[Run],
    strides: &Strides,
    file: &RulesArgs,
    period_ns: u64,
) -> Result<Vec<TrackSetup>> {
    if let [run] = runs
        && run.period_ns() != period_ns
    {
        warn!(
            "the data has a sample every {}, not {}; durations and rates are converted, plain counts are not",
            words::duration(run.period_ns() as f64),
            words::duration(period_ns as f64)
        );
    }
    let mut devices: Vec<&str> = Vec::new();
    for run in runs.iter().filter(|run| !run.is_host_wide()).chain(runs.first()) {
        if !devices.contains(&run.device()) {
            devices.push(run.device());
        }
    }
    let mut tracks: Vec<TrackSetup> = Vec::new();
    for device in devices {
        let data = Data {
            runs: runs.iter().filter(|run| run.device() == device || run.is_host_wide()).collect(),
            strides,
        };
        for rules in data.rules(file)?.split(device) {
            let found = rules.counters.iter().find_map(|counter| data.find(counter));
            let is_sparse = found.as_ref().is_some_and(|found| data.is_sparse(found, rules.period_ns));
            let run = found.map_or(data.runs[0], |found| found.run);
            // The host's own counters are judged once.
            let is_known = |track: &&mut TrackSetup| {
                track.data.is_same_run(run) && track.rules.counters == rules.counters
            };
            match tracks.iter_mut().find(is_known) {
                Some(known) => known.rules.add_parts(rules.rules),
                None => tracks.push(TrackSetup { rules, data: run.clone(), is_sparse }),
            }
        }
    }
    Ok(tracks)
}
