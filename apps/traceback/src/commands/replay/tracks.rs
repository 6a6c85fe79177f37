//! Divides the rules into tracks for one run of the data, as a live run does for its devices.
//!
//! A column is judged at the period that it states. Without one, it is judged as often as the data has a value for
//! it: at its own track's period in a recording, and in a table at every row, unless most of its cells are empty.

use std::collections::HashSet;

use anyhow::Result;
use traceback_columns::{look_up, matches_of};
use traceback_diag_sampler::catalogue::{CounterId, name_for_id};
use traceback_diag_sampler::{Port, inventory};
use traceback_read::{self as read, Run};
use traceback_rules::{Counter, Fit, Match, Options, RuleSet, words};

use super::player::TrackSetup;
use super::rhythms::Rhythms;
use crate::commands::rules_file::{RulesArgs, on_port_of};
use crate::logging::Warn;
use crate::usage::usage;

/// A starter has dozens of optional counters, and the warning about those that the data lacks names this many.
const MAX_NAMED: usize = 4;

/// The optional counters that the user has been told are missing, so that many runs and devices share one warning.
#[derive(Default)]
pub struct LeftOut {
    names: HashSet<String>,
}

impl LeftOut {
    /// Warns of those among `columns` that no earlier warning has covered.
    fn report(&mut self, columns: &[&Counter], warn: Warn) {
        let names = columns.iter().map(|column| column.name.as_str());
        let new: Vec<&str> = names.filter(|&name| self.names.insert(name.to_owned())).collect();
        let listed = match new.len() {
            0 => return,
            1..=MAX_NAMED => new.join(", "),
            count => format!("{} and {} more", new[..MAX_NAMED].join(", "), count - MAX_NAMED),
        };
        warn(format!("the data lacks these optional counters, so any rules on them are left out: {listed}"));
    }
}

/// The tracks of one device, with those of the host.
struct Data<'a> {
    runs: Vec<&'a Run>,
    rhythms: &'a Rhythms,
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
        self.rhythms.period_ns(found.counter.name()).unwrap_or(self.base_period_ns(found.run))
    }

    fn base_period_ns(&self, run: &Run) -> u64 {
        self.rhythms.shortest_period_ns().unwrap_or(run.period_ns())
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
            counter.period_ns = Some(self.base_period_ns(self.runs[0]));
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
    fn rules(&self, file: &RulesArgs, reported: &mut LeftOut, warn: Warn) -> Result<RuleSet> {
        let first = self.runs[0];
        let period_of = |counter: &Counter| self.find(counter).map(|found| self.period_ns(&found));
        let period_ns = first.track().is_none().then(|| self.base_period_ns(first));
        let set =
            file.load_quietly(Options { period_ns, period_of: Some(&period_of), ..Options::default() })?;
        let set = on_port_of(self.runs.iter().copied(), set, warn);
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
        reported.report(&left_out, warn);
        fit.columns.iter_mut().flatten().for_each(|each| self.place(&mut each.counter, &set));
        set.fitted(&fit).map_err(usage)
    }
}

/// The tracks that replay `runs`, which were recorded together, by the rules in `file`. Those state `period_ns`.
pub fn tracks_for(
    runs: &[Run],
    rhythms: &Rhythms,
    file: &RulesArgs,
    period_ns: u64,
    left_out: &mut LeftOut,
    warn: Warn,
) -> Result<Vec<TrackSetup>> {
    if let [run] = runs
        && let data_period_ns = rhythms.shortest_period_ns().unwrap_or(run.period_ns())
        && data_period_ns != period_ns
    {
        warn(format!(
            "the data has a sample every {}, not {}; durations and rates are converted, plain counts are not",
            words::duration(data_period_ns as f64),
            words::duration(period_ns as f64)
        ));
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
            rhythms,
        };
        for rules in data.rules(file, left_out, warn)?.split(device) {
            let found = rules.counters.iter().find_map(|counter| data.find(counter));
            let is_sparse = found.is_some() && rhythms.is_sparse();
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
