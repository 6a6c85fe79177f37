//! Chooses the one track that is measured: the Diag counters if the rules have any, and else the interface's.
//!
//! Every other counter is taken out before the device is asked about it. Some of those change the device when they
//! are read, and others wait for its firmware, so they must not be read faster and faster.

use anyhow::{Context, Result, anyhow};
use traceback_diag_sampler::catalogue::CounterId;
use traceback_diag_sampler::{SourceError, discover};
use traceback_engine::{Config, Engine};
use traceback_rules::{Counter, Fit, Join, Match, Options, RuleSet};

use crate::commands::init;
use crate::commands::rules_file::{self, RulesArgs};
use crate::usage::usage;

/// What is measured.
pub struct Subject {
    pub device: String,
    /// The track's counters as the device has them, with the rules that need no others.
    pub set: RuleSet,
    /// Whether those are the starter's, and not the user's own.
    pub is_starter: bool,
}

impl Subject {
    pub fn choose(argument: &str, rules: &RulesArgs) -> Result<Self> {
        let device = only_device(argument)?;
        let is_starter = !rules.is_given();
        let whole = if is_starter {
            rules_file::parse(&init::starter_for(&device)?, "the starter", Options::default())?
        } else {
            rules.load(Options { rules_optional: true, ..Options::default() })?
        };
        let builder = Engine::builder(Config::from(measurable_part(&whole)?));
        let preview = builder
            .preview(Some(&[&device]))
            .map_err(bare)
            .with_context(|| format!("cannot measure {device}"))?;
        for warning in &preview.warnings {
            tracing::warn!("{warning}");
        }
        let fastest = preview.tracks.into_iter().map(|track| track.set).min_by_key(|set| set.period_ns);
        let mut set = fastest.ok_or_else(|| anyhow!("{device} has none of the counters"))?;
        set.rules.retain(|rule| rule.join == Join::Whole);
        Ok(Self { device, set, is_starter })
    }

    /// Whether the device takes the samples itself, through DOCA Telemetry Diag.
    pub fn is_diag(&self) -> bool {
        self.set.counters.iter().any(is_of_diag)
    }

    pub fn ids(&self) -> Vec<&str> {
        self.set.counters.iter().map(|counter| counter.id.as_str()).collect()
    }

    /// Starts an engine that has no outputs on this track at that period.
    pub fn start_engine(&self, period_ns: u64) -> Result<Engine> {
        // Windows and the history keep their lengths in samples, so that a short period takes no more memory.
        let mut set = RuleSet { period_ns, ..self.set.clone() };
        for counter in &mut set.counters {
            counter.period_ns = None;
            // The engine would be free to lengthen a period that is not stated.
            counter.is_period_stated = true;
        }
        Engine::builder(Config::from(set)).start_device(&self.device).map_err(bare)
    }
}

/// Takes a source's error out of the engine's, so that callers need look for only one type.
fn bare(error: traceback_engine::Error) -> anyhow::Error {
    match error {
        traceback_engine::Error::Source(error) => SourceError::into(error),
        other => other.into(),
    }
}

fn only_device(argument: &str) -> Result<String> {
    // Named twice, even a plain name is looked for.
    match &discover::expand(&[argument, argument])?[..] {
        [only] => Ok(only.clone()),
        several => Err(usage(format!("bench takes one device, and {argument} is {}", several.join(", ")))),
    }
}

fn is_of_diag(counter: &Counter) -> bool {
    CounterId::parse(&counter.id).is_ok_and(|id| id.is_hardware())
}

fn is_of_interface(counter: &Counter) -> bool {
    CounterId::parse(&counter.id)
        .is_ok_and(|id| id.source().name == "netdev" || id.source().name == "ethtool")
}

fn measurable_part(whole: &RuleSet) -> Result<RuleSet> {
    let is_kept = if whole.counters.iter().any(is_of_diag) { is_of_diag } else { is_of_interface };
    if !whole.counters.iter().any(is_kept) {
        return Err(usage(
            "bench measures DOCA's hardware counters, or netdev: and ethtool: counters, and the rules have none",
        ));
    }
    let itself_or_nothing =
        |counter: &Counter| Vec::from_iter(is_kept(counter).then(|| Match::plain(counter.clone())));
    whole.fitted(&Fit { columns: whole.counters.iter().map(itself_or_nothing).collect() }).map_err(usage)
}
