//! Matches rules to the data: which column feeds each counter, and which rules the data cannot speak for.

use anyhow::Result;
use traceback_read::{Counter, Run};
use traceback_rules::{Condition, Rule, RuleSet, Test, words};

use super::census::Census;
use super::source::Source;
use crate::commands::replay::match_columns;
use crate::commands::rules_file::on_port_of;
use crate::logging::at_once;

/// Peaks depend on the window, so one that the data's period changes by more than this factor is not fitted.
const MOST_WINDOW_CHANGE: f64 = 1.5;

pub struct Plan {
    pub run: Run,
    /// The rules at the data's period, as `replay` would judge them.
    pub set: RuleSet,
    /// For each of their counters, the data's column that has its values, if any does.
    pub sources: Vec<Option<Counter>>,
    /// For each of them, whether it states a longer period than the data's. Its rules count other samples.
    has_own_period: Vec<bool>,
    /// For each rule, why it cannot be fitted. `None` if nothing is known to stand in the way.
    pub obstacles: Vec<Option<String>>,
}

impl Plan {
    pub fn new(source: &Source, census: &Census) -> Result<Self> {
        let run = census.run.clone();
        let stated = source.parse(None)?;
        let mut set = on_port_of([&run], source.parse(Some(run.period_ns()))?, &at_once);
        let has_own_period: Vec<bool> =
            set.counters.iter_mut().map(|counter| counter.period_ns.take().is_some()).collect();
        // A column that the data lacks refuses a replay only if some rule needs it.
        let mut sources = match_columns(&RuleSet { rules: Vec::new(), ..set.clone() }, &run)?;
        for (source, &has_own_period) in sources.iter_mut().zip(&has_own_period) {
            source.take_if(|counter| has_own_period || census.columns[counter.index()].raw.latest.is_none());
        }
        let mut plan = Self { run, set, sources, has_own_period, obstacles: Vec::new() };
        for (rule, as_stated) in plan.set.rules.iter().zip(&stated.rules) {
            let stated_window_ns = window_ns(&as_stated.conditions[0], stated.period_ns);
            let obstacle = plan.lack(rule).or_else(|| plan.misfit(rule, stated_window_ns));
            plan.obstacles.push(obstacle);
        }
        Ok(plan)
    }

    /// What the data lacks, without which `rule` cannot even be judged.
    pub fn lack(&self, rule: &Rule) -> Option<String> {
        for condition in &rule.conditions {
            let divisor = if let Test::RatioAbove { per, .. } = condition.test { Some(per) } else { None };
            for column in divisor.into_iter().chain([condition.column]) {
                let name = &self.set.counters[column].name;
                if self.has_own_period[column] {
                    return Some(format!("{name} has a period of its own"));
                }
                if self.sources[column].is_none() {
                    let place = if self.run.track().is_some() { "first track" } else { "data" };
                    return Some(format!("the {place} has no values for {name}"));
                }
            }
            if condition.rate.is_some() && !self.run.has_times() {
                return Some("its threshold is a rate, and the data has no times".to_owned());
            }
        }
        None
    }

    /// The counters, with only those of `rules` that can be judged.
    pub fn playable(&self, rules: impl IntoIterator<Item = Rule>) -> RuleSet {
        let rules = rules.into_iter().filter(|rule| self.lack(rule).is_none()).collect();
        RuleSet { rules, ..self.set.clone() }
    }

    /// Why a rule that can be judged is still not one to fit.
    fn misfit(&self, rule: &Rule, stated_window_ns: Option<f64>) -> Option<String> {
        let [condition] = &rule.conditions[..] else {
            return Some(
                "its conditions describe one state together, which normal data does not show".to_owned(),
            );
        };
        if condition.test == Test::Changed {
            return Some("changed has no threshold".to_owned());
        }
        if condition.test == Test::Step {
            return Some("inc_gt counts without a window, so it has no normal level".to_owned());
        }
        let stated_ns = stated_window_ns.filter(|_| self.run.has_times())?;
        let actual_ns = window_ns(condition, self.set.period_ns)?;
        if stated_ns.max(actual_ns) <= stated_ns.min(actual_ns) * MOST_WINDOW_CHANGE {
            return None;
        }
        Some(format!(
            "its window of {} would be {} in this data, which has a sample every {}",
            words::duration(stated_ns),
            words::duration(actual_ns),
            self.set.span(1)
        ))
    }
}

pub fn window_ns(condition: &Condition, period_ns: u64) -> Option<f64> {
    Some(condition.test.window()? as f64 * period_ns as f64)
}
