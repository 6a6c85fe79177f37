//! Reads one rule: its conditions, its window and its runs.

use std::collections::HashMap;

use super::Context;
use super::decimal::Decimal;
use super::json::{Field, Findings, Object, check_name};
use super::rate;
use crate::words::nearest;
use crate::{Condition, Rule, RuleSet, Test};

const MAX_CONDITIONS: usize = 16;
const CONDITION_KEYS: [&str; 6] =
    ["data_id", "comparison_type", "comparison_value", "window", "per", "min_per"];
const RULE_KEYS: [&str; 5] = ["name", "all_of", "begin_after", "end_after", "cooldown"];

pub(super) struct RuleReader<'a> {
    set: &'a RuleSet,
    context: Context<'a>,
    by_id: HashMap<&'a str, usize>,
    /// `None` for a name that columns with different IDs share.
    by_name: HashMap<&'a str, Option<usize>>,
    /// Where the columns have faults of their own, a rule that finds none is not blamed.
    columns_sound: bool,
}

impl<'a> RuleReader<'a> {
    pub fn new(set: &'a RuleSet, context: Context<'a>, columns_sound: bool) -> Self {
        let (mut by_id, mut by_name) = (HashMap::new(), HashMap::new());
        for (column, counter) in set.counters.iter().enumerate() {
            by_id.entry(counter.id.as_str()).or_insert(column);
            let named = by_name.entry(counter.name.as_str()).or_insert(Some(column));
            *named = named.filter(|&first| set.counters[first].id == counter.id);
        }
        Self { set, context, by_id, by_name, columns_sound }
    }

    pub fn rule(&self, field: &Field, findings: &mut Findings) -> Option<Rule> {
        let object = field.object(&[&RULE_KEYS[..], &CONDITION_KEYS].concat(), findings)?;
        let name = object.require("name", "\"Rx burst\"", findings);
        let name = name.and_then(|name| findings.check(&name, name.name()));
        findings.rule = name.as_ref().map(|name| format!(" (rule \"{name}\")")).unwrap_or_default();

        let window = self.window(&object, findings);
        let conditions = self.conditions(&object, window, findings);
        let [begin_after, end_after, cooldown] =
            [("begin_after", 1), ("end_after", 1), ("cooldown", 0)].map(|(key, least)| {
                object.get(key).and_then(|field| findings.check(&field, self.samples(&field, least)))
            });
        findings.rule.clear();

        let conditions = conditions?;
        let is_level = |condition: &Condition| matches!(condition.test, Test::Above | Test::Below);
        let natural_end = |condition: &Condition| match condition.test {
            Test::Step => 1,
            test => test.window().unwrap_or(self.set.depth),
        };
        let sustained = window.unwrap_or(self.set.depth);
        Some(Rule {
            name: name?,
            begin_after: begin_after.unwrap_or(if conditions.iter().all(is_level) { sustained } else { 1 }),
            end_after: end_after.or(window).or(conditions.iter().map(natural_end).max())?,
            cooldown: cooldown.unwrap_or(0),
            conditions,
        })
    }

    fn conditions(
        &self,
        rule: &Object,
        window: Option<u64>,
        findings: &mut Findings,
    ) -> Option<Vec<Condition>> {
        let Some(list) = rule.get("all_of") else {
            return self.condition(rule, window, findings).map(|condition| vec![condition]);
        };
        for key in CONDITION_KEYS.into_iter().filter(|&key| key != "window" && rule.get(key).is_some()) {
            findings.fault(&rule.path(key), "stands beside \"all_of\"; move it into that list");
        }
        let faults_before = findings.faults.len();
        let fields = list.list(MAX_CONDITIONS, "conditions", findings);
        if fields.is_empty() && findings.faults.len() == faults_before {
            findings.fault(&list.path, "is empty; list at least one condition");
        }
        let read = |field: &Field| {
            let object = field.object(&CONDITION_KEYS, findings)?;
            self.condition(&object, self.window(&object, findings).or(window), findings)
        };
        // Two steps, so that one fault does not hide the next condition's.
        let conditions: Vec<Option<Condition>> = fields.iter().map(read).collect();
        conditions.into_iter().collect()
    }

    fn condition(&self, object: &Object, window: Option<u64>, findings: &mut Findings) -> Option<Condition> {
        let window = window.unwrap_or(self.set.depth);
        let column = self.column(object, "data_id", findings);
        let kind = object.require("comparison_type", "\"dt_gt\"", findings);
        let mut test = kind.and_then(|field| findings.check(&field, test_named(&field.keyword(), window)));
        if let Some(Test::RatioAbove { per, min_per, .. }) = &mut test {
            *per = self.column(object, "per", findings).unwrap_or(0);
            if let Some(field) = object.get("min_per") {
                let least = field
                    .whole()
                    .and_then(|n| if n > 0 { Ok(n) } else { Err("is too small; use 1 or more") });
                *min_per = findings.check(&field, least).unwrap_or(1);
            }
        } else if test.is_some() {
            for key in ["per", "min_per"].into_iter().filter(|key| object.get(key).is_some()) {
                findings.warn(&object.path(key), "ignored; only ratio_gt uses it");
            }
        }
        let value = object.require("comparison_value", "1048576", findings)?;
        let threshold = self.threshold(&value, test.as_mut(), column);
        Some(Condition { threshold: findings.check(&value, threshold)?, column: column?, test: test? })
    }

    fn threshold(
        &self,
        field: &Field,
        test: Option<&mut Test>,
        column: Option<usize>,
    ) -> Result<u64, String> {
        let text = field.text();
        match (test, rate::split(text.trim())) {
            (Some(Test::RatioAbove { scale, .. }), with_unit) => {
                let number = match with_unit {
                    Some((number, "%")) => Ok(number.shifted(-2)),
                    _ => Decimal::parse(&text),
                };
                let threshold;
                (threshold, *scale) = number.and_then(Decimal::fraction).map_err(|fault| fault.fix())?;
                Ok(threshold)
            }
            (_, None) => Ok(field.whole()?),
            (Some(Test::Above | Test::Below | Test::Step), Some(_)) => {
                Err("is not a plain number; only dt_gt and dt_lt take a rate".to_owned())
            }
            (Some(&mut test), Some((number, unit))) => {
                let (Some(column), Some(window)) = (column, test.window()) else { return Ok(0) };
                let window_ns = u128::from(window) * u128::from(self.set.period_ns);
                // A whole rise is below a fractional bound exactly when it is below the bound's ceiling.
                let round_up = matches!(test, Test::RiseBelow { .. });
                rate::rise(number, unit, &self.set.counters[column], window_ns, round_up)
            }
            (None, Some(_)) => Ok(0),
        }
    }

    fn column(&self, object: &Object, key: &str, findings: &mut Findings) -> Option<usize> {
        let field = object.require(key, "\"0x1020000100000000\"", findings)?;
        let typed = findings.check(&field, check_name(field.text().trim().to_owned()))?;
        let known = (self.context.resolve)(&typed).ok();
        let by_id = known.as_ref().and_then(|counter| self.by_id.get(counter.id.as_str()).copied());
        // A column's own name outranks the catalogue's, but not a numeric ID.
        let numeric = known.as_ref().is_some_and(|counter| counter.name.is_empty());
        let column = match (by_id, self.by_name.get(typed.as_str())) {
            (Some(column), named) if numeric || named.is_none() => Ok(column),
            (_, Some(&named)) => named.ok_or_else(|| "names more than one column; use the ID".to_owned()),
            _ if !self.columns_sound => return None,
            _ if numeric => Err("is not one of data-ids; add it there".to_owned()),
            _ => {
                let near = nearest(&typed, self.set.counters.iter().map(|counter| counter.name.as_str()));
                Err(format!(
                    "is not one of data-ids; add it there, or did you mean \"{}\"?",
                    near.unwrap_or_default()
                ))
            }
        };
        findings.check(&field, column)
    }

    fn window(&self, object: &Object, findings: &mut Findings) -> Option<u64> {
        let field = object.get("window")?;
        let window = self.samples(&field, 1).and_then(|window| match self.set.depth {
            depth if window > depth => Err(format!(
                "is {window} samples, more than sample_history_depth ({depth}); shorten it or raise the depth"
            )),
            _ => Ok(window),
        });
        findings.check(&field, window)
    }

    /// A count of samples, or a duration rounded up to one.
    fn samples(&self, field: &Field, least: u64) -> Result<u64, String> {
        let text = field.text();
        let samples = if Decimal::parse(&text).is_ok() {
            field.whole()?
        } else {
            let duration = humantime::parse_duration(&text.trim().to_lowercase())
                .map_err(|_| "is not a length; write a count of samples, or a duration such as \"5ms\"")?;
            u64::try_from(duration.as_nanos().div_ceil(self.set.period_ns.into())).unwrap_or(u64::MAX)
        };
        if samples < least { Err("is too short; use at least 1 sample".to_owned()) } else { Ok(samples) }
    }
}

fn test_named(name: &str, window: u64) -> Result<Test, &'static str> {
    Ok(match name {
        "gt" | "greater_than" => Test::Above,
        "lt" | "less_than" => Test::Below,
        "inc_gt" | "incremental_greater_than" | "incremental" => Test::Step,
        "dt_gt" | "differential_greater_than" => Test::RiseAbove { window },
        "dt_lt" | "differential_less_than" => Test::RiseBelow { window },
        "ratio_gt" | "ratio_greater_than" => Test::RatioAbove { window, per: 0, min_per: 1, scale: 1 },
        _ => return Err("is not a comparison; use gt, lt, inc_gt, dt_gt, dt_lt or ratio_gt"),
    })
}
