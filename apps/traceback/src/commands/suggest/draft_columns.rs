//! Decides what new rules call each column of the data, and what they state of it.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use traceback_diag_sampler::catalogue::{CounterId, guess_unit, name_for_id};
use traceback_read::{Counter, Kind};

use super::census::{Behaviour, Census};
use crate::plural::count;

/// A rules file takes names and IDs of 256 bytes, and this leaves room for a prefix or a number.
const MAX_NAME_BYTES: usize = 240;
/// Parts of the names of counters that count trouble, and so stand still in normal data.
const TROUBLE_WORDS: [&str; 16] = [
    "err", "drop", "disc", "miss", "fail", "pause", "retr", "timeout", "nak", "seq", "crc", "overr", "overf",
    "down", "out_of", "cnp",
];

/// Parts of the names of levels, which outrank the unit in a name such as `free_bytes`.
const LEVEL_WORDS: [&str; 10] =
    ["free", "avail", "used", "depth", "occup", "level", "size", "limit", "credit", "backlog"];

pub struct Column {
    pub name: String,
    /// Its `data_id`, as a person would write it.
    id: String,
    pub is_gauge: bool,
    /// Whether the data or the catalogue says which kind it is.
    pub kind_is_known: bool,
    pub unit: Option<String>,
    /// Whether it wraps at 32 bits, which nothing but its values says.
    wraps: bool,
    /// Beside DOCA's counters it would be read at its source's period, for which its rules were not fitted.
    period_ns: Option<u64>,
    pub behaviour: Behaviour,
}

/// The columns of the new rules, and what the user should know of how they were chosen.
#[derive(Default)]
pub struct Columns {
    pub list: Vec<Column>,
    pub remarks: Vec<String>,
}

impl Columns {
    pub fn of(census: &Census) -> Self {
        let mut columns = Self::default();
        let counters = census.run.counters();
        let is_mixed = counters.iter().any(is_hardware) && !counters.iter().all(is_hardware);

        let mut ids = HashSet::new();
        let mut names = HashSet::new();
        for (counter, behaviour) in counters.iter().zip(&census.columns) {
            let mut column = Column::new(counter, behaviour);
            if is_mixed && !is_hardware(counter) && !counter.id().is_empty() {
                column.period_ns = Some(census.run.period_ns());
            }
            if !is_fit_for_a_name(&column.name) {
                columns.remarks.push(format!(
                    "Column {} is left out: a rules file cannot hold its name.",
                    counter.index() + 1
                ));
            } else if !ids.insert(column.id.clone()) {
                columns.remarks.push(format!("A second column for {} is left out.", column.name));
            } else {
                if !names.insert(column.name.clone()) {
                    column.name = format!("{} ({})", column.name, counter.index() + 1);
                }
                columns.remarks.extend(column.assumptions(counter));
                columns.list.push(column);
            }
        }
        columns
    }
}

impl Column {
    fn new(counter: &Counter, behaviour: &Behaviour) -> Self {
        let name = counter.name().trim().to_owned();
        let id = match counter.id() {
            "" => stand_in_id(&name),
            id => name_for_id(id).unwrap_or_else(|| id.to_owned()),
        };
        let guessed_unit = if counter.id().is_empty() { unit_in_name(&name) } else { None };
        let unit = counter.unit().or(guessed_unit).map(str::to_owned);
        let is_gauge = match counter.kind() {
            Some(kind) => kind == Kind::Gauge,
            None => seems_a_gauge(behaviour, is_named_like_a_total(&name)),
        };
        Self {
            name,
            id,
            is_gauge,
            kind_is_known: counter.kind().is_some(),
            unit,
            wraps: !is_gauge && behaviour.tally.seeming_wraps > 0,
            period_ns: None,
            behaviour: behaviour.clone(),
        }
    }

    /// What the rules state of this column and the data did not.
    fn assumptions(&self, counter: &Counter) -> Vec<String> {
        let name = &self.name;
        let mut said = Vec::new();
        if let Some(unit) = &self.unit
            && counter.unit().is_none()
        {
            said.push(format!("{name} is taken to be in {unit}, by its name."));
        }
        if self.wraps {
            said.push(format!("{name} seems to wrap at 2^32, and is taken for a counter of 32 bits."));
        }
        if !self.is_gauge && !self.kind_is_known && self.behaviour.tally.resets > 0 {
            let resets = count(self.behaviour.tally.resets, "reset");
            said.push(format!("{name} is taken for a running total with {resets}, and not for a gauge."));
        }
        if self.is_gauge && !self.kind_is_known {
            said.push(match self.behaviour.constant() {
                Some(value) => format!("{name} is taken for a gauge, because it stays at {value}."),
                None if is_named_like_a_total(name) => format!(
                    "{name} is taken for a gauge, because it falls; if each row holds that interval's count, give \
                     --per-interval."
                ),
                None => format!("{name} is taken for a gauge, because it falls."),
            });
        }
        said
    }

    /// Its entry in `data-ids`.
    pub fn json(&self) -> String {
        let kind = if self.is_gauge { "gauge" } else { "counter" };
        let mut fields = format!(
            r#""name": {}, "data_id": {}, "kind": "{kind}""#,
            Value::from(&*self.name),
            Value::from(&*self.id)
        );
        if let Some(unit) = &self.unit {
            fields += &format!(r#", "unit": {}"#, Value::from(&**unit));
        }
        if self.wraps {
            fields += r#", "bits": 32"#;
        }
        if let Some(period_ns) = self.period_ns {
            fields +=
                &format!(r#", "period": "{}""#, humantime::format_duration(Duration::from_nanos(period_ns)));
        }
        format!("{{{fields}}}")
    }
}

fn is_hardware(counter: &Counter) -> bool {
    CounterId::parse(counter.id()).is_ok_and(|id| id.is_hardware())
}

/// A table's column may have no ID, and then gets one of an application's. `replay` finds it by its name.
fn stand_in_id(name: &str) -> String {
    format!("app:{name}")
}

/// The values decide where they can, and the name where they fit either kind.
fn seems_a_gauge(behaviour: &Behaviour, is_named_like_a_total: bool) -> bool {
    match behaviour.constant() {
        Some(value) => value > 0 && !is_named_like_a_total && behaviour.tally.stuck_at.is_none(),
        None if is_named_like_a_total
            && behaviour.falls_only_by_misreading()
            && behaviour.mended.rises == 0 =>
        {
            false
        }
        None => behaviour.falls_like_a_level(),
    }
}

fn is_named_like_a_total(name: &str) -> bool {
    let name = name.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    has_any(&TROUBLE_WORDS) || (guess_unit(&name).is_some() && !has_any(&LEVEL_WORDS))
}

fn unit_in_name(name: &str) -> Option<&'static str> {
    match name.to_lowercase().rsplit(['_', ' ']).next()? {
        "ns" => Some("ns"),
        "us" => Some("us"),
        "percent" | "pct" | "%" => Some("percent"),
        _ => guess_unit(name),
    }
}

fn is_fit_for_a_name(name: &str) -> bool {
    let is_unprintable = |letter: char| letter.is_control() || letter == char::REPLACEMENT_CHARACTER;
    (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(is_unprintable)
}
