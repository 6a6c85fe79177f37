//! Makes a rules file one device's: patterns become their matches, and what the device lacks is left out.
//!
//! ```text
//! in the file                          on a device
//! column  ethtool:rx_prio*_pause       ethtool:rx_prio0_pause, ethtool:rx_prio1_pause
//! column  phy:raw_ber, optional        (none)
//! rule    "Pauses" on the first        "Pauses (rx_prio0_pause)", "Pauses (rx_prio1_pause)"
//! rule    "Noise" on the second        (none)
//! ```
//!
//! This crate knows nothing of devices, so the caller finds out what each column comes to.

use std::collections::HashMap;

use traceback_rows::MAX_COUNTERS;

use crate::file::MAX_RULES;
use crate::{Condition, Counter, Derived, Rule, RuleSet, Test};

/// What each column of a file comes to on one device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// For each column in order: nothing, itself, or the matches of its pattern.
    pub columns: Vec<Vec<Match>>,
}

/// A counter that a column stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Match {
    /// Its period may differ from the column's. Lengths are then converted, so that they take the same time.
    pub counter: Counter,
    /// What the wildcards stand for. A rule on several patterns joins the matches in which this is the same.
    pub stem: String,
    /// What tells its rules from those of the other matches.
    pub label: String,
}

impl Match {
    /// A column that is no pattern, as itself.
    pub fn plain(counter: Counter) -> Self {
        Self { counter, ..Self::default() }
    }
}

impl RuleSet {
    /// The set for a device on which the columns come to `fit`. An error says which limit that would pass.
    pub fn fitted(&self, fit: &Fit) -> Result<Self, String> {
        let counters: Vec<Counter> = fit.columns.iter().flatten().map(|each| each.counter.clone()).collect();
        if counters.len() > MAX_COUNTERS {
            let count = counters.len();
            return Err(format!("the patterns come to {count} counters, and the most is {MAX_COUNTERS}"));
        }
        let mut fitted = Self { counters, derived: Vec::new(), rules: Vec::new(), ..self.clone() };
        let places = Places::new(self, fit);
        for derived in &self.derived {
            if let (Some(column), Some(per)) = (places.of(derived.column, ""), places.of(derived.per, "")) {
                fitted.derived.push(Derived { column, per, ..derived.clone() });
            }
        }
        for rule in &self.rules {
            let mut columns =
                rule.conditions.iter().flat_map(|it| [Some(it.column), it.test.divisor()]).flatten();
            let Some(pattern) = columns.find(|&column| self.counters[column].origin.is_pattern) else {
                fitted.rules.extend(self.fitted_rule(rule, &fitted, &places, ""));
                continue;
            };
            for each in &fit.columns[pattern] {
                let name = format!("{} ({})", rule.name, each.label);
                let copy = self.fitted_rule(rule, &fitted, &places, &each.stem);
                fitted.rules.extend(copy.map(|copy| Rule { name, ..copy }));
            }
            if fitted.rules.len() > MAX_RULES {
                return Err(format!("the patterns come to over {MAX_RULES} rules, which is the most"));
            }
        }
        Ok(fitted)
    }

    /// `rule` on the columns of `fitted` that have this `stem`. `None` if one of them is lacking.
    fn fitted_rule(&self, rule: &Rule, fitted: &Self, places: &Places, stem: &str) -> Option<Rule> {
        let mut conditions = Vec::new();
        for condition in &rule.conditions {
            let moved = condition.on_columns(|column| places.of(column, stem))?;
            let change =
                Change { from_ns: self.period_of(condition.column), to_ns: fitted.period_of(moved.column) };
            conditions.push(change.of_condition(moved, fitted.depth_at(change.to_ns)));
        }
        let moved = Rule { conditions, ..rule.clone() };
        let change = Change { from_ns: self.period_of_rule(rule), to_ns: fitted.period_of_rule(&moved) };
        // A run of one verdict means "at once", at any period.
        let run = |samples: u64| if samples > 1 { change.of_length(samples) } else { samples };
        Some(Rule {
            begin_after: run(rule.begin_after),
            end_after: run(rule.end_after),
            cooldown: change.of_length(rule.cooldown),
            ..moved
        })
    }
}

impl Condition {
    /// The same condition on other columns. `None` if `place_of` has none for one of them.
    pub(crate) fn on_columns(mut self, place_of: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        self.column = place_of(self.column)?;
        if let Test::RatioAbove { per, .. } = &mut self.test {
            *per = place_of(*per)?;
        }
        Some(self)
    }
}

/// For each column of the file, the index of each of its matches among the fitted columns, by stem.
struct Places<'a> {
    set: &'a RuleSet,
    columns: Vec<HashMap<&'a str, usize>>,
}

impl<'a> Places<'a> {
    fn new(set: &'a RuleSet, fit: &'a Fit) -> Self {
        let mut indexes = 0..;
        let mut columns = Vec::new();
        for matches in &fit.columns {
            columns.push(matches.iter().map(|each| each.stem.as_str()).zip(&mut indexes).collect());
        }
        Self { set, columns }
    }

    fn of(&self, column: usize, stem: &str) -> Option<usize> {
        let stem = if self.set.counters[column].origin.is_pattern { stem } else { "" };
        self.columns.get(column)?.get(stem).copied()
    }
}

/// A change of period.
#[derive(Clone, Copy)]
struct Change {
    from_ns: u64,
    to_ns: u64,
}

impl Change {
    /// The fewest new samples that take as long as so many old ones.
    fn of_length(self, samples: u64) -> u64 {
        let length_ns = u128::from(samples) * u128::from(self.from_ns);
        u64::try_from(length_ns.div_ceil(self.to_ns.into())).unwrap_or(u64::MAX)
    }

    /// Where the window has to grow, a threshold on its rise grows with it, and so stays the same rate.
    fn of_condition(self, mut condition: Condition, depth: u64) -> Condition {
        let is_ratio = condition.test.divisor().is_some();
        if let Test::RiseAbove { window } | Test::RiseBelow { window } | Test::RatioAbove { window, .. } =
            &mut condition.test
        {
            let old_ns = u128::from(*window) * u128::from(self.from_ns);
            *window = self.of_length(*window).min(depth);
            let new_ns = u128::from(*window) * u128::from(self.to_ns);
            // A plain 0 or 1 asks whether the counter rises at all.
            if !is_ratio && new_ns != old_ns && (condition.threshold > 1 || condition.rate.is_some()) {
                let scaled = match condition.rate {
                    Some(rate) => rate.most_in(u64::try_from(new_ns).unwrap_or(u64::MAX)).unsigned_abs(),
                    None => u128::from(condition.threshold).saturating_mul(new_ns) / old_ns,
                };
                condition.threshold = u64::try_from(scaled).unwrap_or(u64::MAX);
            }
        }
        condition
    }
}
