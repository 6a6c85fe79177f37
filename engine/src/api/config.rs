//! Counters and rules, from a file or from code. What is declared in code is written out as a rules file, so
//! that both go through the same reader and its checks.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use traceback_columns::look_up;
use traceback_diag_sampler::catalogue::{CounterId, parse_hex};
use traceback_rules::{Context, Options, PeriodOf, RuleSet};

use super::rule::Rule;
use crate::error::Error;

/// Who takes the samples. That decides whether a column with no `period` has its source's, or the file's.
#[derive(Clone, Copy)]
pub(crate) enum Sampled {
    ByDevices,
    ByProgram,
}

/// A valid rules file.
#[derive(Clone, Debug)]
struct Loaded {
    /// What it means for each way of sampling. It may be valid for only one, and then the other has the message.
    by_devices: Result<RuleSet, String>,
    by_program: Result<RuleSet, String>,
}

/// The period, the depth, the counters and the rules.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    /// Set if it came from a rules file. The other fields are for one that is declared in code.
    loaded: Option<Loaded>,
    period: Duration,
    depth: u64,
    counters: Vec<Value>,
    rules: Vec<Value>,
}

impl Config {
    /// A sample is expected every `period`, and the history holds twice `depth` of them.
    pub fn new(period: Duration, depth: u64) -> Self {
        Self { loaded: None, period, depth, counters: Vec::new(), rules: Vec::new() }
    }

    /// Reads a rules file. An application's own counters have IDs such as `app:queue_depth`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::of_text(
            &RuleSet::read_file(path).map_err(|error| Error::Config(error.to_string()))?,
            &path.display().to_string(),
        )
    }

    /// [`Config::load`], for the text of a rules file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::of_text(text.as_bytes(), "rules")
    }

    fn of_text(text: &[u8], origin: &str) -> Result<Self, Error> {
        let loaded = Loaded {
            by_devices: parse(text, origin, Sampled::ByDevices),
            by_program: parse(text, origin, Sampled::ByProgram),
        };
        if let (Err(faults), Err(_)) = (&loaded.by_devices, &loaded.by_program) {
            return Err(Error::Config(faults.clone()));
        }
        Ok(Self { loaded: Some(loaded), ..Self::new(Duration::ZERO, 0) })
    }

    /// Adds a running total. `name` is the application's own, or any `data_id` such as `netdev:rx_bytes`.
    pub fn counter(self, name: &str) -> Self {
        self.column(name, "counter")
    }

    /// Adds a level.
    pub fn gauge(self, name: &str) -> Self {
        self.column(name, "gauge")
    }

    /// Says what the column added last counts, such as `bytes`, `packets` or `ns`.
    pub fn unit(mut self, unit: &str) -> Self {
        if let Some(counter) = self.counters.last_mut() {
            counter["unit"] = unit.into();
        }
        self
    }

    /// Gives the column added last a period of its own. It is for a device's counters.
    pub fn period(mut self, period: Duration) -> Self {
        if let Some(counter) = self.counters.last_mut() {
            counter["period"] = format!("{}ns", period.as_nanos()).into();
        }
        self
    }

    /// Adds a rule.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule.into_json());
        self
    }

    fn column(mut self, name: &str, kind: &str) -> Self {
        // An application's counter may well be called `face` or `feed`, so here a hardware ID needs its `0x`.
        let is_bare_hex = parse_hex(name).is_some() && !name.starts_with("0x");
        let is_id = CounterId::parse(name).is_ok() && !is_bare_hex;
        let id = if is_id { name.to_owned() } else { format!("app:{name}") };
        self.counters.push(json!({"name": name, "data_id": id, "kind": kind}));
        self
    }

    pub(crate) fn into_set(self, sampled: Sampled) -> Result<RuleSet, Error> {
        if let Some(Loaded { by_devices, by_program }) = self.loaded {
            if !self.counters.is_empty() || !self.rules.is_empty() {
                return Err(Error::Config("a loaded rules file cannot be added to in code".to_owned()));
            }
            return match sampled {
                Sampled::ByDevices => by_devices,
                Sampled::ByProgram => by_program,
            }
            .map_err(Error::Config);
        }
        let file = json!({
            "diag_sample_period_ns": self.period.as_nanos().to_string(),
            "sample_history_depth": self.depth,
            "data-ids": self.counters,
            "rules": self.rules,
        });
        parse(file.to_string().as_bytes(), "config", sampled).map_err(Error::Config)
    }
}

/// For a tool that reads and changes rules with the `traceback-rules` crate, as the `traceback` program does.
/// That crate's own API may change from release to release.
impl From<RuleSet> for Config {
    fn from(set: RuleSet) -> Self {
        Self {
            loaded: Some(Loaded { by_devices: Ok(set.clone()), by_program: Ok(set) }),
            ..Self::new(Duration::ZERO, 0)
        }
    }
}

fn parse(text: &[u8], origin: &str, sampled: Sampled) -> Result<RuleSet, String> {
    let period_of: Option<PeriodOf> = match sampled {
        Sampled::ByDevices => None,
        Sampled::ByProgram => Some(&|_| None),
    };
    let context = Context { resolve: &look_up, options: Options { period_of, ..Options::default() } };
    RuleSet::parse_named(text, origin, context).map_err(|error| error.to_string())
}
