//! Tests the result on the user's own data, by replaying it through the engine.
//!
//! Each rule is played twice over. With the threshold that the first two thirds of the data give, it shows how the
//! method does on data that it has not seen. With the threshold that is written, it shows what the user will get.

use std::collections::HashMap;
use std::fs::File;

use anyhow::Result;
use traceback_read::Files;
use traceback_rules::Rule;

use super::fit::Outcome;
use super::plan::Plan;
use super::source::Source;
use crate::commands::replay::{Setup, TrackSetup, play_each_run};
use crate::logging::at_once;

/// The data is normal, so every event that is counted here is false.
pub struct Trial {
    /// For each rule, its events with the threshold that was fitted on the first part. It is 0 if it has none such.
    pub events_when_unseen: Vec<u64>,
    /// For each rule, its events with its fitted threshold, or else with the one that it had.
    pub events_as_written: Vec<u64>,
}

impl Trial {
    pub fn run(files: &Files, source: &Source, plan: &Plan, outcomes: &[Outcome]) -> Result<Self> {
        let period_ns = Some(plan.set.period_ns);
        let written = source.with_thresholds(outcomes, |fit| Some(&fit.json)).parse(period_ns)?;
        let tried = source.with_thresholds(outcomes, |fit| fit.trial_json.as_ref()).parse(period_ns)?;

        // The user's names need not differ, so the rules are played under names that do.
        let mut rules = Vec::new();
        for (index, (written, tried)) in written.rules.into_iter().zip(tried.rules).enumerate() {
            rules.push(Rule { name: format!("written {index}"), ..written });
            if outcomes[index].fit().is_some_and(|fit| fit.trial_json.is_some()) {
                rules.push(Rule { name: format!("tried {index}"), ..tried });
            }
        }
        let events = play(files, plan, rules)?;
        let events_of = |prefix: &str| {
            let names = (0..outcomes.len()).map(|index| format!("{prefix} {index}"));
            names.map(|name| events.get(&name).copied().unwrap_or(0)).collect()
        };
        Ok(Self { events_when_unseen: events_of("tried"), events_as_written: events_of("written") })
    }
}

/// How many events each of `rules` begins, by its name.
fn play(files: &Files, plan: &Plan, rules: Vec<Rule>) -> Result<HashMap<String, u64>> {
    let rules = plan.playable(rules);
    let stats_by_run = play_each_run(files, &at_once, |runs| {
        // The rules are those of the first track, as the plan is.
        let tracks = vec![TrackSetup { rules: rules.clone(), data: runs[0].clone(), is_sparse: false }];
        Ok(Setup { tracks, recording: File::options().write(true).open("/dev/null")? })
    })?;
    Ok(stats_by_run.into_iter().flat_map(|stats| stats.rules).map(|rule| (rule.name, rule.events)).collect())
}
